//! Updates: how many changes of one key share a sync.
//!
//! A lock that is held until its write is durable allows one write for each sync. An *update* is a pure
//! function from the old value to the new, and nothing outside sees its result before it is confirmed.
//! So it may be granted the token, with the newest value, while that value is still on its way to the
//! disk. Databases call this *controlled lock violation*.
//!
//! ```text
//! A is granted 7, and writes "8 if 7".
//! B is granted 8 at once, and writes "9 if 8".
//! The instance applies both in order, and syncs once. A is confirmed, and then B.
//! ```
//!
//! If A's write is refused, so is B's, because the instance does not find 8. B then asks again, and
//! keeps its place in the queue. Anyone else waits until every write has ended, as without updates.

use super::in_flight::{Forecast, Origin};
use super::state::Coordinator;
use super::writes::Write;
use crate::coordinator::token_table::{Party, SessionId};
use crate::coordinator::value_cache::ValueCache;
use redistinto_protocol::messages::client::{Done, KnownValue};
use redistinto_protocol::{Cause, Digest, Failure, FailureKind, Key, RequestId, Value};

impl Coordinator {
    /// Writes `value`, if there is one, provided that the key still holds what was `read`.
    pub(super) fn start_update(
        &mut self,
        (session, id): (SessionId, RequestId),
        key: Key,
        read: Option<Digest>,
        value: Option<Value>,
    ) -> Result<(), Failure> {
        match self.durable_value(&key) {
            Some(known) if known.digest() != read => {
                Err(FailureKind::ValueLost.because(Cause::Changed(key)))
            }
            Some(_) if value.is_none() => {
                self.answer_call(session, id, Ok(Done::Written));
                Ok(())
            }
            _ => self.start_write(key, Write::Update { read, value }, Origin::Client(session, id)),
        }
    }

    /// The key's value, if it is known here and no write of it is in flight.
    pub(super) fn durable_value(&self, key: &Key) -> Option<KnownValue> {
        match self.values.get(key) {
            Some(value) => Some(KnownValue(Some(value.clone()))),
            None if self.directory.home(key).is_some() => None,
            None => self.membership.awaited().is_none().then_some(KnownValue(None)),
        }
    }

    /// What a grant carries: the value that the key will have when its writes have ended.
    pub(super) fn newest_value(&self, key: &Key) -> Option<KnownValue> {
        match self.in_flight.get(key).map(|writes| &writes.forecast) {
            None => self.durable_value(key),
            Some(Forecast::Likely(value)) => Some(value.clone()),
            Some(Forecast::Doubtful(_) | Forecast::Unknown) => None,
        }
    }

    /// What the key will hold after a write that is about to be sent.
    pub(super) fn forecast(&self, key: &Key, write: &Write) -> Forecast {
        let small =
            |value: &Value| ValueCache::accepts(value).then(|| KnownValue(Some(value.clone())));
        let forecast = match write {
            Write::Set { value, durable: true } => small(value).map(Forecast::Likely),
            Write::Delete => Some(Forecast::Likely(KnownValue(None))),
            Write::Set { .. } | Write::Store { .. } => None,
            Write::Update { read, value } => {
                match (self.newest_value(key).filter(|known| known.digest() == *read), value) {
                    (Some(_), Some(value)) => small(value).map(Forecast::Likely),
                    (None, Some(value)) => small(value).map(Forecast::Doubtful),
                    (unchanged, None) => unchanged.map(Forecast::Likely),
                }
            }
        };
        forecast.unwrap_or_default()
    }

    /// Whether the token may move on although writes of its key are in flight.
    pub(super) fn may_move_early(&self, key: &Key) -> bool {
        let is_update = |party| match party {
            Party::Client(session, id) => self.sessions[&session].claims[&id].update,
            _ => false,
        };
        self.in_flight.get(key).is_some_and(|writes| matches!(writes.forecast, Forecast::Likely(_)))
            && self.tokens.queue(key).next().is_some_and(|next| is_update(next.party))
            && !self.grace.is_on()
    }
}
