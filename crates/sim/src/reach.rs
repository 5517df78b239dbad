//! How often each rare path was taken. A check proves nothing about a path that no seed reaches.

use std::fmt;
use std::ops::{AddAssign, Index};

macro_rules! paths {
    ($($name:ident = $words:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Path {
            $(#[doc = $words] $name,)+
        }

        impl Path {
            pub const ALL: &[Self] = &[$(Self::$name),+];
            const WORDS: &[&str] = &[$($words),+];
        }
    };
}

paths! {
    Statement = "statements",
    Store = "confirmed STOREs",
    Write = "confirmed writes of clients",
    DelegatedWrite = "writes with a lent pass",
    Read = "reads checked",
    ClientGrant = "grants to clients",
    Wake = "grants to blocked ESIs",
    Preemption = "preemptions",
    Parking = "ESIs parked",
    Deadlock = "deadlocks",
    Busy = "tries that found the token taken",
    Cancel = "requests cancelled",
    MaxHold = "revocations at the longest hold",
    Unlock = "revocations by unblock",
    OldGrant = "calls refused for an old grant",
    LeaseExpiry = "leases that ran out",
    Grace = "restarts that waited for leases",
    Move = "keys moved",
    BrokenMove = "moves that failed",
    SetAside = "old copies set aside",
    Kept = "evictions to disk",
    Dropped = "evictions that dropped the value",
    Compaction = "compactions",
    KeyEvicted = "key_evicted",
    KeyUnreachable = "key_unreachable",
    NoSpace = "no_space",
    ValueLost = "value_lost",
    StorageFailed = "storage_failed",
    OutcomeUnknown = "outcome_unknown",
    Crash = "crashes",
    CrashAtPoint = "crashes at a counted point",
    LostRecords = "power losses that cost the coordinator records",
    LostCommits = "power losses that cost an instance commits",
    LostFolder = "coordinators started with no folder",
    RestoredBackup = "coordinators started from a backup",
    RolledBack = "coordinators rolled back to a snapshot",
    AnswerTimeout = "instances dropped for a hung disk",
    FailedCommit = "failed commits",
    Cut = "connections cut",
    Freeze = "freezes",
    EqualSchedules = "schedules compared",
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach([u64; Path::ALL.len()]);

impl Reach {
    pub(crate) fn note(&mut self, path: Path) {
        self.0[path as usize] += 1;
    }
}

impl Default for Reach {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Index<Path> for Reach {
    type Output = u64;

    fn index(&self, path: Path) -> &u64 {
        &self.0[path as usize]
    }
}

impl AddAssign<&Self> for Reach {
    fn add_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().zip(Path::WORDS).try_for_each(|(n, words)| writeln!(f, "{n:>10}  {words}"))
    }
}
