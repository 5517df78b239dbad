//! The `redistinto` program: everything around the four others.

mod cli;
mod ctl;
mod launch;
mod report;
mod run;
mod scenario;
mod up;

pub use cli::Cli;
