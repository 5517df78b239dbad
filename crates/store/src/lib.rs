//! A server's durable record, in its own folder or in [etcd](Etcd), behind one [`Store`].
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
mod embedded;
mod error;
mod etcd;
mod folder;
mod format;
mod format_1;
mod layout;
mod private;
mod records;
mod store;
mod synced_count;

pub use embedded::Durability;
pub use error::OpenError;
pub use etcd::{Etcd, EtcdArgs, Leadership, Seat};
pub use folder::{Folder, Probe};
pub use layout::HIDDEN;
pub use store::Store;
