//! `redistinto run`: a scenario on real processes, from start to end.

mod command;
mod compare;
mod exports;
mod screen;

pub use command::Run;
