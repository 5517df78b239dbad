//! What the coordinator must remember across a restart.

use crate::directory::Directory;
use crate::membership::Membership;
use crate::{InstanceId, Standing};
use redistinto_protocol::{ClusterId, Fence, FolderId, Generation, InstanceName, Key};
use std::time::Duration;

/// One change to the durable state. Records reach the disk in order: none survives a crash unless
/// all the earlier ones do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// The cluster's identity, and the last generation that any instance may have been told of.
    Cluster(ClusterId, Generation),
    /// An instance's place in the order of joining, and its folder's identity.
    Instance(InstanceId, InstanceName, FolderId, Standing),
    /// A key's instance, or none.
    Home(Key, Option<InstanceId>),
    /// Whether that instance may have an old copy of the key, which must never be adopted.
    OldCopy(InstanceId, Key, bool),
    /// No grant has a greater fencing number.
    FenceCeiling(Fence),
    /// The lease of the clients that may hold tokens, if any may.
    Leases(Option<Duration>),
}

/// The sum of the records: where a coordinator starts from.
#[derive(Default)]
pub struct Saved {
    pub(crate) membership: Membership,
    pub(crate) directory: Directory,
    pub(crate) fence_ceiling: Option<Fence>,
    pub(crate) leases: Option<Duration>,
    /// The last generation whose leases `leases` covers, if `--fresh` has carried it over.
    pub(crate) leases_cover: Option<(ClusterId, Generation)>,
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

    /// For records that come from a copy of the folder, which may be an old one. Returns the
    /// changes to write.
    pub fn doubt(&mut self) -> Vec<Record> {
        let mut records = Vec::new();
        self.membership.start();
        self.membership.doubt_all(&mut records);
        records
    }
}
