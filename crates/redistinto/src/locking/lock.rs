//! `redistinto lock`: the process that the user starts.
//!
//! It only starts a [`guardian`](super::guardian), which holds the lock and runs the command, and
//! passes signals on to it. So there is always someone left to end the command: the guardian if
//! this process is killed or frozen, and this process if the guardian is killed.

use super::tether::{self, Note};
use super::{Caller, descendants, guardian, signals};
use clap::Args;
use redistinto_host::settings::seconds;
use redistinto_host::{Code, Fatal};
use redistinto_protocol::Key;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;

/// Run a command while holding a key's token
#[derive(Args, Debug)]
#[command(after_help = "\
Exits with the command's status, or 75 if the lock was lost and the command was ended.
The command gets REDISTINTO_KEY and REDISTINTO_FENCE.

Examples:
  redistinto lock -n backup -- ./backup.sh
  redistinto lock visits -- sh -c 'n=$(redistinto get visits --default 0) && redistinto put visits $((n + 1))'")]
pub struct Lock {
    /// Do not wait if the token is taken
    #[arg(short, long, visible_alias = "nb")]
    pub(super) nonblock: bool,
    /// Give up after waiting this long
    #[arg(short, long, visible_alias = "timeout", value_name = "SECS", value_parser = seconds)]
    pub(super) wait: Option<Duration>,
    /// The exit code for giving up; with 0, nothing is printed either
    #[arg(short = 'E', long, value_name = "CODE", default_value = "1")]
    pub(super) conflict_exit_code: u8,
    /// End the command when it has held the token this long
    #[arg(long, value_name = "SECS", value_parser = longest_hold)]
    pub(super) max_hold: Option<Duration>,
    /// The key whose token to hold
    pub(super) key: Key,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub(super) command: Vec<OsString>,
    #[command(flatten)]
    pub(super) caller: Caller,
    /// Be the guardian for the process with this id
    #[arg(long, hide = true)]
    guardian_of: Option<u32>,
}

impl Lock {
    pub async fn run(self) -> Result<ExitCode, Fatal> {
        descendants::adopt_orphans();
        if let Some(pid) = self.guardian_of {
            return guardian::run(&self, pid).await;
        }
        let code = supervise()
            .map_err(|error| Code::Failed.because(format!("cannot start the guardian: {error}")))?;
        let Some(code) = code else {
            descendants::end(Duration::ZERO).await;
            return Err(
                Code::LockLost.because(format!("lost {}: its guardian was killed", self.key))
            );
        };
        Ok(ExitCode::from(code as u8))
    }
}

/// Returns the guardian's exit code, unless a signal ended it.
fn supervise() -> io::Result<Option<i32>> {
    let mut signals = signals::catch()?;
    let (ours, theirs) = tether::pair()?;
    let mut command = Command::new(std::env::current_exe()?);
    // In a process group of its own, it survives a signal to the whole job.
    if guardian::group_of(std::process::id()).is_some() {
        command.process_group(0);
    }
    let mut guardian = command
        .args(["lock", &format!("--guardian-of={}", std::process::id())])
        .args(std::env::args_os().skip(2))
        .stdin(OwnedFd::from(theirs))
        .spawn()?;
    // It holds a copy of the other end, which would keep the tether from ever closing.
    drop(command);
    let forwarding = ours.try_clone()?;
    std::thread::spawn(move || {
        for origin in signals.forever() {
            let typed = signals::was_typed(&origin);
            tether::tell(&forwarding, Note::Signal { number: origin.signal, typed });
        }
    });
    tether::answer_calls(&ours);
    Ok(guardian.wait()?.code())
}

fn longest_hold(text: &str) -> Result<Duration, String> {
    Some(seconds(text)?)
        .filter(|hold| !hold.is_zero())
        .ok_or_else(|| "it must be more than 0".into())
}
