//! Moving tokens, and telling those whom they reach.

use super::peers::Asker;
use super::state::Coordinator;
use crate::coordinator::deadlock::cycle_through;
use crate::coordinator::token_table::{HandOff, Party, Requester};
use redistinto_protocol::activity::Activity;
use redistinto_protocol::console::{Answer, Done, Moved};
use redistinto_protocol::event::{ClusterEvent, WaitsFor};
use redistinto_protocol::messages::client::{self, Revocation};
use redistinto_protocol::messages::planner::News;
use redistinto_protocol::{EsiId, Fence, Key, Label, Refused, Who};
use std::time::Duration;

impl Coordinator {
    /// Asks for a token. Returns whether `party` holds it now; otherwise it is in the queue.
    pub(super) fn request(&mut self, key: &Key, party: Party) -> bool {
        self.request_after(key, party, Duration::ZERO)
    }

    /// The same, for one that first asked this long ago.
    pub(super) fn request_after(&mut self, key: &Key, party: Party, waited: Duration) -> bool {
        // A client that is still the holder has given up that grant, which only waits for its writes.
        if self.tokens.holder(key) == Some(party) && !matches!(party, Party::Client(..)) {
            return true;
        }
        self.reserve_for_earlier_client(key);
        let granted = self.tokens.request(key, party, self.token_time().saturating_sub(waited));
        self.narrate(|this| {
            let place = (!granted).then(|| this.tokens.queue_length(key));
            Activity::Request(key.clone(), this.who(party), place)
        });
        if granted {
            self.granted(key, party);
        } else {
            self.look_for_nested_deadlock(party);
        }
        granted
    }

    /// Takes a token from its holder and hands it on. Only an update gets it before the writes of the key
    /// have ended.
    pub(super) fn release(&mut self, key: &Key) {
        let early = self.may_move_early(key);
        if let Some(writes) = self.in_flight.get_mut(key) {
            writes.then_release = !early;
            if writes.then_release {
                return;
            }
        }
        let Some(holder) = self.tokens.holder(key) else { return };
        self.narrate(|this| Activity::Release(key.clone(), this.who(holder)));
        // The end of a client's hold was noted with its claim, which has the fencing number.
        if matches!(holder, Party::Esi(_) | Party::Console { .. }) {
            self.note_end(key, None);
        }
        self.take_forced_end(key);
        if let Party::Esi(esi) = holder {
            self.forget_draft(esi, key);
        }
        let askers = (!self.unblocking.is_empty()).then(|| self.unblocking.remove(key)).flatten();
        let from = askers.is_some().then(|| self.who(holder));
        let hand_off = if self.grace.is_on() && matches!(holder, Party::Client(..)) {
            // Hold the token until the grace period ends: its oldest waiters may not be back yet.
            self.tokens.replace_holder(key, Party::EarlierClient, self.token_time());
            HandOff::default()
        } else {
            self.tokens.release(key, self.token_time())
        };
        for &party in hand_off.passed.iter().chain(&hand_off.granted) {
            if let Party::Esi(esi) = party {
                self.tell_planner(News::Woken(esi));
            }
        }
        if let Some(party) = hand_off.granted {
            self.granted(key, party);
        }
        if let Some((askers, from)) = askers.zip(from) {
            let moved =
                Moved { key: key.clone(), from, to: hand_off.granted.map(|to| self.who(to)) };
            for asker in askers {
                match asker {
                    Asker::Client(session, id) => {
                        self.answer_call(session, id, Ok(client::Done::Unlocked(moved.clone())));
                    }
                    Asker::Planner(..) => {
                        self.reply(asker, Ok(Answer::Done(Done::Moved(moved.clone()))))
                    }
                }
            }
        }
    }

    /// Releases an ESI's tokens in the order in which it got them, and returns them.
    pub(super) fn release_all(&mut self, esi: EsiId) -> Vec<Key> {
        let keys: Vec<Key> = self.tokens.held_by(esi).cloned().collect();
        keys.iter().for_each(|key| self.release(key));
        keys
    }

    /// The console's `unblock`. It wakes a parked ESI that heads the queue, and otherwise takes the
    /// token from its holder. It is answered when it has taken effect.
    pub(super) fn unblock(&mut self, asker: Asker, key: &Key) {
        let head = self.tokens.queue(key).next().copied();
        if let Some(Requester { party: party @ Party::Esi(esi), parked: true, .. }) = head {
            self.tokens.cancel(party);
            self.tell_planner(News::Woken(esi));
            let by_console = matches!(self.tokens.holder(key), Some(Party::Console { .. }));
            if by_console && self.tokens.queue_length(key) == 0 {
                self.release(key);
            }
            let holder = self.tokens.holder(key).map(|holder| self.who(holder));
            return self.reply(asker, Ok(Answer::Done(Done::Woke(esi, key.clone(), holder))));
        }
        let holder = match self.known_holder(key) {
            Ok(holder) => holder,
            Err(reason) => return self.reply(asker, Err(reason)),
        };
        self.note_unlock(key, holder, asker);
        self.unblocking.entry(key.clone()).or_default().push(asker);
        match holder {
            Party::Client(session, id) => self.revoke(session, id, Revocation::Unblocked),
            _ => self.release(key),
        }
        if let Asker::Planner(_, id) = asker
            && self.unblocking.contains_key(key)
        {
            self.tell_planner(News::Deferred(id));
        }
    }

    /// A client's `unlock`. It is answered when the token has left its present holder.
    pub(super) fn unlock(
        &mut self,
        asker: Asker,
        key: Key,
        fence: Option<Fence>,
    ) -> Result<(), Refused> {
        let holder = self.known_holder(&key)?;
        let present = self.fence_of(holder);
        if let Some(wanted) = fence.filter(|_| fence != present) {
            return Err(Refused::OtherFence { key, wanted, holder: self.who(holder), present });
        }
        self.note_unlock(&key, holder, asker);
        self.unblocking.entry(key.clone()).or_default().push(asker);
        match holder {
            Party::Client(session, id) => self.revoke(session, id, Revocation::Unblocked),
            _ => self.deferred_unlocks.push(key),
        }
        Ok(())
    }

    /// Takes the tokens that clients unlocked from ESIs or the console, unless a statement is under way.
    pub(super) fn run_deferred_unlocks(&mut self) {
        if self.statements.is_inside_statement() {
            return;
        }
        for key in std::mem::take(&mut self.deferred_unlocks) {
            // The statement may have released the token, which answered the `unlock`.
            if self.unblocking.contains_key(&key)
                && !matches!(self.tokens.holder(&key), Some(Party::Client(..)))
            {
                self.release(&key);
            }
        }
    }

    /// Who holds `key`, or why there is no one to take it from.
    fn known_holder(&self, key: &Key) -> Result<Party, Refused> {
        if self.grace.is_on() {
            return Err(Refused::InGrace(key.clone()));
        }
        self.tokens.holder(key).ok_or_else(|| Refused::TokenFree(key.clone()))
    }

    /// An ESI has started to wait.
    pub(super) fn look_for_deadlock(&mut self, esi: EsiId) {
        // No one waits for an ESI that holds nothing.
        if self.tokens.held_by(esi).len() > 0
            && let Some(cycle) = cycle_through(esi, |esi| self.waits_for(esi))
        {
            self.tell_planner(News::Event(ClusterEvent::Deadlock(self.edges(cycle))));
        }
    }

    /// The wait-for graph: the other ESI that holds the token which this one waits for.
    pub(super) fn waits_for(&self, esi: EsiId) -> Option<EsiId> {
        match self.tokens.holder(self.tokens.awaited_by(Party::Esi(esi))?)? {
            Party::Esi(holder) if holder != esi => Some(holder),
            _ => None,
        }
    }

    /// The edge that leaves each of these ESIs.
    pub(super) fn edges(&self, esis: Vec<EsiId>) -> Vec<WaitsFor> {
        let edge = |esi| {
            let key = self.tokens.awaited_by(Party::Esi(esi))?.clone();
            Some(WaitsFor { esi, key, holder: self.waits_for(esi)? })
        };
        esis.into_iter().filter_map(edge).collect()
    }

    pub(super) fn who(&self, party: Party) -> Who {
        match party {
            Party::Esi(esi) => Who::Esi(esi),
            Party::Console { .. } => Who::Console,
            Party::Client(session, id) => Who::Client(match self.sessions.get(&session) {
                Some(session) => {
                    let label = session.claims.get(&id).and_then(|claim| claim.label.as_ref());
                    label.unwrap_or(&session.label).clone()
                }
                None => Label::new("(gone)"),
            }),
            Party::EarlierClient => Who::Client(Label::new("(from before the restart)")),
        }
    }

    fn granted(&mut self, key: &Key, party: Party) {
        self.narrate(|this| Activity::Grant(key.clone(), this.who(party)));
        match party {
            Party::Client(session, id) => self.grant_to_client(key, session, id),
            _ => self.note_grant(key, None),
        }
    }
}
