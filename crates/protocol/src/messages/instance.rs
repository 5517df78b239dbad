//! Between the coordinator and an instance.
//!
//! An instance offers its keys, sets aside the old copies that it is told to, and has then joined.
//! It answers requests in the order in which they came, so they carry no id.

use crate::console::EntryTable;
use crate::event::Victim;
use crate::{Digest, Failure, Key, Value};
use serde::{Deserialize, Serialize};

/// Keys in one [`Report::Offer`] or [`Request::SetAside`], so that neither stalls its receiver.
pub const KEYS_PER_MESSAGE: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// A `durable` one sets and stores in one step.
    Set {
        key: Key,
        value: Value,
        durable: bool,
    },
    /// Fails unless the value is the `expected` one, if one is given.
    Store {
        key: Key,
        expected: Option<Digest>,
    },
    Read(Key),
    Compact,
    Entries {
        most: usize,
    },
    /// These keys have moved on, and the copies here are old.
    SetAside(Vec<Key>),
    /// The instance is a candidate from now on. The only request with no answer.
    Joined,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Report {
    /// Some of the keys that it has.
    Offer(Vec<Key>),
    /// Ends the offer, and answers `SetAside` and `Compact`.
    Done {
        free: u64,
    },
    /// Answers `Set` and `Store`.
    Written(Written),
    Value(Result<Option<Value>, Failure>),
    Entries(EntryTable),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub result: Result<(), Failure>,
    pub victims: Vec<Victim>,
    /// Whether it had to compact, which the other instances must then do too.
    pub compacted: bool,
    /// Free entries afterwards.
    pub free: u64,
}
