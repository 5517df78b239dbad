//! The token server from a shell.

mod backup;
mod backup_file;
mod caller;
mod commands;
mod detached;
mod lock;
mod progress;
mod values;
mod waiting;

pub use commands::Locking;
pub use lock::Lock;
