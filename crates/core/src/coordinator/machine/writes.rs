//! A value's way to its instance, and the answer's way back.
//!
//! The directory is written ahead of the instance. A new key has its home before the value leaves,
//! and that is synced before any confirmation, so after any crash a stored key reads as unreachable,
//! never as empty. A moving key is the exception: it keeps its old home until the value is durable
//! at the new one, and until then the *new* copy is the one on record as never to be adopted.
//! A deleted key leaves the directory only when its instance has removed it durably.

use super::effects::SyncWhen;
use super::in_flight::{Forecast, InFlight, Origin, SentWrite, WriteKind};
use super::peers::Pending;
use super::state::Coordinator;
use crate::coordinator::directory::Evidence;
use crate::coordinator::fact::Fact;
use crate::coordinator::placement::{self, Candidate, Cursor};
use crate::coordinator::record::InstanceId;
use redistinto_protocol::activity::Activity;
use redistinto_protocol::event::ClusterEvent;
use redistinto_protocol::messages::client::{Denial, Done};
use redistinto_protocol::messages::instance::{Request, Written};
use redistinto_protocol::messages::planner::News;
use redistinto_protocol::{Cause, Digest, Eviction, Failure, FailureKind, Key, Value};

pub(super) enum Write {
    Set { value: Value, durable: bool },
    Store { expected: Option<Digest> },
    Update { read: Option<Digest>, value: Option<Value> },
    Delete,
}

impl Coordinator {
    /// Sends a write of a key whose token the caller has checked. An error means that nothing was
    /// sent and no value, entry or cursor changed.
    pub(super) fn start_write(
        &mut self,
        key: Key,
        write: Write,
        origin: Origin,
    ) -> Result<(), Failure> {
        let (kind, mut durable) = match write {
            Write::Set { durable, .. } => (WriteKind::Set, durable),
            Write::Update { value: Some(_), .. } => (WriteKind::Set, true),
            Write::Store { .. } | Write::Update { value: None, .. } => (WriteKind::Store, true),
            Write::Delete => (WriteKind::Delete, true),
        };
        let (home, forecast) = (self.directory.home(&key), self.forecast(&key, &write));
        if let (WriteKind::Delete, Origin::Client(session, id)) = (kind, origin) {
            // An awaited instance may have a copy, which would bring the key back when it joins.
            self.check_is_new(&key)?;
            self.disown_unrecorded_copies(&key)?;
            if home.is_none() {
                self.answer_call(session, id, Ok(Done::Written));
                return Ok(());
            }
            self.check_room()?;
        }
        let mut sent = SentWrite {
            key: key.clone(),
            origin,
            kind,
            cursors: None,
            moving_from: None,
            durable_since: None,
        };
        let target = match home {
            Some(home) if self.instances[home.instance.index()].is_up() => {
                if durable && home.unsynced {
                    self.check_room()?;
                }
                home.instance
            }
            Some(home)
                if !(home.movable && kind == WriteKind::Set && origin == Origin::Statement) =>
            {
                if let Some(home) = self.directory.home_mut(&key) {
                    home.movable |= origin == Origin::Statement;
                }
                return Err(self.unreachable(&key, home.instance));
            }
            _ => {
                sent.moving_from = home.map(|home| home.instance);
                durable |= home.is_some();
                self.place(&mut sent)?
            }
        };
        if let Some(home) = self.directory.home_mut(&key) {
            home.evidence = Evidence::Write;
            if durable && std::mem::take(&mut home.unsynced) {
                self.out.sync(SyncWhen::AfterSending);
            }
        }
        let in_flight = self.in_flight.entry(key.clone()).or_default();
        in_flight.count += 1;
        in_flight.vacant |= home.is_none();
        in_flight.forecast = forecast;
        self.values.remove(&key);
        self.narrate(|this| {
            let (key, by) = (key.clone(), this.writer(origin));
            let on = this.membership.get(target).name.clone();
            match &write {
                Write::Set { value, durable } => {
                    Activity::Set { key, value: value.clone(), durable: *durable, by, on }
                }
                Write::Update { value: Some(value), .. } => {
                    Activity::Set { key, value: value.clone(), durable: true, by, on }
                }
                Write::Store { .. } | Write::Update { value: None, .. } => {
                    Activity::Store { key, by, on: Some(on) }
                }
                Write::Delete => Activity::Delete { key, by, on },
            }
        });
        let request = match write {
            Write::Set { value, .. } => Request::Set { key, value, durable },
            Write::Store { expected } => Request::Store { key, expected },
            Write::Update { read, value } => Request::Update { key, read, value },
            Write::Delete => Request::Delete(key),
        };
        sent.durable_since = durable.then_some(self.now);
        self.send_to(target, request, Pending::Write(sent));
        Ok(())
    }

    /// A crash can lose the record of a key's placement while its first write is on the way. So an instance
    /// that has not joined this coordinator may have a copy, which must not come back after a delete.
    fn disown_unrecorded_copies(&mut self, key: &Key) -> Result<(), Failure> {
        let home = self.directory.home(key).map(|home| home.instance);
        let members = self.membership.iter().map(|(id, _)| id);
        let unheard =
            members.filter(|&id| !self.instances[id.index()].has_joined && Some(id) != home);
        for id in unheard.collect::<Vec<_>>() {
            self.check_room()?;
            self.directory.set_old_copy(id, key, true, &mut self.out.records);
            self.out.sync(SyncWhen::BeforeSending);
        }
        Ok(())
    }

    fn place(&mut self, sent: &mut SentWrite) -> Result<InstanceId, Failure> {
        let key = &sent.key;
        let (target, cursor) = self
            .choose_home(key)
            .ok_or_else(|| FailureKind::NoInstance.because(Cause::NoneConnected(key.clone())))?;
        // This holds for a move too: an old record may not know of every copy that it leaves behind.
        self.check_is_new(key)?;
        self.check_room()?;
        self.narrate(|this| {
            let name = this.membership.get(target).name.clone();
            Activity::Placed(key.clone(), name, this.placement(key, target))
        });
        sent.cursors = Some((std::mem::replace(&mut self.cursor, cursor), cursor));
        if sent.moving_from.is_some() {
            self.directory.set_old_copy(target, key, true, &mut self.out.records);
            self.out.sync(SyncWhen::BeforeSending);
        } else {
            self.directory.set_home(key, Some(target), &mut self.out.records);
            // Under `drop`, a loss of power must not erase this record. Otherwise a newer value could
            // be placed elsewhere and dropped, and this older copy then be adopted.
            if self.config.layout.evicted == Eviction::Drop {
                self.out.sync(SyncWhen::BeforeSending);
            }
        }
        Ok(target)
    }

    /// Where a new key of this name would go, and the cursor afterwards.
    pub(super) fn choose_home(&self, key: &Key) -> Option<(InstanceId, Cursor)> {
        let up = self.instances.iter().zip(0..).filter(|(instance, _)| instance.is_up());
        let up: Vec<_> = up.map(|(i, id)| Candidate::new(id, i.free)).collect();
        placement::choose(self.config.distribution, self.cursor, &up, key)
    }

    /// The instance has answered a write, or was lost with it.
    pub(super) fn end_write(&mut self, at: InstanceId, sent: SentWrite, written: Written) {
        let SentWrite { ref key, origin, .. } = sent;
        let instance = self.membership.get(at).name.clone();
        for victim in written.victims {
            if !victim.kept {
                self.forget_dropped(at, &victim.key);
            }
            self.publish(origin, ClusterEvent::Evicted { victim, instance: instance.clone() });
        }
        if written.compacted {
            self.narrate(|_| Activity::Compact(instance.clone()));
            self.compact_all_but(at);
            self.publish(origin, ClusterEvent::Compacted { instance: instance.clone() });
        }
        let landed = match &written.result {
            Ok(()) => Landed::Yes,
            Err(failure) if failure.kind == FailureKind::OutcomeUnknown => Landed::Perhaps,
            Err(_) => Landed::No,
        };
        if let (Landed::Yes, Some(since)) = (landed, sent.durable_since) {
            self.out.facts.push(Fact::Stored(self.now - since));
        }
        if let (Origin::Client(..), Err(failure)) = (origin, &written.result) {
            self.narrate(|_| Activity::WriteFailed(key.clone(), failure.kind));
        }
        let release = self.settle_home(at, &sent, landed);
        if landed == Landed::Yes && sent.cursors.is_some() {
            self.publish(origin, ClusterEvent::Placed { key: key.clone(), instance });
        }
        // The next holder is told before the writer, since the whole queue waits for it.
        if release {
            self.release(key);
        }
        match origin {
            Origin::Statement => self.statement_ends(written.result),
            Origin::Client(session, id) => {
                let result = written.result.map(|()| Done::Written).map_err(Denial::Failed);
                self.answer_call(session, id, result);
            }
        }
        if let Some(from) = sent.moving_from {
            // The failed move may have left a copy there. Joining anew sets that aside.
            if landed == Landed::Perhaps {
                self.drop_instance(at);
            }
            self.continue_join(from);
        }
    }

    /// Brings the directory, the cursor and the cache in line with how a write ended. Returns whether the
    /// token was waiting for this to move on.
    fn settle_home(&mut self, at: InstanceId, sent: &SentWrite, landed: Landed) -> bool {
        let (key, records) = (&sent.key, &mut self.out.records);
        if let Some((before, after)) = sent.cursors
            && landed == Landed::No
            && self.cursor == after
        {
            self.cursor = before;
        }
        match (sent.moving_from, landed) {
            (Some(from), Landed::Yes) => {
                self.directory.set_old_copy(from, key, true, records);
                self.directory.set_old_copy(at, key, false, records);
                self.directory.set_home(key, Some(at), records);
                self.directory.home_mut(key).expect("it was just set").evidence = Evidence::Write;
                self.out.sync = SyncWhen::BeforeSending;
            }
            (Some(_), Landed::No) => self.directory.set_old_copy(at, key, false, records),
            _ => {}
        }
        let in_flight = self.in_flight.get_mut(key).expect("every write is counted");
        in_flight.count -= 1;
        match (sent.kind, landed) {
            (WriteKind::Set, Landed::Yes | Landed::Perhaps) => in_flight.vacant = false,
            (WriteKind::Delete, Landed::Yes) => in_flight.vacant = true,
            _ => {}
        }
        if in_flight.count > 0 {
            if let (Forecast::Likely(value), Landed::Perhaps | Landed::No) =
                (&in_flight.forecast, landed)
            {
                in_flight.forecast = Forecast::Doubtful(value.clone());
            }
            return false;
        }
        let InFlight { vacant, then_release, forecast, .. } =
            self.in_flight.remove(key).unwrap_or_default();
        if vacant {
            self.directory.set_home(key, None, records);
        } else if landed == Landed::Yes
            && let Forecast::Likely(known) | Forecast::Doubtful(known) = forecast
            && let Some(value) = known.0
        {
            self.values.insert(key.clone(), value);
        }
        then_release
    }

    fn forget_dropped(&mut self, at: InstanceId, key: &Key) {
        if self.directory.home(key).is_none_or(|home| home.instance != at) {
            return;
        }
        self.note_dropped(key);
        self.values.remove(key);
        match self.in_flight.get_mut(key) {
            Some(in_flight) => in_flight.vacant = true,
            None => self.directory.set_home(key, None, &mut self.out.records),
        }
    }

    /// A statement's events always go to the planner; a client's only if someone is watching.
    fn publish(&mut self, origin: Origin, event: ClusterEvent) {
        if origin == Origin::Statement || self.planner.as_ref().is_some_and(|p| p.watching) {
            self.tell_planner(News::Event(event));
        }
    }

    /// Fails if an instance that is away may have a copy of the key that the directory knows nothing of.
    pub(super) fn check_is_new(&self, key: &Key) -> Result<(), Failure> {
        match self.membership.awaited() {
            None => Ok(()),
            Some(names) if names.is_empty() => {
                Err(FailureKind::NoInstance.because(Cause::NoneJoined(key.clone())))
            }
            Some(names) => {
                Err(FailureKind::KeyUnreachable.because(Cause::Awaited(key.clone(), names)))
            }
        }
    }

    pub(super) fn check_reachable(&self, key: &Key, home: InstanceId) -> Result<(), Failure> {
        if self.instances[home.index()].is_up() { Ok(()) } else { Err(self.unreachable(key, home)) }
    }

    pub(super) fn unreachable(&self, key: &Key, home: InstanceId) -> Failure {
        let name = &self.membership.get(home).name;
        FailureKind::KeyUnreachable.because(Cause::HomeAway(key.clone(), name.clone()))
    }

    pub(super) fn check_room(&mut self) -> Result<(), Failure> {
        (self.config.room)().map_err(|error| {
            FailureKind::StorageFailed.because(Cause::CoordinatorDiskRefused(error.to_string()))
        })
    }
}

/// Whether a write took effect.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Landed {
    Yes,
    Perhaps,
    No,
}
