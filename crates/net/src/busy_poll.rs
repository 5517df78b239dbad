//! Busy polling: not going to sleep between messages that come close together.
//!
//! Waking a halted core takes longer than handling a message, and a statement is a chain of five
//! such wake-ups. So a program whose last wait was short keeps polling for the next message for a
//! moment, and yields the core to any other process. One long wait ends that: an idle program, or
//! one with fewer than 4,000 messages a second, only ever sleeps.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

/// The longest wait that is worth polling through.
const POLL_FOR: Duration = Duration::from_micros(250);
/// A yield that lasts this long means that other work needs the core. A sleeping process gets the
/// core back sooner than a yielding one, so polling then backs off: twice as long each time that it
/// happens again soon, up to `MAX_BACKOFF`.
const CONTENDED: Duration = Duration::from_millis(1);
const MAX_BACKOFF: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct BusyPoll {
    last_wait_was_short: bool,
    backoff_until: Option<Instant>,
    backoff: Duration,
}

impl BusyPoll {
    pub async fn wait<T>(&mut self, message: impl Future<Output = T>) -> T {
        let (start, mut message) = (Instant::now(), pin!(message));
        let polls = self.last_wait_was_short;
        let received = poll_fn(|cx| {
            let received = message.as_mut().poll(cx);
            if received.is_pending() && polls {
                self.poll_again(cx, start, start + POLL_FOR);
            }
            received
        });
        let received = received.await;
        self.last_wait_was_short = start.elapsed() < POLL_FOR;
        received
    }

    /// Polls until `until`, which may be too soon for a timer.
    pub async fn poll_until<T>(
        &mut self,
        until: Instant,
        message: impl Future<Output = T>,
    ) -> Option<T> {
        let (start, mut message) = (Instant::now(), pin!(message));
        poll_fn(|cx| match message.as_mut().poll(cx) {
            Poll::Pending if self.poll_again(cx, start, until) => Poll::Pending,
            Poll::Pending => Poll::Ready(None),
            Poll::Ready(message) => Poll::Ready(Some(message)),
        })
        .await
    }

    /// Yields the core and has the task polled again, unless the time is up or it is backing off.
    fn poll_again(&mut self, cx: &mut Context<'_>, start: Instant, until: Instant) -> bool {
        if self.backoff_until.is_some_and(|end| start <= end) || Instant::now() >= until {
            return false;
        }
        std::thread::yield_now();
        if start.elapsed() > CONTENDED {
            let again = self.backoff_until.is_some_and(|end| start < end + 10 * CONTENDED);
            self.backoff = if again { MAX_BACKOFF.min(2 * self.backoff) } else { 2 * CONTENDED };
            self.backoff_until = Some(Instant::now() + self.backoff);
        }
        // Has the runtime look at the sockets without sleeping, and then poll again.
        let _ = pin!(tokio::task::yield_now()).poll(cx);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn polling_ends_by_itself_and_takes_what_comes_before_then() {
        let never = std::future::pending::<()>;
        assert_eq!(BusyPoll::default().poll_until(Instant::now() + POLL_FOR, never()).await, None);
        // Ready at the second look, with no wake-up of its own.
        let mut looks = [Poll::Pending, Poll::Ready("late")].into_iter();
        let late = poll_fn(|_| looks.next().unwrap());
        let far = Instant::now() + Duration::from_secs(60);
        assert_eq!(BusyPoll::default().poll_until(far, late).await, Some("late"));
    }
}
