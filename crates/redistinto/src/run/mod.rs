//! `redistinto run`: a scenario on real processes, from start to end.

mod command;
mod compare;
mod screen;
mod svg_file;

pub use command::Run;
