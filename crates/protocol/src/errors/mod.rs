//! What can go wrong, as data. Each error's `Display` is its message in the current
//! language, so that the client library's errors need no other crate.

mod cause;
mod failure;
mod refusal;

pub use cause::Cause;
pub use failure::{Failure, FailureKind};
pub use refusal::{NotRunnable, Refused};
