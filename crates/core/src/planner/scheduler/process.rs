//! What the scheduler knows about one ESI: its process control block.

use crate::planner::algorithm::Ready;
use crate::planner::estimate::{exponential_average, remaining};
use crate::planner::policy::Policy;
use redistinto_protocol::event::{Average, Ending, Figures, Wait};
use redistinto_protocol::messages::esi::Work;
use redistinto_protocol::{EsiId, Group, Label, Prediction, Priority, Tick};
use std::collections::VecDeque;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// It has not arrived yet.
    Expected,
    /// It waits for room under `multiprogramming`.
    Held,
    /// It became ready on this tick, and enters the ready queue with its group.
    Entering(Entering),
    Ready(Ready),
    /// Its CPU is loading it, since this tick.
    Switching {
        cpu: usize,
        since: Tick,
    },
    Running {
        cpu: usize,
    },
    Blocked(Wait),
    Ended(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entering {
    pub group: Group,
    pub turn: Turn,
    /// How its estimate was just worked out.
    pub averaged: Option<Average>,
    /// Its level before the quantum that has just ended, in case it is spared from dropping.
    pub former_level: usize,
}

/// Sorts those who enter on one tick: by their group's place in `ties`, then those woken from a key
/// before those back from I/O, then by a count of all that have become ready.
pub type Turn = (usize, bool, u64);

/// How an ESI got its place in the order of the ready queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// The lower entered first.
    pub number: u64,
    pub tick: Tick,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Group(Group),
    Displaced,
    Boost,
}

/// All its times are in ticks.
pub struct Process {
    pub name: Label,
    pub state: State,
    pub priority: Priority,
    pub estimate: f64,
    /// What it has run of its present burst.
    pub burst: Tick,
    pub level: usize,
    /// What it has run of its present quantum.
    pub used: Tick,
    pub entry: Entry,
    pub arrival: Tick,
    /// The turnaround is filled in when it ends.
    pub figures: Figures,
    /// What is left of a job's CPU and I/O bursts, the present one first.
    bursts: VecDeque<Tick>,
    /// Whether the scheduler knows the lengths in `bursts`.
    bursts_known: bool,
    /// It has run its last statement, and ends when its I/O does.
    pub in_last_io: bool,
}

impl Process {
    pub fn new(name: Label, work: &Work, policy: &Policy, now: Tick) -> Self {
        let scale = policy.scale;
        let in_ticks = |estimate: f64| estimate * scale.ticks_per_unit() as f64;
        let mut process = Self {
            name,
            state: State::Expected,
            priority: 0,
            estimate: in_ticks(policy.initial_estimate),
            burst: 0,
            level: 0,
            used: 0,
            entry: Entry { number: 0, tick: now, cause: Cause::Group(Group::New) },
            arrival: now,
            figures: Figures::default(),
            bursts: VecDeque::new(),
            bursts_known: false,
            in_last_io: false,
        };
        match work {
            Work::Nothing => {}
            Work::Script { estimate, priority } => {
                process.estimate = estimate.map_or(process.estimate, in_ticks);
                process.priority = *priority;
            }
            Work::Job(job) => {
                process.arrival = job.arrival.map_or(now, |time| scale.ticks(time));
                process.priority = job.priority;
                process.bursts = job.bursts.iter().map(|burst| scale.ticks(*burst)).collect();
                process.bursts_known = job.prediction == Prediction::Known;
                let first = process.bursts.iter().step_by(2).find(|burst| **burst > 0);
                (process.estimate, process.burst) = match job.prediction {
                    Prediction::Known => (first.map_or(0.0, |burst| *burst as f64), 0),
                    Prediction::First(estimate) => (in_ticks(estimate), 0),
                    Prediction::Previous { estimate, burst } => {
                        (in_ticks(estimate), scale.ticks(burst))
                    }
                };
            }
        }
        process
    }

    /// The figures by which an algorithm judges it, if it has been ready `since` that tick.
    pub fn as_ready(&self, esi: EsiId, since: Tick, policy: &Policy) -> Ready {
        let Self { estimate, level, used, .. } = *self;
        let (remaining, rank) = (remaining(estimate, self.burst), policy.rank(self.priority));
        Ready { esi, entered: self.entry.number, since, estimate, remaining, rank, level, used }
    }

    /// Counts a statement. A job gets nearer to the end of its burst only if that `progressed`.
    pub fn run(&mut self, now: Tick, progressed: bool) {
        self.figures.response.get_or_insert(now - self.arrival);
        self.figures.running += 1;
        self.burst += 1;
        self.used += 1;
        if let Some(left) = self.bursts.front_mut() {
            *left -= Tick::from(progressed);
        }
    }

    /// If a job has no CPU time left before its next I/O burst, takes that burst.
    pub fn take_io(&mut self) -> Option<Tick> {
        self.bursts.pop_front_if(|left| *left == 0)?;
        self.bursts.pop_front()
    }

    /// Begins a new burst, and returns how its length was estimated. After a burst of no ticks the
    /// estimate stays.
    pub fn begin_burst(&mut self, alpha: f64) -> Option<Average> {
        let (burst, previous) = (std::mem::take(&mut self.burst), self.estimate);
        (burst > 0).then(|| {
            self.estimate = exponential_average(alpha, burst, previous);
            Average { alpha, burst, previous }
        })
    }

    /// The same after I/O, where the scheduler may be told the true length.
    pub fn begin_burst_after_io(&mut self, alpha: f64) -> Option<Average> {
        let averaged = self.begin_burst(alpha);
        let Some(&known) = self.bursts.front().filter(|_| self.bursts_known) else {
            return averaged;
        };
        self.estimate = known as f64;
        None
    }
}
