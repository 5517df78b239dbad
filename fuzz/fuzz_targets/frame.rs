//! Any bytes, as any kind of message: they decode the same however they are cut into packets, and
//! whatever decodes survives being sent on.
#![no_main]

use bytes::BytesMut;
use redistinto_net::frame::{Decoder, encode};
use redistinto_protocol::limits::FRAME_BYTES;
use redistinto_protocol::messages::{
    Greeting, Terms, ToCoordinator, ToPlanner, client, esi, instance, operator, planner,
};
use serde::{Serialize, de::DeserializeOwned};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [kind, packet, bytes @ ..] = data else { return };
    let checks = [
        check::<ToCoordinator>,
        check::<ToPlanner>,
        check::<Greeting<Terms>>,
        check::<Greeting<redistinto_protocol::Scale>>,
        check::<client::News>,
        check::<esi::Order>,
        check::<instance::Request>,
        check::<operator::News>,
        check::<planner::News>,
    ];
    let (check, packet) = (checks[usize::from(*kind) % checks.len()], usize::from(*packet) + 1);
    check(bytes, packet);
    // Few mutations keep a length right, so the same bytes also go inside a sound frame.
    check(&[&(bytes.len() as u32 + 1).to_be_bytes()[..], &[0], bytes].concat(), packet);
});

fn check<T: Serialize + DeserializeOwned>(bytes: &[u8], packet: usize) {
    let whole = relay::<T>(bytes, usize::MAX);
    assert_eq!(relay::<T>(bytes, packet), whole);
    assert_eq!(relay::<T>(&whole.0, usize::MAX), (whole.0, true));
}

/// The messages up to the first error, encoded again, and whether there was no error.
fn relay<T: Serialize + DeserializeOwned>(bytes: &[u8], packet: usize) -> (Vec<u8>, bool) {
    let (mut decoder, mut buffer) = (Decoder::new(FRAME_BYTES), BytesMut::new());
    let mut out = Vec::new();
    for packet in bytes.chunks(packet) {
        buffer.extend_from_slice(packet);
        while let Some(decoded) = decoder.decode::<T>(&mut buffer).transpose() {
            let Ok(message) = decoded else { return (out, false) };
            encode(&message, &mut out);
        }
    }
    (out, true)
}
