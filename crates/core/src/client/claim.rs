//! One request for a token, as the client sees it, from the queue to the release.

use super::lease::Lease;
use redistinto_protocol::messages::client::{Detach, Reclaim, Request, Revocation, Wait};
use redistinto_protocol::{Fence, Key, Label, RequestId};
use std::time::Duration;

/// Why a grant ended before its holder let go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Loss {
    /// The client was closed, or its runtime stopped. A broken connection alone is no loss.
    #[error("its client was closed")]
    Disconnected,
    #[error("its lease could not be renewed in time")]
    LeaseExpired,
    #[error("it reached its longest hold")]
    MaxHold,
    #[error("it was taken away with `unlock` or `unblock`")]
    Unlocked,
    /// The coordinator refused the grant, which was released or lost elsewhere.
    #[error("the coordinator no longer knows its grant")]
    Over,
}

pub(super) struct Claim<L> {
    pub key: Key,
    pub wait: Wait,
    pub max_hold: Option<Duration>,
    /// The token is kept past `max_hold`, until the claim is released.
    pub wind_down: bool,
    pub label: Option<Label>,
    pub detach: Option<Box<Detach>>,
    /// Other requests may have the same request id, so cancelling this one must not undo their grant.
    pub shared: bool,
    pub update: bool,
    pub stage: Stage<L>,
    /// When it was asked for, and later when it was granted.
    pub since: Duration,
    /// How long earlier attempts of the same update took, which counts for its place in the queue.
    pub waited_before: Duration,
    pub revoked: Option<Revocation>,
    /// The token may move on at this time, however long the lease is renewed.
    pub limit: Duration,
    /// Until when the lease kept this grant at the last resume. A restarted coordinator honours
    /// that even if its own lease is shorter.
    pub promised: Duration,
}

pub(super) enum Stage<L> {
    /// It is `queued` once the coordinator has said that someone else holds the token.
    Waiting {
        waiter: L,
        queued: bool,
    },
    Held(Fence),
    /// Its detached grant has been made, and the caller has not taken it yet.
    Acquired,
    /// The coordinator no longer has it, or has been sent its release. It is never reclaimed.
    Gone,
}

impl<L> Claim<L> {
    pub fn new(key: Key, wait: Wait, waiter: L, now: Duration) -> Self {
        let (max_hold, wind_down, detach, update, waited_before, revoked) = Default::default();
        let stage = Stage::Waiting { waiter, queued: false };
        Self {
            key,
            wait,
            max_hold,
            wind_down,
            label: None,
            detach,
            shared: false,
            update,
            stage,
            since: now,
            waited_before,
            revoked,
            limit: Duration::MAX,
            promised: Duration::ZERO,
        }
    }

    /// The limit for a grant that is made after this time. As with the lease, a hundredth is left
    /// out for a coordinator whose clock runs faster.
    pub fn limit_from(&self, time: Duration) -> Duration {
        let hold = self.max_hold.filter(|_| !self.wind_down);
        hold.map_or(Duration::MAX, |hold| time.saturating_add(hold - hold / 100))
    }

    /// Until when the lease keeps this grant in place.
    pub fn leased_until(&self, lease: &Lease) -> Duration {
        self.promised.max(lease.held_until())
    }

    /// What tells the coordinator of this claim, for the first time or after a resume.
    pub fn request(&self, id: RequestId, now: Duration) -> Option<Request> {
        let Self { wait, max_hold, update, revoked, .. } = *self;
        let (key, age) = (self.key.clone(), now.saturating_sub(self.since));
        match self.stage {
            Stage::Waiting { .. } => Some(Request::Lock {
                id,
                key,
                wait,
                max_hold,
                waited: self.waited_before + age,
                label: self.label.clone(),
                detach: self.detach.clone(),
                update,
            }),
            Stage::Held(fence) => {
                Some(Request::Reclaim(Reclaim { id, key, fence, held_for: age, max_hold, revoked }))
            }
            Stage::Acquired | Stage::Gone => None,
        }
    }

    /// What ends the detached grant that may have been made for this claim alone.
    pub fn undo(&self) -> Option<Request> {
        let detach = self.detach.as_ref().filter(|_| !self.shared)?;
        Some(Request::Undo(self.key.clone(), detach.request_id))
    }

    pub fn loss(&self) -> Option<Loss> {
        self.revoked.map(|why| match why {
            Revocation::MaxHold => Loss::MaxHold,
            Revocation::Unblocked => Loss::Unlocked,
            Revocation::Over => Loss::Over,
        })
    }
}
