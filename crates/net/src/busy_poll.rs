//! Busy polling: not going to sleep between messages that come close together.
//!
//! Waking a halted core takes longer than handling a message, and a statement is a chain of five
//! such wake-ups. So a program may keep polling for the next message for a moment, and yield the
//! core to any other process. [`PollPolicy`] decides when.

use crate::poll_policy::{LONG_WAIT, PollPolicy};
use std::future::poll_fn;
use std::pin::pin;
use std::task::Context;
use std::time::{Duration, Instant};

/// The default of the setting `poll_us`: the longest that one wait polls, in microseconds.
pub const DEFAULT_POLL_US: u16 = 250;
pub const MAX_POLL_US: u16 = LONG_WAIT.as_micros() as u16;
/// A yield that lasts this long means that other work needs the core. A sleeping process gets the
/// core back sooner than a yielding one, so polling then backs off: twice as long each time that it
/// happens again soon, up to `MAX_BACKOFF`.
const CONTENDED: Duration = Duration::from_millis(1);
const MAX_BACKOFF: Duration = Duration::from_secs(1);

pub struct BusyPoll {
    policy: PollPolicy,
    backoff_until: Option<Instant>,
    backoff: Duration,
}

impl BusyPoll {
    /// With a `poll_us` of 0 it never polls.
    pub fn new(poll_us: u16) -> Self {
        let limit = Duration::from_micros(poll_us.min(MAX_POLL_US).into());
        Self { policy: PollPolicy::new(limit), backoff_until: None, backoff: Duration::ZERO }
    }

    pub async fn wait<T>(&mut self, message: impl Future<Output = T>) -> T {
        let (mut start, mut message) = (None, pin!(message));
        let received = poll_fn(|cx| {
            let received = message.as_mut().poll(cx);
            if received.is_pending() {
                let (start, time) =
                    (*start.get_or_insert_with(Instant::now), self.policy.poll_for());
                if !time.is_zero() {
                    self.poll_again(cx, start, start + time);
                }
            }
            received
        });
        let received = received.await;
        self.policy.count(1);
        if let Some(start) = start {
            self.policy.waited(start, Instant::now());
        }
        received
    }

    /// Says that the last wait brought this many messages, and not just one.
    pub fn count_batch(&mut self, messages: usize) {
        self.policy.count(messages.saturating_sub(1));
    }

    /// Yields the core and has the task polled again, unless the time is up or it is backing off.
    fn poll_again(&mut self, cx: &mut Context<'_>, start: Instant, until: Instant) {
        if self.backoff_until.is_some_and(|end| start <= end) || Instant::now() >= until {
            return;
        }
        std::thread::yield_now();
        if start.elapsed() > CONTENDED {
            let again = self.backoff_until.is_some_and(|end| start < end + 10 * CONTENDED);
            self.backoff = if again { MAX_BACKOFF.min(2 * self.backoff) } else { 2 * CONTENDED };
            self.backoff_until = Some(Instant::now() + self.backoff);
        }
        // Has the runtime look at the sockets without sleeping, and then poll again.
        let _ = pin!(tokio::task::yield_now()).poll(cx);
    }
}
