//! Finding, signalling and reaping the descendants of this process.

use crate::Exit;
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use rustix::process::{Pid, WaitOptions, wait};
use std::collections::HashMap;
use std::{fmt, time::Duration};

/// How often to look again in a long wait, for changes that the kernel does not announce.
pub const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// A process id with its start time, which tells it from a later process with the same id.
pub type Identity = (Pid, u64);

/// What `/proc/PID/stat` says of a process.
#[derive(Debug)]
pub struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    /// 0 for a group that began outside this PID namespace.
    pub group: i32,
    pub stopped: bool,
    started: u64,
    name: String,
}

impl Process {
    /// `None` if there is no such process.
    pub fn read(pid: Pid) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        Self::parse(pid, &String::from_utf8_lossy(&stat))
    }

    fn parse(pid: Pid, stat: &str) -> Option<Self> {
        // The name may itself hold spaces and parentheses.
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = fields.split(' ').collect();
        // Numbered as in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3).copied();
        Some(Self {
            pid,
            stopped: field(3)? == "T",
            parent: Pid::from_raw(field(4)?.parse().ok()?),
            group: field(5)?.parse().ok()?,
            started: field(22)?.parse().ok()?,
            name: name.into(),
        })
    }

    pub fn identity(&self) -> Identity {
        (self.pid, self.started)
    }

    /// Returns false if we may not signal it. A process that has just ended is no failure.
    pub fn signal(&self, signal: Signal) -> bool {
        kill(nix::unistd::Pid::from_raw(self.pid.as_raw_pid()), signal) != Err(Errno::EPERM)
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "process {} ({})", self.pid, self.name.escape_debug())
    }
}

/// Names a few of them for a message. `/proc` can be set to hide other users' processes, so there
/// may be none to name.
pub fn describe(processes: &[Process]) -> String {
    match processes {
        [] => "a process".into(),
        [only] => only.to_string(),
        [first, others @ ..] => format!("{first} and {} more", others.len()),
    }
}

/// Every descendant, however deep and in whatever group. Parents come first, so that a shell is
/// signalled before it can see its child die and go on to its next line.
pub fn descendants() -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for process in pids.filter_map(Process::read) {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found = children.remove(&Some(rustix::process::getpid())).unwrap_or_default();
    let mut visited = 0;
    while let Some(parent) = found.get(visited).map(|process| process.pid) {
        found.extend(children.remove(&Some(parent)).unwrap_or_default());
        visited += 1;
    }
    found
}

/// Reaps the children that have ended, and calls `ended` for each. Returns whether any is left.
pub fn reap(mut ended: impl FnMut(Pid, Exit)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => ended(pid, Exit::of(status)),
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_the_other_fields() {
        let stat = "7 (a) S 1 (\n) T 5 6 6 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 0 0";
        let process = Process::parse(Pid::from_raw(7).unwrap(), stat).unwrap();
        assert_eq!((process.parent, process.group), (Pid::from_raw(5), 6));
        assert_eq!((process.stopped, process.started), (true, 99));
        assert_eq!(process.to_string(), r"process 7 (a) S 1 (\n)");
    }
}
