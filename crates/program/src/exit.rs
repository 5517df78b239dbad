//! Exit codes, and the errors that end a program.

use redistinto_net::{CredentialsError, DialError, ListenError};
use std::fmt::Display;

/// The exit codes that all five programs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Done = 0,
    /// The work failed: an ESI aborted, a command was refused, a lock was busy.
    Failed = 1,
    /// Bad usage, setting or file.
    Usage = 2,
    /// A server could not be reached, or was lost.
    Unreachable = 69,
    LockLost = 75,
}

impl Code {
    pub fn because(self, message: impl Display) -> Fatal {
        Fatal { code: self, message: message.to_string() }
    }
}

/// An error that ends the program.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fatal {
    pub code: Code,
    pub message: String,
}

impl From<DialError> for Fatal {
    fn from(error: DialError) -> Self {
        match error {
            DialError::Unreachable { .. } => Code::Unreachable.because(error),
            DialError::Mismatch { .. } | DialError::Refused { .. } => Code::Usage.because(error),
        }
    }
}

impl From<ListenError> for Fatal {
    fn from(error: ListenError) -> Self {
        Code::Usage.because(error)
    }
}

impl From<CredentialsError> for Fatal {
    fn from(error: CredentialsError) -> Self {
        Code::Usage.because(error)
    }
}
