//! A server's durable folder: its lock, its identity and format, and the embedded store.
//!
//! ```text
//! FOLDER/.redistinto/format.toml   the format version, the owner and the identity
//! FOLDER/.redistinto/store/        fjall
//! FOLDER/.redistinto/synced        how many synced commits the store must hold
//! FOLDER/.redistinto/set-aside/    whatever was moved out of the way, by time
//! ```
//!
//! It stores bytes under bytes. What they mean is up to the coordinator and the instance.

mod error;
mod folder;
mod format;
mod journals;
mod preallocation;
mod store;

pub use error::OpenError;
pub use folder::{Folder, HIDDEN, Probe};
pub use store::{Durability, Store};
