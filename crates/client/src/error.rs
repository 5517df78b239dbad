//! What can go wrong.

use redistinto_core::client::Loss;
use redistinto_net::{CredentialsError, DialError};
use redistinto_protocol::{Failure, KeyError, NameError, ValueTooLarge};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The coordinator said that someone else has the lock, and the request could not wait any longer.
    #[error("the lock is busy")]
    Busy,
    /// The grant is over, and nothing was written.
    #[error("the lock was lost: {0}")]
    Lost(Loss),
    /// The coordinator could not be reached, was lost, did not answer in time, or is in the middle of
    /// a restore. The next call tries again.
    #[error("{0}")]
    Unreachable(String),
    /// The value could not be read or written. Only with
    /// [`FailureKind::OutcomeUnknown`](crate::FailureKind::OutcomeUnknown) may a write have happened.
    #[error(transparent)]
    Failed(#[from] Failure),
    /// There was nothing to unlock or to forget, the grant had another fencing number, or the
    /// cluster is not healthy.
    #[error("{0}")]
    Refused(String),
    /// A key, a value, an address or the credentials must change.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn no_answer() -> Self {
        Self::Unreachable(
            "the coordinator did not answer in time: it is slow, far away, or has just restarted"
                .into(),
        )
    }
}

impl From<DialError> for Error {
    fn from(error: DialError) -> Self {
        match error {
            DialError::Unreachable { .. } => Self::Unreachable(error.to_string()),
            DialError::Mismatch { .. } | DialError::Refused { .. } => {
                Self::Invalid(error.to_string())
            }
        }
    }
}

macro_rules! invalid {
    ($($error:ty),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::Invalid(error.to_string())
            }
        }
    )+};
}
invalid!(KeyError, NameError, ValueTooLarge, CredentialsError);
