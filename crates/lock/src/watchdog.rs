//! The watchdog, which kills the command if the guardian is killed.
//!
//! It must survive whatever kills `lock` and the guardian together: `pkill`, `killall` or `pidof`.
//! Those match a process's name, its command line or its executable, so it changes all three.

use crate::exit::{Exit, cannot_start};
use crate::termination::{self, KILL_TIMEOUT, backoff};
use crate::{control, processes, sys};
use redistinto_program::Code;
use rustix::process::{Pid, WaitOptions, waitpid};
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::{ffi::OsStrExt, net::UnixStream, process::CommandExt};
use std::process::Command;
use std::time::Instant;

const NAME: &CStr = c"cmd-watchdog";
/// Set only in the watchdog's environment, to the guardian's id, a space and the key.
const VARIABLE: &str = "REDISTINTO_WATCHDOG";

/// Runs this program again as the watchdog, with the control socket as its standard input and the
/// executable as its standard output. Returns only on failure.
pub(crate) fn exec(key: &str, socket: UnixStream, guardian: Pid) -> io::Error {
    let program = "/proc/self/exe";
    // A program that is started through the dynamic loader has the loader as its executable.
    let mut command = match (dynamic_loader(), File::open(program)) {
        (Some(loader), Ok(program)) => {
            let mut command = Command::new(loader);
            command.arg("/proc/self/fd/1").stdout(program);
            command
        }
        _ => Command::new(program),
    };
    command.arg0(OsStr::from_bytes(NAME.to_bytes())).stdin(OwnedFd::from(socket));
    command.env(VARIABLE, format!("{guardian} {key}")).exec()
}

/// `None` in a statically linked program.
fn dynamic_loader() -> Option<String> {
    let start = format!("{:08x}-", sys::loader_address());
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let line = maps.lines().find(|line| line.starts_with(&start))?;
    Some(line[line.find('/')?..].into())
}

/// Call this first in `main`. If this process was started as a watchdog, it never returns.
pub fn run_if_asked() {
    let Ok(variable) = std::env::var(VARIABLE) else { return };
    let Some((guardian, key)) = variable.split_once(' ') else { return };
    let Some(guardian) = guardian.parse().ok().and_then(Pid::from_raw) else { return };
    watch(key, guardian).unwrap_or_else(|error| Exit::report(cannot_start(error))).exit()
}

fn watch(key: &str, guardian: Pid) -> io::Result<Exit> {
    nix::sys::prctl::set_name(NAME)?;
    let exit = control::report_signals(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    waitpid(Some(guardian), WaitOptions::empty())?;
    Ok(if exit.is_some() { Exit::Code(0) } else { kill_command(key) })
}

/// Kills every descendant at once, since only the guardian knew how much of the lease is left.
pub(crate) fn kill_command(key: &str) -> Exit {
    let began = Instant::now();
    let outcome = loop {
        if !processes::reap(|_, _| {}) {
            break "No process of the command is left".into();
        }
        let survivors = termination::kill_all();
        if began.elapsed() >= KILL_TIMEOUT {
            break termination::not_ended(&survivors);
        }
        std::thread::sleep(backoff(began));
    };
    Exit::report(Code::LockLost.because(format!("lost {key}: its guardian was killed. {outcome}")))
}
