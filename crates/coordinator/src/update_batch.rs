//! Sending a run of updates to their instance together.
//!
//! When a token passes from update to update, each write is followed by another a round trip later.
//! Sent one by one, each would cost a packet and nearly each a commit.

use redistinto_protocol::ConnId;
use redistinto_protocol::messages::instance::Request;
use std::time::Duration;

const MOST_REQUESTS: usize = 16;
/// How long a write waits for the next, whose client may be slow.
const LONGEST_WAIT: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct UpdateBatch {
    requests: Vec<(ConnId, Request)>,
    due: Option<Duration>,
}

impl UpdateBatch {
    pub fn push(&mut self, now: Duration, conn: ConnId, request: Request) {
        self.due.get_or_insert(now + LONGEST_WAIT);
        self.requests.push((conn, request));
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.due
    }

    pub fn is_due(&self, now: Duration) -> bool {
        self.requests.len() >= MOST_REQUESTS || self.due.is_some_and(|due| due <= now)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = (ConnId, Request)> {
        self.due = None;
        self.requests.drain(..)
    }
}
