//! The scale of simulated time, and the programs' own clocks.

use fastrand::Rng;
use std::time::Duration;

/// The longest lease, by which all other times are scaled. It is near the product's default, so that
/// the product's fixed timeouts play their usual part.
pub const LEASE: Duration = percent(100);
/// `failover_s`, in the same ratio to the lease as the defaults are.
pub const FAILOVER: Duration = percent(20);
/// How long a call to etcd, or a hello to one of several coordinators, may go unanswered.
pub const CALL_TIMEOUT: Duration = Duration::from_millis(500);
/// How long an instance on etcd keeps a silent connection.
pub const LONGEST_SILENCE: Duration = FAILOVER.saturating_add(Duration::from_millis(500));

const MILLION: u128 = 1_000_000;
/// In parts per million. The product allows two clocks to differ by a hundredth.
const MOST_DRIFT: u128 = 4_000;

/// So many hundredths of [`LEASE`].
pub const fn percent(hundredths: u64) -> Duration {
    Duration::from_millis(50 * hundredths)
}

/// A random time from zero to `most`.
pub fn up_to(rng: &mut Rng, most: Duration) -> Duration {
    Duration::from_micros(rng.u64(..=most.as_micros() as u64))
}

/// One program's clock. The simulation's own time is called *real*.
#[derive(Clone, Copy)]
pub struct Clock {
    /// How far it advances in a million real units.
    rate: u128,
    /// For how much real time it has stood still.
    pub stopped: Duration,
}

impl Clock {
    pub const EXACT: Self = Self { rate: MILLION, stopped: Duration::ZERO };

    pub fn drifting(rng: &mut Rng) -> Self {
        Self { rate: rng.u128(MILLION - MOST_DRIFT..=MILLION + MOST_DRIFT), ..Self::EXACT }
    }

    pub fn shows(self, real: Duration) -> Duration {
        let running = real.saturating_sub(self.stopped);
        Duration::from_nanos((running.as_nanos() * self.rate / MILLION) as u64)
    }

    /// The real time at which it first shows this.
    pub fn reaches(self, time: Duration) -> Duration {
        self.stopped + Duration::from_nanos((time.as_nanos() * MILLION).div_ceil(self.rate) as u64)
    }
}
