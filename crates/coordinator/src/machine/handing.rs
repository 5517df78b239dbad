//! Moving tokens, and telling those whom they reach.

use super::{Asker, Coordinator};
use crate::Activity;
use crate::tokens::{Party, Requested, Waiter};
use redistinto_protocol::console::Who;
use redistinto_protocol::event::ClusterEvent;
use redistinto_protocol::messages::client::Revocation;
use redistinto_protocol::messages::planner::News;
use redistinto_protocol::{EsiId, Fence, Key, Label};

impl Coordinator {
    pub(super) fn request(&mut self, key: &Key, party: Party) -> Requested {
        // Any token may still be some client's from before the restart.
        if self.epoch.grace_ends.is_some() && self.tokens.get(key).is_none() {
            self.tokens.request(key, Party::EarlierClient, self.now);
        }
        let requested = self.tokens.request(key, party, self.now);
        if requested == Requested::AlreadyHeld {
            return requested;
        }
        self.narrate(|this| {
            let queue = this.tokens.get(key).map(|token| token.queue().len());
            let place = queue.filter(|_| requested == Requested::Queued);
            Activity::Request(key.clone(), this.who(party), place)
        });
        if requested == Requested::Granted {
            self.granted(key, party);
        }
        requested
    }

    /// Takes a token from its holder and hands it on, but not before the writes under it have ended.
    pub(super) fn release(&mut self, key: &Key) {
        if let Some(writes) = self.in_flight.get_mut(key) {
            writes.then_release = true;
            return;
        }
        let Some(holder) = self.tokens.holder(key) else { return };
        self.narrate(|this| Activity::Release(key.clone(), this.who(holder)));
        if let Party::Esi(esi) = holder {
            self.forget_draft(esi, key);
        }
        let askers = (!self.unblocking.is_empty()).then(|| self.unblocking.remove(key)).flatten();
        let from = askers.is_some().then(|| self.who(holder));
        let hand_off = self.tokens.release(key, self.now);
        for &party in hand_off.passed.iter().chain(&hand_off.granted) {
            if let Party::Esi(esi) = party {
                self.tell_planner(News::Woken(esi));
            }
        }
        if let Some(party) = hand_off.granted {
            self.granted(key, party);
        }
        if let Some((askers, from)) = askers.zip(from) {
            let said = match hand_off.granted {
                Some(party) => format!("{key} passed from {from} to {}", self.who(party)),
                None => format!("{key} was taken from {from} and is free"),
            };
            askers.into_iter().for_each(|asker| self.answer(asker, Ok(said.clone())));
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
        if let Some(token) = self.tokens.get(key)
            && let Some(&Waiter { party: party @ Party::Esi(esi), parked: true, .. }) = token.head()
        {
            let holder = token.holder;
            let frees = token.queue().len() == 1 && matches!(holder, Party::Console { .. });
            self.tokens.cancel(party);
            self.tell_planner(News::Woken(esi));
            if frees {
                self.release(key);
            }
            let token =
                if frees { "is free".into() } else { format!("stays with {}", self.who(holder)) };
            return self.answer(asker, Ok(format!("woke ESI {esi}; {key} {token}")));
        }
        let holder = match self.known_holder(key) {
            Ok(holder) => holder,
            Err(reason) => return self.answer(asker, Err(reason)),
        };
        self.unblocking.entry(key.clone()).or_default().push(asker);
        match holder {
            Party::Client(conn, id) => self.revoke(conn, id, Revocation::Unblocked),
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
    ) -> Result<(), String> {
        let holder = self.known_holder(&key)?;
        let present = self.fence_of(holder);
        if let Some(fence) = fence.filter(|_| fence != present) {
            let number = present.map_or("no fencing number".into(), |n| format!("fence {n}"));
            let who = self.who(holder);
            return Err(format!(
                "{key} is not held under fence {fence}: {who} has it, with {number}"
            ));
        }
        self.unblocking.entry(key.clone()).or_default().push(asker);
        match holder {
            Party::Client(conn, id) => self.revoke(conn, id, Revocation::Unblocked),
            _ => self.deferred_unlocks.push(key),
        }
        Ok(())
    }

    /// Takes the tokens that clients unlocked from ESIs or the console, unless a statement is under way.
    pub(super) fn run_deferred_unlocks(&mut self) {
        if self.line.is_inside_statement() {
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
    fn known_holder(&self, key: &Key) -> Result<Party, String> {
        if self.epoch.grace_ends.is_some() {
            return Err(format!(
                "a client may still hold {key} from before the coordinator restarted; it moves on when that lease is over"
            ));
        }
        self.tokens.holder(key).ok_or_else(|| format!("{key} is not blocked: its token is free"))
    }

    /// An ESI has started to wait.
    pub(super) fn look_for_deadlock(&mut self, esi: EsiId) {
        if let Some(cycle) = crate::waits::cycle_through(&self.tokens, esi) {
            self.tell_planner(News::Event(ClusterEvent::Deadlock(cycle)));
        }
    }

    pub(super) fn end_grace(&mut self) {
        self.epoch.grace_ends = None;
        tracing::info!("the earlier leases are over; granting tokens");
        let earlier = |key: &&Key| self.tokens.holder(key) == Some(Party::EarlierClient);
        let mut keys: Vec<Key> = self.tokens.keys().filter(earlier).cloned().collect();
        keys.sort_unstable();
        for key in &keys {
            self.release(key);
            self.tell_waiters_it_is_held(key);
        }
        self.note_lockers();
    }

    pub(super) fn who(&self, party: Party) -> Who {
        match party {
            Party::Esi(esi) => Who::Esi(esi),
            Party::Console { .. } => Who::Console,
            Party::Client(conn, _) => Who::Client(match self.clients.get(&conn) {
                Some(client) => client.label.clone(),
                None => Label::new("(gone)"),
            }),
            Party::EarlierClient => Who::Client(Label::new("(from before the restart)")),
        }
    }

    pub(super) fn narrate(&mut self, activity: impl FnOnce(&Self) -> Activity) {
        if self.config.narrate {
            let activity = activity(self);
            self.out.activity.push(activity);
        }
    }

    fn granted(&mut self, key: &Key, party: Party) {
        self.narrate(|this| Activity::Grant(key.clone(), this.who(party)));
        if let Party::Client(conn, id) = party {
            self.grant_to_client(conn, id);
        }
    }
}
