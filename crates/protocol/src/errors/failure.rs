//! The ways in which a statement, a read or a write can fail.

use super::cause::Cause;
use crate::text::printable;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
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
        self.into()
    }

    /// What the user can do about it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Syntax => "Write `GET key`, `SET key value` or `STORE key`",
            Self::KeyTooLong => "Use a shorter key",
            Self::ValueTooLarge => "Split the value over several keys",
            Self::UnknownKey => "Check its spelling, and GET it first",
            Self::KeyNotLocked => "GET it first; a STORE gives the token back",
            Self::KeyEvicted => "GET it again, or run the coordinator with `--evicted keep`",
            Self::KeyUnreachable => {
                "Start that instance; if it is gone for good, give up its keys with `redistinto forget NAME`"
            }
            Self::NoInstance => "Start one with `instance`",
            Self::NoSpace => {
                "Raise the coordinator's `entries` or `entry_size`; if keys of an earlier run fill it, restart the instance with `--fresh`"
            }
            Self::ValueLost => "Run the update again",
            Self::StorageFailed => "Make room on that disk, or make it writable",
            Self::OutcomeUnknown => "Either value may stand, whole: read the key before you retry",
            Self::TooManyTokens => "Give some tokens back first",
        }
    }

    pub fn because(self, cause: impl Into<Cause>) -> Failure {
        Failure { kind: self, cause: cause.into() }
    }
}

/// Shown as its kind, its cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}: {}. {}.", kind.name(), printable(&cause.to_string()), kind.remedy())]
pub struct Failure {
    pub kind: FailureKind,
    pub cause: Cause,
}
