//! An instance's loop. Its crash points are the steps of its disk.

use super::{Context, Inbox, Life, Line, Program};
use crate::disk::{Hardware, Notice, SimDisk};
use crate::net::Packet;
use crate::plan::How;
use fastrand::Rng;
use redistinto_core::coordinator::Reply;
use redistinto_core::instance::Instance;
use redistinto_protocol::messages::instance::{Hello, Report};
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{FolderId, Replacement};
use std::{io, time::Duration};

pub struct Shell {
    machine: Instance<SimDisk>,
    replacement: Replacement,
    dump_every: Option<Duration>,
    next_dump: Option<Duration>,
    hardware: Hardware,
    coordinator: Line,
}

impl Shell {
    pub fn new(
        replacement: Replacement,
        dump_every: Option<Duration>,
        hardware: Hardware,
        rng: Rng,
    ) -> Self {
        let machine = Instance::new(SimDisk::new(hardware.clone(), rng), replacement);
        Self {
            machine,
            replacement,
            dump_every,
            next_dump: None,
            hardware,
            coordinator: Line::default(),
        }
    }

    fn report(&mut self, reports: io::Result<Vec<Report>>, cx: &mut Context) {
        let Ok(reports) = reports else {
            cx.oracle.values.victims_went_unreported();
            return self.coordinator.hang_up(cx);
        };
        for report in reports {
            if let Report::Written(written) = &report {
                let dropped = written.victims.iter().filter(|victim| !victim.kept);
                dropped.for_each(|victim| cx.oracle.values.dropped(&victim.key));
            }
            if self.hardware.survives() {
                self.coordinator.tell(ToCoordinator::Instance(report), cx);
            }
        }
    }

    fn dump_if_due(&mut self, now: Duration) {
        if self.next_dump.take_if(|at| *at <= now).is_some() {
            self.machine.begin_dump();
        }
        // A failed dump is tried again at the next interval.
        let _ = self.machine.continue_dump();
        if self.next_dump.is_none() && self.machine.has_unsaved() {
            self.next_dump = self.dump_every.map(|every| now + every);
        }
    }

    fn tell_oracle(&mut self, cx: &mut Context) {
        for notice in self.machine.disk().notices.drain(..) {
            match notice {
                Notice::Synced(key, value) => cx.oracle.values.synced(&key, &value),
                Notice::Filed(key, value) => cx.oracle.values.filed(&key, &value),
                Notice::Removed(key) => cx.oracle.values.dropped(&key),
                Notice::SavedRoster(roster) => _ = cx.rosters.insert(cx.me, roster),
                Notice::Took(path) => cx.note(path),
            }
        }
    }
}

impl Program for Shell {
    fn start(&mut self, cx: &mut Context) {
        // Recovery ends with a synced commit.
        self.machine.disk().sync();
        self.tell_oracle(cx);
    }

    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> Life {
        let (mut requests, mut lost) = (Vec::new(), false);
        for (conn, packet) in inbox {
            match packet {
                _ if !self.coordinator.is(conn) => {}
                Packet::Reply(Reply::Instance(request)) => requests.push(request),
                Packet::Greeting(Ok(welcome)) => {
                    let offer = self.machine.join(welcome.terms.layout);
                    self.report(offer, cx);
                }
                _ => lost = true,
            }
        }
        // The last requests may be served before the loss is noticed, or not.
        if !requests.is_empty() && (!lost || cx.rng.bool()) {
            let mut reports = Vec::new();
            let reports =
                self.machine.turn(&requests, |report| reports.push(report)).map(|()| reports);
            self.report(reports, cx);
        }
        if lost {
            self.coordinator.hang_up(cx);
        }
        self.dump_if_due(cx.now());
        self.tell_oracle(cx);
        let me = cx.me;
        let name = || format!("i{me}").parse().expect("that is a name");
        let hello = || {
            let roster = self.machine.roster().expect("the simulated roster can be read");
            let version = roster.map(|roster| roster.version);
            Role::Instance(Hello {
                name: name(),
                folder: FolderId(me as u64),
                fresh: false,
                version,
            })
        };
        self.coordinator.join(hello, cx);
        Life::Sleeps(self.coordinator.deadline().into_iter().chain(self.next_dump).min())
    }

    fn crash(&mut self, how: How, cx: &mut Context) {
        if how != How::Stop || self.machine.dump().is_err() {
            cx.oracle.values.unstored_may_be_lost();
        }
        if how == How::PowerLoss {
            self.machine.disk().lose_power();
        }
        self.tell_oracle(cx);
        self.machine = Instance::new(self.machine.disk().clone(), self.replacement);
        (self.next_dump, self.coordinator) = Default::default();
    }
}
