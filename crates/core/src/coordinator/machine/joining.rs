//! Instances joining, leaving and being forgotten.
//!
//! A newcomer shows its roster, offers its keys and sets aside its old copies before it becomes a
//! candidate. So an instance that is up never holds a copy of a key that lives elsewhere.

use super::effects::{Reply, SyncWhen};
use super::peers::{Instance, Peer, Pending, Presence};
use super::state::Coordinator;
use crate::coordinator::record::{InstanceId, Standing};
use redistinto_protocol::activity::Notice;
use redistinto_protocol::event::ClusterEvent;
use redistinto_protocol::messages::Refusal;
use redistinto_protocol::messages::instance::{Hello, KEYS_PER_MESSAGE, Request, Roster};
use redistinto_protocol::messages::planner::News;
use redistinto_protocol::{ConnId, InstanceName, Key, Refused};
use std::time::Duration;

impl Coordinator {
    pub(super) fn instance_arrives(&mut self, conn: ConnId, hello: Hello) -> Result<Peer, Refusal> {
        self.compare_terms(&hello)?;
        self.check_hello(&hello)?;
        let Hello { name, folder, fresh, version, term, .. } = hello;
        let is_fresh = fresh && version.is_none();
        if self.membership.start_over_if(is_fresh, folder, &mut self.out.records) {
            self.set_restore(None);
        }
        let known = self.membership.named(&name);
        let is_new = known.is_none_or(|id| {
            let member = self.membership.get(id);
            member.folder != folder || member.standing == Standing::Forgotten
        });
        let behind = version.filter(|version| self.membership.is_behind(*version, known));
        if is_new || behind.is_some() {
            self.check_room().map_err(|failure| Refusal {
                reason: failure.into(),
                retry_for: Some(Refusal::MOMENT),
            })?;
        }
        if let Some(version) = behind {
            self.wait_out_unrecorded_leases(version.lease);
        }
        let (id, has_joined_since) =
            self.membership.admit(&name, folder, version, &mut self.out.records);
        if has_joined_since {
            // That join set aside whatever old copies the record knows of.
            let cleared: Vec<Key> = self.directory.old_copies(id).cloned().collect();
            self.clear_old_copies(id, &cleared);
        }
        self.instances.resize_with(self.membership.count(), Instance::default);
        self.instances[id.index()].begin_join(conn);
        self.instances[id.index()].term = term;
        self.directory.begin_offer(id);
        if is_new {
            self.out.sync(SyncWhen::BeforeSending);
        }
        // An instance that has no roster is on no one else's.
        if version.is_none() || (is_new && known.is_some()) {
            self.send_roster(Some(id));
        }
        Ok(Peer::Instance(id))
    }

    /// On etcd, a newer term displaces the older one's connection, and an older one is refused.
    fn compare_terms(&mut self, hello: &Hello) -> Result<(), Refusal> {
        // Whichever side is deposed will soon learn so from etcd, so the instance keeps trying.
        let refuse = |reason| Err(Refusal { reason, retry_for: Some(Duration::MAX) });
        if let Some((seen, ours)) = hello.coordinator_term.zip(self.config.term)
            && seen > ours
        {
            return refuse(Refused::CoordinatorDeposed(seen));
        }
        let known = self.membership.named(&hello.name);
        let Some(id) = known.filter(|id| self.membership.get(*id).folder == hello.folder) else {
            return Ok(());
        };
        match hello.term.zip(self.instances[id.index()].term) {
            Some((its, last)) if its < last => {
                return refuse(Refused::InstanceDeposed(hello.name.clone(), last));
            }
            // An equal term is the same process, which has given up its old connection.
            Some(_) => self.drop_instance(id),
            None => {}
        }
        Ok(())
    }

    fn check_hello(&self, hello: &Hello) -> Result<(), Refusal> {
        let Hello { name, folder, fresh, version, .. } = hello;
        let refuse = |reason, retry_for| Err(Refusal { reason, retry_for });
        if version.is_some_and(|version| self.membership.is_foreign(version.cluster, name, *folder))
        {
            return refuse(Refused::OtherCluster(name.clone()), None);
        }
        let Some(id) = self.membership.named(name) else { return Ok(()) };
        let member = self.membership.get(id);
        if self.instances[id.index()].presence != Presence::Away {
            // With the same folder it is most likely the same instance, back from a reset of its machine.
            let lease = if member.folder == *folder { self.config.lease } else { Duration::ZERO };
            return refuse(Refused::NameTaken(name.clone()), Some(lease + Refusal::MOMENT));
        }
        let replaces = *fresh
            || member.standing == Standing::Forgotten
            // That is how an instance goes back to a folder of this cluster that it had set aside.
            || (self.membership.fresh && version.is_some())
            || version.is_some_and(|version| self.membership.knows_folder_better(version, id));
        if member.folder == *folder || replaces {
            return Ok(());
        }
        let keys = (member.standing == Standing::Recorded).then(|| self.directory.count(id));
        refuse(Refused::OtherFolder(name.clone(), keys), None)
    }

    pub(super) fn roster_shown(&mut self, roster: Roster) {
        self.membership.merge(roster, &mut self.out.records);
        self.instances.resize_with(self.membership.count(), Instance::default);
    }

    pub(super) fn keys_offered(&mut self, id: InstanceId, keys: Vec<Key>) {
        let mut superseded = Vec::new();
        for key in keys {
            let newer = |home, is_old_copy| self.membership.has_newer_copy(id, is_old_copy, home);
            superseded.extend(self.directory.offer(id, key, newer, &mut self.out.records));
        }
        // Joining anew sets their old copies aside.
        superseded.into_iter().for_each(|other| self.drop_instance(other));
    }

    pub(super) fn clear_old_copies(&mut self, id: InstanceId, keys: &[Key]) {
        for key in keys {
            self.directory.set_old_copy(id, key, false, &mut self.out.records);
        }
    }

    /// Takes the next step of a join, if the instance is at one.
    pub(super) fn continue_join(&mut self, id: InstanceId) {
        let instance = &self.instances[id.index()];
        let Presence::Joining(conn) = instance.presence else { return };
        let holds_it_up = |pending: &Pending| match pending {
            // A key that is moving away from it is about to leave an old copy there.
            Pending::Write(write) => write.moving_from == Some(id),
            // It gets no key before the others would remember to wait for it.
            Pending::Roster { introduces } => *introduces == Some(id),
            _ => false,
        };
        if !instance.pending.is_empty()
            || self.instances.iter().flat_map(|other| &other.pending).any(holds_it_up)
        {
            return;
        }
        // What replaces a copy must be durable before the copy goes.
        self.out.sync(SyncWhen::BeforeSending);
        let old: Vec<Key> = self.directory.old_copies(id).take(KEYS_PER_MESSAGE).cloned().collect();
        if !old.is_empty() {
            return self.send_to(id, Request::SetAside(old.clone()), Pending::SetAside(old));
        }
        let forgotten = self.directory.end_offer(id, &mut self.out.records);
        self.membership.settle(id, Standing::Recorded, &mut self.out.records);
        let roster = self.membership.next_roster(self.config.lease, &mut self.out.records);
        self.tell_instances(&roster, None);
        self.instances[id.index()].presence = Presence::Up(conn);
        self.instances[id.index()].has_joined = true;
        self.out.send(conn, Reply::Instance(Request::Joined(roster)));
        self.announce(id, true);
        if forgotten > 0 {
            self.out
                .log
                .push(Notice::CameBackWithout(self.membership.get(id).name.clone(), forgotten));
        }
        self.out.log.extend(self.membership.awaited().map(Notice::Awaiting));
        if self.instances.iter().all(Instance::is_up) {
            self.rejoin_ends = Duration::ZERO;
        }
        self.retry_postponed();
    }

    pub(super) fn instance_leaves(&mut self, id: InstanceId) {
        let instance = &mut self.instances[id.index()];
        let was_up = instance.is_up();
        instance.presence = Presence::Away;
        self.values.clear();
        if was_up && self.check_room().is_ok() {
            self.send_roster(None);
        }
        if was_up {
            self.instances[id.index()].rejoin_ends = self.start_rejoin_wait();
        }
        self.fail_pending(id);
        if was_up {
            self.announce(id, false);
        }
        self.retry_postponed();
    }

    /// The `forget` command: gives up the keys of an instance that is away. Returns how many the
    /// directory had.
    pub(super) fn forget(&mut self, name: &InstanceName) -> Result<usize, Refused> {
        let member = self.membership.iter().find(|(_, member)| member.name == *name);
        let (id, _) = member.ok_or_else(|| self.no_such_instance(name))?;
        if self.instances[id.index()].presence != Presence::Away {
            return Err(Refused::InstanceConnected(name.clone()));
        }
        self.check_room()?;
        // As if it had come back with nothing.
        self.directory.begin_offer(id);
        let keys = self.directory.end_offer(id, &mut self.out.records);
        self.membership.settle(id, Standing::Forgotten, &mut self.out.records);
        self.out.sync(SyncWhen::BeforeSending);
        self.send_roster(None);
        self.out.log.push(Notice::Forgot(name.clone(), keys));
        self.retry_postponed();
        Ok(keys)
    }

    pub(super) fn no_such_instance(&self, name: &InstanceName) -> Refused {
        let names: Vec<_> = self.membership.iter().map(|(_, member)| member.name.clone()).collect();
        if names.is_empty() {
            Refused::NoInstances
        } else {
            Refused::NoSuchInstance(name.clone(), names)
        }
    }

    /// Begins a generation, if any instance is up to be told of it.
    fn send_roster(&mut self, introduces: Option<InstanceId>) {
        if self.instances.iter().any(Instance::is_up) {
            let roster = self.membership.next_roster(self.config.lease, &mut self.out.records);
            self.out.sync(SyncWhen::BeforeSending);
            self.tell_instances(&roster, introduces);
        }
    }

    fn tell_instances(&mut self, roster: &Roster, introduces: Option<InstanceId>) {
        for id in self.instances_up() {
            self.send_to(id, Request::Roster(roster.clone()), Pending::Roster { introduces });
        }
    }

    fn announce(&mut self, id: InstanceId, connected: bool) {
        let instance = self.membership.get(id).name.clone();
        let notice = if connected { Notice::Joined } else { Notice::Left };
        self.out.log.push(notice(instance.clone(), self.directory.count(id)));
        self.tell_planner(News::Event(ClusterEvent::Instance { instance, connected }));
    }
}
