//! The command's process, which is forked early and waits for the lock before it calls `exec`.
//!
//! Forking it before the guardian leaves the process group puts it in the group of `lock`. It waits
//! with its signals blocked, so one that is sent to the group just as it starts is not missed.

use crate::{Exit, sys};
use nix::sys::signal::SigSet;
use redistinto_program::screen;
use redistinto_protocol::text::shown;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::{ffi::OsStrExt, process::CommandExt};
use std::process::Command;

pub struct WaitingCommand {
    pid: Pid,
    /// Carries names and values for its environment, each ended by a NUL, and then a newline.
    environment: PipeWriter,
}

impl WaitingCommand {
    /// Returns only in the parent. The child drops `parents_only`, and runs with the signal `mask`.
    pub fn fork<T>(command: &[OsString], mask: SigSet, parents_only: T) -> io::Result<(Self, T)> {
        let (reader, environment) = io::pipe()?;
        match sys::fork()? {
            Some(pid) => Ok((Self { pid, environment }, parents_only)),
            None => {
                drop((environment, parents_only));
                exec_when_told(command, mask, reader).exit()
            }
        }
    }

    /// Lets it run, with these additions to its environment.
    pub fn start(mut self, environment: &[(&str, OsString)]) -> Pid {
        let words = environment.iter().flat_map(|(name, value)| [OsStr::new(name), value]);
        let mut bytes: Vec<_> = words.flat_map(|word| [word.as_bytes(), b"\0"].concat()).collect();
        bytes.push(b'\n');
        // Ignore the error: the process has been killed, and its exit status will say so.
        let _ = self.environment.write_all(&bytes);
        self.pid
    }

    pub fn cancel(self) {
        let _ = kill_process(self.pid, Signal::KILL);
        let _ = waitpid(Some(self.pid), WaitOptions::empty());
    }
}

/// Returns only if the command was not run. The exit codes are then the shell's.
fn exec_when_told(words: &[OsString], mask: SigSet, mut environment: PipeReader) -> Exit {
    let mut bytes = Vec::new();
    let _ = environment.read_to_end(&mut bytes);
    let Some(bytes) = bytes.strip_suffix(b"\0\n") else {
        // The guardian was killed before it had the lock.
        return Exit::Code(1);
    };
    let variables: Vec<_> = bytes.split(|&byte| byte == 0).map(OsStr::from_bytes).collect();
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .envs(variables.as_chunks().0.iter().map(|[name, value]| (name, value)));
    let _ = mask.thread_set_mask();
    // This calls `execvp`, which hands a script with no `#!` to `/bin/sh`.
    let error = command.exec();
    screen::log(format!("redistinto: cannot run {}: {error}", shown(words[0].as_ref())));
    Exit::Code(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}
