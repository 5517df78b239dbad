//! Passing a signal on so that each process gets it exactly once.
//!
//! Many programs take a second SIGTERM or SIGINT as "abort now". The kernel does not say whether a
//! signal was sent to one process or to many, so the guardian infers it from who else received it:
//!
//! | Received by | So it was sent | It is passed on |
//! |---|---|---|
//! | All three processes | To each process, as by systemd | No |
//! | `lock` and the watchdog | To the process group, as by Ctrl-C or `timeout` | If the command has left the group |
//! | Any other set | To `lock` by its id or name | Yes |

use crate::control::Role;
use crate::processes::{self, Identity, Process};
use nix::sys::signal::Signal;
use redistinto_program::screen;
use rustix::process::{Pid, getpid};
use std::collections::HashSet;
use std::time::Duration;

/// How long to wait for more copies of a signal. `timeout` and systemd signal `lock` first and the
/// rest a moment later.
pub const COLLECTION_TIME: Duration = Duration::from_millis(200);

/// The copies of one signal that have been received: by whom, and from which process.
struct Received {
    signal: Signal,
    copies: HashSet<(Role, u32)>,
}

impl Received {
    fn reached_everyone(&self) -> bool {
        let reached = |role| self.copies.iter().any(|&(receiver, _)| receiver == role);
        [Role::Lock, Role::Watchdog, Role::Guardian].into_iter().all(reached)
    }

    fn reached_the_group(&self) -> bool {
        self.copies.iter().any(|&(receiver, sender)| {
            receiver == Role::Lock && self.copies.contains(&(Role::Watchdog, sender))
        })
    }
}

/// A signal to pass on, and the processes that have had it.
struct Delivery {
    signal: Signal,
    reached: HashSet<Identity>,
}

#[derive(Default)]
pub struct Forwarding {
    collected: Vec<Received>,
    /// Only the latest signals are kept, so that a process orphaned later is not sent an old one.
    latest: Vec<Delivery>,
}

impl Forwarding {
    /// Returns whether this is the first copy of the signal since the last [`decide`](Self::decide).
    pub fn collect(&mut self, signal: Signal, receiver: Role, sender: u32) -> bool {
        if let Some(received) = self.collected.iter_mut().find(|other| other.signal == signal) {
            received.copies.insert((receiver, sender));
            return false;
        }
        self.collected.push(Received { signal, copies: [(receiver, sender)].into() });
        true
    }

    /// Works out which processes already have the collected signals.
    pub fn decide(&mut self, lock: Pid) {
        if self.collected.is_empty() {
            return;
        }
        let group = Process::read(lock).map(|lock| lock.group);
        let descendants = processes::descendants();
        let delivery = |received: Received| {
            let (everyone, the_group) = (received.reached_everyone(), received.reached_the_group());
            let has_it = |process: &&Process| everyone || the_group && Some(process.group) == group;
            let reached = descendants.iter().filter(has_it).map(Process::identity).collect();
            Delivery { signal: received.signal, reached }
        };
        self.latest = self.collected.drain(..).map(delivery).collect();
    }

    /// The command died of `signal`. Unless that came through `lock`, its orphans have yet to get it.
    pub fn command_died_of(&mut self, signal: Signal) {
        if !self.latest.iter().any(|delivery| delivery.signal == signal) {
            self.latest = vec![Delivery { signal, reached: HashSet::new() }];
        }
    }

    pub fn has_signal(&self) -> bool {
        !self.latest.is_empty()
    }

    /// The processes that have just had SIGTERM.
    pub fn had_sigterm(self) -> HashSet<Identity> {
        let sigterm = self.latest.into_iter().find(|delivery| delivery.signal == Signal::SIGTERM);
        sigterm.map(|delivery| delivery.reached).unwrap_or_default()
    }

    pub fn signal_command(&mut self, command: Pid) {
        self.signal(Process::read(command).as_slice());
    }

    /// Signals the processes whose parents have ended, and returns them. A process whose parent is
    /// alive is left to that parent, which may be passing the signal on itself.
    pub fn signal_orphans(&mut self) -> Vec<Process> {
        let mut orphans = processes::descendants();
        orphans.retain(|process| process.parent == Some(getpid()));
        self.signal(&orphans);
        orphans
    }

    fn signal(&mut self, processes: &[Process]) {
        for Delivery { signal, reached } in &mut self.latest {
            for process in processes {
                if reached.insert(process.identity()) && !process.signal(*signal) {
                    screen::log(format!("redistinto: not permitted to send {signal} to {process}"));
                }
            }
        }
    }
}
