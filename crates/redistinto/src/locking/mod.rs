//! The token server from a shell.

mod caller;
mod commands;
mod lock;
mod values;

pub use commands::Locking;
pub use lock::Lock;
