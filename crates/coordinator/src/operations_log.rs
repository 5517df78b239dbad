//! `operations.log`: one line for each statement that an ESI ran.

use crate::log_file::{Format, LogFile};
use redistinto_core::coordinator::Operation;
use redistinto_protocol::messages::planner::Verdict;
use redistinto_store::Folder;
use std::fmt::Write as _;
use std::io;

/// Stands for a line of a script that could not be read.
pub const NO_STATEMENT: &str = "(no statement)";
pub const FILES: [&str; 2] = ["operations.log", "operations.log.1"];

pub struct OperationsLog {
    file: LogFile,
    lines: String,
}

impl OperationsLog {
    pub fn open(folder: &mut Folder) -> io::Result<Self> {
        let file = LogFile::open(folder, Format { files: FILES, around_time: ["", "\tESI "] })?;
        Ok(Self { file, lines: String::new() })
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
        self.file.write(folder, self.lines.as_bytes());
    }
}
