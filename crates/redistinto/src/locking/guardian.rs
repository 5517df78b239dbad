//! The guardian of `redistinto lock`: it owns the connection, runs the command, and lets go of the
//! token only when the command has ended.

use super::lock::Lock;
use super::tether::{Note, Tether};
use super::{GRANTS, descendants, fatal, inherited_grant, signals};
use redistinto_client::{Client, Error, Guard, Options};
use redistinto_host::text::shown;
use redistinto_host::{Code, Fatal, screen};
use rustix::process::{Pid, Signal, kill_process};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};

/// The most time between SIGTERM and SIGKILL. It is also at most a tenth of the lease, which is half
/// of what the client library leaves between a loss and the next grant.
const GRACE: Duration = Duration::from_millis(500);
/// `lock` is called this often in each lease, and counts as frozen when it misses as many calls.
const CALLS_PER_LEASE: u32 = 5;

/// Guards for the `lock` process with this id.
pub async fn run(lock: &Lock, pid: u32) -> Result<ExitCode, Fatal> {
    let broken = |error| Code::Failed.because(format!("the guardian cannot start: {error}"));
    let (mut notes, stdin) = Notes::open().map_err(broken)?;
    let client = tokio::select! {
        client = lock.caller.connect_for(pid) => client?,
        code = notes.interruption() => return Ok(code.into()),
    };
    let acquired = tokio::select! {
        acquired = acquire(lock, &client) => acquired,
        code = notes.interruption() => Ok(Err(code)),
    };
    let result = match acquired {
        Ok(Ok(guard)) => hold(lock, pid, &guard, &mut notes, stdin).await,
        Ok(Err(code)) => Ok(code),
        Err(fatal) => Err(fatal),
    };
    // Whoever runs next must find the token free, so wait for the coordinator, unless it is gone.
    let _ = tokio::time::timeout(GRACE, client.close()).await;
    result.map(ExitCode::from)
}

/// The grant, or the exit code for having given up.
async fn acquire(lock: &Lock, client: &Client) -> Result<Result<Guard, u8>, Fatal> {
    let key = &lock.key;
    let mut options = Options::new().wind_down();
    if let Some(max_hold) = lock.max_hold {
        options = options.max_hold(max_hold);
    }
    if let Some(timeout) = lock.nonblock.then_some(Duration::ZERO).or(lock.wait) {
        options = options.timeout(timeout);
    } else if let Some(outer) = inherited_grant(key)?
        && !matches!(client.get_under(&outer).await, Err(Error::Lost(_) | Error::Unreachable(_)))
    {
        let cause = format!(
            "this command already runs under the lock on {key}, and would wait for itself forever"
        );
        return Err(Code::Usage.because(cause));
    }
    match client.lock_with(key.as_str(), options).await {
        Err(Error::Busy) => {
            if lock.conflict_exit_code != 0 {
                screen::log(format!("redistinto: {key} is busy"));
            }
            Ok(Err(lock.conflict_exit_code))
        }
        other => other.map(Ok).map_err(fatal),
    }
}

/// Runs the command to its end, or ends it. Returns its exit code.
async fn hold(
    lock: &Lock,
    pid: u32,
    guard: &Guard,
    notes: &mut Notes,
    stdin: OwnedFd,
) -> Result<u8, Fatal> {
    let mut exits = signal(SignalKind::child()).map_err(|error| Code::Failed.because(error))?;
    let mut calls = interval(guard.lease() / CALLS_PER_LEASE);
    calls.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut stdin, mut child, mut unanswered) = (Some(stdin), None, 1);
    notes.tether.call();
    calls.reset();
    let cause = loop {
        tokio::select! {
            biased;
            loss = guard.lost() => break loss.to_string(),
            _ = exits.recv() => {
                let mut code = None;
                descendants::reap(|ended, status| {
                    let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                    code = code.or(status.exit_status().or(by_signal).filter(|_| Some(ended) == child));
                });
                if let Some(code) = code {
                    return Ok(code as u8);
                }
            }
            note = notes.next() => match (note, child) {
                (None, _) => break "`redistinto lock` was killed".into(),
                (Some(Note::Awake), _) => {
                    unanswered = 0;
                    // The command starts only under a `lock` that has just shown itself awake.
                    match stdin.take().map(|stdin| spawn(lock, pid, guard, stdin)) {
                        Some(Ok(spawned)) => child = Some(spawned),
                        Some(Err(error)) => return Ok(cannot_start(lock, &error)),
                        None => {}
                    }
                }
                (Some(Note::Signal { number, .. }), None) => return Ok(128 + number as u8),
                (Some(Note::Signal { number, typed }), Some(child)) => {
                    Signal::from_named_raw(number).filter(|_| !typed).map(|signal| kill_process(child, signal));
                }
            },
            _ = calls.tick() => {
                if unanswered == CALLS_PER_LEASE {
                    break "`redistinto lock` was stopped for a whole lease".into();
                }
                unanswered += 1;
                notes.tether.call();
            }
        }
    };
    descendants::end(GRACE.min(guard.lease() / 10)).await;
    Err(Code::LockLost.because(format!("lost {}: {cause}. The command was ended", lock.key)))
}

fn spawn(lock: &Lock, pid: u32, guard: &Guard, stdin: OwnedFd) -> io::Result<Pid> {
    let reach = &lock.caller.reach.member;
    let outer = std::env::var(GRANTS).unwrap_or_default();
    let mut command = Command::new(&lock.command[0]);
    command
        .args(&lock.command[1..])
        .stdin(stdin)
        .env("REDISTINTO_KEY", guard.key())
        .env("REDISTINTO_FENCE", guard.fence().to_string())
        .env("REDISTINTO_COORDINATOR", &reach.coordinator)
        .env(GRANTS, format!("{outer} {}", guard.delegate().encode()).trim_start());
    // With `lock`, it is in the terminal's foreground: it can read there, and Ctrl-C reaches it.
    if let Some(group) = group_of(pid) {
        command.process_group(group);
    }
    if let Some(file) = &reach.common.credentials {
        command.env("REDISTINTO_CREDENTIALS", std::path::absolute(file)?);
    }
    Ok(Pid::from_child(&command.spawn()?))
}

/// A group that began outside this PID namespace has no number here, and cannot be joined again
/// once left. (rustix takes that for impossible.)
pub fn group_of(pid: u32) -> Option<i32> {
    let group = nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid as i32))).ok()?;
    Some(group.as_raw()).filter(|group| *group != 0)
}

/// The codes are the shell's.
fn cannot_start(lock: &Lock, error: &io::Error) -> u8 {
    screen::log(format!("redistinto: cannot run {}: {error}", shown(lock.command[0].as_ref())));
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}

/// What `lock` says, and the signals sent to the guardian itself, which count as sent to `lock`.
struct Notes {
    tether: Tether,
    own: mpsc::Receiver<i32>,
}

impl Notes {
    fn open() -> io::Result<(Self, OwnedFd)> {
        let ((tether, stdin), mut signals) = (Tether::take()?, signals::catch()?);
        let (caught, own) = mpsc::channel(8);
        std::thread::spawn(move || {
            signals.forever().try_for_each(|origin| caught.blocking_send(origin.signal))
        });
        Ok((Self { tether, own }, stdin))
    }

    async fn next(&mut self) -> Option<Note> {
        tokio::select! {
            note = self.tether.next() => note,
            Some(number) = self.own.recv() => Some(Note::Signal { number, typed: false }),
        }
    }

    /// Waits for a reason to stop waiting for the token, and returns the exit code for it.
    async fn interruption(&mut self) -> u8 {
        loop {
            match self.next().await {
                Some(Note::Awake) => {}
                Some(Note::Signal { number, .. }) => return 128 + number as u8,
                None => return Code::Failed as u8,
            }
        }
    }
}
