//! Why a server turned down a hello or a command.

use super::failure::Failure;
use crate::limits::{TICKS, TTL};
use crate::text::{count, listed};
use crate::{EsiId, Fence, InstanceName, Key, Label, Moment, Term, Who, WorkError};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refused {
    #[error("it already has a planner, and there can be only one. Stop the other first")]
    SecondPlanner,
    #[error("it is a standby")]
    Standby,
    #[error("this session has been resumed on a newer connection")]
    ResumedSince,
    #[error("an instance called {0} is already connected. Choose another `--name`")]
    NameTaken(InstanceName),
    #[error(
        "the folder of {0} belongs to another cluster. Check this `--mount` and the coordinator's \
         `--data-dir`, which depend on the working directory. Or, to give up this instance's keys, \
         start it with `--fresh`"
    )]
    OtherCluster(InstanceName),
    /// With the number of its keys, if that is known.
    #[error(
        "it knows {} with another folder, which {}. Start it with that `--mount` (or from the same \
         directory as before), or with `--fresh` to give those keys up",
        .0,
        .1.map_or("may have keys".into(), |keys| format!("has {}", count(keys, "key", "keys")))
    )]
    OtherFolder(InstanceName, Option<usize>),
    #[error("{0} has been replaced by the instance that was elected for term {1}")]
    InstanceDeposed(InstanceName, Term),
    #[error(
        "this instance has joined a coordinator of the later term {0}. If the coordinator's keys in \
         etcd were deleted or restored, restart the instance"
    )]
    CoordinatorDeposed(Term),

    #[error("the planner's coordinator does not know this ESI; give both the same `--coordinator`")]
    UnknownConnection,
    #[error(transparent)]
    BadWork(#[from] WorkError),
    #[error("the name {0} is in use by ESI {1}; give each job its own")]
    JobNameTaken(Label, EsiId),
    #[error("{arrival} is past: the clock is at {}", now.scale.time(now.tick))]
    ArrivalPast { arrival: Moment, now: Moment },

    #[error("the planner is waiting for the coordinator")]
    NotJoined,
    #[error("the coordinator was lost")]
    CoordinatorLost,
    #[error("a step has at most {TICKS} ticks")]
    StepTooLong,
    /// A `step` or `settle` was ended early by the command with this name.
    #[error("`{0}` cut it short at {1}")]
    Interrupted(String, Moment),
    #[error("there is no ESI {0}")]
    NoSuchEsi(EsiId),
    #[error("ESI {0} has ended and left no token")]
    NothingToKill(EsiId),
    #[error("{0}; only a ready or running ESI can be blocked")]
    CannotBlock(NotRunnable),

    #[error("{0} is not blocked: its token is free")]
    TokenFree(Key),
    #[error(
        "a client may still hold {0} from before the coordinator restarted; try again when `redistinto locks` shows no one awaited"
    )]
    InGrace(Key),
    #[error(
        "the coordinator has restarted, and grants nothing until its earlier sessions are back or over"
    )]
    Recovering,
    #[error(
        "{key} is not held under fence {wanted}: {holder} has it, with {}",
        .present.map_or("no fencing number".into(), |fence| format!("fence {fence}"))
    )]
    OtherFence { key: Key, wanted: Fence, holder: Who, present: Option<Fence> },
    #[error("a delegated grant cannot release the lock on {0}")]
    DelegatedRelease(Key),
    #[error("the grant of {0} belongs to a connection, which renews and releases it by itself")]
    NotDetached(Key),
    #[error("a ttl is from {} to {} seconds", TTL.start().as_secs(), TTL.end().as_secs())]
    TtlOutOfRange,

    #[error("no instance has joined")]
    NoInstances,
    #[error("no instance is called {}; there are: {}", .0, listed(.1))]
    NoSuchInstance(InstanceName, Vec<InstanceName>),
    #[error("{0} is down")]
    InstanceDown(InstanceName),
    #[error("{0} is connected. Stop it first")]
    InstanceConnected(InstanceName),

    #[error(
        "the cluster serves nothing until its restore has finished. If that was interrupted, run \
         `redistinto restore` again"
    )]
    Restoring,
    #[error("a restore needs an empty cluster, and this one has {}", count(*.0, "key", "keys"))]
    NotEmpty(usize),
    #[error("a restore needs a cluster in which no token is held; see `redistinto locks`")]
    TokensHeld,
    #[error("this backup has been restored here already, and the cluster is in service")]
    RestoredAlready,
    #[error(
        "the cluster is half restored from another backup. Finish that one, or start an empty cluster"
    )]
    OtherRestore,
    #[error("the cluster has been cleared since this restore began; run it again")]
    RestoreNotBegun,
    #[error(
        "the cluster has {found} of the backup's {wanted} keys: an instance lost its folder, or \
         `--evicted drop` dropped some. Mend that, and run the restore again"
    )]
    RestoreIncomplete { found: u64, wanted: u64 },

    #[error(transparent)]
    Failed(#[from] Failure),
    /// A message that the console or the launcher made itself. No server sends it.
    #[error("{0}")]
    Locally(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum NotRunnable {
    #[error("there is no ESI {0}")]
    Unknown(EsiId),
    #[error("ESI {0} arrives at {1}")]
    Expected(EsiId, Moment),
    #[error("ESI {0} waits for admission")]
    Held(EsiId),
    #[error("ESI {0} is blocked already")]
    Blocked(EsiId),
    #[error("ESI {0} has ended")]
    Ended(EsiId),
}
