//! The names of the algorithms. `redistinto-core` implements them.

use crate::lang::tr;
use crate::text::listed;
use crate::{Scale, Tick};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use std::fmt;
use strum::{Display, EnumString, VariantArray, VariantNames};

/// An unknown name was given. It holds the valid ones, for the message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", tr!("choose one of {}", "elija entre {}", listed(.0)))]
pub struct UnknownChoice(pub Vec<&'static str>);

/// Reads one of the names of `T`, as a person types it.
pub fn parse_choice<T: std::str::FromStr + VariantNames>(text: &str) -> Result<T, UnknownChoice> {
    text.trim().parse().map_err(|_| UnknownChoice(T::VARIANTS.into()))
}

/// A scheduling algorithm, as the planner describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlgorithmInfo {
    pub name: CompactString,
    pub criterion: Criterion,
}

impl fmt::Display for AlgorithmInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

/// What a scheduling algorithm looks for among the ready ESIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Criterion {
    FirstToEnter,
    Least(Figure),
    Highest(Figure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Figure {
    Waited,
    Remaining,
    /// The response ratio.
    Ratio,
    Priority,
    /// The level of a feedback queue. The top is 0.
    Level,
    /// 0 for the auxiliary queue, and 1 for the main one.
    Queue,
}

impl Criterion {
    pub fn figure(self) -> Figure {
        match self {
            Self::FirstToEnter => Figure::Waited,
            Self::Least(figure) | Self::Highest(figure) => figure,
        }
    }
}

/// What a report needs to know of the planner's settings.
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyInfo {
    pub algorithm: AlgorithmInfo,
    pub alpha: f64,
    /// The quantum of each level, top first. Empty if the algorithm uses none.
    pub quanta: Vec<Tick>,
    pub cpus: usize,
    pub scale: Scale,
}

/// Those who become ready on one tick enter the ready queue in these three groups.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Group {
    /// Woken from a key's queue, or back from I/O.
    Io,
    New,
    /// Those whose quantum has ended.
    Quantum,
}

/// Which priority number runs first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum MostUrgent {
    Lowest,
    Highest,
}

/// How jobs' I/O bursts are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum IoMode {
    /// By one device, in order of arrival.
    Queue,
    /// All at once.
    Parallel,
}

/// How the coordinator chooses a new key's instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Distribution {
    /// Equitative load: each in turn.
    El,
    /// Least space used.
    Lsu,
    /// Key explicit: by the key's first letter.
    Ke,
}

/// How a full instance chooses a victim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Replacement {
    /// Circular.
    Circ,
    /// Least recently used.
    Lru,
    /// Biggest space used.
    Bsu,
}

/// What becomes of a victim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Eviction {
    /// It goes to disk and is still the key's value.
    Keep,
    /// It is gone, and the key is forgotten.
    Drop,
}

/// The shape of every instance's memory, which is a setting of the coordinator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub entries: u64,
    pub entry_size: u64,
    pub evicted: Eviction,
}

impl Layout {
    /// The adjacent entries that a value of this size fills.
    pub fn entries_for(&self, bytes: usize) -> u64 {
        (bytes as u64).div_ceil(self.entry_size).max(1)
    }
}
