//! Whether the coordinator can do its work, and the figures that an operator watches.

use super::peers::Peer;
use super::state::Coordinator;
use crate::coordinator::fact::Survey;
use crate::coordinator::token_table::Party;
use redistinto_protocol::Refused;

impl Coordinator {
    /// Fails, with the reason, unless it can grant tokens and every instance is up.
    pub(super) fn health(&mut self) -> Result<(), Refused> {
        if self.grace.is_on() {
            return Err(Refused::Recovering);
        }
        if self.is_restoring() {
            return Err(Refused::Restoring);
        }
        self.check_room()?;
        let down = self.membership.iter().find(|(id, _)| !self.instances[id.index()].is_up());
        down.map_or(Ok(()), |(_, member)| Err(Refused::InstanceDown(member.name.clone())))
    }

    /// Takes time in proportion to the held tokens and the connections.
    pub fn survey(&mut self) -> Survey {
        let deadlocks = self.deadlocks();
        let mut survey = Survey {
            healthy: self.health().is_ok(),
            deadlocks: deadlocks.cycles.len() + deadlocks.nested.len(),
            clients: self.peers.values().filter(|peer| matches!(peer, Peer::Client(_))).count(),
            awaited_sessions: self.awaited().len(),
            instances: self.instance_views(),
            ..Survey::default()
        };
        let now = self.token_time();
        for mutex in self.tokens.mutexes() {
            if let Some(holder) = mutex.holder().filter(|it| it.party != Party::EarlierClient) {
                survey.held += 1;
                survey.longest_hold = survey.longest_hold.max(now - holder.since);
            }
            survey.waiters += mutex.queue().len();
            survey.longest_queue = survey.longest_queue.max(mutex.queue().len());
            // The console may stand ahead of the one that has waited longest.
            for waiter in mutex.queue().take(2) {
                survey.longest_wait = survey.longest_wait.max(now - waiter.since);
            }
        }
        survey
    }
}
