//! Staying awake between messages that come close together.
//!
//! Waking a halted core takes longer than handling a message, and a statement is a chain of five
//! such wake-ups. So a program whose last wait was short keeps looking for the next message for a
//! moment, and lets any other process run first. One long wait ends that: an idle program, or one
//! with fewer than 4,000 messages a second, only ever sleeps.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

/// The longest wait that is worth staying awake for.
const MOMENT: Duration = Duration::from_micros(250);
/// Losing the core for this long means that something else needs it. A sleeper gets it back sooner
/// than one who gave way, so the program then only sleeps for a while: twice as long each time that
/// it happens again soon, up to `LONGEST_REST`.
const CROWDED: Duration = Duration::from_millis(1);
const LONGEST_REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Vigil {
    last_wait_was_short: bool,
    resting_until: Option<Instant>,
    rest: Duration,
}

impl Vigil {
    pub async fn wait<T>(&mut self, message: impl Future<Output = T>) -> T {
        let (start, mut message) = (Instant::now(), pin!(message));
        let awake = self.last_wait_was_short;
        let received = poll_fn(|cx| {
            let received = message.as_mut().poll(cx);
            if received.is_pending() && awake {
                self.look_again(cx, start, start + MOMENT);
            }
            received
        });
        let received = received.await;
        self.last_wait_was_short = start.elapsed() < MOMENT;
        received
    }

    /// Waits no longer than `until`, which may be sooner than any timer could ring.
    pub async fn linger<T>(
        &mut self,
        until: Instant,
        message: impl Future<Output = T>,
    ) -> Option<T> {
        let (start, mut message) = (Instant::now(), pin!(message));
        poll_fn(|cx| match message.as_mut().poll(cx) {
            Poll::Pending if self.look_again(cx, start, until) => Poll::Pending,
            Poll::Pending => Poll::Ready(None),
            Poll::Ready(message) => Poll::Ready(Some(message)),
        })
        .await
    }

    /// Gives way and has the task polled again, unless the time is up or the cores are crowded.
    fn look_again(&mut self, cx: &mut Context<'_>, start: Instant, until: Instant) -> bool {
        if self.resting_until.is_some_and(|end| start <= end) || Instant::now() >= until {
            return false;
        }
        std::thread::yield_now();
        if start.elapsed() > CROWDED {
            let again = self.resting_until.is_some_and(|end| start < end + 10 * CROWDED);
            self.rest = if again { LONGEST_REST.min(2 * self.rest) } else { 2 * CROWDED };
            self.resting_until = Some(Instant::now() + self.rest);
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
    async fn lingering_ends_by_itself_and_takes_what_comes_before_then() {
        let never = std::future::pending::<()>;
        assert_eq!(Vigil::default().linger(Instant::now() + MOMENT, never()).await, None);
        // Ready at the second look, with no wake-up of its own.
        let mut looks = [Poll::Pending, Poll::Ready("late")].into_iter();
        let late = poll_fn(|_| looks.next().unwrap());
        let far = Instant::now() + Duration::from_secs(60);
        assert_eq!(Vigil::default().linger(far, late).await, Some("late"));
    }
}
