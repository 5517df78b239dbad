//! What the coordinator must remember across a restart.

use crate::InstanceId;
use crate::directory::Directory;
use redistinto_protocol::{Fence, FolderId, InstanceName, Key};
use std::time::Duration;

/// One change to the durable state. Records reach the disk in order: none survives a crash unless
/// all the earlier ones do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// An instance's place in the order of joining, and its folder's identity.
    Instance(InstanceId, InstanceName, FolderId),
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
    pub(crate) instances: Vec<(InstanceName, FolderId)>,
    pub(crate) directory: Directory,
    pub(crate) fence_ceiling: Option<Fence>,
    pub(crate) leases: Option<Duration>,
}

impl Saved {
    /// Fails on a record that names an instance of which no earlier one told.
    pub fn apply(&mut self, record: Record) -> Result<(), &'static str> {
        let known = self.instances.len();
        match record {
            Record::Instance(id, name, folder) if id.index() < known => {
                self.instances[id.index()] = (name, folder);
            }
            Record::Instance(id, name, folder) if id.index() == known => {
                self.instances.push((name, folder));
            }
            Record::Instance(id, ..) | Record::Home(_, Some(id)) | Record::OldCopy(id, ..)
                if id.index() >= known =>
            {
                return Err("it names an unknown instance");
            }
            Record::FenceCeiling(ceiling) => self.fence_ceiling = Some(ceiling),
            Record::Leases(lease) => self.leases = lease,
            record => self.directory.replay(record),
        }
        Ok(())
    }
}
