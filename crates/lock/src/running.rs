//! Waiting for the command to end, and passing signals on meanwhile.

use crate::control::{Event, Events, Role};
use crate::forwarding::{COLLECTION_TIME, Forwarding};
use crate::processes::{self, POLL_INTERVAL, describe};
use crate::{Exit, signals::FORWARDED};
use nix::sys::signal::Signal;
use redistinto_program::screen;
use rustix::process::Pid;
use std::time::Duration;
use tokio::time::{Instant, timeout, timeout_at};

/// When orphans have kept the lock for this long, the user is told.
const NOTICE_AFTER: Duration = Duration::from_secs(2);

/// If `lock` or the watchdog is killed, its methods fail and say which.
pub struct Running<'a> {
    events: &'a mut Events,
    forwarding: &'a mut Forwarding,
    lock: Pid,
    /// Until when more copies of a signal may come.
    collecting_until: Option<Instant>,
}

impl<'a> Running<'a> {
    pub fn new(events: &'a mut Events, forwarding: &'a mut Forwarding, lock: Pid) -> Self {
        Self { events, forwarding, lock, collecting_until: None }
    }

    /// Returns how the command ended. After a signal, it first waits for all that the command started.
    pub async fn wait(mut self, command: Pid, key: &str) -> Result<Exit, Role> {
        let exit = loop {
            let mut ended = None;
            processes::reap(|pid, exit| ended = ended.or((pid == command).then_some(exit)));
            if let Some(exit) = ended {
                break exit;
            }
            if self.is_decided() {
                self.forwarding.signal_command(command);
            }
            self.handle_event().await?;
        };
        if processes::reap(|_, _| {}) {
            self.wait_for_orphans(exit, key).await?;
        }
        Ok(exit)
    }

    async fn wait_for_orphans(&mut self, exit: Exit, key: &str) -> Result<(), Role> {
        // The command may have ended because of a signal that has not been reported yet.
        self.events.flush();
        while !self.is_decided() {
            self.handle_event().await?;
            if !processes::reap(|_, _| {}) {
                return Ok(());
            }
        }
        if let Exit::Signal(number) = exit {
            // After a crash or SIGKILL, the orphans can still be asked to end cleanly.
            let signal = FORWARDED.into_iter().find(|&signal| signal as u8 == number);
            self.forwarding.command_died_of(signal.unwrap_or(Signal::SIGTERM));
        }
        // With no signal, the command ended by itself, and what it left in the background runs on.
        let mut notice_at = Some(Instant::now() + NOTICE_AFTER);
        while self.forwarding.has_signal() && processes::reap(|_, _| {}) {
            if self.is_decided() {
                let orphans = self.forwarding.signal_orphans();
                if notice_at.take_if(|at| *at <= Instant::now()).is_some() {
                    let orphans = describe(&orphans);
                    screen::log(format!(
                        "redistinto: the command has ended; keeping {key} for {orphans}, which it started"
                    ));
                }
            }
            // No event tells of a new orphan whose parent was not a child of this process.
            timeout(POLL_INTERVAL, self.handle_event()).await.unwrap_or(Ok(()))?;
        }
        Ok(())
    }

    /// Whether it is known, for every signal so far, which processes have had it.
    fn is_decided(&self) -> bool {
        self.collecting_until.is_none() && !self.events.is_flushing()
    }

    async fn handle_event(&mut self) -> Result<(), Role> {
        let event = match self.collecting_until {
            Some(deadline) => timeout_at(deadline, self.events.next()).await.ok(),
            None => Some(self.events.next().await),
        };
        match event {
            Some(Event::Signal { signal, receiver, sender }) => {
                if self.forwarding.collect(signal, receiver, sender) {
                    self.collecting_until = Some(Instant::now() + COLLECTION_TIME);
                }
            }
            // The time is up. On a busy machine, a copy may have been received and not yet reported.
            None => {
                self.collecting_until = None;
                self.events.flush();
            }
            Some(Event::Flushed) if self.is_decided() => self.forwarding.decide(self.lock),
            Some(Event::Flushed | Event::ChildChanged) => {}
            Some(Event::Killed(role)) => return Err(role),
        }
        Ok(())
    }
}
