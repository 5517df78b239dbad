//! When busy polling is worth its CPU. It is told the times, and reads no clock.
//!
//! Polling speeds up a *chain*, in which each message is sent because the last one was answered.
//! Messages that come at their own pace come no faster for it. The waits look alike in both, so a
//! program tries it out. It polls only while all of these hold:
//!
//! 1. Its last wait was short enough for polling to have found the message.
//! 2. It has been busy for several *windows*, of 64 waits each.
//! 3. Windows with polling have lately had more messages a second than their neighbours without.

use std::time::{Duration, Instant};

const WAITS_PER_WINDOW: u32 = 64;
/// A window is busy if waits longer than this took under a quarter of its time, and polling would have
/// lasted through its mean wait.
pub const LONG_WAIT: Duration = Duration::from_micros(500);
/// How many busy windows come before any polling.
const WARM_UP: u8 = 4;
/// How much faster messages must come with polling.
const GAIN: f64 = 1.05;
/// How many comparisons it takes to change the verdict. Messages that come at random win about two in five.
const SURE: u8 = 8;
/// With a verdict, one window in this many tries the other way.
const RETRY_EVERY: u32 = 64;

pub struct PollPolicy {
    limit: Duration,
    last_wait_was_short: bool,
    window: Window,
    windows: u32,
    /// Up by one for a busy window, and down by two for any other.
    busy: u8,
    /// Up by one when polling wins a comparison, and down when it loses. 0 and [`SURE`] are verdicts.
    score: u8,
    /// Whether the last window polled, and its messages a second, if it was busy.
    previous: Option<(bool, f64)>,
}

#[derive(Default)]
struct Window {
    polls: bool,
    start: Option<Instant>,
    waits: u32,
    messages: usize,
    in_waits: Duration,
    in_long_waits: Duration,
}

impl PollPolicy {
    /// `limit` is the longest that one wait polls.
    pub fn new(limit: Duration) -> Self {
        let (last_wait_was_short, window, windows, busy, previous) = Default::default();
        Self { limit, last_wait_was_short, window, windows, busy, score: SURE / 2, previous }
    }

    /// How long the next wait should poll before it sleeps.
    pub fn poll_for(&self) -> Duration {
        if self.window.polls && self.last_wait_was_short { self.limit } else { Duration::ZERO }
    }

    pub fn count(&mut self, messages: usize) {
        self.window.messages += messages;
    }

    /// Notes a wait that has just ended.
    pub fn waited(&mut self, start: Instant, end: Instant) {
        let (wait, window) = (end - start, &mut self.window);
        self.last_wait_was_short = wait < self.limit;
        window.waits += 1;
        window.in_waits += wait;
        if wait > LONG_WAIT {
            window.in_long_waits += wait;
        }
        let length = end - *window.start.get_or_insert(start);
        if window.waits == WAITS_PER_WINDOW {
            let polls = self.judge_window(length);
            self.window = Window { polls, start: Some(end), ..Window::default() };
        }
    }

    /// Returns whether the next window polls.
    fn judge_window(&mut self, length: Duration) -> bool {
        let Window { polls, messages, in_waits, in_long_waits, .. } = self.window;
        let is_busy = in_long_waits < length / 4 && in_waits / WAITS_PER_WINDOW < self.limit;
        let rate = messages as f64 / length.as_secs_f64();
        // The cap lets a busy program ride out one stall.
        self.busy =
            if is_busy { (self.busy + 1).min(WARM_UP + 2) } else { self.busy.saturating_sub(2) };
        let previous = std::mem::replace(&mut self.previous, is_busy.then_some((polls, rate)));
        if let Some((_, other)) = previous.filter(|&(polled, _)| is_busy && polled != polls) {
            let (with, without) = if polls { (rate, other) } else { (other, rate) };
            let wins = with > GAIN * without;
            self.score =
                if wins { (self.score + 1).min(SURE) } else { self.score.saturating_sub(1) };
        }
        self.windows = (self.windows + 1) % RETRY_EVERY;
        match self.score {
            _ if self.busy < WARM_UP => false,
            0 | SURE if self.windows > 0 => self.score == SURE,
            _ => !polls,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: u64 = 250;
    const WAITS: usize = 50_000;

    /// The share of the time that goes on polling. `wait` gives each wait in microseconds, from its
    /// number and whether it polls.
    fn polled_share(policy: &mut PollPolicy, wait: impl Fn(usize, bool) -> u64) -> f64 {
        let start = policy.window.start.unwrap_or_else(Instant::now);
        let (mut now, mut polled) = (start, Duration::ZERO);
        for number in 0..WAITS {
            let wait = Duration::from_micros(wait(number, !policy.poll_for().is_zero()));
            polled += policy.poll_for().min(wait);
            policy.count(1);
            policy.waited(now, now + wait);
            now += wait;
        }
        polled.div_duration_f64(now - start)
    }

    fn policy(limit: u64) -> PollPolicy {
        PollPolicy::new(Duration::from_micros(limit))
    }

    /// Sleeping adds a wake-up to each link.
    fn chain(_: usize, polls: bool) -> u64 {
        if polls { 50 } else { 70 }
    }

    #[test]
    fn a_chain_polls_unless_the_limit_is_zero() {
        assert!(polled_share(&mut policy(LIMIT), chain) > 0.95);
        assert_eq!(polled_share(&mut policy(0), chain), 0.0);
    }

    #[test]
    fn a_chain_polls_through_a_stall_now_and_then() {
        let stalling = |n, polls| if n % 1000 == 999 { 2000 } else { chain(n, polls) };
        assert!(polled_share(&mut policy(LIMIT), stalling) > 0.9);
    }

    #[test]
    fn a_thousand_short_chains_a_second_never_poll() {
        for links in [1, 2, 5] {
            let paced = |n, polls| if n % links == 0 { 700 } else { chain(n, polls) };
            assert_eq!(polled_share(&mut policy(LIMIT), paced), 0.0);
        }
        let with_a_sync = |n: usize, _| [450, 100, 450][n % 3];
        assert_eq!(polled_share(&mut policy(LIMIT), with_a_sync), 0.0);
        let in_bursts = |n, polls| if n % 100 == 0 { 95_000 } else { chain(n, polls) };
        assert_eq!(polled_share(&mut policy(LIMIT), in_bursts), 0.0);
    }

    #[test]
    fn messages_that_come_at_random_are_seldom_polled_for() {
        fastrand::seed(1);
        let exponential = |_, _| (-100.0 * (1.0 - fastrand::f64()).ln()) as u64;
        let mut policy = policy(LIMIT);
        let share = (0..20).map(|_| polled_share(&mut policy, exponential)).sum::<f64>() / 20.0;
        assert!(share < 0.125, "{share}");
    }

    #[test]
    fn the_verdict_follows_the_traffic() {
        let mut policy = policy(LIMIT);
        for _ in 0..2 {
            assert!(polled_share(&mut policy, |_, _| 50) < 0.12, "fast, but at its own pace");
            assert!(polled_share(&mut policy, chain) > 0.85);
        }
    }
}
