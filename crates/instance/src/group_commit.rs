//! Group commit: when a *turn* (the requests that share one commit) should wait for more writes.
//!
//! A commit costs as much as dozens of writes do. Many writers tend to fall into small groups, each with
//! a commit of its own. To join them, a turn waits for the writers of the last turn to come back, but for
//! no longer than a commit takes. A few writers do not wait, except once after a burst.
//!
//! If commits are slow, it waits for nearly all writers. If they are quick it waits for nearly half, so
//! that one half makes its round trips while the other is served.

use redistinto_protocol::messages::instance::Request;
use std::thread;
use std::time::Duration;

/// How many writers are worth waiting for.
const MANY: usize = 4;
/// The pause between two looks for more writes. The kernel adds about as much again.
const PAUSE: Duration = Duration::from_micros(50);
const SLOW_COMMIT: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct GroupCommit {
    /// The writers of the last turn that had any.
    answered: usize,
    commit_time: Duration,
}

impl GroupCommit {
    pub fn has_many_writers(&self) -> bool {
        self.answered >= MANY
    }

    /// How many writers the next turn waits for, given the requests that came during the last one.
    pub fn expected(&self, backlog: &[Request]) -> usize {
        let percent = if self.commit_time >= SLOW_COMMIT { 90 } else { 45 };
        (self.answered + writers(backlog)) * percent / 100
    }

    pub fn longest_wait(&self) -> Duration {
        self.commit_time
    }

    /// `took` is the time until the turn's first answer.
    pub fn turn_ended(&mut self, requests: &[Request], took: Duration) {
        let answered @ 1.. = writers(requests) else { return };
        self.answered = answered;
        // One slow commit, such as a checkpoint, must not cause a long wait.
        self.commit_time = took.min(2 * self.commit_time + PAUSE).min(LONGEST_WAIT);
    }
}

/// Lets others run before the next look for writes. It polls at first, since a sleeper that wakes takes
/// the core from those who are about to write. Tokio's timers are no use: they count whole milliseconds.
pub fn pause(waited: Duration, poll_us: u16) {
    if waited.as_micros() < poll_us.into() { thread::yield_now() } else { thread::sleep(PAUSE) }
}

/// The durable writes. A run on one key counts once: its writers come one at a time, however long a turn waits.
pub fn writers(requests: &[Request]) -> usize {
    let mut last = None;
    let keys = requests.iter().filter_map(|request| match request {
        Request::Set { key, durable: true, .. }
        | Request::Store { key, .. }
        | Request::Update { key, .. }
        | Request::Delete(key) => Some(key),
        _ => None,
    });
    keys.filter(|&key| last.replace(key) != Some(key)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A read, and a `STORE` of each letter.
    fn turn(keys: &str) -> Vec<Request> {
        let key = |letter: char| letter.to_string().parse().unwrap();
        let stores = keys.chars().map(|letter| Request::Store { key: key(letter), expected: None });
        stores.chain([Request::Read(key('r'))]).collect()
    }

    #[test]
    fn only_many_writers_of_different_keys_are_waited_for() {
        let mut group = GroupCommit::default();
        let waits = ["", "abc", "abcd", "", "aaaaaaaa", "abcdef"].map(|keys| {
            group.turn_ended(&turn(keys), PAUSE);
            group.has_many_writers()
        });
        assert_eq!(waits, [false, false, true, true, false, true]);
        assert_eq!(group.expected(&turn("ghij")), 4);
        (0..9).for_each(|_| group.turn_ended(&turn("abcdef"), SLOW_COMMIT));
        assert_eq!(group.expected(&turn("ghij")), 9);
    }

    #[test]
    fn the_wait_follows_the_commits_but_not_a_single_slow_one() {
        let mut group = GroupCommit::default();
        let mut after = |count, micros| {
            (0..count).for_each(|_| group.turn_ended(&turn("a"), Duration::from_micros(micros)));
            group.longest_wait().as_micros()
        };
        let waits =
            [after(9, 100), after(1, 50_000), after(1, 100), after(9, 2000), after(9, 50_000)];
        assert_eq!(waits, [100, 250, 100, 2000, 10_000]);
    }
}
