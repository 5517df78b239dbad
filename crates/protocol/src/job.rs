//! Textbook jobs: ESIs whose CPU and I/O bursts are given in advance.

use crate::lang::tr;
use crate::limits::{BURSTS, TICKS};
use crate::{Key, KeyError, Scale, Tick, Time};
use serde::{Deserialize, Serialize};

/// The planner's `most_urgent` setting says whether the lowest or the highest runs first.
pub type Priority = i32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum WorkError {
    #[error("{}", tr!(
        "a job needs a CPU burst; bursts are CPU and I/O in turn",
        "un trabajo necesita una ráfaga de CPU; las ráfagas alternan CPU y E/S"
    ))]
    NoCpuBurst,
    #[error("{}", tr!(
        "a job has at most {BURSTS} bursts",
        "un trabajo tiene como máximo {BURSTS} ráfagas"
    ))]
    TooManyBursts,
    #[error("{}", tr!(
        "a burst lasts 1 to {TICKS} ticks; only the first may be 0, to start in I/O",
        "una ráfaga dura de 1 a {TICKS} ticks; solo la primera puede ser 0, para empezar en E/S"
    ))]
    BurstOutOfRange,
    #[error("{}", tr!(
        "a job arrives by tick {TICKS}",
        "un trabajo llega a más tardar en el instante {TICKS}"
    ))]
    ArrivalOutOfRange,
    #[error("{}", tr!(
        "an estimate is a number from 0 to {TICKS}",
        "una estimación es un número de 0 a {TICKS}"
    ))]
    EstimateOutOfRange,
    #[error("{}", tr!(
        "{time} is no whole number of ticks, as a tick here is {tick}; only a scenario's times make it shorter",
        "{time} no es un número entero de ticks, pues aquí un tick dura {tick}; solo los tiempos de un escenario lo acortan"
    ))]
    BetweenTicks { time: Time, tick: Time },
    #[error("{}", tr!(
        "a statement takes one tick, so a script cannot run where times have decimals",
        "una sentencia dura una unidad, así que un script no puede ejecutarse si hay tiempos con decimales"
    ))]
    ScriptAmongDecimals,
}

impl WorkError {
    /// Refuses a time that is no whole number of ticks.
    pub fn check_whole(time: Time, scale: Scale) -> Result<(), Self> {
        match time.scale() <= scale {
            true => Ok(()),
            false => Err(Self::BetweenTicks { time, tick: scale.time(1) }),
        }
    }
}

/// The shape of a textbook job, which the planner is told in advance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// CPU and I/O bursts in turn. If the first is 0, the job starts in I/O.
    pub bursts: Vec<Time>,
    /// At once if absent.
    pub arrival: Option<Time>,
    pub priority: Priority,
    pub prediction: Prediction,
}

/// What the scheduler knows of a job's CPU bursts. Estimates are in units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Prediction {
    /// Each burst's true length.
    #[default]
    Known,
    /// An estimate for the first burst. Later ones are averaged.
    First(f64),
    /// The estimate and the true length of a burst before the exercise began, to average from.
    Previous { estimate: f64, burst: Time },
}

impl Job {
    /// The key that the job of this name asks for on each of its ticks.
    pub fn key(name: &str) -> Result<Key, KeyError> {
        Key::for_esi(&format!("job:{name}"))
    }

    /// The statements that it runs: one for each tick of CPU.
    pub fn cpu_ticks(&self, scale: Scale) -> Tick {
        self.bursts.iter().step_by(2).map(|burst| scale.ticks(*burst)).sum()
    }

    /// All its times. Estimates are not among them, since they need not be whole ticks.
    pub fn times(&self) -> impl Iterator<Item = Time> {
        let previous = match self.prediction {
            Prediction::Previous { burst, .. } => Some(burst),
            Prediction::Known | Prediction::First(_) => None,
        };
        self.bursts.iter().copied().chain(self.arrival).chain(previous)
    }

    /// Whether a planner with this scale can run it.
    pub fn check(&self, scale: Scale) -> Result<(), WorkError> {
        if self.bursts.len() > BURSTS {
            return Err(WorkError::TooManyBursts);
        }
        self.times().try_for_each(|time| WorkError::check_whole(time, scale))?;
        let in_range = |(at, burst): (usize, &Time)| {
            (Tick::from(at > 0)..=TICKS).contains(&scale.ticks(*burst))
        };
        if !self.bursts.iter().enumerate().all(in_range) {
            return Err(WorkError::BurstOutOfRange);
        }
        if self.cpu_ticks(scale) == 0 {
            return Err(WorkError::NoCpuBurst);
        }
        if self.arrival.is_some_and(|time| scale.ticks(time) > TICKS) {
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
