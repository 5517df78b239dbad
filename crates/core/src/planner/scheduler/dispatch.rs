//! Giving CPUs to ready ESIs, and the record of why each was chosen.

use super::process::{Cause, State};
use super::state::{Loaded, Scheduler};
use crate::planner::algorithm::{Ready, Stopped};
use redistinto_protocol::event::{Choice, Event, Preempted, Reason, Tie, TieRule};
use redistinto_protocol::{Criterion, EsiId};

/// How many runners-up a choice names.
const RIVALS: usize = 7;

impl Scheduler {
    /// The best ready ESIs take the free CPUs. One that is still loaded on a free CPU takes that,
    /// and the rest, best first, take the lowest.
    pub(super) fn fill_free_cpus(&mut self) {
        let free = (0..self.cpus.len()).filter(|cpu| self.cpus[*cpu].esi.is_none());
        let mut free: Vec<_> = free.collect();
        if free.is_empty() {
            return;
        }
        let best = self.ready.best(self.clock, free.len() + RIVALS);
        let winners = &best[..free.len().min(best.len())];
        let own_cpu = |winner: &Ready| {
            let own = free.iter().position(|cpu| self.cpus[*cpu].loaded == Loaded::Esi(winner.esi));
            own.map(|at| free.remove(at))
        };
        let own_cpus: Vec<_> = winners.iter().map(own_cpu).collect();
        for (at, own) in own_cpus.into_iter().enumerate() {
            let cpu = own.unwrap_or_else(|| free.remove(0));
            let passed_over = |esi: &EsiId| winners.iter().all(|winner| winner.esi != *esi);
            let preempted = self.out_of_quantum(cpu).filter(passed_over).map(Preempted::Quantum);
            self.dispatch(cpu, &best[at..], preempted);
        }
    }

    /// The best ready ESI displaces the worst running one, for as long as it is strictly better.
    pub(super) fn preempt(&mut self) {
        let Some(is_better) = self.policy.algorithm.preempts else { return };
        while let Some(challenger) = self.ready.best(self.clock, 1).pop()
            && let Some((cpu, worst)) = self.worst_running(is_better)
            && is_better(&challenger, &worst)
        {
            let preempted = Preempted::Displaced(self.candidate(&worst));
            if self.renew_quantum(worst.esi, Stopped::Displaced) {
                self.go_last(worst.esi, Cause::Displaced);
            }
            self.make_ready(worst.esi, Reason::Preempted, None);
            let best = self.ready.best(self.clock, 1 + RIVALS);
            self.dispatch(cpu, &best, Some(preempted));
        }
    }

    /// Between equals, it is the one on the highest CPU. Those in a switch are left out.
    fn worst_running(&self, is_better: fn(&Ready, &Ready) -> bool) -> Option<(usize, Ready)> {
        let running = (0..self.cpus.len()).filter_map(|cpu| {
            let esi = self.running_on(cpu)?;
            Some((cpu, self.esis[&esi].as_ready(esi, self.clock, &self.policy)))
        });
        running.reduce(|worst, next| if is_better(&next.1, &worst.1) { worst } else { next })
    }

    /// The ESI whose quantum ended on this CPU on this tick, if it is still ready.
    fn out_of_quantum(&self, cpu: usize) -> Option<EsiId> {
        let Loaded::Esi(esi) = self.cpus[cpu].loaded else { return None };
        let just_ended = self.cpus[cpu].quantum_ended == Some(self.clock);
        (just_ended && matches!(self.state(esi), Some(State::Ready(_)))).then_some(esi)
    }

    /// Puts the first of `best` on a free CPU. The others are its rivals.
    fn dispatch(&mut self, cpu: usize, best: &[Ready], preempted: Option<Preempted>) {
        let (winner, rivals) = (&best[0], &best[1..best.len().min(1 + RIVALS)]);
        let is_switch = match self.cpus[cpu].loaded {
            Loaded::NeverUsed => self.policy.switch_at_start,
            loaded => loaded != Loaded::Esi(winner.esi),
        };
        let switch = is_switch.then(|| self.policy.scale.ticks(self.policy.switch_time));
        let choice = Choice {
            tick: self.clock,
            algorithm: self.policy.algorithm_info(),
            winner: self.candidate(winner),
            rivals: rivals.iter().map(|rival| self.candidate(rival)).collect(),
            ready: self.ready.len(),
            tie: self.tie(winner, rivals),
            cpu: self.cpu_number(cpu),
            switch,
            preempted,
        };
        self.last_choice = Some(choice.clone());
        self.events.push(Event::Dispatch(choice.into()));
        match switch {
            Some(ticks @ 1..) => {
                self.set_state(winner.esi, State::Switching { cpu, since: self.clock });
                self.cpus[cpu].switch_ends = Some(self.clock + ticks);
            }
            _ => self.set_state(winner.esi, State::Running { cpu }),
        }
    }

    fn tie(&self, winner: &Ready, rivals: &[Ready]) -> Option<Tie> {
        let (algorithm, entry) = (self.policy.algorithm, |it: &Ready| self.esis[&it.esi].entry);
        // A rival is level with the winner if it would have won by entering first. Where the order
        // of entry is the whole rule, that is a tie only if they entered on the same tick.
        let is_level = |rival: &&Ready| match algorithm.criterion {
            Criterion::FirstToEnter => entry(rival).tick == entry(winner).tick,
            _ => {
                let swapped = [Ready { entered: 1, ..*winner }, Ready { entered: 0, ..**rival }];
                (algorithm.choose)(&swapped, self.clock).is_some_and(|it| it.esi == rival.esi)
            }
        };
        let level = rivals.iter().take_while(is_level).count();
        let (first, second) = (entry(winner), entry(rivals[..level].first()?));
        let rule = match (first.cause, second.cause) {
            _ if first.tick != second.tick => TieRule::EnteredEarlier,
            (_, Cause::Displaced) => TieRule::DisplacedLast,
            (Cause::Boost, _) | (_, Cause::Boost) => TieRule::Boost,
            (Cause::Group(winner), Cause::Group(rival)) if winner == rival => {
                TieRule::SameGroup(winner)
            }
            (Cause::Group(winner), Cause::Group(rival))
                if self.place_of(winner) < self.place_of(rival) =>
            {
                TieRule::Ties { winner, rival }
            }
            // The rival entered during a pause, after the groups of this tick.
            _ => TieRule::EnteredEarlier,
        };
        Some(Tie { rivals: level, rule })
    }
}
