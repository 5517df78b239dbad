//! A timer that is cheap to poll again.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use tokio::task::unconstrained;
use tokio::time::{Instant, Sleep, sleep_until};

/// A connection polls its timers with every message, and they rarely expire. [`Sleep`] registers
/// its waker at each poll; this does so only when the waker or the deadline has changed.
pub struct Alarm {
    sleep: Pin<Box<Sleep>>,
    registered: Option<Waker>,
}

impl Alarm {
    pub fn new(deadline: Instant) -> Self {
        Self { sleep: Box::pin(sleep_until(deadline)), registered: None }
    }

    pub fn deadline(&self) -> Instant {
        self.sleep.deadline()
    }

    pub fn reset(&mut self, deadline: Instant) {
        self.sleep.as_mut().reset(deadline);
        self.registered = None;
    }

    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let registered = self.registered.as_ref().is_some_and(|waker| waker.will_wake(cx.waker()));
        if registered && !self.sleep.is_elapsed() {
            return Poll::Pending;
        }
        self.registered = Some(cx.waker().clone());
        // Once a task has used up tokio's budget, `Sleep` returns `Pending` and registers no waker.
        pin!(unconstrained(self.sleep.as_mut())).poll(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::future::poll_fn;
    use std::time::Duration;
    use tokio::task::coop::{consume_budget, has_budget_remaining};

    async fn rings(alarm: &mut Alarm) {
        // Polled first, so that its own wake-up cannot cover for a missing one.
        tokio::select! {
            biased;
            () = tokio::time::sleep(Duration::from_secs(30)) => panic!("it never woke the task"),
            () = poll_fn(|cx| alarm.poll(cx)) => assert!(Instant::now() >= alarm.deadline()),
        }
    }

    fn soon() -> Instant {
        Instant::now() + Duration::from_millis(20)
    }

    #[tokio::test]
    async fn it_wakes_whoever_polled_last_and_rings_again_after_a_reset() {
        let mut alarm = Alarm::new(soon());
        let _ = alarm.poll(&mut Context::from_waker(Waker::noop()));
        rings(&mut alarm).await;
        alarm.reset(soon());
        rings(&mut alarm).await;
    }

    #[tokio::test]
    async fn it_wakes_a_task_that_first_polled_at_the_end_of_its_turn() {
        let mut alarm = Alarm::new(soon());
        while has_budget_remaining() {
            consume_budget().await;
        }
        let _ = poll_fn(|cx| Poll::Ready(alarm.poll(cx))).await;
        rings(&mut alarm).await;
    }
}
