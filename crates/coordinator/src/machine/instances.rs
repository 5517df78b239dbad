//! Instances joining, answering and leaving.
//!
//! A newcomer offers its keys and sets aside its old copies before it becomes a candidate. So an
//! instance that is up never holds a copy of a key that lives elsewhere.

use super::writes::Flight;
use super::{Asker, Coordinator, Peer, Reply, SyncWhen};
use crate::{InstanceId, Record};
use redistinto_protocol::console::Answer;
use redistinto_protocol::event::ClusterEvent;
use redistinto_protocol::messages::Refusal;
use redistinto_protocol::messages::client::{Denial, Done};
use redistinto_protocol::messages::instance::{KEYS_PER_MESSAGE, Report, Request, Written};
use redistinto_protocol::messages::planner::News;
use redistinto_protocol::text::count;
use redistinto_protocol::{ConnId, FailureKind, FolderId, InstanceName, Key, RequestId};
use std::{collections::VecDeque, time::Duration};

pub(super) struct Instance {
    pub name: InstanceName,
    pub free: u64,
    folder: FolderId,
    state: State,
    /// What each of its next answers is for.
    pending: VecDeque<Pending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Away,
    Joining(ConnId),
    Up(ConnId),
}

pub(super) enum Pending {
    Offer,
    SetAside(Vec<Key>),
    Write(Flight),
    Read(ConnId, RequestId, Key),
    Status(Asker, Key),
    Entries(Asker),
    Compact,
}

impl Instance {
    pub fn away(name: InstanceName, folder: FolderId) -> Self {
        Self { name, free: 0, folder, state: State::Away, pending: VecDeque::new() }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.state, State::Up(_))
    }

    fn conn(&self) -> Option<ConnId> {
        match self.state {
            State::Away => None,
            State::Joining(conn) | State::Up(conn) => Some(conn),
        }
    }
}

impl Coordinator {
    pub(super) fn instance_named(&self, name: &InstanceName) -> Option<InstanceId> {
        self.instances.iter().zip(0..).find(|(i, _)| i.name == *name).map(|(_, id)| InstanceId(id))
    }

    pub(super) fn instance_arrives(
        &mut self,
        conn: ConnId,
        name: InstanceName,
        folder: FolderId,
        fresh: bool,
    ) -> Result<Peer, Refusal> {
        let known = self.instance_named(&name);
        let id = known.unwrap_or(InstanceId(self.instances.len() as u32));
        let refuse = |reason, retry_for| Err(Refusal { reason, retry_for });
        match known.map(|id| &self.instances[id.index()]) {
            Some(other) if other.state != State::Away => {
                let reason = format!(
                    "an instance called {name} is already connected. Choose another `--name`"
                );
                // With the same folder it is most likely the same instance, back from a reset of its machine.
                let lease = if other.folder == folder { self.config.lease } else { Duration::ZERO };
                return refuse(reason, Some(lease + Refusal::MOMENT));
            }
            Some(other) if other.folder == folder => {}
            Some(_) if !fresh => {
                let keys = count(self.directory.count(id), "key", "keys");
                let reason = format!(
                    "it knows {name} with another folder, which has {keys}. Start it with that `--mount` \
                     (or from the same directory as before), or with `--fresh` to give those keys up"
                );
                return refuse(reason, None);
            }
            _ => {
                if let Err(failure) = self.check_room() {
                    return refuse(failure.to_string(), Some(Refusal::MOMENT));
                }
                self.out.write_ahead(Some(Record::Instance(id, name.clone(), folder)));
            }
        }
        if known.is_none() {
            self.instances.push(Instance::away(name, folder));
        }
        let instance = &mut self.instances[id.index()];
        (instance.folder, instance.state) = (folder, State::Joining(conn));
        instance.pending.push_back(Pending::Offer);
        self.directory.begin_offer(id);
        Ok(Peer::Instance(id))
    }

    pub(super) fn instance_says(
        &mut self,
        id: InstanceId,
        report: Report,
    ) -> Result<(), &'static str> {
        let instance = &mut self.instances[id.index()];
        let pending = instance.pending.pop_front().ok_or("an instance spoke unasked")?;
        if let Report::Done { free } | Report::Written(Written { free, .. }) = report {
            instance.free = free;
        }
        match (pending, report) {
            (Pending::Write(flight), Report::Written(written)) => {
                self.end_write(id, flight, written)
            }
            (Pending::Read(conn, call, _), Report::Value(value)) => {
                self.answer_call(conn, call, value.map(Done::Value).map_err(Denial::Failed));
            }
            (Pending::Status(asker, key), Report::Value(value)) => {
                let status = value.map(|value| self.status(key, value));
                self.reply(asker, status.map_err(|failure| failure.to_string()));
            }
            (Pending::Entries(asker), Report::Entries(table)) => {
                let name = instance.name.clone();
                self.reply(asker, Ok(Answer::Entries(name, table)));
            }
            (Pending::Compact, Report::Done { .. }) => self.line.compacting -= 1,
            (Pending::Offer, Report::Offer(keys)) => {
                instance.pending.push_front(Pending::Offer);
                keys.into_iter()
                    .for_each(|key| self.directory.offer(id, key, &mut self.out.records));
            }
            (Pending::Offer, Report::Done { .. }) => self.continue_join(id),
            (Pending::SetAside(keys), Report::Done { .. }) => {
                for key in &keys {
                    self.directory.set_old_copy(id, key, false, &mut self.out.records);
                }
                self.continue_join(id);
            }
            (pending, _) => {
                instance.pending.push_front(pending);
                return Err("an instance gave the wrong kind of answer");
            }
        }
        Ok(())
    }

    /// Takes the next step of a join, if the instance is at one.
    pub(super) fn continue_join(&mut self, id: InstanceId) {
        let instance = &self.instances[id.index()];
        let State::Joining(conn) = instance.state else { return };
        // A key that is moving away from it is about to leave an old copy there.
        let leaving =
            |pending: &Pending| matches!(pending, Pending::Write(f) if f.moving_from == Some(id));
        if !instance.pending.is_empty()
            || self.instances.iter().flat_map(|i| &i.pending).any(leaving)
        {
            return;
        }
        let old: Vec<Key> = self.directory.old_copies(id).take(KEYS_PER_MESSAGE).cloned().collect();
        if !old.is_empty() {
            // What replaces a copy must be durable before the copy goes.
            self.out.sync(SyncWhen::BeforeSending);
            return self.send_to(id, Request::SetAside(old.clone()), Pending::SetAside(old));
        }
        let forgotten = self.directory.end_offer(id, &mut self.out.records);
        self.out.sync(SyncWhen::BeforeSending);
        self.instances[id.index()].state = State::Up(conn);
        self.out.send(conn, Reply::Instance(Request::Joined));
        self.announce(id, true);
        if forgotten > 0 {
            let (name, keys) = (&self.instances[id.index()].name, count(forgotten, "key", "keys"));
            tracing::warn!("{name} came back without {keys}, now forgotten");
        }
    }

    pub(super) fn instance_leaves(&mut self, id: InstanceId) {
        let instance = &mut self.instances[id.index()];
        let (was_up, name, free) = (instance.is_up(), instance.name.clone(), instance.free);
        instance.state = State::Away;
        for pending in std::mem::take(&mut instance.pending) {
            match pending {
                Pending::Offer | Pending::SetAside(_) => {}
                Pending::Compact => self.line.compacting -= 1,
                Pending::Entries(asker) => self.reply(asker, Err(format!("{name} is down"))),
                Pending::Status(asker, key) => self.reply(asker, Ok(self.status(key, None))),
                Pending::Read(conn, call, key) => {
                    self.answer_call(conn, call, Err(Denial::Failed(self.unreachable(&key, id))));
                }
                Pending::Write(flight) => {
                    let cause = format!("{name} was lost during the write");
                    let result = Err(FailureKind::OutcomeUnknown.because(cause));
                    let written = Written { result, victims: Vec::new(), compacted: false, free };
                    self.end_write(id, flight, written);
                }
            }
        }
        if was_up {
            self.announce(id, false);
        }
    }

    pub(super) fn drop_instance(&mut self, id: InstanceId) {
        if let Some(conn) = self.instances[id.index()].conn() {
            self.close(conn);
        }
    }

    pub(super) fn compact_all_but(&mut self, compacted: InstanceId) {
        for id in (0..self.instances.len() as u32).map(InstanceId) {
            if id != compacted && self.instances[id.index()].is_up() {
                self.line.compacting += 1;
                self.send_to(id, Request::Compact, Pending::Compact);
            }
        }
    }

    pub(super) fn send_to(&mut self, id: InstanceId, request: Request, pending: Pending) {
        let instance = &mut self.instances[id.index()];
        let conn = instance.conn().expect("requests go only to a connected instance");
        instance.pending.push_back(pending);
        self.out.send(conn, Reply::Instance(request));
    }

    fn announce(&mut self, id: InstanceId, connected: bool) {
        let instance = self.instances[id.index()].name.clone();
        let keys = count(self.directory.count(id), "key", "keys");
        tracing::info!("{instance} {} with {keys}", if connected { "joined" } else { "left" });
        self.tell_planner(News::Event(ClusterEvent::Instance { instance, connected }));
    }
}
