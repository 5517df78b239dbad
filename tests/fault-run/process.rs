//! A server or a client that can be stopped and started again. Its log is a file.

use crate::network::Host;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Etcd,
    Coordinator,
    Instance,
    /// It competes for the shared counter.
    Counter,
    /// It holds a key for as long as it can.
    Holder,
    /// It waits for a holder's key, and would show it if that moved too soon.
    Waiter,
}

/// What a coordinator or an instance on etcd last said of itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Active,
    Standby,
    Neither,
}

pub struct Process {
    pub name: String,
    pub role: Role,
    /// `None` for a client elsewhere.
    pub machine: Option<usize>,
    pub host: Host,
    command: Command,
    child: Option<Child>,
    log: PathBuf,
    /// Where the output of its last start begins.
    log_start: usize,
}

impl Process {
    /// Does not start it. `command` must send its standard error to `log`.
    pub fn new(
        name: String,
        role: Role,
        machine: Option<usize>,
        host: Host,
        command: Command,
        log: PathBuf,
    ) -> Self {
        Self { name, role, machine, host, command, child: None, log, log_start: 0 }
    }

    pub fn start(&mut self) {
        self.log_start = fs::metadata(&self.log).unwrap().len() as usize;
        self.child = Some(self.command.process_group(0).spawn().unwrap());
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.child.as_ref().unwrap()), signal).unwrap();
    }

    /// Waits for the exit that a signal has asked for.
    pub fn finish(&mut self) -> ExitStatus {
        let give_up = Instant::now() + Duration::from_secs(60);
        loop {
            if let Some(status) = self.exit() {
                return status;
            }
            assert!(Instant::now() < give_up, "{} does not exit", self.name);
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Reports each exit once.
    pub fn exit(&mut self) -> Option<ExitStatus> {
        let status = self.child.as_mut()?.try_wait().unwrap()?;
        self.child = None;
        Some(status)
    }

    /// How often its log has this text, over all its starts.
    pub fn count_in_log(&self, text: &str) -> usize {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).matches(text).count()
    }

    pub fn standing(&self) -> Standing {
        let log = fs::read(&self.log).unwrap();
        let log = String::from_utf8_lossy(&log[self.log_start..]);
        let phrases = [
            ("active in term", Standing::Active),
            ("standing by", Standing::Standby),
            ("stepped down", Standing::Neither),
        ];
        let found = phrases.iter().filter_map(|(text, says)| Some((log.rfind(text)?, *says)));
        found.max_by_key(|(at, _)| *at).map_or(Standing::Neither, |(_, says)| says)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
            let _ = child.wait();
        }
    }
}

pub fn append_to(path: &Path) -> File {
    File::options().create(true).append(true).open(path).unwrap()
}
