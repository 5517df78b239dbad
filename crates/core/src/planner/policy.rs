//! The settings that decide a schedule.

use super::algorithm::{Algorithm, Quanta};
use super::algorithms::CLASSIC;
use redistinto_protocol::lang::tr;
use redistinto_protocol::limits::{CPUS, TICKS};
use redistinto_protocol::{
    AlgorithmInfo, Criterion, Figure, Group, IoMode, MostUrgent, PolicyInfo, Priority, Scale, Tick,
    Time,
};

/// How many levels a feedback queue has if it is given only one quantum.
const DEFAULT_LEVELS: usize = 3;
const DEFAULT_TIES: [Group; 3] = [Group::Io, Group::New, Group::Quantum];

/// Each field but `scale` is the planner's setting of that name. Times and estimates are in units.
#[derive(Clone, Debug)]
pub struct Policy {
    pub algorithm: &'static Algorithm,
    /// From 0 to 100: how much the last burst counts against the old estimate.
    pub alpha: f64,
    pub initial_estimate: f64,
    /// None, one, or one for each level.
    pub quantum: Vec<Time>,
    /// Zero for never.
    pub boost: Time,
    pub fresh_quantum: bool,
    pub most_urgent: MostUrgent,
    pub ties: [Group; 3],
    pub io: IoMode,
    pub switch_time: Time,
    pub switch_at_start: bool,
    pub cpus: usize,
    /// Zero for no limit.
    pub multiprogramming: usize,
    pub scale: Scale,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PolicyError {
    #[error("{}", tr!(
        "{0} needs the setting `quantum`, such as quantum = 2",
        "{0} necesita la opción `quantum`, como quantum = 2",
        .0
    ))]
    NoQuantum(&'static str),
    #[error("{}", tr!(
        "{0} takes one `quantum`; a list is for the levels of FB and MLFQ",
        "{0} lleva un solo `quantum`; una lista es para los niveles de FB y MLFQ",
        .0
    ))]
    SeveralQuanta(&'static str),
    #[error("{}", tr!("a `quantum` must be more than 0", "un `quantum` debe ser mayor que 0"))]
    ZeroQuantum,
    #[error("{}", tr!(
        "`{0}` may have decimals only in a scenario; here a tick is one statement",
        "`{0}` solo puede tener decimales en un escenario; aquí un tick es una sentencia",
        .0
    ))]
    BetweenTicks(&'static str),
    #[error("{}", tr!(
        "`{0}` is at most {TICKS} ticks",
        "`{0}` es como máximo de {TICKS} ticks",
        .0
    ))]
    TooLong(&'static str),
    #[error("{}", tr!(
        "`ties` names each of io, new and quantum once, in the order in which they enter the queue",
        "`ties` nombra una vez a io, new y quantum, en el orden en que entran a la cola de listos"
    ))]
    Ties,
    #[error("{}", tr!("`cpus` is a number from 1 to {CPUS}", "`cpus` es un número de 1 a {CPUS}"))]
    Cpus,
}

impl PolicyError {
    /// The setting to look at.
    pub fn setting(&self) -> &'static str {
        match self {
            Self::NoQuantum(_) => "algorithm",
            Self::SeveralQuanta(_) | Self::ZeroQuantum => "quantum",
            Self::BetweenTicks(setting) | Self::TooLong(setting) => setting,
            Self::Ties => "ties",
            Self::Cpus => "cpus",
        }
    }
}

impl Policy {
    /// With every other setting at its default.
    pub fn new(algorithm: &'static Algorithm) -> Self {
        Self {
            algorithm,
            alpha: 50.0,
            initial_estimate: 5.0,
            quantum: Vec::new(),
            boost: Time::ZERO,
            fresh_quantum: false,
            most_urgent: MostUrgent::Lowest,
            ties: DEFAULT_TIES,
            io: IoMode::Queue,
            switch_time: Time::ZERO,
            switch_at_start: false,
            cpus: 1,
            multiprogramming: 0,
            scale: Scale::Whole,
        }
    }

    /// Whether a scheduler can run under it.
    pub fn check(&self) -> Result<(), PolicyError> {
        for (setting, time) in self.times() {
            if time.scale() > self.scale {
                return Err(PolicyError::BetweenTicks(setting));
            }
            if self.scale.ticks(time) > TICKS {
                return Err(PolicyError::TooLong(setting));
            }
        }
        let name = self.algorithm.names[0];
        match (self.quanta_wanted(), self.quantum.len()) {
            _ if self.quantum.contains(&Time::ZERO) => Err(PolicyError::ZeroQuantum),
            (Some(Quanta::One | Quanta::OneForEachLevel), 0) => Err(PolicyError::NoQuantum(name)),
            (Some(Quanta::One | Quanta::Optional), 2..) => Err(PolicyError::SeveralQuanta(name)),
            _ if !DEFAULT_TIES.iter().all(|group| self.ties.contains(group)) => {
                Err(PolicyError::Ties)
            }
            _ if !(1..=CPUS).contains(&self.cpus) => Err(PolicyError::Cpus),
            _ => Ok(()),
        }
    }

    /// The times in it, each with the name of its setting.
    pub fn times(&self) -> impl Iterator<Item = (&'static str, Time)> {
        let quanta = self.quantum.iter().map(|quantum| ("quantum", *quantum));
        quanta.chain([("boost", self.boost), ("switch_time", self.switch_time)])
    }

    /// Whether each boost comes before a quantum can end, so that no ESI ever drops a level.
    pub fn boosts_too_often(&self) -> bool {
        self.boost_period().zip(self.quanta().first()).is_some_and(|(boost, top)| boost < *top)
    }

    pub fn info(&self) -> PolicyInfo {
        let Self { alpha, cpus, scale, .. } = *self;
        PolicyInfo { algorithm: self.algorithm_info(), alpha, quanta: self.quanta(), cpus, scale }
    }

    pub(super) fn algorithm_info(&self) -> AlgorithmInfo {
        let criterion = match (self.algorithm.criterion.figure(), self.most_urgent) {
            (Figure::Priority, MostUrgent::Highest) => Criterion::Highest(Figure::Priority),
            _ => self.algorithm.criterion,
        };
        AlgorithmInfo { name: self.algorithm.names[0].into(), criterion }
    }

    /// The quantum of each level, top first. Empty if no quantum applies.
    pub(super) fn quanta(&self) -> Vec<Tick> {
        let given = self.quantum.iter().map(|quantum| self.scale.ticks(*quantum));
        match (self.quanta_wanted(), self.quantum.len()) {
            (None, _) => Vec::new(),
            (Some(Quanta::OneForEachLevel), 1) => given.cycle().take(DEFAULT_LEVELS).collect(),
            (Some(_), _) => given.collect(),
        }
    }

    pub(super) fn boost_period(&self) -> Option<Tick> {
        let boosts = self.algorithm.time_slicing.is_some_and(|slicing| slicing.boosts);
        Some(self.scale.ticks(self.boost)).filter(|period| boosts && *period > 0)
    }

    /// A number that is lower for a more urgent priority.
    pub(super) fn rank(&self, priority: Priority) -> u32 {
        priority.abs_diff(match self.most_urgent {
            MostUrgent::Lowest => Priority::MIN,
            MostUrgent::Highest => Priority::MAX,
        })
    }

    /// Whether this is the assignment's own planner: one of its algorithms, on one CPU, with nothing
    /// else set. There an ESI that becomes ready during a pause enters the queue at once. Otherwise
    /// it joins its group, and the groups enter when time moves on.
    pub(super) fn is_classic(&self) -> bool {
        CLASSIC.iter().any(|classic| classic.names == self.algorithm.names)
            && (self.ties, self.io, self.switch_time) == (DEFAULT_TIES, IoMode::Queue, Time::ZERO)
            && (self.cpus, self.multiprogramming) == (1, 0)
    }

    fn quanta_wanted(&self) -> Option<Quanta> {
        self.algorithm.time_slicing.map(|slicing| slicing.quanta)
    }
}
