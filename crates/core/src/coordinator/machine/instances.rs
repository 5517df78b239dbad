//! Requests to instances, and their answers.
//!
//! An instance whose disk hangs still sends heartbeats. So one that owes an answer for two leases
//! is dropped, which ends its writes as `outcome_unknown`. A write that lands later overtakes
//! nothing: the instance runs one request at a time, and must join again before it is sent another.

use super::effects::Reply;
use super::peers::Pending;
use super::state::{Coordinator, Timer};
use crate::coordinator::record::InstanceId;
use redistinto_protocol::activity::{Notice, Violation};
use redistinto_protocol::console::Answer;
use redistinto_protocol::messages::client::{Call, Denial, Done};
use redistinto_protocol::messages::instance::{Report, Request, Written};
use redistinto_protocol::{Cause, FailureKind, Refused};

/// An instance that is up and owes an answer may take this many leases to give one.
const ANSWER_TIMEOUT_LEASES: u32 = 2;

impl Coordinator {
    pub(super) fn instances_up(&self) -> Vec<InstanceId> {
        let all = (0..).map(InstanceId).zip(&self.instances);
        all.filter(|(_, instance)| instance.is_up()).map(|(id, _)| id).collect()
    }

    pub(super) fn send_to(&mut self, id: InstanceId, request: Request, pending: Pending) {
        let instance = &mut self.instances[id.index()];
        let conn = instance.conn().expect("requests go only to a connected instance");
        if instance.pending.is_empty() {
            instance.owing_since = self.now;
        }
        instance.pending.push_back(pending);
        if !instance.timed {
            self.check_answer_timeout(id);
        }
        if matches!(&request, Request::Update { key, .. } if self.may_move_early(key)) {
            self.out.send_soon(conn, request);
        } else {
            self.out.send(conn, Reply::Instance(request));
        }
    }

    /// Drops the instance if its answer is overdue, and otherwise sets the timer for that.
    pub(super) fn check_answer_timeout(&mut self, id: InstanceId) {
        let instance = &mut self.instances[id.index()];
        let timeout = self.config.lease * ANSWER_TIMEOUT_LEASES;
        let (due, owes) = (instance.owing_since + timeout, !instance.pending.is_empty());
        instance.timed = owes && instance.is_up() && self.now < due;
        if instance.timed {
            self.timers.insert((due, Timer::Answer(id)));
        } else if owes && instance.is_up() {
            self.out.log.push(Notice::Unanswered(self.membership.get(id).name.clone(), timeout));
            self.drop_instance(id);
        }
    }

    pub(super) fn instance_says(
        &mut self,
        id: InstanceId,
        report: Report,
    ) -> Result<(), Violation> {
        let instance = &mut self.instances[id.index()];
        let pending = instance.pending.pop_front().ok_or(Violation::OutOfTurn)?;
        instance.owing_since = self.now;
        if let Report::Done { free } | Report::Written(Written { free, .. }) = report {
            instance.free = free;
        }
        match (pending, report) {
            (Pending::Write(write), Report::Written(written)) => self.end_write(id, write, written),
            (Pending::Read(session, call, ..), Report::Value(value)) => {
                self.answer_call(session, call, value.map(Done::Value).map_err(Denial::Failed));
            }
            (Pending::Status(asker, key), Report::Value(value)) => {
                let status = value.map(|value| self.status(key, value));
                self.reply(asker, status.map_err(Refused::Failed));
            }
            (Pending::Entries(asker), Report::Entries(table)) => {
                let name = self.membership.get(id).name.clone();
                self.reply(asker, Ok(Answer::Entries(name, table)));
            }
            (Pending::Compact, Report::Done { .. }) => self.statements.compacting -= 1,
            (Pending::Roster { introduces }, Report::Done { .. }) => {
                introduces.into_iter().for_each(|newcomer| self.continue_join(newcomer));
            }
            (Pending::Offer, Report::Roster(roster)) => {
                instance.pending.push_front(Pending::Offer);
                self.roster_shown(roster);
            }
            (Pending::Offer, Report::Offer(keys)) => {
                instance.pending.push_front(Pending::Offer);
                self.keys_offered(id, keys);
            }
            (Pending::Offer, Report::Done { .. }) => self.continue_join(id),
            (Pending::SetAside(keys), Report::Done { .. }) => {
                self.clear_old_copies(id, &keys);
                self.continue_join(id);
            }
            (pending, _) => {
                instance.pending.push_front(pending);
                return Err(Violation::WrongAnswer);
            }
        }
        Ok(())
    }

    /// Ends every request that an instance left unanswered.
    pub(super) fn fail_pending(&mut self, id: InstanceId) {
        let (name, free) = (self.membership.get(id).name.clone(), self.instances[id.index()].free);
        for pending in std::mem::take(&mut self.instances[id.index()].pending) {
            match pending {
                Pending::Offer | Pending::SetAside(_) => {}
                Pending::Roster { introduces } => {
                    introduces.into_iter().for_each(|newcomer| self.continue_join(newcomer));
                }
                Pending::Compact => self.statements.compacting -= 1,
                Pending::Entries(asker) => {
                    self.reply(asker, Err(Refused::InstanceDown(name.clone())))
                }
                Pending::Status(asker, key) => self.reply(asker, Ok(self.status(key, None))),
                // It waits for a standby if there may be one, and otherwise fails.
                Pending::Read(session, call, key, pass) => {
                    self.start_call(session, call, Call::Read { key, pass });
                }
                Pending::Write(write) => {
                    let cause = Cause::InstanceLost(name.clone());
                    let result = Err(FailureKind::OutcomeUnknown.because(cause));
                    let written = Written { result, victims: Vec::new(), compacted: false, free };
                    self.end_write(id, write, written);
                }
            }
        }
    }

    pub(super) fn drop_instance(&mut self, id: InstanceId) {
        if let Some(conn) = self.instances[id.index()].conn() {
            self.close(conn);
        }
    }

    pub(super) fn compact_all_but(&mut self, compacted: InstanceId) {
        for id in self.instances_up().into_iter().filter(|id| *id != compacted) {
            self.statements.compacting += 1;
            self.send_to(id, Request::Compact, Pending::Compact);
        }
    }
}
