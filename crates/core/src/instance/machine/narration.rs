//! The facts for an instance's commentary. None is worked out unless it runs on a terminal.

use super::state::Instance;
use crate::instance::disk::Disk;
use redistinto_protocol::activity::{Entries, Served};
use redistinto_protocol::messages::instance::{Report, Request};

impl<D: Disk> Instance<D> {
    /// From now on, each turn keeps what it did for [`take_served`](Self::take_served).
    pub fn narrate(&mut self) {
        self.served = Some(Vec::new());
    }

    pub fn take_served(&mut self) -> Vec<Served> {
        self.served.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The whole memory if it is small, and otherwise the part that has this entry.
    pub fn entries_around(&mut self, entry: u64) -> Entries {
        self.table().entries_around(entry)
    }

    /// The memory as it is before a request, if there is a commentary.
    pub(super) fn before_request(&mut self) -> Option<Entries> {
        self.served.as_ref()?;
        let pointer = self.table().pointer();
        Some(self.entries_around(pointer))
    }

    /// What a request did. The caller fills in `written`, which a failed commit may still change.
    pub(super) fn after_request(
        &mut self,
        request: &Request,
        report: &Report,
        before: Entries,
    ) -> Option<Served> {
        let (mut without_file, mut displaced) = (Vec::new(), false);
        let after = match (request, report) {
            (
                Request::Set { key, .. } | Request::Update { key, value: Some(_), .. },
                Report::Written(written),
            ) if written.result.is_ok() => {
                let victims = written.victims.iter().map(|victim| &victim.key);
                without_file.extend(victims.filter(|key| self.unsaved.contains(*key)).cloned());
                let shows_victim =
                    written.victims.iter().any(|it| before.shown.contains(&it.first));
                displaced = written.compacted || shows_victim;
                self.table().position(key).map(|first| self.entries_around(first))
            }
            (Request::Compact, _) => {
                let after = self.entries_around(before.shown.start);
                displaced = after != before;
                displaced.then_some(after)
            }
            (Request::Delete(_), _) => {
                Some(self.entries_around(before.shown.start)).filter(|after| *after != before)
            }
            (Request::Set { .. } | Request::Store { .. } | Request::Update { .. }, _) => None,
            _ => return None,
        };
        let (request, before) = (request.clone(), displaced.then_some(before));
        Some(Served { request, written: None, before, after, without_file })
    }

    pub(super) fn keep_served(&mut self, mut served: Served, report: &Report) {
        if let Report::Written(written) = report {
            served.written = Some(written.clone());
        }
        self.served.get_or_insert_default().push(served);
    }
}
