//! What an ESI runs.

use crate::limits::{BURSTS, TICKS};
use crate::text::excerpt;
use crate::{Failure, Key, Tick, Value};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Statement {
    Get(Key),
    Set(Key, Value),
    Store(Key),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Op {
    Get,
    Set,
    Store,
}

impl Statement {
    pub fn op(&self) -> Op {
        match self {
            Self::Get(_) => Op::Get,
            Self::Set(..) => Op::Set,
            Self::Store(_) => Op::Store,
        }
    }

    pub fn key(&self) -> &Key {
        let (Self::Get(key) | Self::Set(key, _) | Self::Store(key)) = self;
        key
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Get => "GET",
            Self::Set => "SET",
            Self::Store => "STORE",
        })
    }
}

/// As in a script, with a long value cut short.
impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.op(), self.key())?;
        match self {
            Self::Set(_, value) => write!(f, " {}", excerpt(value.as_str(), 200)),
            _ => Ok(()),
        }
    }
}

/// One line of a script that costs a tick. A bad line travels like a good one, because it fails
/// only when it is reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    /// Counted from 1.
    pub line: u64,
    pub statement: Result<Statement, Failure>,
    /// Whether the ESI finishes if this succeeds.
    pub last: bool,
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

    /// Why this is no job, if it is none.
    pub fn check(&self) -> Result<(), String> {
        if self.bursts.len().is_multiple_of(2) {
            return Err(
                "bursts are CPU and I/O in turn and end with CPU, so give an odd number".into()
            );
        }
        if self.bursts.len() > BURSTS {
            return Err(format!("a job has at most {BURSTS} bursts"));
        }
        if self.bursts.iter().any(|burst| !(1..=TICKS).contains(burst)) {
            return Err(format!("a burst lasts 1 to {TICKS} ticks"));
        }
        if self.arrival.is_some_and(|tick| tick > TICKS) {
            return Err(format!("a job arrives by tick {TICKS}"));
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
    pub fn check_estimate(estimate: f64) -> Result<f64, String> {
        if (0.0..=TICKS as f64).contains(&estimate) {
            Ok(estimate.abs())
        } else {
            Err(format!("an estimate is a number from 0 to {TICKS}"))
        }
    }

    /// Reads an estimate as a person types it.
    pub fn parse_estimate(text: &str) -> Result<f64, String> {
        Self::check_estimate(text.parse().unwrap_or(f64::NAN))
    }
}
