//! Questions to the scheduler. None of them changes it.

use super::process::{Process, State};
use super::state::Scheduler;
use crate::planner::algorithm::Ready;
use crate::planner::algorithms::{hrrn::response_ratio, virtual_round_robin::is_auxiliary};
use crate::planner::policy::Policy;
use redistinto_protocol::console::{EsiState, EsiView, Processes};
use redistinto_protocol::event::{Candidate, Choice, Standing};
use redistinto_protocol::{EsiId, Figure, Moment, Tick};
use std::collections::BTreeMap;

impl Scheduler {
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn clock(&self) -> Tick {
        self.clock
    }

    pub fn now(&self) -> Moment {
        self.policy.scale.moment(self.clock)
    }

    pub fn last_choice(&self) -> Option<&Choice> {
        self.last_choice.as_ref()
    }

    /// Whether some CPU has yet to run its statement of a tick that has begun.
    pub fn is_in_tick(&self) -> bool {
        self.current_cpu.is_some()
    }

    /// Whether nothing more can happen without a wake-up or a new ESI.
    pub fn is_settled(&self) -> bool {
        let no_one_ready = self.ready.len() == 0 && self.entering.is_empty();
        no_one_ready
            && self.cpus.iter().all(|cpu| cpu.esi.is_none())
            && self.next_wake_up().is_none()
    }

    /// When the next job arrives, or the next I/O burst or context switch ends.
    pub fn next_wake_up(&self) -> Option<Tick> {
        let jobs = self.device.next_done().into_iter().chain(self.expected.first().copied());
        jobs.map(|(at, _)| at).chain(self.cpus.iter().filter_map(|cpu| cpu.switch_ends)).min()
    }

    /// The answer to `ps`, without the ESIs' tokens.
    pub fn processes(&self, paused: bool) -> Processes {
        let entering = self.entering.values().copied().zip(self.entries + 1..).collect();
        let esis = self.esis.iter().map(|(esi, process)| self.view(*esi, process, &entering));
        let (algorithm, Policy { cpus, scale, .. }) = (self.policy.algorithm_info(), &self.policy);
        Processes {
            tick: self.clock,
            algorithm,
            cpus: *cpus,
            scale: *scale,
            paused,
            esis: esis.collect(),
        }
    }

    pub(in crate::planner) fn state(&self, esi: EsiId) -> Option<&State> {
        self.esis.get(&esi).map(|process| &process.state)
    }

    pub(in crate::planner) fn arrival(&self, esi: EsiId) -> Moment {
        self.policy.scale.moment(self.esis[&esi].arrival)
    }

    /// Whether this is a job that has run its last statement, and has yet to finish its I/O.
    pub(in crate::planner) fn is_in_last_io(&self, esi: EsiId) -> bool {
        self.esis.get(&esi).is_some_and(|it| it.in_last_io && matches!(it.state, State::Blocked(_)))
    }

    /// The ESI on this CPU, unless that is still in a context switch.
    pub(super) fn running_on(&self, cpu: usize) -> Option<EsiId> {
        self.cpus[cpu].esi.filter(|_| self.cpus[cpu].switch_ends.is_none())
    }

    /// The CPU's number for people, if there are several.
    pub(super) fn cpu_number(&self, cpu: usize) -> Option<usize> {
        (self.cpus.len() > 1).then_some(cpu + 1)
    }

    /// The figures by which reports compare it.
    pub(super) fn candidate(&self, ready: &Ready) -> Candidate {
        let Ready { esi, since, estimate, remaining, .. } = *ready;
        let (ratio, standing) = (response_ratio(ready, self.clock), self.standing(ready));
        Candidate { esi, estimate, remaining, waited: self.clock - since, ratio, standing }
    }

    pub(super) fn standing(&self, ready: &Ready) -> Standing {
        let figure = self.policy.algorithm.criterion.figure();
        Standing {
            priority: (figure == Figure::Priority).then(|| self.esis[&ready.esi].priority),
            level: (figure == Figure::Level).then_some(ready.level),
            auxiliary: (figure == Figure::Queue).then(|| is_auxiliary(ready)),
            quantum: self.quanta.get(ready.level).map(|quantum| quantum - ready.used),
        }
    }

    /// `entering` has the numbers that those who became ready on this tick are about to get.
    fn view(&self, esi: EsiId, process: &Process, entering: &BTreeMap<EsiId, u64>) -> EsiView {
        let (state, cpu) = match process.state.clone() {
            State::Expected => (EsiState::Expected(process.arrival), None),
            State::Held => (EsiState::Held, None),
            State::Entering(_) => (EsiState::Ready(entering[&esi]), None),
            State::Ready(ready) => (EsiState::Ready(ready.entered), None),
            State::Switching { cpu, .. } => (EsiState::Switching, Some(cpu)),
            State::Running { cpu } => (EsiState::Running, Some(cpu)),
            State::Blocked(on) => (EsiState::Blocked(on), None),
            State::Ended(ending) => (EsiState::Ended(ending), None),
        };
        let since = if let State::Ready(ready) = process.state { ready.since } else { self.clock };
        let figures = self.candidate(&process.as_ready(esi, since, &self.policy));
        EsiView {
            esi,
            name: process.name.clone(),
            estimate: figures.estimate,
            remaining: figures.remaining,
            waited: matches!(state, EsiState::Ready(_)).then_some((figures.waited, figures.ratio)),
            standing: figures.standing,
            cpu: cpu.and_then(|cpu| self.cpu_number(cpu)),
            until: cpu.map_or(self.device.done_at(esi), |cpu| self.cpus[cpu].switch_ends),
            tokens: Vec::new(),
            state,
        }
    }
}
