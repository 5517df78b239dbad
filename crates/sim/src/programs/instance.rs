//! An instance, with periodic dumps. Its crash points are its reports and the steps of its disk.

use super::context::Context;
use super::elected::Replica;
use super::program::{AfterTurn, Inbox, Program};
use crate::disk::{DiskEvent, FaultyDisk};
use crate::etcd::Entry;
use crate::plan::{CrashKind, NodeId};
use redistinto_core::cluster::{InstanceNode, Network, Packet};
use redistinto_protocol::{FolderId, Replacement, Term};
use std::time::Duration;

pub struct SimInstance {
    node: InstanceNode<FaultyDisk>,
    dump_every: Option<Duration>,
    next_dump: Option<Duration>,
    /// On etcd, the reports that wait for a commit or for the proof of leading.
    unsent: Inbox,
}

impl SimInstance {
    pub fn new(
        id: NodeId,
        disk: FaultyDisk,
        replacement: Replacement,
        dump_every: Option<Duration>,
    ) -> Self {
        let name = format!("i{id}").parse().expect("that is a name");
        let node = InstanceNode::new(name, FolderId(id as u64), disk, replacement);
        Self { node, dump_every, next_dump: None, unsent: Vec::new() }
    }

    fn dump_if_due(&mut self, now: Duration) {
        if self.next_dump.take_if(|at| *at <= now).is_some() {
            self.node.machine.begin_dump();
        }
        // A failed dump is tried again at the next interval.
        let _ = self.node.machine.continue_dump();
        if self.next_dump.is_none() && self.node.machine.has_unsaved() {
            self.next_dump = self.dump_every.map(|every| now + every);
        }
    }

    fn tell_oracle(&mut self, cx: &mut Context) {
        for event in self.node.machine.disk().events.drain(..) {
            match event {
                DiskEvent::Synced(key, value) => cx.oracle.values.synced(&key, &value),
                DiskEvent::WroteFile(key, value) => cx.oracle.values.wrote_file(&key, &value),
                DiskEvent::Removed(key) => cx.oracle.values.dropped(&key),
                DiskEvent::SavedRoster(roster) => _ = cx.rosters.insert(cx.me, roster),
                DiskEvent::Covered(path) => cx.count(path),
            }
        }
    }
}

impl Replica for SimInstance {
    fn begin_term(&mut self, term: Term, stored: Vec<Entry>, cx: &mut Context) {
        cx.oracle.values.unstored_may_be_lost();
        self.node.machine.disk().load(stored);
        self.node.reset();
        (self.node.term, self.next_dump) = (Some(term), None);
    }

    fn work(&mut self, inbox: Inbox, cx: &mut Context) -> Vec<Entry> {
        cx.held_back = Some(Vec::new());
        self.turn(inbox, cx);
        self.unsent = cx.held_back.take().unwrap_or_default();
        self.node.machine.disk().for_etcd.replace(Vec::new()).unwrap_or_default()
    }

    fn answer(&mut self, cx: &mut Context) -> Vec<Entry> {
        self.unsent.drain(..).for_each(|(conn, packet)| cx.net.send(cx.me, conn, packet));
        Vec::new()
    }

    fn deadline(&self) -> Option<Duration> {
        self.node.link.next_dial().into_iter().chain(self.next_dump).min()
    }
}

impl Program for SimInstance {
    fn start(&mut self, cx: &mut Context) {
        // Recovery ends with a synced commit.
        self.node.machine.disk().sync();
        self.tell_oracle(cx);
    }

    fn turn(&mut self, mut inbox: Inbox, cx: &mut Context) -> AfterTurn {
        // A real instance may notice that its connection has closed before it serves the last
        // requests.
        let closes =
            |(conn, packet): &(_, _)| self.node.link.is(*conn) && matches!(packet, Packet::Closed);
        if inbox.iter().any(closes) && cx.rng.bool() {
            inbox.retain(|(_, packet)| !matches!(packet, Packet::FromCoordinator(_)));
        }
        if self.node.receive(inbox, cx).is_err() {
            cx.oracle.values.victims_went_unreported();
        }
        if self.node.machine.has_late_files() && cx.rng.u8(..4) == 0 {
            self.node.machine.write_late_files();
        }
        self.dump_if_due(cx.now());
        self.tell_oracle(cx);
        self.node.dial_if_due(cx);
        AfterTurn::Sleeps(self.deadline())
    }

    fn crash(&mut self, kind: CrashKind, cx: &mut Context) {
        if kind != CrashKind::Stop || self.node.machine.dump().is_err() {
            cx.oracle.values.unstored_may_be_lost();
        }
        if kind == CrashKind::PowerLoss {
            self.node.machine.disk().lose_power();
        }
        self.tell_oracle(cx);
        self.node.reset();
        self.next_dump = None;
    }
}
