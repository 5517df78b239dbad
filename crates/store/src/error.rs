//! Why a folder cannot be used.

use crate::format::VERSION;
use std::{io, path::PathBuf};

/// The folder is left as it was found.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "another process is using the folder {0:?}. Stop it, or give this one a folder of its own"
    )]
    InUse(PathBuf),
    #[error("cannot use the folder {0:?}: {1}. Choose a writable folder on a disk with room")]
    Io(PathBuf, io::Error),
    #[error(
        "{0:?} is in format {1}, and this release reads format {VERSION}. Use a newer release, or `--fresh` to set the old state aside"
    )]
    Newer(PathBuf, i64),
    #[error(
        "{0:?} is damaged: {1}. Restore the folder from a backup, or use `--fresh` to set the old state aside"
    )]
    Damaged(PathBuf, String),
    #[error(
        "the folder {folder:?} belongs to {owner}, not to {wanted}. Choose another folder, or use `--fresh` to set the old state aside"
    )]
    OtherOwner { folder: PathBuf, owner: String, wanted: String },
}
