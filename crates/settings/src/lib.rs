//! Reading a program's settings from its flags, its environment and a TOML file.

mod files;
mod language;
mod shared;
mod sources;

pub use files::{has_extension, read_text};
pub use language::with_lang;
pub use shared::{Common, CoordinatorArgs, Polling, ServerArgs, seconds};
pub use sources::{load, load_with_english};
