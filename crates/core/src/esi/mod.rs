//! The script language of ESIs: `GET`, `SET` and `STORE`, one statement on each line.

mod parse;
mod script;

pub use script::{Runner, Script};
