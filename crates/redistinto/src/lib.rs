//! The `redistinto` program: everything around the four others.

mod cli;
mod ctl;
mod launch;
mod locking;
mod run;
mod scenario;
mod setup;
mod up;

pub use cli::Cli;
