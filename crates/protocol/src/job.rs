//! Textbook jobs: ESIs whose CPU and I/O bursts are given in advance.

use crate::Tick;
use crate::limits::{BURSTS, TICKS};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum WorkError {
    #[error("bursts are CPU and I/O in turn and end with CPU, so give an odd number")]
    EndsInIo,
    #[error("a job has at most {BURSTS} bursts")]
    TooManyBursts,
    #[error("a burst lasts 1 to {TICKS} ticks")]
    BurstOutOfRange,
    #[error("a job arrives by tick {TICKS}")]
    ArrivalOutOfRange,
    #[error("an estimate is a number from 0 to {TICKS}")]
    EstimateOutOfRange,
}

/// The shape of a textbook job, which the planner is told in advance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// CPU and I/O bursts in turn, starting and ending with CPU.
    pub bursts: Vec<Tick>,
    /// When it becomes ready; at once if absent.
    pub arrival: Option<Tick>,
    pub prediction: Prediction,
}

/// What the scheduler knows of a job's CPU bursts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Prediction {
    /// Each burst's true length.
    Known,
    /// An estimate for the first burst. Later ones are averaged.
    First(f64),
    /// The estimate and the true length of a burst before the exercise began, to average from.
    Previous { estimate: f64, burst: Tick },
}

impl Job {
    /// The statements that it runs: one for each tick of CPU.
    pub fn cpu_ticks(&self) -> Tick {
        self.bursts.iter().step_by(2).sum()
    }

    pub fn check(&self) -> Result<(), WorkError> {
        if self.bursts.len().is_multiple_of(2) {
            return Err(WorkError::EndsInIo);
        }
        if self.bursts.len() > BURSTS {
            return Err(WorkError::TooManyBursts);
        }
        if self.bursts.iter().any(|burst| !(1..=TICKS).contains(burst)) {
            return Err(WorkError::BurstOutOfRange);
        }
        if self.arrival.is_some_and(|tick| tick > TICKS) {
            return Err(WorkError::ArrivalOutOfRange);
        }
        match self.prediction {
            Prediction::Known => Ok(()),
            Prediction::First(estimate) | Prediction::Previous { estimate, .. } => {
                Prediction::check_estimate(estimate).map(drop)
            }
        }
    }
}

impl Prediction {
    /// Accepts any figure that the scheduler can compare.
    pub fn check_estimate(estimate: f64) -> Result<f64, WorkError> {
        if (0.0..=TICKS as f64).contains(&estimate) {
            Ok(estimate.abs())
        } else {
            Err(WorkError::EstimateOutOfRange)
        }
    }

    /// Reads an estimate as a person types it.
    pub fn parse_estimate(text: &str) -> Result<f64, WorkError> {
        Self::check_estimate(text.parse().unwrap_or(f64::NAN))
    }
}
