//! The token server from a shell.

mod caller;
mod commands;
mod detached;
mod lock;
mod values;
mod waiting;

pub use commands::Locking;
pub use lock::Lock;
