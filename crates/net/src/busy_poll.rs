//! Busy polling: not going to sleep between messages that come close together.
//!
//! Waking a halted core takes longer than handling a message, and a statement is a chain of five
//! such wake-ups. So a program may keep polling for the next message for a moment, and yield the
//! core to any other process. [`PollPolicy`] decides when.
//!
//! It is a thread that sleeps, and not a connection. So the connections of one thread share a
//! [`BusyPoll`], if they have the same runtime and `poll_us`. A *wait* lasts until any of them has a
//! message, and one of them polls for all.

use crate::poll_policy::{LONG_WAIT, PollPolicy};
use foldhash::HashMap;
use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use tokio::runtime::{Handle, Id};

/// The default of the setting `poll_us`: the longest that one wait polls, in microseconds.
pub const DEFAULT_POLL_US: u16 = 250;
pub const MAX_POLL_US: u16 = LONG_WAIT.as_micros() as u16;
/// A yield that lasts this long means that other work needs the core. A sleeping process gets the
/// core back sooner than a yielding one, so polling then backs off: twice as long each time that it
/// happens again soon, up to `MAX_BACKOFF`.
const CONTENDED: Duration = Duration::from_millis(1);
const MAX_BACKOFF: Duration = Duration::from_secs(1);

type Shared = Weak<Mutex<State>>;

thread_local! {
    /// By runtime and `poll_us`. A thread may run several runtimes in turn, as the blocking clients' callers do.
    static SHARED: RefCell<HashMap<(Id, u16), Shared>> = RefCell::default();
}

pub struct BusyPoll(Arc<Mutex<State>>);

struct State {
    policy: PollPolicy,
    waiting_since: Option<Instant>,
    /// The one task that polls holds a clone, so it is free when its count is 1. A cancelled wait drops its clone.
    token: Arc<()>,
    backoff_until: Option<Instant>,
    backoff: Duration,
}

/// What the task that polls keeps until its next turn.
struct Polling {
    token: Arc<()>,
    waiting_since: Instant,
}

impl BusyPoll {
    /// With a `poll_us` of 0 it never polls. It must be called inside a runtime.
    pub fn new(poll_us: u16) -> Self {
        SHARED.with_borrow_mut(|all| {
            all.retain(|_, shared| shared.strong_count() > 0);
            let shared = all.entry((Handle::current().id(), poll_us)).or_default();
            let state = shared.upgrade().unwrap_or_else(|| Arc::new(State::new(poll_us).into()));
            *shared = Arc::downgrade(&state);
            Self(state)
        })
    }

    pub async fn wait<T>(&self, message: impl Future<Output = T>) -> T {
        let (mut message, mut polling) = (pin!(message), None);
        poll_fn(|cx| {
            let received = message.as_mut().poll(cx);
            match received {
                Poll::Ready(_) => self.state().end_wait(),
                Poll::Pending => polling = self.poll_again(cx, polling.take()),
            }
            received
        })
        .await
    }

    /// Counts a message that did not come through [`wait`](Self::wait), and begins the wait for the next.
    pub fn restart_wait(&self) {
        let mut state = self.state();
        state.end_wait();
        state.waiting_since = Some(Instant::now());
    }

    /// Says that the last wait brought this many messages, and not just one.
    pub fn count_batch(&self, messages: usize) {
        self.state().policy.count(messages.saturating_sub(1));
    }

    /// Has the task polled again, unless it is time to sleep or another task polls.
    fn poll_again(&self, cx: &mut Context<'_>, last: Option<Polling>) -> Option<Polling> {
        let mut state = self.state();
        let waiting_since = *state.waiting_since.get_or_insert_with(Instant::now);
        let is_taken = last.is_none() && Arc::strong_count(&state.token) > 1;
        if is_taken || !state.may_poll(waiting_since) {
            return None;
        }
        // Do not yield the core right after a message: other tasks still have work to do.
        let is_idle = last.as_ref().is_some_and(|last| last.waiting_since == waiting_since);
        let token = last.map_or_else(|| state.token.clone(), |last| last.token);
        drop(state);
        if is_idle {
            std::thread::yield_now();
            if waiting_since.elapsed() > CONTENDED {
                self.state().back_off(waiting_since);
            }
        }
        // Has the runtime look at the sockets without sleeping, and then poll again.
        let _ = pin!(tokio::task::yield_now()).poll(cx);
        Some(Polling { token, waiting_since })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no one panics while polling")
    }
}

impl State {
    fn new(poll_us: u16) -> Self {
        let policy = PollPolicy::new(Duration::from_micros(poll_us.min(MAX_POLL_US).into()));
        let (waiting_since, token, backoff_until, backoff) = Default::default();
        Self { policy, waiting_since, token, backoff_until, backoff }
    }

    fn end_wait(&mut self) {
        self.policy.count(1);
        if let Some(start) = self.waiting_since.take() {
            self.policy.waited(start, Instant::now());
        }
    }

    fn may_poll(&self, start: Instant) -> bool {
        let time = self.policy.poll_for();
        !time.is_zero() && self.backoff_until < Some(start) && start.elapsed() < time
    }

    fn back_off(&mut self, start: Instant) {
        let again = self.backoff_until.is_some_and(|end| start < end + 10 * CONTENDED);
        self.backoff = if again { MAX_BACKOFF.min(2 * self.backoff) } else { 2 * CONTENDED };
        self.backoff_until = Some(Instant::now() + self.backoff);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::future::pending;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use tokio::task::{JoinHandle, yield_now};

    /// One in the middle of a chain, whose wait does not run out while the test lasts.
    fn in_a_chain() -> BusyPoll {
        let busy_poll = BusyPoll::new(DEFAULT_POLL_US);
        let (mut state, now) = (busy_poll.state(), Instant::now());
        let at = |number| now + number * Duration::from_micros(10);
        let polls = (0..1000).any(|number| {
            state.policy.waited(at(number), at(number + 1));
            !state.policy.poll_for().is_zero()
        });
        assert!(polls);
        state.waiting_since = Some(now + Duration::from_secs(3600));
        drop(state);
        busy_poll
    }

    /// A task that waits for a message which never comes, and how often it has looked for it.
    fn waiter(poll_us: u16) -> (JoinHandle<()>, Arc<AtomicUsize>) {
        let looks = Arc::new(AtomicUsize::new(0));
        let counted = looks.clone();
        let message = poll_fn(move |cx| {
            counted.fetch_add(1, Relaxed);
            pin!(pending()).poll(cx)
        });
        (tokio::spawn(async move { BusyPoll::new(poll_us).wait(message).await }), looks)
    }

    /// Whether each of these goes on looking.
    async fn polls<const N: usize>(looks: [&AtomicUsize; N]) -> [bool; N] {
        for _ in 0..20 {
            yield_now().await;
        }
        looks.map(|looks| looks.load(Relaxed) > 5)
    }

    #[tokio::test]
    async fn one_task_polls_for_all_with_its_setting_until_it_is_cancelled() {
        let _chain = in_a_chain();
        let [(_, turned_off), (task, first), (_, second)] =
            [0, DEFAULT_POLL_US, DEFAULT_POLL_US].map(waiter);
        assert_eq!(polls([&turned_off, &first, &second]).await, [false, true, false]);
        task.abort();
        task.await.unwrap_err();
        assert_eq!(polls([&waiter(DEFAULT_POLL_US).1]).await, [true]);
    }

    #[test]
    fn a_runtime_that_is_not_running_does_not_keep_another_from_polling() {
        let runtimes = [(); 2].map(|()| tokio::runtime::Builder::new_current_thread().build());
        for runtime in &runtimes {
            runtime.as_ref().unwrap().block_on(async {
                let _chain = in_a_chain();
                assert_eq!(polls([&waiter(DEFAULT_POLL_US).1]).await, [true]);
            });
        }
    }
}
