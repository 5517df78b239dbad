//! Why a statement, a read or a write failed.

use crate::limits::{CLAIMS, LINE_BYTES};
use crate::text::listed;
use crate::{InstanceName, Key, KeyError, Op, ValueTooLarge, Who};
use serde::{Deserialize, Serialize};

/// A `String` in here is a short piece of the script, or an operating system's message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    #[error("the line holds a bare carriage return; save the script with LF or CRLF line ends")]
    BareCarriageReturn,
    #[error("the line is not UTF-8 text; save the script as UTF-8")]
    NotUtf8,
    #[error("the line holds a NUL; save the script as UTF-8")]
    Nul,
    #[error("the line holds the invisible character U+{:04X}; type it again", *.0 as u32)]
    Invisible(char),
    #[error("the line is over the limit of {LINE_BYTES} bytes")]
    LineTooLong,
    #[error("`{0}` is no statement")]
    UnknownWord(String),
    #[error("`{0}` is no statement (did you mean `{1}`?)")]
    Misspelled(String, Op),
    #[error("{0} needs a key")]
    NoKey(Op),
    #[error("SET needs a value after its key")]
    NoValue,
    #[error("only a `# comment` may follow the key of a {0}, not `{1}`")]
    TextAfterKey(Op, String),
    #[error(transparent)]
    BadKey(#[from] KeyError),
    #[error(transparent)]
    BadValue(#[from] ValueTooLarge),

    #[error("the token of {0} is with {1}")]
    HeldByOther(Key, Who),
    #[error("this ESI does not hold {0}")]
    NotHeld(Key),
    #[error("{0} has no value and no holder")]
    Unused(Key),
    #[error("it holds or awaits {CLAIMS} tokens, which is the limit")]
    TokenLimit,

    #[error("the value of {0} was dropped to make room")]
    Dropped(Key),
    #[error("the instance restarted and no longer has the last SET of {0}")]
    SetLost(Key),
    #[error("{0} needs an instance and none is connected")]
    NoneConnected(Key),
    #[error("no instance has joined to say whether {0} has a value")]
    NoneJoined(Key),
    #[error("{0} is on {1}, which is not connected")]
    HomeAway(Key, InstanceName),
    #[error("this needs every instance, and none has joined")]
    NoneJoinedForAll,
    #[error("this needs every instance, and is missing {}", listed(.0))]
    NotAllUp(Vec<InstanceName>),
    #[error("{} may be on {}, not connected yet", .0, listed(.1))]
    Awaited(Key, Vec<InstanceName>),
    #[error(
        "the value needs {needed} entries of {entry_size} bytes, and the instance has {entries}"
    )]
    LargerThanMemory { needed: u64, entry_size: u64, entries: u64 },
    #[error(
        "the value needs {needed} entries of {entry_size} bytes, and evicting every atomic value would not free that many"
    )]
    TooFewVictims { needed: u64, entry_size: u64 },

    #[error("{0} was lost, or its disk hung, during the write")]
    InstanceLost(InstanceName),
    #[error("{0}")]
    CoordinatorLost(String),
    #[error("the coordinator restarted before it answered")]
    CoordinatorRestarted,
    #[error("the coordinator's disk refused ({0})")]
    CoordinatorDiskRefused(String),
    #[error("the instance's disk refused ({0})")]
    InstanceDiskRefused(String),
    #[error("the instance's disk failed during the write ({0})")]
    InstanceDiskFailed(String),
}
