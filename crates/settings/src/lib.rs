//! Reading a program's settings from its flags, its environment and a TOML file.

mod shared;
mod sources;
mod text_file;

pub use shared::{Common, CoordinatorArgs, ServerArgs, seconds};
pub use sources::{from_table, load};
pub use text_file::{NOT_UTF8, TextFile, has_extension};
