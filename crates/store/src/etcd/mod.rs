//! The store in etcd: a driver for the two machines in [`redistinto_core::failover`].
//!
//! | Module | Job |
//! |---|---|
//! | `settings` | the flags, and their checks |
//! | `layout` | the keys, and the text of the claim and the commit number |
//! | `call` | what a call takes and gives |
//! | `member` | one call to one member of etcd, through the client library |
//! | `cluster` | repeating a call until some member answers |
//! | `leadership` | running the election, and the proof of leading |
//! | `records` | reads, scans and guarded commits |
//!
//! All calls run on a thread of their own, so that the claim is rewritten on time while the server
//! works. The server waits for its commits, as it does for a disk.

#[cfg_attr(not(feature = "etcd"), allow(dead_code))]
mod call;
mod cluster;
mod layout;
mod leadership;
#[cfg_attr(not(feature = "etcd"), path = "left_out.rs")]
mod member;
mod records;
mod settings;

pub use cluster::Etcd;
pub use layout::Seat;
pub use leadership::Leadership;
pub(crate) use records::Records;
pub use settings::EtcdArgs;
