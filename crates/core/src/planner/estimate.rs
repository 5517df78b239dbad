//! Predicting the next CPU burst from the earlier ones, by *exponential averaging*.
//!
//! SJF and HRRN need the length of a burst before it has run. A *burst* is the ticks that an ESI
//! runs between arriving or being woken, and blocking. Preemption does not end it. Each time that an
//! ESI is woken, its estimate moves toward the burst that it has just had:
//!
//! ```text
//! next estimate = (alpha × burst + (100 − alpha) × estimate) / 100
//! ```
//!
//! `alpha` is a percentage, so a textbook's α = 0.5 is 50. At 100 only the last burst counts, and at
//! 0 the estimate never changes. In between, each older burst counts less than the one after it.
//!
//! ```
//! # use redistinto_core::planner::estimate::{exponential_average, remaining};
//! assert_eq!(exponential_average(50.0, 6, 10.0), 8.0); // estimated at 10, it ran for 6
//! assert_eq!(exponential_average(50.0, 4, 8.0), 6.0); // and then for 4
//! assert_eq!(remaining(6.0, 2), 4.0); // two ticks into its next burst
//! ```

use redistinto_protocol::Tick;

pub fn exponential_average(alpha: f64, burst: Tick, estimate: f64) -> f64 {
    (alpha * burst as f64 + (100.0 - alpha) * estimate) / 100.0
}

/// What is expected to be left of a burst. One that outruns its estimate has 0 left.
pub fn remaining(estimate: f64, ticks_run: Tick) -> f64 {
    (estimate - ticks_run as f64).max(0.0)
}
