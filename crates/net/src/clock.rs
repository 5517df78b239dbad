//! Time as a state machine sees it: a duration since its process started.

use crate::alarm::Alarm;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::time::Instant;

pub struct Clock {
    start: Instant,
    alarm: Alarm,
    armed: bool,
}

impl Clock {
    pub fn start() -> Self {
        let start = Instant::now();
        Self { start, alarm: Alarm::new(start), armed: false }
    }

    pub fn now(&self) -> Duration {
        self.start.elapsed()
    }

    /// Ready at `deadline`, and sometimes earlier. Resetting a timer costs more than a needless
    /// wake-up, so one that is set for an earlier time is left to expire.
    pub fn poll_until(&mut self, cx: &mut Context<'_>, deadline: Option<Duration>) -> Poll<()> {
        let Some(at) = deadline.and_then(|deadline| self.start.checked_add(deadline)) else {
            return Poll::Pending;
        };
        if !self.armed || at < self.alarm.deadline() {
            self.alarm.reset(at);
            self.armed = true;
        }
        ready!(self.alarm.poll(cx));
        self.armed = false;
        Poll::Ready(())
    }
}
