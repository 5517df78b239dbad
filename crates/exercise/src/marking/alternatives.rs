//! Looks for one change to the rules that would make a wrong answer right.

use super::run::Run;
use super::tokens::Name;
use super::words::Sentence;
use crate::scenario::{ENTRIES, Host, Scenario};
use crate::schedule::{Row, Slot, TIE_ORDERS};
use redistinto_core::planner::{Policy, algorithms};
use redistinto_protocol::text::listed;
use redistinto_protocol::{IoMode, MostUrgent, Time};

/// How many steps and events all the trials together may take.
const BUDGET: usize = 2 * ENTRIES;

struct Trials<'a, H: Host> {
    scenario: &'a Scenario<H>,
    answer: &'a [Row<Name>],
    budget: usize,
}

pub fn alternatives<H: Host>(scenario: &Scenario<H>, answer: &[Row<Name>]) -> Vec<Sentence> {
    let mut trials = Trials { scenario, answer, budget: BUDGET };
    let mut found = trials.ties();
    found.extend(trials.settings());
    found.extend(trials.algorithms());
    // A long enough quantum imitates other algorithms, so it is named only as a last resort.
    if found.is_empty() {
        found.extend(trials.quanta());
    }
    if found.is_empty() && trials.budget > 0 {
        found.push(Sentence::NoAlternative);
    }
    found
}

impl<H: Host> Trials<'_, H> {
    /// The conventions that have a name, or else the first order that fits.
    fn ties(&mut self) -> Vec<Sentence> {
        let (own, mut found) = (self.scenario.policy.ties, Vec::new());
        for (at, order) in TIE_ORDERS.into_iter().enumerate().filter(|(_, order)| *order != own) {
            let ties = format!("[{}]", listed(order.map(|group| format!("\"{group}\""))));
            let sentence = match at {
                0 => Sentence::DefaultTies { ties },
                1 => Sentence::UtnTies { ties },
                2 => Sentence::OstepTies { ties },
                _ if found.is_empty() => Sentence::OtherSetting { setting: "ties", value: ties },
                _ => break,
            };
            found.extend(self.fits(|policy| policy.ties = order).then_some(sentence));
        }
        found
    }

    /// The other settings on which books differ, or that are easy to overlook.
    fn settings(&mut self) -> Vec<Sentence> {
        let own = &self.scenario.policy;
        let io = if own.io == IoMode::Queue { IoMode::Parallel } else { IoMode::Queue };
        let urgent = match own.most_urgent {
            MostUrgent::Lowest => MostUrgent::Highest,
            MostUrgent::Highest => MostUrgent::Lowest,
        };
        let (fresh, at_start) = (!own.fresh_quantum, !own.switch_at_start);
        let changes = [
            ("io", format!("\"{io}\""), Policy { io, ..own.clone() }),
            ("most_urgent", format!("\"{urgent}\""), Policy { most_urgent: urgent, ..own.clone() }),
            ("fresh_quantum", fresh.to_string(), Policy { fresh_quantum: fresh, ..own.clone() }),
            (
                "switch_at_start",
                at_start.to_string(),
                Policy { switch_at_start: at_start, ..own.clone() },
            ),
            ("switch_time", "0".into(), Policy { switch_time: Time::ZERO, ..own.clone() }),
            ("multiprogramming", "0".into(), Policy { multiprogramming: 0, ..own.clone() }),
        ];
        let fitting = changes.into_iter().filter_map(|(setting, value, other)| {
            self.fits(|policy| *policy = other).then_some(Sentence::OtherSetting { setting, value })
        });
        fitting.collect()
    }

    fn algorithms(&mut self) -> Option<Sentence> {
        let own = self.scenario.policy.algorithm.names;
        let others = algorithms::ALL.iter().filter(|other| other.names != own);
        let fitting = others.filter(|other| self.fits(|policy| policy.algorithm = other));
        match fitting.map(|other| other.names[0]).collect::<Vec<_>>()[..] {
            [] => None,
            [algorithm] => Some(Sentence::OtherAlgorithm { algorithm }),
            ref several => Some(Sentence::OtherAlgorithms { algorithms: listed(several) }),
        }
    }

    /// Tries the shortest lengths of the answer's turns as the quantum, its own algorithm first.
    fn quanta(&mut self) -> Option<Sentence> {
        let Policy { algorithm: own, scale, .. } = self.scenario.policy;
        let turns = self.answer.iter().flat_map(|row| &row.0).filter(|it| it.slot != Slot::Switch);
        let mut lengths: Vec<_> =
            turns.map(|turn| scale.ticks(turn.to) - scale.ticks(turn.from)).collect();
        lengths.sort_unstable();
        lengths.dedup();
        let others = algorithms::ALL.iter().copied().filter(|other| other.names != own.names);
        for algorithm in [own].into_iter().chain(others).filter(|it| it.time_slicing.is_some()) {
            for quantum in lengths.iter().take(5).map(|ticks| scale.time(*ticks)) {
                if self.fits(|it| (it.algorithm, it.quantum) = (algorithm, vec![quantum])) {
                    return Some(Sentence::OtherQuantum { algorithm: algorithm.names[0], quantum });
                }
            }
        }
        None
    }

    /// Whether the answer is right after this change. A trial stops at its first difference.
    fn fits(&mut self, change: impl FnOnce(&mut Policy)) -> bool {
        let mut policy = self.scenario.policy.clone();
        change(&mut policy);
        if self.budget == 0 || policy.check().is_err() {
            return false;
        }
        let is_said = |name, time| self.answer.iter().any(|row| row.at(time) == Slot::Runs(name));
        let run = Run::play(self.scenario, &policy, is_said).ok();
        let work = run.as_ref().map_or(ENTRIES, |run| run.events.len() + self.scenario.steps.len());
        self.budget = self.budget.saturating_sub(work);
        run.is_some_and(|run| run.first_difference(self.answer).is_none())
    }
}
