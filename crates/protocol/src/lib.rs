//! What the programs of Re Distinto say to each other.
//!
//! The root holds the vocabulary ([`Key`], [`Value`], ids, [`Failure`]), [`messages`] has one module
//! for each kind of connection, and [`wire`] turns them into bytes. No rule of the system is decided
//! here. The crate is pure: `redistinto-net` has the sockets.

pub mod activity;
mod addresses;
mod choice;
pub mod console;
mod errors;
pub mod event;
mod ids;
mod job;
pub mod lang;
pub mod limits;
pub mod messages;
mod names;
mod policy;
mod statement;
pub mod text;
mod time;
pub mod wire;

pub use addresses::{DEFAULT_COORDINATOR, DEFAULT_PLANNER};
pub use errors::{Cause, Failure, FailureKind, NotRunnable, Refused};
pub use ids::{
    BackupId, ClusterId, ConnId, EsiId, Fence, FolderId, Generation, RequestId, Secret, Term, Tick,
};
pub use job::{Job, Prediction, Priority, WorkError};
pub use names::{Digest, InstanceName, Key, KeyError, Label, NameError, Value, ValueTooLarge, Who};
pub use policy::{
    AlgorithmInfo, Criterion, Distribution, Eviction, Figure, Group, IoMode, Layout, MostUrgent,
    PolicyInfo, Replacement, UnknownChoice, parse_choice,
};
pub use statement::{Op, Statement};
pub use time::{BadTime, Moment, Scale, Time};
