//! The scale of simulated time.

use fastrand::Rng;
use std::time::Duration;

/// The longest lease, by which all other times are scaled.
pub const LEASE: Duration = ms(100);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A random time from zero to `most`.
pub fn up_to(rng: &mut Rng, most: Duration) -> Duration {
    Duration::from_micros(rng.u64(..=most.as_micros() as u64))
}
