//! `operations.log`: one line for each statement that an ESI ran.

use redistinto_protocol::EsiId;
use redistinto_protocol::messages::planner::Verdict;
use redistinto_store::{Folder, Probe};
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub const FILES: [&str; 2] = ["operations.log", "operations.log.1"];
/// At this size the log takes the second name, replacing the one before it.
const ROTATE_BYTES: u64 = 1 << 30;
/// The log asks for room this much at a time, so that it never takes what the directory needs.
const STRETCH_BYTES: usize = 1 << 20;

pub struct OperationsLog {
    folder: PathBuf,
    file: File,
    size: u64,
    disk: Probe,
    /// Bytes that may be written before the disk is asked again.
    allowance: usize,
    lines: String,
    failing: bool,
}

impl OperationsLog {
    pub fn open(folder: &Folder) -> io::Result<Self> {
        let (disk, folder) = (folder.probe()?, folder.path().to_owned());
        let file = open_file(&folder)?;
        let size = file.metadata()?.len();
        Ok(Self { folder, file, size, disk, allowance: 0, lines: String::new(), failing: false })
    }

    /// A log that cannot be written stops no statement.
    pub fn write(&mut self, operations: &[(EsiId, u64, String, Verdict)]) {
        self.lines.clear();
        for (esi, line, statement, verdict) in operations {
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
        let result = self.append();
        if let Err(error) = &result
            && !self.failing
        {
            tracing::warn!("cannot write {:?}: {error}", self.folder.join(FILES[0]));
        }
        self.failing = result.is_err();
    }

    fn append(&mut self) -> io::Result<()> {
        if self.size >= ROTATE_BYTES {
            fs::rename(self.folder.join(FILES[0]), self.folder.join(FILES[1]))?;
            (self.file, self.size) = (open_file(&self.folder)?, 0);
        }
        if self.allowance < self.lines.len() {
            self.disk.room(self.lines.len() + STRETCH_BYTES)?;
            self.allowance = self.lines.len() + STRETCH_BYTES;
        }
        if let Err(error) = self.file.write_all(self.lines.as_bytes()) {
            // Half a line would swallow the start of the next one.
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

fn open_file(folder: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(folder.join(FILES[0]))
}
