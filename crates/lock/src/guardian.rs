//! The guardian, which starts the command once it has the lock, and keeps the lock until the
//! command has ended.

use crate::command::WaitingCommand;
use crate::control::{Event, Events, Role};
use crate::exit::{Exit, cannot_start};
use crate::forwarding::Forwarding;
use crate::processes::{POLL_INTERVAL, Process};
use crate::running::Running;
use crate::{start::Forked, termination};
use nix::sys::signal::Signal;
use redistinto_client::Guard;
use redistinto_program::{Code, Fatal, screen};
use rustix::process::Pid;
use std::ffi::OsString;
use std::time::Duration;
use tokio::time::sleep;

pub struct Guardian {
    key: String,
    lock: Pid,
    events: Events,
    /// `None` once it has been started.
    command: Option<WaitingCommand>,
}

impl Guardian {
    /// Call it inside the runtime.
    pub fn new(forked: Forked) -> Result<Self, Fatal> {
        let Forked { key, lock, to_lock, to_watchdog, signals, command } = forked;
        let events = Events::new(to_lock, to_watchdog, signals).map_err(cannot_start)?;
        Ok(Self { key, lock, events, command: Some(command) })
    }

    /// The id of the process that the user started.
    pub fn lock_pid(&self) -> u32 {
        self.lock.as_raw_pid() as u32
    }

    /// Does `work` before the command starts. A signal, or the death of `lock`, cancels it and says
    /// how to exit.
    pub async fn unless_interrupted<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T, Exit> {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                event = self.events.next() => self.check_interruption(event)?,
                done = &mut work => return Ok(done),
            }
        }
    }

    fn check_interruption(&self, event: Event) -> Result<(), Exit> {
        match event {
            Event::Signal { signal, .. } => Err(Exit::Signal(signal as u8)),
            Event::Killed(Role::Lock) => Err(Exit::Signal(Signal::SIGKILL as u8)),
            Event::Killed(role) => {
                let cause = format!("stopped waiting for {}: {}", self.key, killed(role));
                Err(Exit::report(Code::LockLost.because(cause)))
            }
            Event::Flushed | Event::ChildChanged => Ok(()),
        }
    }

    /// Whether `lock` is stopped, as by Ctrl-Z.
    pub fn is_stopped(&self) -> bool {
        Process::read(self.lock).is_some_and(|lock| lock.stopped)
    }

    /// Waits until `lock` is not stopped.
    pub async fn continued(&mut self) -> Result<(), Exit> {
        while self.is_stopped() {
            self.unless_interrupted(sleep(POLL_INTERVAL)).await?;
        }
        Ok(())
    }

    /// Runs the command, with these additions to its environment, and returns when the token may be
    /// released. If the lock is lost, the command has at most `kill_after` to clean up.
    pub async fn run(
        &mut self,
        guard: &Guard,
        environment: &[(&str, OsString)],
        kill_after: Duration,
    ) -> Exit {
        let (key, lock) = (self.key.clone(), self.lock);
        let mut forwarding = Forwarding::default();
        let cause = tokio::select! {
            biased;
            loss = guard.lost() => loss.to_string(),
            () = stopped_for(lock, guard.lease()) => {
                "`redistinto lock` was stopped for a whole lease".into()
            }
            ended = self.start_and_wait(environment, &mut forwarding) => match ended {
                Ok(exit) => return exit,
                Err(role) => killed(role).into(),
            },
        };
        let outcome = match self.command {
            Some(_) => "The command was not started".into(),
            None => termination::terminate(guard, kill_after, &forwarding.had_sigterm()).await,
        };
        Exit::report(Code::LockLost.because(format!("lost {key}: {cause}. {outcome}")))
    }

    /// Fails if `lock` or the watchdog is killed.
    async fn start_and_wait(
        &mut self,
        environment: &[(&str, OsString)],
        forwarding: &mut Forwarding,
    ) -> Result<Exit, Role> {
        // A flush shows that the watchdog is running, and that every signal has been reported.
        self.events.flush();
        while self.events.is_flushing() {
            let event = self.events.next().await;
            if let Err(exit) = self.check_interruption(event) {
                return Ok(exit);
            }
        }
        let command = self.command.take().expect("the command runs once").start(environment);
        Running::new(&mut self.events, forwarding, self.lock).wait(command, &self.key).await
    }

    /// Call it when the command is over. From then on a signal ends `lock` itself, so that Ctrl-C
    /// between two commands still ends a shell's loop.
    pub fn stop_forwarding(&self) {
        self.events.unblock_signals();
    }

    /// Ends this process, and makes `lock` exit in this way.
    pub fn finish(mut self, exit: Exit) -> ! {
        if let Some(command) = self.command.take() {
            command.cancel();
        }
        screen::drain();
        self.events.send_exit(exit);
        std::process::exit(0)
    }
}

fn killed(role: Role) -> &'static str {
    match role {
        Role::Lock => "`redistinto lock` was killed",
        Role::Watchdog => "its watchdog was killed",
        Role::Guardian => "its guardian failed",
    }
}

/// Returns once the process has been seen stopped for all of `duration`.
async fn stopped_for(pid: Pid, duration: Duration) {
    const CHECKS: u32 = 10;
    let mut in_a_row = 0;
    while in_a_row <= CHECKS {
        sleep(duration / CHECKS).await;
        let stopped = Process::read(pid).is_some_and(|process| process.stopped);
        in_a_row = if stopped { in_a_row + 1 } else { 0 };
    }
}
