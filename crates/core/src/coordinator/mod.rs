//! The coordinator: the central server of the token mutex, and the directory of keys.
//!
//! Start with the [`token_mutex`], [`deadlock`] detection and the [`placement`] of new keys.
//! [`Coordinator`] applies them to ESIs, the console and lock clients, and sends values to instances.

pub mod deadlock;
mod directory;
mod fact;
mod fences;
mod machine;
mod membership;
pub mod placement;
mod record;
mod saved;
pub mod token_mutex;
pub mod token_table;
mod value_cache;

pub use fact::{Fact, Hold, HoldEnd, HoldEndKind, Survey};
pub use machine::{Config, Coordinator, Effects, Input, Operation, Output, Reply, SyncWhen};
pub use record::{DetachedGrant, InstanceId, Record, Restore, Standing};
pub use saved::Saved;
