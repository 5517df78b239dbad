//! Any bytes, as a script: lines come in order, a statement reads the same when written out again,
//! and an error is safe to show on a terminal.
#![no_main]

use redistinto_core::esi::Script;
use redistinto_protocol::{Failure, Statement};
use std::io::Cursor;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut previous = 0;
    for (number, statement) in read(bytes.into()) {
        assert!(number > previous);
        previous = number;
        match statement {
            Err(failure) => assert!(!failure.to_string().contains(char::is_control)),
            Ok(statement) => {
                let mut text = format!("{} {}", statement.op(), statement.key().as_str());
                if let Statement::Set(_, value) = &statement {
                    text = format!("{text} {}", value.as_str());
                }
                assert_eq!(read(text.into()).collect::<Vec<_>>(), [(1, Ok(statement))]);
            }
        }
    }
});

fn read(bytes: Vec<u8>) -> impl Iterator<Item = (u64, Result<Statement, Failure>)> {
    Script::read(Cursor::new(bytes)).map(|line| line.expect("memory can be read"))
}
