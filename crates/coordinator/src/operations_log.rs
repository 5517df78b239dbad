//! `operations.log`: one line for each statement that an ESI ran.
//!
//! The folder may hold a user's own files. One that has a log's name and is no log is set aside.

use redistinto_core::coordinator::Operation;
use redistinto_protocol::messages::planner::Verdict;
use redistinto_store::Folder;
use std::fmt::Write as _;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Stands for a line of a script that could not be read.
pub const NO_STATEMENT: &str = "(no statement)";
pub const FILES: [&str; 2] = ["operations.log", "operations.log.1"];
/// At this size the log takes the second name, replacing the one before it.
const ROTATE_BYTES: u64 = 1 << 30;
/// The log checks for this much free space at a time, so that it leaves space for the store.
const STRETCH_BYTES: usize = 1 << 20;
const PRIVATE: u32 = 0o600;

pub struct OperationsLog {
    file: File,
    size: u64,
    /// Bytes that may be written before free space is checked again.
    allowance: usize,
    lines: String,
    failing: bool,
}

impl OperationsLog {
    pub fn open(folder: &mut Folder) -> io::Result<Self> {
        let file = open_file(folder)?;
        let size = file.metadata()?.len();
        Ok(Self { file, size, allowance: 0, lines: String::new(), failing: false })
    }

    /// A failure is only logged: statements go on without their lines.
    pub fn write(&mut self, folder: &mut Folder, operations: &[Operation]) {
        self.lines.clear();
        for Operation { esi, line, statement, verdict } in operations {
            let statement = statement.as_deref().unwrap_or(NO_STATEMENT);
            let outcome = match verdict {
                Verdict::Ok | Verdict::Finished => "ok",
                Verdict::Blocked(_) => "blocked",
                Verdict::Aborted { failure, .. } => failure.kind.name(),
            };
            // The user's text comes last, so that it cannot pass for another column.
            let time = jiff::Timestamp::now();
            let _ =
                writeln!(self.lines, "{time:.3}\tESI {esi}\tline {line}\t{outcome}\t{statement}");
        }
        let result = self.append(folder);
        if let Err(error) = &result
            && !self.failing
        {
            tracing::warn!("cannot write {:?}: {error}", folder.path().join(FILES[0]));
        }
        self.failing = result.is_err();
    }

    fn append(&mut self, folder: &mut Folder) -> io::Result<()> {
        if self.size >= ROTATE_BYTES {
            rotate(folder)?;
            (self.file, self.size) = (open_file(folder)?, 0);
        }
        if self.allowance < self.lines.len() {
            folder.room(self.lines.len() + STRETCH_BYTES)?;
            self.allowance = self.lines.len() + STRETCH_BYTES;
        }
        if let Err(error) = self.file.write_all(self.lines.as_bytes()) {
            // Remove any partial line, or the next line would be joined to it.
            self.allowance = 0;
            if self.file.metadata()?.len() > self.size {
                self.file.set_len(self.size)?;
            }
            return Err(error);
        }
        self.allowance -= self.lines.len();
        self.size += self.lines.len() as u64;
        Ok(())
    }
}

fn open_file(folder: &mut Folder) -> io::Result<File> {
    set_aside_unless_log(folder, FILES[0])?;
    let path = folder.path().join(FILES[0]);
    let file = File::options().append(true).create(true).mode(PRIVATE).open(path)?;
    // An older log may be readable by others. Ignore the error: some file systems have no modes.
    let _ = file.set_permissions(Permissions::from_mode(PRIVATE));
    Ok(file)
}

fn rotate(folder: &mut Folder) -> io::Result<()> {
    FILES.iter().try_for_each(|name| set_aside_unless_log(folder, name))?;
    let [current, previous] = FILES.map(|name| folder.path().join(name));
    match fs::rename(current, previous) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        renamed => renamed,
    }
}

fn set_aside_unless_log(folder: &mut Folder, name: &str) -> io::Result<()> {
    if !is_log(&folder.path().join(name)).unwrap_or(false)
        && let Some(aside) = folder.set_aside(name)?
    {
        tracing::warn!("{name:?} was no operations log; it is now {aside:?}");
    }
    Ok(())
}

/// Whether this is a plain file that is empty or starts as a log does: with a time and an ESI.
fn is_log(path: &Path) -> io::Result<bool> {
    if !path.symlink_metadata()?.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let time = start.split_once("\tESI ").map(|(time, _)| time.parse::<jiff::Timestamp>());
    Ok(start.is_empty() || matches!(time, Some(Ok(_))))
}
