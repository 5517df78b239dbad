//! A lock client's calls about all the keys: listing, backing up and restoring them.
//!
//! Each needs every instance to be up, and each may be carried out twice with no harm.

use crate::{BackupId, Fence, Key, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bulk {
    /// The first `limit` keys that start with `prefix` and come after `after`, but no more than
    /// [`PAGE_KEYS`](crate::limits::PAGE_KEYS).
    Keys {
        prefix: String,
        after: String,
        limit: usize,
    },
    Summary,
    /// Makes an empty cluster serve nothing but the restore of this backup.
    BeginRestore(BackupId),
    /// Writes one of that backup's values durably. It needs no token.
    Restore(BackupId, Key, Value),
    /// Makes the cluster serve again, if it has all the keys that the backup's summary counts.
    FinishRestore(BackupId, Summary),
}

/// What a cluster or a backup holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// How many keys have values.
    pub keys: u64,
    /// No grant so far has had a greater fencing number.
    pub fence: Fence,
}
