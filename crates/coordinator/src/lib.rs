//! The coordinator: the central server of the token mutex, and the directory of keys.
//!
//! [`tokens`] is the algorithm itself. [`Coordinator`] is the state machine that applies it to
//! ESIs, the console and lock clients, and routes values to instances. [`serve`] gives that machine
//! sockets, a clock and a disk.

mod activity;
mod directory;
mod epoch;
mod ledger;
mod machine;
mod membership;
mod operations_log;
mod placement;
mod record;
mod server;
mod settings;
pub mod tokens;
mod waits;

pub use activity::Activity;
pub use directory::InstanceId;
pub use machine::{Config, Coordinator, Effects, Input, Output, Reply, SyncWhen};
pub use membership::Standing;
pub use record::{Record, Saved};
pub use server::serve;
pub use settings::Settings;
