//! The sum of the records: where a coordinator starts from.

use super::directory::Directory;
use super::membership::Membership;
use super::record::{DetachedGrant, InstanceId, Record, Restore, Standing};
use redistinto_protocol::{Fence, InstanceName, Key, Label, Secret};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

const UNKNOWN_INSTANCE: &str = "it names an unknown instance";

#[derive(Default)]
pub struct Saved {
    pub(super) membership: Membership,
    pub(super) directory: Directory,
    pub(super) fence_ceiling: Option<Fence>,
    /// The sessions that may hold tokens, with their labels and leases.
    pub sessions: BTreeMap<Secret, (Label, Duration)>,
    pub(super) taken: BTreeSet<Fence>,
    pub(super) detached: BTreeMap<Fence, DetachedGrant>,
    /// See [`Record::Leases`].
    pub leases: Option<Duration>,
    pub restore: Option<Restore>,
}

impl Saved {
    /// What `--fresh` leaves of the `old` records, and the records of that.
    ///
    /// It clears only the directory of keys. Clients know nothing of it, so their sessions go on and
    /// their fencing numbers still count. The instances still have their keys, so each is awaited.
    pub fn after_fresh(old: impl IntoIterator<Item = Record>) -> (Self, Vec<Record>) {
        let kept = |record| match record {
            Record::Home(..) | Record::OldCopy(..) => None,
            Record::Instance(id, name, folder, standing) if standing != Standing::Forgotten => {
                Some(Record::Instance(id, name, folder, Standing::UNHEARD_OF))
            }
            record => Some(record),
        };
        let mut saved = Self::default();
        let records =
            old.into_iter().filter_map(kept).filter(|record| saved.apply(record.clone()).is_ok());
        let records = records.collect();
        saved.membership.fresh = true;
        (saved, records)
    }

    /// Fails on a record that names an instance of which no earlier one told.
    pub fn apply(&mut self, record: Record) -> Result<(), &'static str> {
        let known = self.membership.count();
        match record {
            Record::Instance(id, ..) if id.index() == known => self.membership.replay(record),
            Record::Instance(id, ..) | Record::Home(_, Some(id)) | Record::OldCopy(id, ..)
                if id.index() >= known =>
            {
                return Err(UNKNOWN_INSTANCE);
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
            Record::Detached(fence, Some(grant)) => _ = self.detached.insert(fence, *grant),
            Record::Detached(fence, None) => _ = self.detached.remove(&fence),
            Record::Leases(lease) => self.leases = lease,
            Record::Restore(restore) => self.restore = restore,
        }
        Ok(())
    }

    /// Takes every key's home at once, which is quicker than a record for each, and packs them closer.
    pub fn load_homes(&mut self, homes: Vec<(Key, InstanceId)>) -> Result<(), &'static str> {
        if homes.iter().any(|(_, instance)| instance.index() >= self.membership.count()) {
            return Err(UNKNOWN_INSTANCE);
        }
        self.directory.load_homes(homes);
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
    /// changes to write. `lease` is the present one, which the original's last clients are taken to have.
    pub fn doubt(&mut self, lease: Duration) -> Vec<Record> {
        let mut records = Vec::new();
        self.membership.start();
        self.membership.doubt_all(&mut records);
        // Sessions may have begun and ended since the copy was made, so none may reclaim, and all
        // leases are waited out.
        let sessions = std::mem::take(&mut self.sessions);
        let recorded = sessions.values().map(|(_, lease)| *lease);
        self.leases = recorded.chain(self.leases).chain([lease]).max();
        records.push(Record::Leases(self.leases));
        records.extend(sessions.into_keys().map(|secret| Record::Session(secret, None)));
        records
    }
}
