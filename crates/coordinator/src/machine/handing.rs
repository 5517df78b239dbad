//! Moving tokens, and telling those whom they reach.

use super::{Asker, Coordinator};
use crate::Activity;
use crate::tokens::{Party, Requested};
use redistinto_protocol::console::Who;
use redistinto_protocol::event::ClusterEvent;
use redistinto_protocol::messages::client::Revocation;
use redistinto_protocol::messages::planner::News;
use redistinto_protocol::{EsiId, Key, Label};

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

    /// The `unblock` command. It is answered when it has taken effect.
    pub(super) fn unblock(&mut self, asker: Asker, key: &Key) {
        let Some(token) = self.tokens.get(key) else {
            return self.answer(asker, Err(format!("{key} is not blocked: its token is free")));
        };
        let (holder, behind) = (token.holder, token.queue().len().saturating_sub(1));
        let parked = token.queue().next().filter(|first| first.parked).map(|first| first.party);
        if let Some(party @ Party::Esi(esi)) = parked {
            self.tokens.cancel(party);
            self.tell_planner(News::Woken(esi));
            let frees = behind == 0 && matches!(holder, Party::Console { .. });
            if frees {
                self.release(key);
            }
            let token =
                if frees { "is free".into() } else { format!("stays with {}", self.who(holder)) };
            return self.answer(asker, Ok(format!("woke ESI {esi}; {key} {token}")));
        }
        if holder == Party::EarlierClient {
            let said = format!(
                "a client may still hold {key} from before the coordinator restarted; it moves on when that lease is over"
            );
            return self.answer(asker, Err(said));
        }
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

    /// An ESI has started to wait.
    pub(super) fn look_for_deadlock(&mut self, esi: EsiId) {
        if let Some(cycle) = crate::waits::cycle_through(&self.tokens, esi) {
            self.tell_planner(News::Event(ClusterEvent::Deadlock(cycle)));
        }
    }

    pub(super) fn end_grace(&mut self) {
        self.epoch.grace_ends = None;
        tracing::info!("the earlier leases are over; granting tokens");
        let mut keys: Vec<Key> = self.tokens.keys().cloned().collect();
        keys.sort_unstable();
        keys.iter().for_each(|key| self.release(key));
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
