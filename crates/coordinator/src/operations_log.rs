//! `operations.log`: one line for each statement that an ESI ran.

use redistinto_protocol::EsiId;
use redistinto_protocol::messages::planner::Verdict;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub const FILES: [&str; 2] = ["operations.log", "operations.log.1"];
/// At this size the log takes the second name, replacing the one before it.
const ROTATE_BYTES: u64 = 1 << 30;

pub struct OperationsLog {
    folder: PathBuf,
    file: File,
    size: u64,
    lines: String,
    failing: bool,
}

impl OperationsLog {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let file = File::options().append(true).create(true).open(folder.join(FILES[0]))?;
        let size = file.metadata()?.len();
        Ok(Self { folder: folder.into(), file, size, lines: String::new(), failing: false })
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
            Self { file: self.file, size: self.size, .. } = Self::open(&self.folder)?;
        }
        self.size += self.lines.len() as u64;
        self.file.write_all(self.lines.as_bytes())
    }
}
