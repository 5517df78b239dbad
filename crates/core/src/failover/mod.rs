//! Failover: several servers share one record in etcd, and one of them at a time is active.
//!
//! Consensus is etcd's. All that is asked of it is an atomic "write these keys if that one has
//! this value". The [`election`] builds on that to say who may answer, and the [`commit`] to make
//! sure that no one else can write.
//!
//! Both machines are driven alike: ask for the request, send it, and report the answer. A request
//! may be sent any number of times, and any copy may be lost or take effect late. Once one copy has
//! been answered, the driver must ignore the answers to the others.

pub mod commit;
pub mod election;
