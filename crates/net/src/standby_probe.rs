//! Noticing that a silent coordinator has been replaced, long before its lease runs out.
//!
//! A coordinator with standbys sends its planner and instances [frequent heartbeats](FAST_BEAT).
//! After half a second without one, they also dial the other addresses, and keep their connection.
//! Only an active coordinator welcomes anyone, so a welcome means that the silent one is deposed.

use crate::{Alarm, Endpoint, Link};
use redistinto_protocol::messages::{Terms, ToCoordinator, Welcome};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::time::Instant;

const SILENCE: Duration = Duration::from_millis(500);
/// A heartbeat is skipped after any other message, so two of these must be less than the silence.
pub const FAST_BEAT: Duration = Duration::from_millis(200);

/// How long an instance on etcd keeps a silent connection. A standby would have taken over by then,
/// so most likely the connection alone has died, and a new one to the same coordinator will work.
pub fn longest_silence(failover: Duration, lease: Duration) -> Duration {
    lease.min(failover + SILENCE)
}

type Joined = (Link, Welcome<Terms>);

pub struct StandbyProbe {
    /// None if the coordinator has no standbys, or if no address of one is known.
    others: Option<Endpoint>,
    alarm: Alarm,
    /// The dialing that began when the link had been silent since that time.
    dialing: Option<(Instant, Dialing)>,
}

type Dialing = Pin<Box<dyn Future<Output = Joined> + Send>>;

impl StandbyProbe {
    /// For a `link` that `endpoint` has just made, and that was welcomed on these `terms`.
    pub fn new(endpoint: &Endpoint, link: &Link, terms: &Terms) -> Self {
        let others = terms.term.and_then(|_| endpoint.without(link.address()));
        Self { others, alarm: Alarm::new(Instant::now() + SILENCE), dialing: None }
    }

    /// Ready with a connection to the coordinator that has taken over. To be polled whenever `link`
    /// has nothing to read.
    pub fn poll(
        &mut self,
        cx: &mut Context<'_>,
        link: &Link,
        hello: impl FnOnce() -> ToCoordinator,
    ) -> Poll<Joined> {
        let Some(others) = &self.others else { return Poll::Pending };
        let heard = link.heard();
        self.dialing.take_if(|(silent_since, _)| *silent_since != heard);
        while self.dialing.is_none() && self.alarm.deadline() < heard + SILENCE {
            ready!(self.alarm.poll(cx));
            self.alarm.reset(heard + SILENCE);
        }
        ready!(self.alarm.poll(cx));
        let (_, dialing) =
            self.dialing.get_or_insert_with(|| (heard, Box::pin(dial(others.clone(), hello()))));
        dialing.as_mut().poll(cx)
    }
}

async fn dial(others: Endpoint, hello: ToCoordinator) -> Joined {
    match others.join(&hello, true).await {
        Ok(joined) => joined,
        // The silent coordinator may yet answer. If not, the usual rejoining reports this error.
        Err(_) => std::future::pending().await,
    }
}
