//! Any text, as a console line: a command crosses the wire unchanged, and an error is safe to show
//! on a terminal.
#![no_main]

use redistinto_net::frame::{Decoder, encode};
use redistinto_protocol::limits::FRAME_BYTES;
use redistinto_view::grammar::parse;

libfuzzer_sys::fuzz_target!(|line: &str| {
    match parse(line, &[]) {
        Err(error) => assert!(!error.contains(char::is_control)),
        Ok(None) => {}
        Ok(command @ Some(_)) => {
            let mut bytes = Vec::new();
            encode(command.as_ref().unwrap(), &mut bytes);
            assert_eq!(Decoder::new(FRAME_BYTES).decode(&mut bytes[..].into()).unwrap(), command);
        }
    }
});
