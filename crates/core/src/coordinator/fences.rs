//! Fencing numbers: how a resource turns away a holder that has lost its lock without knowing it.
//!
//! A holder can be frozen for longer than its lease, and wake up to finish its work. So each grant
//! carries a number greater than all before it. The holder sends it with each write, and the
//! resource refuses a number lower than the highest that it has seen.
//!
//! ```text
//! A is granted the token with 33, and freezes. Its lease runs out.
//! B is granted the token with 34, and writes. The resource has now seen 34.
//! A wakes up, and writes with 33. The resource refuses.
//! ```
//!
//! The numbers must also rise from one run of the coordinator to the next. To sync each would be
//! slow, so it syncs a *ceiling* some way ahead, and the next run starts above that.

use super::record::Record;
use redistinto_protocol::Fence;
use std::time::Duration;

/// Fencing numbers reserved with one sync.
const RESERVATION: u64 = 1 << 14;

pub struct Fences {
    last_fence: u64,
    ceiling: u64,
    /// Keeps the numbers behind the clock: `n` is given out no sooner than `n - origin`
    /// microseconds after the start.
    origin: u64,
}

impl Fences {
    /// Fencing numbers start above both the saved ceiling and the wall clock in microseconds. The
    /// first holds when the clock steps back. The second holds when the folder is lost, because the
    /// numbers never run ahead of the clock: see [`issue`](Self::issue).
    pub fn new(ceiling: Option<Fence>, wall_clock: Duration) -> Self {
        let wall_clock = wall_clock.as_micros() as u64;
        let last_fence = ceiling.map_or(0, |fence| fence.0).max(wall_clock);
        // The ceiling is at most one reservation ahead, unless the clock has been set back.
        let origin = wall_clock.max(last_fence.saturating_sub(RESERVATION));
        Self { last_fence, ceiling: last_fence, origin }
    }

    /// No grant so far has had a greater number.
    pub fn last(&self) -> Fence {
        Fence(self.last_fence)
    }

    /// Makes every later number greater than both `fence` and the wall clock, once the returned
    /// record is durable. `age` is the time since the start.
    pub fn raise(&mut self, fence: Fence, wall_clock: Duration, age: Duration) -> Record {
        // The upper bound keeps later sums from overflowing. The clock needs 290,000 years to reach it.
        let fence = fence.0.min(i64::MAX as u64);
        self.last_fence = self.last_fence.max(fence).max(wall_clock.as_micros() as u64);
        self.ceiling = self.ceiling.max(self.last_fence);
        // A number from a cluster whose clock was ahead is not waited for.
        self.origin = self.origin.max(fence.saturating_sub(age.as_micros() as u64));
        Record::FenceCeiling(Fence(self.ceiling))
    }

    /// The next fencing number. No one may learn it before the record is durable, nor before the
    /// returned time, at which the wall clock reaches it.
    pub fn issue(&mut self) -> (Fence, Option<Record>, Duration) {
        self.last_fence += 1;
        let reserved = (self.last_fence > self.ceiling).then(|| {
            self.ceiling += RESERVATION;
            Record::FenceCeiling(Fence(self.ceiling))
        });
        (Fence(self.last_fence), reserved, Duration::from_micros(self.last_fence - self.origin))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn however_fast_the_grants_and_restarts_a_lost_folder_starts_above_them() {
        let (mut wall_clock, mut ceiling, mut last) = (HOUR, None, Fence(0));
        for grants in [1, 1, 50_000, 1] {
            let (mut fences, mut age) = (Fences::new(ceiling, wall_clock), Duration::ZERO);
            for _ in 0..grants {
                let (fence, record, not_before) = fences.issue();
                assert!(fence > last);
                (last, age) = (fence, not_before);
                if let Some(Record::FenceCeiling(reserved)) = record {
                    ceiling = Some(reserved);
                }
            }
            wall_clock += age;
            assert!(Fences::new(None, wall_clock).issue().0 > last);
        }
    }

    #[test]
    fn a_restore_raises_the_numbers_above_the_backups_and_the_clock_without_a_wait() {
        let micros = |time: Duration| Fence(time.as_micros() as u64);
        for (backup, floor) in [(Fence(7), micros(2 * HOUR)), (micros(9 * HOUR), micros(9 * HOUR))]
        {
            let mut fences = Fences::new(None, HOUR);
            assert_eq!(fences.raise(backup, 2 * HOUR, HOUR), Record::FenceCeiling(floor));
            let (fence, _, not_before) = fences.issue();
            assert!(fence > floor && not_before < HOUR + Duration::from_millis(1));
        }
    }

    #[test]
    fn a_clock_that_was_set_back_is_not_waited_for() {
        let ceiling = Fence(2 * HOUR.as_micros() as u64);
        let (fence, _, not_before) = Fences::new(Some(ceiling), HOUR).issue();
        assert!(fence > ceiling && not_before < Duration::from_millis(20));
    }
}
