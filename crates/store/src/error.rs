//! Why a store cannot be opened.

use crate::layout::VERSION;
use rusqlite::ErrorCode;
use std::io;
use std::path::{Path, PathBuf};

/// After any of these, the folder is as it was found.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "another process is using the folder {0:?}. Stop it, or give this one a folder of its own"
    )]
    InUse(PathBuf),
    #[error("cannot use the folder {0:?}: {1}. Choose a writable folder on a disk with room")]
    Io(PathBuf, io::Error),
    #[error("{0:?} is in format {1}, and this release reads format {VERSION}. Use a newer release")]
    Newer(PathBuf, i64),
    #[error(
        "{0:?} is damaged: {1}. Restore the folder from a backup, or rebuild it as docs/recovery.md describes"
    )]
    Damaged(PathBuf, String),
    #[error(
        "the folder {folder:?} belongs to {owner}, not to {wanted}. Give each server a folder of its own"
    )]
    OtherOwner { folder: PathBuf, owner: String, wanted: String },
    #[error(
        "the folder {0:?} holds an embedded store, which a server on etcd would ignore. Give this one a new folder"
    )]
    Embedded(PathBuf),
    #[error("{0}")]
    Etcd(String),
    /// The term ended while the store was being read. The server can stand by again.
    #[error("{0}")]
    TermOver(String),
}

impl OpenError {
    /// Tells a failure of the system, which says nothing about the data in `path`, from damage.
    pub(crate) fn classify(path: &Path, error: io::Error) -> Self {
        use ErrorCode::*;
        let sqlite = error.get_ref().and_then(|inner| inner.downcast_ref::<rusqlite::Error>());
        match sqlite.and_then(rusqlite::Error::sqlite_error_code) {
            Some(DatabaseBusy) => Self::InUse(path.into()),
            Some(SystemIoFailure | DiskFull | CannotOpen | PermissionDenied | OutOfMemory) => {
                Self::Io(path.into(), error)
            }
            _ if error.kind() == io::ErrorKind::WouldBlock => Self::InUse(path.into()),
            _ if error.raw_os_error().is_some() && error.kind() != io::ErrorKind::NotFound => {
                Self::Io(path.into(), error)
            }
            _ => Self::Damaged(path.into(), error.to_string()),
        }
    }
}

/// An error in the stored data. `cause` completes the sentence "The store is damaged: …".
pub(crate) fn damage(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}
