//! Calls about all the keys: listing them, and restoring a backup.
//!
//! The directory is written ahead of the instances, so it is exact only for those that are up. These
//! calls therefore need them all.
//!
//! A restore is on record before its first value, so a half-restored cluster serves nothing even after
//! a crash. Since nothing else writes meanwhile, any step of it can be repeated.

use super::in_flight::Origin;
use super::state::Coordinator;
use super::writes::Write;
use crate::coordinator::record::{Record, Restore};
use crate::coordinator::token_table::SessionId;
use redistinto_protocol::limits::PAGE_KEYS;
use redistinto_protocol::messages::bulk::{Bulk, Summary};
use redistinto_protocol::messages::client::{Denial, Done};
use redistinto_protocol::{BackupId, Cause, Failure, FailureKind, Key, Refused, RequestId};

impl Coordinator {
    pub(super) fn bulk_call(
        &mut self,
        from: SessionId,
        id: RequestId,
        call: Bulk,
    ) -> Result<(), Denial> {
        if let Err(failure) = self.check_all_up() {
            let mut members = self.membership.iter().map(|(id, _)| &self.instances[id.index()]);
            let is_gone = members.any(|member| !member.is_up() && !self.is_expected(member));
            if is_gone || (self.membership.iter().next().is_none() && self.now >= self.rejoin_ends)
            {
                return Err(Denial::Failed(failure));
            }
            self.postponed_bulk.push((from, id, call));
            return Ok(());
        }
        let done = match call {
            Bulk::Keys { prefix, after, limit } => {
                self.check_not_restoring()?;
                self.page(&prefix, &after, limit.min(PAGE_KEYS))
            }
            Bulk::Summary => {
                self.check_not_restoring()?;
                let keys = self.directory.total() as u64;
                Done::Summary(Summary { keys, fence: self.fences.last() })
            }
            Bulk::BeginRestore(backup) => {
                self.begin_restore(backup).map_err(Denial::Refused)?;
                Done::Written
            }
            Bulk::Restore(backup, key, value) => {
                self.check_is_restoring(backup).map_err(Denial::Refused)?;
                let write = Write::Set { value, durable: true };
                return self
                    .start_write(key, write, Origin::Client(from, id))
                    .map_err(Denial::Failed);
            }
            Bulk::FinishRestore(backup, summary) => {
                self.finish_restore(backup, summary).map_err(Denial::Refused)?;
                Done::Written
            }
        };
        self.answer_call(from, id, Ok(done));
        Ok(())
    }

    fn check_all_up(&self) -> Result<(), Failure> {
        let away = self.membership.iter().filter(|(id, _)| !self.instances[id.index()].is_up());
        let away: Vec<_> = away.map(|(_, member)| member.name.clone()).collect();
        if !away.is_empty() {
            Err(FailureKind::KeyUnreachable.because(Cause::NotAllUp(away)))
        } else if self.membership.iter().next().is_none() {
            Err(FailureKind::NoInstance.because(Cause::NoneJoinedForAll))
        } else {
            Ok(())
        }
    }

    fn page(&self, prefix: &str, after: &str, limit: usize) -> Done {
        let has_value = |key: &&Key| self.in_flight.get(*key).is_none_or(|writes| !writes.vacant);
        let mut keys = self.directory.keys(prefix, after).filter(has_value);
        let page = keys.by_ref().take(limit).cloned().collect();
        Done::Keys(page, keys.next().is_some())
    }

    fn begin_restore(&mut self, backup: BackupId) -> Result<(), Refused> {
        if self.is_restoring() {
            return self.check_is_restoring(backup);
        }
        match self.directory.total() {
            0 => {}
            _ if self.has_restored(backup) => return Err(Refused::RestoredAlready),
            keys => return Err(Refused::NotEmpty(keys)),
        }
        if self.grace.is_on() || self.tokens.keys().len() > 0 {
            return Err(Refused::TokensHeld);
        }
        self.check_room()?;
        self.set_restore(Some(Restore { backup, finished: false }));
        Ok(())
    }

    fn finish_restore(&mut self, backup: BackupId, summary: Summary) -> Result<(), Refused> {
        if self.has_restored(backup) {
            return Ok(());
        }
        self.check_is_restoring(backup)?;
        let (found, wanted) = (self.directory.total() as u64, summary.keys);
        if found != wanted {
            return Err(Refused::RestoreIncomplete { found, wanted });
        }
        self.check_room()?;
        let raised = self.fences.raise(summary.fence, self.config.started + self.now, self.now);
        self.out.write_ahead(raised);
        self.set_restore(Some(Restore { backup, finished: true }));
        Ok(())
    }

    pub(super) fn set_restore(&mut self, restore: Option<Restore>) {
        if std::mem::replace(&mut self.restore, restore) != restore {
            self.out.write_ahead(Record::Restore(restore));
        }
    }

    pub(super) fn is_restoring(&self) -> bool {
        self.restore.is_some_and(|restore| !restore.finished)
    }

    pub(super) fn check_not_restoring(&self) -> Result<(), Denial> {
        if self.is_restoring() { Err(Denial::Refused(Refused::Restoring)) } else { Ok(()) }
    }

    fn has_restored(&self, backup: BackupId) -> bool {
        self.restore == Some(Restore { backup, finished: true })
    }

    fn check_is_restoring(&self, backup: BackupId) -> Result<(), Refused> {
        match self.restore {
            _ if self.has_restored(backup) => Err(Refused::RestoredAlready),
            Some(restore) if restore.backup == backup => Ok(()),
            Some(Restore { finished: false, .. }) => Err(Refused::OtherRestore),
            _ => Err(Refused::RestoreNotBegun),
        }
    }
}
