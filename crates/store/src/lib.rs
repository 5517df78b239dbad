//! A server's durable folder: its lock, its identity and format, and the embedded store.
//!
//! ```text
//! FOLDER/.redistinto/format.toml       the format version, the owner and the identity
//! FOLDER/.redistinto/db/store.sqlite   the database, with SQLite's write-ahead log beside it
//! FOLDER/.redistinto/db/synced         how many commits the database must hold
//! FOLDER/.redistinto/set-aside/        whatever was moved out of the way, by time
//! ```
//!
//! Names and values are plain bytes. What they mean is up to the coordinator and the instance.

mod creation;
mod database;
mod error;
mod folder;
mod format;
mod format_1;
mod layout;
mod private;
mod records;
mod store;
mod synced_count;

pub use error::OpenError;
pub use folder::{Folder, Probe};
pub use layout::HIDDEN;
pub use store::{Durability, Store};
