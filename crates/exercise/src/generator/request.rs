//! What a teacher asks for.

use redistinto_core::planner::algorithm::Algorithm;
use std::ops::RangeInclusive;

/// With fewer jobs most algorithms have no choice to make, and more do not fit on paper.
pub const JOBS: RangeInclusive<usize> = 3..=8;
/// The most exercises in one set.
pub const MOST_EXERCISES: usize = 500;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub seed: u64,
    pub algorithm: &'static Algorithm,
    /// Within [`JOBS`].
    pub jobs: usize,
    /// Whether some jobs do I/O. They also do where the lesson needs it.
    pub io: bool,
    /// Whether the schedule must depend on the `ties` setting. Otherwise it must not.
    pub ties: bool,
}
