//! A disk that hangs, without root: ptrace holds a process's main thread at its next sync, and its
//! other threads run on.

use crate::{Process, TIMEOUT};
use nix::libc::{SYS_fdatasync, SYS_fsync};
use nix::sys::ptrace::{self, Options};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use std::sync::mpsc;

/// Dropping this lets the sync continue.
pub struct HungDisk {
    /// One message when ptrace has attached, and one when the process is held in a sync.
    stages: mpsc::Receiver<()>,
    _resume: mpsc::Sender<()>,
}

impl HungDisk {
    pub fn attach(process: &Process) -> Self {
        let pid = Pid::from_raw(process.id() as i32);
        let ((stage, stages), (_resume, resumed)) = (mpsc::channel(), mpsc::channel());
        // Every ptrace call must come from the thread that attached.
        std::thread::spawn(move || {
            ptrace::seize(pid, Options::PTRACE_O_TRACESYSGOOD).expect("ptrace is allowed");
            ptrace::interrupt(pid).unwrap();
            stage.send(()).unwrap();
            loop {
                match waitpid(pid, None).unwrap() {
                    WaitStatus::PtraceSyscall(_) if is_syncing(pid) => break,
                    WaitStatus::Stopped(_, signal) => ptrace::syscall(pid, signal).unwrap(),
                    _ => ptrace::syscall(pid, None).unwrap(),
                }
            }
            stage.send(()).unwrap();
            let _ = resumed.recv();
            // Ignore the error: the test may have killed the process.
            let _ = ptrace::detach(pid, None);
        });
        stages.recv_timeout(TIMEOUT).expect("the process can be traced");
        Self { stages, _resume }
    }

    /// Waits until the process is held in a sync.
    pub fn wait_for_sync(&self) {
        self.stages.recv_timeout(TIMEOUT).expect("the process syncs");
    }
}

fn is_syncing(pid: Pid) -> bool {
    let call = std::fs::read_to_string(format!("/proc/{pid}/syscall")).unwrap();
    [SYS_fdatasync, SYS_fsync].iter().any(|number| call.starts_with(&format!("{number} ")))
}
