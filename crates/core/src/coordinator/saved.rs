//! The sum of the records: where a coordinator starts from.

use super::directory::Directory;
use super::membership::Membership;
use super::record::Record;
use redistinto_protocol::{ClusterId, Fence, Generation, InstanceName};
use std::time::Duration;

#[derive(Default)]
pub struct Saved {
    pub(super) membership: Membership,
    pub(super) directory: Directory,
    pub(super) fence_ceiling: Option<Fence>,
    /// The lease of the clients that may hold tokens, if any may.
    pub leases: Option<Duration>,
    /// The last generation whose leases `leases` covers, if `--fresh` has carried it over.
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
        records
    }
}
