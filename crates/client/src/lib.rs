//! A fair, durable lock with a value, served by a Re Distinto coordinator.
//!
//! Requests for a key are granted strictly in order of arrival. The [`Guard`] of a grant reads and
//! writes the key's value, carries a fencing number, and says when the lock is lost. Dropping it
//! releases the lock, and dropping a request that still waits cancels it.
//!
//! ```
//! use redistinto_client::{Client, Error};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Error> {
//! # let cluster = redistinto_testkit::Cluster::with_instance(&[]);
//! # let address = &cluster.address;
//! let client = Client::connect(address).await?;
//!
//! let guard = client.lock("visits").await?;
//! let visits: u64 = guard.get().await?.map_or(0, |text| text.parse().unwrap());
//! guard.write_and_release((visits + 1).to_string()).await?;
//!
//! assert_eq!(client.get("visits").await?.as_deref(), Some("1"));
//! # Ok(())
//! # }
//! ```
//!
//! When the new value depends on nothing but the old one, [`Client::update`] does the same, and is much
//! faster under contention.
//!
//! A [`Client`] is cheap to clone, and any number of tasks can share it. A token belongs to the
//! grant, not to the connection, so those tasks exclude each other too.
//!
//! A broken connection, a restart of the coordinator and a failover are only pauses: the client
//! connects again by itself, holders keep their locks, and waiters their places. A lock is lost when
//! the pause outlasts the lease.
//!
//! The lease is renewed by a task on the Tokio runtime that made the client. Code that keeps that
//! runtime from running for most of a lease loses its locks; such code should use [`blocking`].

pub mod blocking;
mod bulk;
mod client;
mod clock;
mod config;
mod delegation;
mod detached;
mod driver;
mod error;
mod guard;
mod handle;
mod options;
mod runtime;
mod shared;
mod update;

pub use bulk::{KeyPage, Restore};
pub use client::Client;
pub use config::Config;
pub use delegation::{Delegation, GRANTS_VARIABLE};
pub use detached::Acquire;
pub use error::Error;
pub use guard::Guard;
pub use options::Options;
pub use redistinto_core::client::Loss;
pub use redistinto_protocol::console::{Awaited, TokenView, WaiterView};
pub use redistinto_protocol::messages::bulk::Summary;
pub use redistinto_protocol::{Cause, Failure, FailureKind, Who};
pub use runtime::Runtime;
pub use update::Attempt;
