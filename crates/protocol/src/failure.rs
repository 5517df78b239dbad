//! The ways in which a statement, a read or a write can fail.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    Syntax,
    KeyTooLong,
    ValueTooLarge,
    UnknownKey,
    KeyNotLocked,
    KeyEvicted,
    KeyUnreachable,
    NoInstance,
    NoSpace,
    ValueLost,
    StorageFailed,
    OutcomeUnknown,
    TooManyTokens,
}

impl FailureKind {
    /// The name that events and messages use.
    pub fn name(self) -> &'static str {
        self.described().0
    }

    /// What the user can do about it.
    pub fn remedy(self) -> &'static str {
        self.described().1
    }

    fn described(self) -> (&'static str, &'static str) {
        match self {
            Self::Syntax => ("syntax", "Write `GET key`, `SET key value` or `STORE key`"),
            Self::KeyTooLong => ("key_too_long", "Use a shorter key"),
            Self::ValueTooLarge => ("value_too_large", "Split the value over several keys"),
            Self::UnknownKey => ("unknown_key", "Check its spelling, and GET it first"),
            Self::KeyNotLocked => ("key_not_locked", "GET it first; a STORE gives the token back"),
            Self::KeyEvicted => {
                ("key_evicted", "GET it again, or run the coordinator with `--evicted keep`")
            }
            Self::KeyUnreachable => (
                "key_unreachable",
                "Start that instance; if it is gone for good, give up its keys with `redistinto forget NAME`",
            ),
            Self::NoInstance => ("no_instance", "Start one with `instance`"),
            Self::NoSpace => (
                "no_space",
                "Raise the coordinator's `entries` or `entry_size`; if keys of an earlier run fill it, restart the instance with `--fresh`",
            ),
            Self::ValueLost => ("value_lost", "Run the update again"),
            Self::StorageFailed => {
                ("storage_failed", "Make room on that disk, or make it writable")
            }
            Self::OutcomeUnknown => {
                ("outcome_unknown", "Either value may stand, whole: read the key before you retry")
            }
            Self::TooManyTokens => ("too_many_tokens", "Give some tokens back first"),
        }
    }

    pub fn because(self, cause: impl fmt::Display) -> Failure {
        Failure { kind: self, cause: cause.to_string() }
    }
}

/// Shown as its kind, its cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}: {}. {}.", kind.name(), crate::text::printable(cause), kind.remedy())]
pub struct Failure {
    pub kind: FailureKind,
    pub cause: String,
}
