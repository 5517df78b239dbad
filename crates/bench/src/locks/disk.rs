//! The disk as a server sees it: as it is, or with slower syncs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;
use tempfile::TempDir;

/// What [`Disk::slow`] adds to each sync.
pub const DELAY: Duration = Duration::from_millis(1);
const LIBRARY: &str = "slow_sync.so";

pub enum Disk {
    Plain,
    /// The folder has the library that delays the syncs.
    Slow(TempDir),
}

impl Disk {
    /// Builds the library with the C compiler, which SQLite needs anyway.
    pub fn slow() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("slow_sync.c"), include_str!("slow_sync.c")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-O2", "-o", LIBRARY, "slow_sync.c"]).current_dir(&folder);
        redistinto_testkit::run(cc.arg(format!("-DDELAY_NS={}", DELAY.as_nanos()))).exits(0);
        // PostgreSQL may run as another user.
        for path in [folder.path(), &folder.path().join(LIBRARY)] {
            fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
        }
        Self::Slow(folder)
    }

    pub fn apply_to<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        match self {
            Self::Plain => command,
            Self::Slow(folder) => command.env("LD_PRELOAD", folder.path().join(LIBRARY)),
        }
    }
}
