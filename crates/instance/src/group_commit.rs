//! Group commit: when a *turn* (the requests that share one commit) should wait for more writes.
//!
//! A sync costs as much as dozens of writes do. Writers who were answered together come back
//! together, and the first of them would get a sync to itself while the rest wait for the next. So
//! among many writers, a turn waits until it has half as many writes as recent turns had. One or two
//! writers never wait.

use redistinto_protocol::messages::instance::Request;
use std::time::Duration;

/// The longest that a turn waits.
pub const MAX_DELAY: Duration = Duration::from_micros(100);

#[derive(Default)]
pub struct GroupCommit {
    /// The durable writes of the present turn, and then of those before it that had any.
    writes: [usize; 8],
}

impl GroupCommit {
    pub fn begin_turn(&mut self) {
        if self.writes[0] > 0 {
            self.writes.rotate_right(1);
            self.writes[0] = 0;
        }
    }

    pub fn count(&mut self, request: &Request) {
        let syncs = matches!(
            request,
            Request::Set { durable: true, .. }
                | Request::Store { .. }
                | Request::Update { .. }
                | Request::Delete(_)
        );
        self.writes[0] += usize::from(syncs);
    }

    pub fn expects_more(&self) -> bool {
        self.writes[0] > 0 && self.writes.iter().any(|earlier| self.writes[0] < earlier / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a turn with that many writes, and one read, would wait.
    fn waits(group: &mut GroupCommit, writes: usize) -> bool {
        let key = || "k".parse().unwrap();
        group.begin_turn();
        group.count(&Request::Read(key()));
        (0..writes).for_each(|_| group.count(&Request::Store { key: key(), expected: None }));
        group.expects_more()
    }

    #[test]
    fn only_a_few_writes_soon_after_many_wait() {
        let mut group = GroupCommit::default();
        let turns = [1, 3, 1, 64, 0, 32, 31].map(|writes| waits(&mut group, writes));
        assert_eq!(turns, [false, false, false, false, false, false, true]);
        // When only one writer is left, it stops waiting after a few turns.
        assert_eq!((0..20).filter(|_| waits(&mut group, 1)).count(), 7);
    }
}
