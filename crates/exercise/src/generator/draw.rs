//! Draws jobs at random, and judges whether they make a good exercise.
//!
//! Any change to a draw or to a judgement changes what a seed gives.

use super::request::Request;
use crate::schedule::{Row, Slot, TIE_ORDERS, rows};
use redistinto_core::planner::{Policy, algorithms::named, solve};
use redistinto_protocol::event::{Event, Reason, TieRule};
use redistinto_protocol::{EsiId, Figure, Job, Scale, Tick, Time};
use std::ops::RangeInclusive;

/// The most turns on the CPU, and units of time, that fit on paper.
const MOST_TURNS: usize = 20;
const MOST_UNITS: Tick = 40;

/// The SplitMix64 generator.
pub struct Random(pub u64);

impl Random {
    fn pick(&mut self, range: RangeInclusive<u64>) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start() + (mixed ^ (mixed >> 31)) % (range.end() - range.start() + 1)
    }
}

pub struct Draft {
    pub policy: Policy,
    pub jobs: Vec<(String, Job)>,
}

impl Draft {
    pub fn draw(request: &Request, random: &mut Random) -> Self {
        let (name, count) = (request.algorithm.names[0], request.jobs as u64);
        // Only under RR can a tie arise without I/O and decide who runs next.
        let io = request.io || name == "VRR" || (request.ties && name != "RR");
        let quantum = match name {
            "RR" => vec![random.pick(2..=4)],
            "VRR" => vec![random.pick(3..=4)],
            "FB" if !request.ties && count <= 5 => vec![1, 2, 4],
            "FB" | "MLFQ" => vec![2, 4],
            _ => Vec::new(),
        };
        // Equal priorities would leave the choice to a tie.
        let mut priorities: Vec<_> =
            (0..count).map(|at| 1 + if request.ties { at / 2 } else { at }).collect();
        let (mut arrival, mut jobs) = (0, Vec::new());
        for letter in ('A'..='Z').take(request.jobs) {
            let bursts = match io && random.pick(0..=count) < 3 {
                true => vec![random.pick(1..=4), random.pick(1..=4), random.pick(1..=4)],
                false => vec![random.pick(1..=if count <= 5 { 8 } else { 6 })],
            };
            let priority = priorities.remove(random.pick(0..=priorities.len() as u64 - 1) as usize);
            let job = Job {
                bursts: bursts.into_iter().map(Time::whole).collect(),
                arrival: Some(Time::whole(arrival)),
                priority: if name.starts_with("PRIORITY") { priority as i32 } else { 0 },
                ..Job::default()
            };
            jobs.push((letter.to_string(), job));
            arrival += random.pick(1..=3);
        }
        let quantum = quantum.into_iter().map(Time::whole).collect();
        Self { policy: Policy { quantum, ..Policy::new(request.algorithm) }, jobs }
    }

    pub fn has_io(&self) -> bool {
        self.jobs.iter().any(|(_, job)| job.bursts.len() > 1)
    }

    /// Its schedule, if it makes a good exercise.
    pub fn judge(&self, request: &Request) -> Option<Row<EsiId>> {
        let events: Vec<_> = solve(&self.policy, &self.jobs).collect();
        let row = rows(&events, 1, Scale::Whole).remove(0);
        let (units, jobs) = (Scale::Whole.ticks(row.end()), request.jobs as Tick);
        let differs = |policy: Policy| {
            rows(&Vec::from_iter(solve(&policy, &self.jobs)), 1, Scale::Whole)[0] != row
        };
        let under = |name| Policy {
            algorithm: named(name).expect("a rival is an algorithm"),
            quantum: self
                .policy
                .quantum
                .iter()
                .copied()
                .take(if name == "RR" { 1 } else { 3 })
                .collect(),
            ..self.policy.clone()
        };
        let depends_on_ties =
            || TIE_ORDERS[1..].iter().any(|&ties| differs(Policy { ties, ..self.policy.clone() }));
        let is_good = (2 * jobs + 4..=MOST_UNITS.min(4 * jobs + 10)).contains(&units)
            && row.0.len() <= MOST_TURNS
            && (self.has_io() || !request.io)
            && (0..units).filter(|at| row.at(Time::whole(*at)) == Slot::Idle).count() <= 2
            && (request.ties || !self.has_tie(&events))
            // Three jobs have room for either a tie or the algorithm's lesson, but rarely for both.
            && ((request.ties && jobs == 3) || self.rivals().iter().all(|name| differs(under(name))))
            && depends_on_ties() == request.ties;
        is_good.then_some(row)
    }

    /// The algorithms that this one is most easily taken for. An exercise shows what its algorithm
    /// is about if each of these gives another schedule.
    fn rivals(&self) -> &'static [&'static str] {
        match self.policy.algorithm.names[0] {
            "FIFO" => &["SJF-SD"],
            "SJF-SD" => &["FIFO", "SJF-CD"],
            "SJF-CD" => &["FIFO", "SJF-SD"],
            // Three jobs give one choice between two, on which FIFO and SJF cannot both differ.
            "HRRN" if self.jobs.len() == 3 => &["SJF-SD"],
            "HRRN" => &["FIFO", "SJF-SD"],
            "VRR" | "FB" => &["FIFO", "RR"],
            "PRIORITY-SD" => &["FIFO", "SJF-SD", "PRIORITY-CD"],
            "PRIORITY-CD" => &["FIFO", "SJF-CD", "PRIORITY-SD"],
            "MLFQ" => &["RR", "FB"],
            _ => &["FIFO"],
        }
    }

    /// Whether a choice rests on a rule that differs between books: who of two equals runs, or who
    /// of two that enter the queue together is first.
    fn has_tie(&self, events: &[Event]) -> bool {
        let algorithm = self.policy.algorithm;
        let figure = algorithm.criterion.figure();
        let by_order = matches!(figure, Figure::Waited | Figure::Level | Figure::Queue);
        let compares_remaining = figure == Figure::Remaining && algorithm.preempts.is_some();
        // What the job on the CPU has left of its burst.
        let mut remaining = 0.0;
        events.iter().any(|event| match *event {
            Event::Dispatch(ref choice) => {
                remaining = choice.winner.remaining;
                choice.tie.is_some_and(|tie| !by_order || tie.rule != TieRule::EnteredEarlier)
            }
            Event::Statement { .. } => {
                remaining -= 1.0;
                false
            }
            Event::Ready { reason: Reason::New | Reason::Woken, estimate, .. } => {
                compares_remaining && remaining == estimate
            }
            _ => false,
        })
    }
}
