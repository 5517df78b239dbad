//! The `redistinto` program: its subcommands.

mod cli;
mod ctl;
mod init;
mod locking;
mod run;
mod setup;
mod up;

pub use cli::Cli;
