//! The `redistinto` program: its subcommands.

mod cli;
mod ctl;
mod exercises;
mod init;
mod locking;
mod new_files;
mod run;
mod scenario_flags;
mod setup;
mod up;

pub use cli::Cli;
