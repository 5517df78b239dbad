//! Which instances make up the cluster, and whether the directory knows all their keys.
//!
//! A key that is not in the directory has no value, provided that the directory is complete. It is
//! not if the coordinator's folder was lost, cleared or restored from a backup. So every instance
//! keeps a copy of the [`Roster`], and shows it when it joins:
//!
//! - Its *identity* keeps the folders of two clusters apart.
//! - Its *members* tell a coordinator that has no record whom else to wait for.
//! - Its *generation* rises whenever an instance joins or leaves. An instance that has seen a later
//!   one than is on record proves that the record is old.
//!
//! While any instance is *awaited*, a key that is not in the directory is unreachable, not empty.

use super::directory::{Evidence, Home};
use super::record::{InstanceId, Record, Standing};
use redistinto_protocol::messages::instance::{ClusterVersion, Roster};
use redistinto_protocol::{ClusterId, FolderId, Generation, InstanceName};
use std::time::Duration;

pub struct Member {
    pub name: InstanceName,
    pub folder: FolderId,
    pub standing: Standing,
    /// It has joined or been forgotten since the coordinator started, so no instance's roster has
    /// newer facts about it.
    settled: bool,
    /// The last generation in which its keys are known to have been the current copies.
    current_at: Generation,
    /// The generation of the roster that it showed when it last said hello.
    shown: Generation,
}

/// Each method that changes it appends the change to `records`, for the caller to save.
#[derive(Default)]
pub struct Membership {
    cluster: Option<ClusterId>,
    generation: Generation,
    /// The generation on record when the coordinator started.
    at_start: Generation,
    /// The latest generation in the record or in any joining instance's roster.
    latest_shown: Generation,
    /// In the order of first joining.
    members: Vec<Member>,
    /// Whether an instance has joined since the start, so that the record has been compared with a
    /// roster.
    checked: bool,
    /// The coordinator was started with `--fresh`, and no instance has been admitted since.
    pub fresh: bool,
}

impl Membership {
    pub fn get(&self, id: InstanceId) -> &Member {
        &self.members[id.index()]
    }

    /// How many instances have ever joined, the forgotten ones included.
    pub fn count(&self) -> usize {
        self.members.len()
    }

    /// All but the forgotten ones.
    pub fn iter(&self) -> impl Iterator<Item = (InstanceId, &Member)> {
        let all = (0..).map(InstanceId).zip(&self.members);
        all.filter(|(_, member)| member.standing != Standing::Forgotten)
    }

    pub fn named(&self, name: &InstanceName) -> Option<InstanceId> {
        self.members.iter().position(|member| member.name == *name).map(|at| InstanceId(at as u32))
    }

    /// `None` if the directory is known to be complete. Otherwise the instances that must join
    /// first, which is none at all for a coordinator that has no record.
    pub fn awaited(&self) -> Option<Vec<InstanceName>> {
        let awaited = |member: &&Member| !self.checked || member.standing != Standing::Recorded;
        let members = self.iter().map(|(_, member)| member);
        let names: Vec<_> = members.filter(awaited).map(|member| member.name.clone()).collect();
        (!names.is_empty() || self.members.is_empty()).then_some(names)
    }

    /// The cluster that this record belongs to. The first instance's folder gives it its identity.
    fn cluster(&self) -> Option<ClusterId> {
        self.cluster.or(self.members.first().map(|first| ClusterId(first.folder.0)))
    }

    /// Whether an instance whose roster is of `cluster` must be kept out. One that is on record
    /// never is: it may have got its first roster from a coordinator in the wrong directory.
    pub fn is_foreign(&self, cluster: ClusterId, name: &InstanceName, folder: FolderId) -> bool {
        let on_record =
            self.iter().any(|(_, member)| member.name == *name && member.folder == folder);
        !on_record && self.cluster().is_some_and(|ours| ours != cluster)
    }

    /// When the first instance to join a fresh coordinator is fresh too, the whole cluster is
    /// starting over. It takes a new identity, and awaits none of the earlier members.
    /// Returns whether that is so.
    pub fn start_over_if(
        &mut self,
        is_fresh: bool,
        folder: FolderId,
        records: &mut Vec<Record>,
    ) -> bool {
        let starts_over = std::mem::take(&mut self.fresh) && is_fresh;
        if starts_over {
            for id in (0..self.members.len() as u32).map(InstanceId) {
                self.set_standing(id, Standing::Forgotten, records);
            }
            self.write(Record::Cluster(ClusterId(folder.0), self.generation), records);
        }
        starts_over
    }

    /// Whether an instance that shows `version` has seen a later generation than this record.
    pub fn is_behind(&self, version: ClusterVersion, member: Option<InstanceId>) -> bool {
        let settled = member.is_some_and(|id| self.get(id).settled);
        version.generation > if settled { self.generation } else { self.at_start }
    }

    /// Whether a roster of this `version` is the newest source yet for this member's folder.
    pub fn knows_folder_better(&self, version: ClusterVersion, member: InstanceId) -> bool {
        version.generation > self.latest_shown && !self.get(member).settled
    }

    /// Whether `newcomer`'s copy of a key is newer than the one that the directory has at `home`.
    /// `is_old_copy` says whether the directory has it down as one that was left behind.
    pub fn has_newer_copy(&self, newcomer: InstanceId, is_old_copy: bool, home: Home) -> bool {
        let (newcomer, other) = (self.get(newcomer), self.get(home.instance));
        match (newcomer.standing, home.evidence, other.standing) {
            (Standing::Recorded | Standing::Forgotten, ..) | (_, Evidence::Write, _) => false,
            // An instance that is up has no old copy. This one was up when the record was made, or
            // later, so it got the key since: the key was deleted at `home`, and then written again.
            (_, Evidence::Record, Standing::Awaited(as_of)) => {
                newcomer.shown >= as_of && !is_old_copy
            }
            // A key moves only from an instance that is away, so the copy left behind is on the
            // instance that has seen the earlier generation.
            _ => newcomer.current_at > other.current_at,
        }
    }

    /// An instance has said hello with this folder. Returns its number, and whether it has joined
    /// since the directory's entries for it were made.
    pub fn admit(
        &mut self,
        name: &InstanceName,
        folder: FolderId,
        version: Option<ClusterVersion>,
        records: &mut Vec<Record>,
    ) -> (InstanceId, bool) {
        let known = self.named(name);
        let id = known.unwrap_or(InstanceId(self.members.len() as u32));
        if let Some(version) = version {
            if self.cluster.is_none() {
                self.write(Record::Cluster(version.cluster, self.generation), records);
            }
            if self.is_behind(version, known) {
                self.doubt_all(records);
            }
        }
        let standing = match known.map(|id| self.get(id).standing) {
            None if version.is_some() => Standing::UNHEARD_OF,
            None | Some(Standing::Forgotten) => Standing::Recorded,
            Some(standing) => standing,
        };
        self.set(id, name.clone(), folder, standing, records);
        let Some(version) = version else { return (id, false) };
        self.generation = self.generation.max(version.generation);
        let member = &mut self.members[id.index()];
        member.shown = version.generation;
        let Standing::Awaited(as_of) = member.standing else { return (id, false) };
        member.current_at = version.generation;
        (id, version.generation > as_of)
    }

    /// Learns from a joining instance's roster of the members that the record lacks.
    pub fn merge(&mut self, roster: Roster, records: &mut Vec<Record>) {
        for (name, folder) in roster.members {
            let known = self.named(&name);
            let id = known.unwrap_or(InstanceId(self.members.len() as u32));
            if known.is_none() || self.knows_folder_better(roster.version, id) {
                let standing = known.map(|id| self.get(id).standing);
                let standing = standing.filter(|standing| *standing != Standing::Forgotten);
                self.set(id, name, folder, standing.unwrap_or(Standing::UNHEARD_OF), records);
            }
        }
        self.latest_shown = self.latest_shown.max(roster.version.generation);
    }

    /// Awaits every instance that has not joined since the start, because the record may be old.
    pub fn doubt_all(&mut self, records: &mut Vec<Record>) {
        for id in (0..self.members.len() as u32).map(InstanceId) {
            if self.get(id).standing == Standing::Recorded && !self.get(id).settled {
                self.set_standing(id, Standing::Awaited(self.at_start), records);
            }
        }
    }

    /// The instance has joined, or is to be forgotten.
    pub fn settle(&mut self, id: InstanceId, standing: Standing, records: &mut Vec<Record>) {
        self.members[id.index()].settled = true;
        self.checked |= standing == Standing::Recorded;
        self.set_standing(id, standing, records);
    }

    /// Begins a generation. Its record must be durable before any instance is sent the roster.
    pub fn next_roster(&mut self, lease: Duration, records: &mut Vec<Record>) -> Roster {
        let cluster = self.cluster().expect("a roster is for a member");
        self.write(Record::Cluster(cluster, Generation(self.generation.0 + 1)), records);
        let members = self.iter().map(|(_, member)| (member.name.clone(), member.folder)).collect();
        Roster { version: ClusterVersion { cluster, generation: self.generation, lease }, members }
    }

    /// To be called once, after the last [`replay`](Self::replay) of a start.
    pub fn start(&mut self) {
        (self.at_start, self.latest_shown) = (self.generation, self.generation);
        // In the middle of a rebuild, those that have joined may have been written to since.
        let rebuilding = self.members.iter().any(|m| matches!(m.standing, Standing::Awaited(_)));
        for member in self.members.iter_mut().filter(|m| m.standing == Standing::Recorded) {
            member.current_at = if rebuilding { Generation(u64::MAX) } else { self.generation };
        }
    }

    /// Applies a record, without writing it.
    pub fn replay(&mut self, record: Record) {
        match record {
            Record::Instance(id, name, folder, standing) => {
                let known = self.members.get(id.index());
                let settled = known.is_some_and(|member| member.settled);
                let current_at = match standing {
                    Standing::Awaited(as_of) => as_of,
                    _ => known.map_or(self.generation, |member| member.current_at),
                };
                let shown = known.map_or_else(Generation::default, |member| member.shown);
                let member = Member { name, folder, standing, settled, current_at, shown };
                match self.members.get_mut(id.index()) {
                    Some(known) => *known = member,
                    None => self.members.push(member),
                }
            }
            Record::Cluster(cluster, generation) => {
                (self.cluster, self.generation) = (Some(cluster), generation);
            }
            _ => {}
        }
    }

    fn set_standing(&mut self, id: InstanceId, standing: Standing, records: &mut Vec<Record>) {
        let Member { name, folder, .. } = self.get(id);
        self.set(id, name.clone(), *folder, standing, records);
    }

    fn set(
        &mut self,
        id: InstanceId,
        name: InstanceName,
        folder: FolderId,
        standing: Standing,
        records: &mut Vec<Record>,
    ) {
        if self.members.get(id.index()).is_none_or(|m| (m.folder, m.standing) != (folder, standing))
        {
            self.write(Record::Instance(id, name, folder, standing), records);
        }
    }

    fn write(&mut self, record: Record, records: &mut Vec<Record>) {
        self.replay(record.clone());
        records.push(record);
    }
}
