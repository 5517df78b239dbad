//! What a call to etcd takes and gives, whichever library makes it.

/// How to be let into etcd.
pub struct Access {
    /// One for each member.
    pub urls: Vec<String>,
    pub tls: Option<Tls>,
    /// A user's name and password.
    pub user: Option<(String, String)>,
}

/// All in PEM.
pub struct Tls {
    pub authority: Vec<u8>,
    /// This side's certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

/// A key and its value.
pub type Pair = (Vec<u8>, Vec<u8>);

/// One transaction: if `key` holds `expected`, set it to `new` and make the changes `also`.
pub struct Swap {
    pub key: Vec<u8>,
    pub expected: Option<Vec<u8>>,
    pub new: Vec<u8>,
    /// `None` removes a key.
    pub also: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

/// Why a call failed. A write may have taken effect all the same.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CallError {
    #[error("cannot reach etcd ({0}). Check `--etcd`, and that most of its members run")]
    Unreachable(String),
    #[error(
        "etcd is full, and no server can lead until it has room. Compact and defragment it, then \
         run `etcdctl alarm disarm`; see docs/failover.md"
    )]
    Full,
    /// Trying again cannot help until a setting changes, here or in etcd.
    #[error("cannot use etcd ({0}). Check the `--etcd-…` settings; see docs/failover.md")]
    Refused(String),
}

impl CallError {
    /// Adds which member it came from.
    pub fn at(self, url: &str) -> Self {
        match self {
            Self::Unreachable(cause) => Self::Unreachable(format!("{url}: {cause}")),
            Self::Refused(cause) => Self::Refused(format!("{url}: {cause}")),
            Self::Full => Self::Full,
        }
    }
}
