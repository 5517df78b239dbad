//! Starting from the record, and the grace period in which earlier sessions reclaim their tokens.
//!
//! A session's grants are kept in memory only, so that a lock costs no sync. The record has the
//! *sessions* that may hold tokens. So after a start any token may be held, and nothing is granted
//! until each of those sessions has come back and said what it holds, or has used up its lease.
//! NFSv4 and Chubby do the same. Only detached grants are on record themselves.

use super::effects::Effects;
use super::peers::{Claim, ClaimState, Statements};
use super::state::{Config, Coordinator, Grace, Timer};
use crate::coordinator::fact::HoldEnd;
use crate::coordinator::fences::Fences;
use crate::coordinator::placement::Cursor;
use crate::coordinator::record::Record;
use crate::coordinator::saved::Saved;
use crate::coordinator::token_table::{Party, SessionId, TokenTable};
use crate::coordinator::value_cache::ValueCache;
use foldhash::HashMap;
use redistinto_protocol::activity::Notice;
use redistinto_protocol::console::Awaited;
use redistinto_protocol::messages::client::{Reclaim, Revocation};
use redistinto_protocol::{Key, Label};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

impl Coordinator {
    /// Starts at time zero.
    pub fn new(config: Config, mut saved: Saved) -> Self {
        saved.membership.start();
        let mut this = Self {
            fences: Fences::new(saved.fence_ceiling, config.started),
            config,
            now: Duration::ZERO,
            out: Effects::default(),
            peers: HashMap::default(),
            timers: BTreeSet::from_iter(saved.leases.map(|at| (at, Timer::UnrecordedLeases))),
            grace: Grace {
                awaited: saved.sessions.len(),
                taken: saved.taken,
                unrecorded_until: saved.leases,
            },
            tokens: TokenTable::default(),
            unblocking: HashMap::default(),
            deferred_unlocks: Vec::new(),
            forced_ends: HashMap::default(),
            planner: None,
            unadmitted: HashMap::default(),
            esis: BTreeMap::new(),
            statements: Statements::default(),
            sessions: HashMap::default(),
            session_ids: HashMap::default(),
            sessions_made: 0,
            nested: BTreeSet::new(),
            queued_detached: BTreeSet::new(),
            postponed: BTreeMap::new(),
            postponed_bulk: Vec::new(),
            rejoin_ends: Duration::ZERO,
            instances: (0..saved.membership.count()).map(|_| Default::default()).collect(),
            membership: saved.membership,
            directory: saved.directory,
            restore: saved.restore,
            cursor: Cursor::default(),
            in_flight: HashMap::default(),
            values: ValueCache::default(),
        };
        if !this.instances.is_empty() || this.grace.is_on() {
            this.rejoin_ends = this.start_rejoin_wait();
        }
        for (secret, (label, lease)) in saved.sessions {
            let (id, session) = this.new_session(label, secret);
            // The client counts on the lease that it was told, whatever `lease_s` is now.
            let expires = lease;
            (session.recorded, session.awaited, session.expires) = (Some(lease), true, expires);
            this.timers.insert((expires, Timer::Lease(id)));
        }
        for (fence, grant) in saved.detached {
            this.tokens.request(&grant.key, Party::EarlierClient, this.token_time());
            this.hold_detached(fence, grant);
        }
        this
    }

    /// Gives an awaited session back a grant of an earlier run. Returns false if that grant is over.
    pub(super) fn restore_grant(&mut self, session: SessionId, reclaim: Reclaim) -> bool {
        let Reclaim { id, key, fence, held_for, max_hold, revoked } = reclaim;
        let taken = self.grace.taken.remove(&fence);
        if !taken && self.tokens.holder(&key).is_some_and(|holder| holder != Party::EarlierClient) {
            return false;
        }
        let state = if taken { ClaimState::Taken(fence) } else { ClaimState::Held(fence) };
        let claim = Claim { max_hold, ..Claim::new(key.clone(), state) };
        self.session(session).claims.insert(id, claim);
        if taken {
            return false;
        }
        self.reserve_for_earlier_client(&key);
        let since = self.token_time().saturating_sub(held_for);
        self.tokens.replace_holder(&key, Party::Client(session, id), since);
        match (revoked, max_hold) {
            (Some(why), _) => {
                if why == Revocation::Unblocked {
                    let by = self.who(Party::EarlierClient);
                    self.set_forced_end(&key, HoldEnd::Unlocked(by));
                }
                self.revoke(session, id, why);
            }
            (None, Some(hold)) => self.set_hold_timer(session, id, hold.saturating_sub(held_for)),
            (None, None) => {}
        }
        self.tell_waiters_it_is_held(&key);
        self.retry_postponed_on(&key);
        true
    }

    /// During the grace period, a token that seems free may be some earlier client's.
    pub(super) fn reserve_for_earlier_client(&mut self, key: &Key) {
        if self.grace.is_on() && self.tokens.holder(key).is_none() {
            self.tokens.request(key, Party::EarlierClient, self.token_time());
        }
    }

    /// A session has come back, or is over.
    pub(super) fn stop_awaiting(&mut self) {
        self.grace.awaited -= 1;
        self.end_grace_if_due();
    }

    /// The record knows nothing of some run, whose clients may hold tokens until their `lease` has passed
    /// since this coordinator started.
    pub(super) fn wait_out_unrecorded_leases(&mut self, lease: Duration) {
        if lease <= self.now || Some(lease) <= self.grace.unrecorded_until {
            return;
        }
        self.out.log.push(Notice::UnrecordedLeases(lease - self.now));
        if let Some(earlier) = self.grace.unrecorded_until.replace(lease) {
            self.timers.remove(&(earlier, Timer::UnrecordedLeases));
        }
        self.timers.insert((lease, Timer::UnrecordedLeases));
        self.out.write_ahead(Record::Leases(Some(lease)));
    }

    pub(super) fn unrecorded_leases_are_over(&mut self) {
        self.grace.unrecorded_until = None;
        self.tidy_record(Record::Leases(None));
        self.end_grace_if_due();
    }

    /// The sessions that have not come back yet, by label, and then one entry for all that are not on record.
    pub(super) fn awaited(&self) -> Vec<Awaited> {
        if !self.grace.is_on() {
            return Vec::new();
        }
        let sessions = self.sessions.values().filter(|session| session.awaited);
        let mut sessions: Vec<_> = sessions.collect();
        sessions.sort_unstable_by_key(|session| (session.label.as_str(), session.expires));
        let awaited = sessions.into_iter().map(|session| Awaited {
            label: session.label.clone(),
            time_left: session.expires.saturating_sub(self.now),
        });
        let unrecorded = self.grace.unrecorded_until.map(|until| Awaited {
            label: Label::new("clients that are not on record"),
            time_left: until.saturating_sub(self.now),
        });
        awaited.chain(unrecorded).collect()
    }

    fn end_grace_if_due(&mut self) {
        if self.grace.is_on() {
            return;
        }
        self.out.log.push(Notice::GraceOver);
        for fence in std::mem::take(&mut self.grace.taken) {
            self.out.records.push(Record::Taken(fence, false));
        }
        let unclaimed = |key: &&Key| self.tokens.holder(key) == Some(Party::EarlierClient);
        let mut keys: Vec<Key> = self.tokens.keys().filter(unclaimed).cloned().collect();
        keys.sort_unstable();
        for key in &keys {
            self.release(key);
            self.tell_waiters_it_is_held(key);
        }
        self.out.log.extend(self.nested_deadlocks().into_iter().map(Notice::Deadlock));
        self.retry_postponed();
    }
}
