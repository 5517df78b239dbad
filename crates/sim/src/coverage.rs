//! How often each rare code path was taken. A check proves nothing about a path that no seed takes.

use std::fmt;
use std::ops::{AddAssign, Index};
use strum::VariantArray;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, VariantArray)]
pub enum CodePath {
    #[strum(to_string = "statements")]
    Statement,
    #[strum(to_string = "confirmed STOREs")]
    Store,
    #[strum(to_string = "confirmed writes of clients")]
    Write,
    #[strum(to_string = "deletes sent to an instance")]
    Delete,
    #[strum(to_string = "confirmed updates")]
    Update,
    #[strum(to_string = "confirmed updates that wrote nothing")]
    IdleUpdate,
    #[strum(to_string = "updates granted before a sync")]
    EarlyGrant,
    #[strum(to_string = "updates run again")]
    UpdateAgain,
    #[strum(to_string = "values that came with a grant")]
    CarriedValue,
    #[strum(to_string = "writes with a delegated pass")]
    DelegatedWrite,
    #[strum(to_string = "reads checked")]
    Read,
    #[strum(to_string = "grants to clients")]
    ClientGrant,
    #[strum(to_string = "grants to blocked ESIs")]
    Wake,
    #[strum(to_string = "preemptions")]
    Preemption,
    #[strum(to_string = "ESIs parked")]
    Parking,
    #[strum(to_string = "deadlocks")]
    Deadlock,
    #[strum(to_string = "tries that found the token taken")]
    Busy,
    #[strum(to_string = "requests cancelled")]
    Cancel,
    #[strum(to_string = "revocations at the longest hold")]
    MaxHold,
    #[strum(to_string = "revocations by unblock")]
    Unlock,
    #[strum(to_string = "calls refused for an old grant")]
    OldGrant,
    #[strum(to_string = "leases that ran out")]
    LeaseExpiry,
    #[strum(to_string = "restarts that waited for sessions")]
    Grace,
    #[strum(to_string = "sessions resumed")]
    Resume,
    #[strum(to_string = "grants reclaimed after a restart")]
    Reclaim,
    #[strum(to_string = "calls sent again")]
    RepeatedCall,
    #[strum(to_string = "late hellos refused")]
    LateHello,
    #[strum(to_string = "requests that came on a displaced connection")]
    LateRequest,
    #[strum(to_string = "reclaims refused after a restart")]
    OldReclaim,
    #[strum(to_string = "waiters that asked again after a restart")]
    PlaceKept,
    #[strum(to_string = "restarts while sessions were still awaited")]
    SecondRestart,
    #[strum(to_string = "restarts with a shorter lease than a session's")]
    ShorterLease,
    #[strum(to_string = "--fresh with sessions on record")]
    Fresh,
    #[strum(to_string = "resumes tried with a delegated pass")]
    DelegatedResume,
    #[strum(to_string = "releases refused to a delegated pass")]
    DelegatedRelease,
    #[strum(to_string = "writes that waited for an instance to join")]
    Postponed,
    #[strum(to_string = "takeovers on etcd")]
    TakeOver,
    #[strum(to_string = "leaders that resigned")]
    Resignation,
    #[strum(to_string = "leaders that found themselves deposed")]
    Deposed,
    #[strum(to_string = "leaders that gave up on etcd")]
    CutOff,
    #[strum(to_string = "leaders that carried on after a doubt")]
    ProofRegained,
    #[strum(to_string = "dials of another coordinator while one was silent")]
    Search,
    #[strum(to_string = "further parts of split commits")]
    SplitCommit,
    #[strum(to_string = "transactions sent again")]
    RepeatedTransaction,
    #[strum(to_string = "late copies of transactions refused")]
    LateTransaction,
    #[strum(to_string = "transactions of deposed leaders refused")]
    DeposedWrite,
    #[strum(to_string = "hellos of deposed instances refused")]
    OldInstance,
    #[strum(to_string = "hellos refused by deposed coordinators")]
    OldCoordinator,
    #[strum(to_string = "keys moved")]
    Move,
    #[strum(to_string = "moves that failed")]
    BrokenMove,
    #[strum(to_string = "old copies set aside")]
    SetAside,
    #[strum(to_string = "evictions to disk")]
    Kept,
    #[strum(to_string = "evictions that dropped the value")]
    Dropped,
    #[strum(to_string = "compactions")]
    Compaction,
    #[strum(to_string = "key_evicted")]
    KeyEvicted,
    #[strum(to_string = "key_unreachable")]
    KeyUnreachable,
    #[strum(to_string = "no_space")]
    NoSpace,
    #[strum(to_string = "value_lost")]
    ValueLost,
    #[strum(to_string = "storage_failed")]
    StorageFailed,
    #[strum(to_string = "outcome_unknown")]
    OutcomeUnknown,
    #[strum(to_string = "crashes")]
    Crash,
    #[strum(to_string = "crashes at a counted point")]
    CrashAtPoint,
    #[strum(to_string = "power losses that cost the coordinator records")]
    LostRecords,
    #[strum(to_string = "power losses that cost an instance commits")]
    LostCommits,
    #[strum(to_string = "coordinators started with no folder")]
    LostFolder,
    #[strum(to_string = "coordinators started from a backup")]
    RestoredBackup,
    #[strum(to_string = "coordinators rolled back to a snapshot")]
    RolledBack,
    #[strum(to_string = "instances dropped for a hung disk")]
    AnswerTimeout,
    #[strum(to_string = "failed commits")]
    FailedCommit,
    #[strum(to_string = "connections cut")]
    Cut,
    #[strum(to_string = "freezes")]
    Freeze,
    #[strum(to_string = "freezes that stopped the clock")]
    Pause,
    #[strum(to_string = "runs in which every holder had to keep its lock")]
    Survived,
    #[strum(to_string = "schedules compared")]
    EqualSchedules,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage([u64; CodePath::VARIANTS.len()]);

impl Coverage {
    pub(crate) fn count(&mut self, path: CodePath) {
        self.0[path as usize] += 1;
    }
}

impl Default for Coverage {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Index<CodePath> for Coverage {
    type Output = u64;

    fn index(&self, path: CodePath) -> &u64 {
        &self.0[path as usize]
    }
}

impl AddAssign<&Self> for Coverage {
    fn add_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .zip(CodePath::VARIANTS)
            .try_for_each(|(n, path)| writeln!(f, "{n:>10}  {path}"))
    }
}
