//! An instance: one block of memory divided into entries, with a durable store and plain key files
//! behind it.
//!
//! [`Instance`] is the state machine, and reaches its files only through the [`Disk`] trait.
//! [`serve`] gives it a real folder and a connection to the coordinator.

mod comparison;
mod disk;
mod file_names;
mod gathering;
mod key_files;
mod machine;
mod mount;
mod recovery;
mod roster;
mod server;
mod settings;
mod table;

pub use disk::{Change, Disk};
pub use machine::Instance;
pub use server::serve;
pub use settings::Settings;
