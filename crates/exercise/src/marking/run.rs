//! An exercise played to its end, and where an answer first departs from it.

use super::tokens::Name;
use crate::scenario::{Host, PlayError, Scenario};
use crate::schedule::{self, Row, Slot};
use redistinto_core::planner::Policy;
use redistinto_protocol::event::Event;
use redistinto_protocol::{EsiId, Time};
use redistinto_view::report::Entry;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

pub struct Run {
    pub events: Vec<Event>,
    pub rows: Vec<Row<EsiId>>,
    /// Two ESIs that run the same script share a name.
    pub name_of: BTreeMap<EsiId, Name>,
}

/// The names of the scenario's ESIs, each once.
pub fn names<H: Host>(scenario: &Scenario<H>) -> Vec<String> {
    let mut names: Vec<_> =
        scenario.steps.iter().filter_map(|step| step.action.short_name()).collect();
    names.sort();
    names.dedup();
    names
}

impl Run {
    /// Stops after the first statement for which `goes_on`, given its job and its time, is false.
    pub fn play<H: Host>(
        scenario: &Scenario<H>,
        policy: &Policy,
        mut goes_on: impl FnMut(Name, Time) -> bool,
    ) -> Result<Self, PlayError> {
        let (names, mut starting) = (names(scenario), 0);
        let (mut events, mut name_of) = (Vec::new(), BTreeMap::new());
        scenario.play(policy, |entry| {
            match entry {
                Entry::Step(step) => {
                    let name = step.action.short_name();
                    starting = name.and_then(|it| names.binary_search(&it).ok()).unwrap_or(0);
                }
                Entry::Event(event) => match *events.push_mut(event) {
                    Event::Admitted { esi, .. } => _ = name_of.insert(esi, starting),
                    Event::Statement { tick, esi, .. }
                        if !goes_on(name_of[&esi], policy.scale.time(tick)) =>
                    {
                        return ControlFlow::Break(());
                    }
                    _ => {}
                },
                Entry::Reply(..) => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok(Self { rows: schedule::rows(&events, policy.cpus, policy.scale), events, name_of })
    }

    /// Whether an answer may say this of a CPU. A context switch may be written as idle time.
    pub fn allows(&self, said: Slot<Name>, actual: Slot<EsiId>) -> bool {
        match (said, actual) {
            (Slot::Runs(name), Slot::Runs(esi)) => self.name_of[&esi] == name,
            (Slot::Idle, Slot::Idle) | (Slot::Idle | Slot::Switch, Slot::Switch) => true,
            _ => false,
        }
    }

    /// The first time at which the answer is wrong. It has a row for each CPU.
    pub fn first_difference(&self, answer: &[Row<Name>]) -> Option<Time> {
        let first = |(said, actual): (&Row<Name>, &Row<EsiId>)| {
            let changes = said.changes().chain(actual.changes());
            changes.filter(|time| !self.allows(said.at(*time), actual.at(*time))).min()
        };
        answer.iter().zip(&self.rows).filter_map(first).min()
    }
}
