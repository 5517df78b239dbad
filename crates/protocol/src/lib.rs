//! What the programs of Re Distinto say to each other, and how it travels.
//!
//! The root holds the vocabulary ([`Key`], [`Value`], ids, [`Failure`]), [`messages`] has one module
//! for each kind of connection, and [`net`] carries them. No rule of the system is decided here.

pub mod console;
pub mod event;
mod failure;
mod ids;
pub mod limits;
pub mod messages;
mod names;
pub mod net;
mod policy;
mod statement;
pub mod text;

pub use failure::{Failure, FailureKind};
pub use ids::{ClusterId, ConnId, EsiId, Fence, FolderId, Generation, RequestId, Secret, Tick};
pub use names::{Digest, InstanceName, Key, KeyError, Label, NameError, Value, ValueTooLarge};
pub use policy::{Algorithm, Distribution, Eviction, Layout, Replacement, UnknownChoice};
pub use statement::{Instruction, Job, Op, Prediction, Statement};

/// Where the coordinator listens unless told otherwise.
pub const DEFAULT_COORDINATOR: &str = "127.0.0.1:8000";
/// Where the planner listens unless told otherwise.
pub const DEFAULT_PLANNER: &str = "127.0.0.1:8001";
