//! Numbers that name things.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A reading of the planner's clock: one tick for each statement.
pub type Tick = u64;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    /// An ESI's number: 1, 2, 3… in order of arrival at the planner.
    EsiId,
    /// One connection to a server. A server never uses a number twice.
    ConnId,
    /// Pairs an answer with its request, within one connection or session.
    RequestId,
    /// A grant's fencing number, greater than that of every earlier grant.
    Fence,
    /// The random identity of a data folder.
    FolderId,
    /// The start of a backup file's checksum, which tells it from any other backup.
    BackupId,
    /// The identity that all the folders of one cluster share.
    ClusterId,
    /// Counts the times that an instance has joined or left a cluster.
    #[derive(Default)]
    Generation,
    /// Counts the elections that the coordinators, or the instances of one name, have held on etcd.
    Term,
}

/// A random number that the coordinator tells to one peer only. Showing it proves that one acts for
/// that peer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Secret(pub u128);

impl Secret {
    /// For a secret that a caller has made up. Records keep the result, so this hash must never change.
    pub fn from_text(text: &str) -> Self {
        Self(siphasher::sip128::SipHasher13::new().hash(text.as_bytes()).into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
