//! The sum of the records: where a coordinator starts from.

use super::directory::Directory;
use super::membership::Membership;
use super::record::Record;
use redistinto_protocol::{ClusterId, Fence, Generation, InstanceName, Label, Secret};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Default)]
pub struct Saved {
    pub(super) membership: Membership,
    pub(super) directory: Directory,
    pub(super) fence_ceiling: Option<Fence>,
    /// The sessions that may hold tokens, with their labels and leases.
    pub sessions: BTreeMap<Secret, (Label, Duration)>,
    pub(super) taken: BTreeSet<Fence>,
    /// See [`Record::Leases`].
    pub leases: Option<Duration>,
    /// The last generation whose clients are all on record, if `--fresh` has carried them over.
    pub leases_cover: Option<(ClusterId, Generation)>,
}

impl Saved {
    /// Fails on a record that names an instance of which no earlier one told.
    pub fn apply(&mut self, record: Record) -> Result<(), &'static str> {
        let known = self.membership.count();
        match record {
            Record::Instance(id, ..) if id.index() == known => self.membership.replay(record),
            Record::Instance(id, ..) | Record::Home(_, Some(id)) | Record::OldCopy(id, ..)
                if id.index() >= known =>
            {
                return Err("it names an unknown instance");
            }
            Record::Cluster(..) | Record::Instance(..) => {
                self.membership.replay(record);
            }
            Record::Home(..) | Record::OldCopy(..) => self.directory.replay(record),
            Record::FenceCeiling(ceiling) => self.fence_ceiling = Some(ceiling),
            Record::Session(secret, Some(session)) => _ = self.sessions.insert(secret, session),
            Record::Session(secret, None) => _ = self.sessions.remove(&secret),
            Record::Taken(fence, true) => _ = self.taken.insert(fence),
            Record::Taken(fence, false) => _ = self.taken.remove(&fence),
            Record::Leases(lease) => self.leases = lease,
        }
        Ok(())
    }

    /// Each instance with the number of its keys.
    pub fn instances(&self) -> Vec<(&InstanceName, usize)> {
        self.membership
            .iter()
            .map(|(id, member)| (&member.name, self.directory.count(id)))
            .collect()
    }

    /// For records that come from a copy of the folder, which may be an old one. Returns the
    /// changes to write.
    pub fn doubt(&mut self) -> Vec<Record> {
        let mut records = Vec::new();
        self.membership.start();
        self.membership.doubt_all(&mut records);
        // A session in an old copy may have ended since, so none may reclaim. Their leases are waited out.
        let sessions = std::mem::take(&mut self.sessions);
        self.leases = self.leases.max(sessions.values().map(|(_, lease)| *lease).max());
        records.push(Record::Leases(self.leases));
        records.extend(sessions.into_keys().map(|secret| Record::Session(secret, None)));
        records
    }
}
