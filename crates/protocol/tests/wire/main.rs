//! Pins the bytes of every message. `version-N.txt` has them for protocol version N.

#![allow(clippy::disallowed_methods, reason = "the golden bytes are in a file")]

mod sampler;

use redistinto_protocol::Scale;
use redistinto_protocol::messages::{
    Greeting, Terms, ToCoordinator, ToPlanner, client, esi, instance, operator, planner,
};
use redistinto_protocol::wire::{VERSION, decode, encode};
use serde::{Serialize, de::DeserializeOwned};
use std::{fmt::Debug, fs, path::Path};

/// One line for each sample of `T`: its bytes, and what they mean.
fn pinned<T: Debug + PartialEq + Serialize + DeserializeOwned>(heading: &str) -> String {
    let line = |message: T| {
        let mut bytes = Vec::new();
        encode(&message, &mut bytes);
        assert_eq!(decode::<T>(&bytes).unwrap(), message);
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{hex}  {message:?}\n")
    };
    format!("# {heading}\n{}", sampler::samples::<T>().into_iter().map(line).collect::<String>())
}

#[test]
fn no_message_changes_without_a_new_protocol_version() {
    let now = [
        pinned::<ToCoordinator>("To the coordinator"),
        pinned::<Greeting<Terms>>("The coordinator's greeting"),
        pinned::<planner::News>("From the coordinator to the planner"),
        pinned::<instance::Request>("From the coordinator to an instance"),
        pinned::<client::News>("From the coordinator to a lock client"),
        pinned::<ToPlanner>("To the planner"),
        pinned::<Greeting<Scale>>("The planner's greeting"),
        pinned::<esi::Order>("From the planner to an ESI"),
        pinned::<operator::News>("From the planner to a console"),
    ]
    .concat();
    let file =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/wire/version-{VERSION}.txt"));
    let Ok(golden) = fs::read_to_string(&file) else {
        fs::write(&file, now).unwrap();
        panic!("version {VERSION} is new: commit {file:?}, and remove the earlier version's file");
    };
    let changed = golden.lines().zip(now.lines()).find(|(golden, now)| golden != now);
    assert!(golden == now, "a message has changed, so raise `wire::VERSION`: {changed:#?}");
}
