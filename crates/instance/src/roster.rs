//! The cluster's roster as the store keeps it. Numbers are big-endian.
//!
//! The cluster's identity (8), the generation (8) and the lease in microseconds (8) come first.
//! Then each member has its folder's identity (8), the length of its name (1) and the name.

use redistinto_protocol::messages::instance::{ClusterVersion, Roster};
use redistinto_protocol::{ClusterId, FolderId, Generation};
use std::time::Duration;

/// Its name in the store.
pub const NAME: &[u8] = b"cluster";

pub fn encode(Roster { version, members }: &Roster) -> Vec<u8> {
    let numbers = [version.cluster.0, version.generation.0, version.lease.as_micros() as u64];
    let mut bytes = numbers.map(u64::to_be_bytes).concat();
    for (name, folder) in members {
        bytes.extend(folder.0.to_be_bytes());
        // Forty characters are at most 160 bytes.
        bytes.push(name.as_str().len() as u8);
        bytes.extend(name.as_str().bytes());
    }
    bytes
}

pub fn decode(mut bytes: &[u8]) -> Option<Roster> {
    let number =
        |bytes: &mut &[u8]| Some(u64::from_be_bytes(bytes.split_off(..8)?.try_into().ok()?));
    let version = ClusterVersion {
        cluster: ClusterId(number(&mut bytes)?),
        generation: Generation(number(&mut bytes)?),
        lease: Duration::from_micros(number(&mut bytes)?),
    };
    let mut members = Vec::new();
    while !bytes.is_empty() {
        let (folder, length) = (FolderId(number(&mut bytes)?), *bytes.split_off_first()?);
        members
            .push((str::from_utf8(bytes.split_off(..length.into())?).ok()?.parse().ok()?, folder));
    }
    Some(Roster { version, members })
}
