//! The ways into the ready queue: admission, the three groups, and the boost.
//!
//! ESIs that become ready on one tick enter by *group*: those whose quantum has ended, those back
//! from I/O or a key's queue, and the new ones. The setting `ties` orders the groups. A *boost* is
//! MLFQ's periodic return of every ESI to the top level.

use super::process::{Cause, Entering, Entry, State};
use super::state::Scheduler;
use crate::planner::algorithm::Stopped;
use redistinto_protocol::event::{Average, Event, Reason, Wait};
use redistinto_protocol::{EsiId, Group};
use std::cmp::Reverse;

impl Scheduler {
    /// Those whose time has come join the queue for admission, and its head is admitted while there
    /// is room.
    pub(super) fn admit_arrivals(&mut self) {
        let mut arrivals = Vec::new();
        while let Some(&(_, esi)) = self.expected.first().filter(|(at, _)| *at <= self.clock) {
            self.set_state(esi, State::Held);
            arrivals.push(esi);
        }
        let limit = self.policy.multiprogramming;
        while let Some(&(_, esi)) = self.held.first()
            && (limit == 0 || self.admitted.len() < limit)
        {
            self.admitted.insert(esi);
            let (alpha, process) = (self.policy.alpha, self.process(esi));
            match process.take_io() {
                Some(ticks) => self.set_state(esi, State::Blocked(Wait::Io(ticks))),
                None => {
                    let averaged = process.begin_burst(alpha);
                    self.join_group(esi, Group::New, averaged);
                }
            }
        }
        let left_waiting = arrivals.into_iter().filter(|esi| !self.admitted.contains(esi));
        self.events.extend(left_waiting.map(|esi| Event::Held { tick: self.clock, esi }));
    }

    /// An ESI's I/O is over, or it is woken from a key's queue.
    pub(super) fn come_back(&mut self, esi: EsiId, stopped: Stopped) {
        self.renew_quantum(esi, stopped);
        let (alpha, process) = (self.policy.alpha, self.process(esi));
        let averaged = match stopped {
            Stopped::ForIo => process.begin_burst_after_io(alpha),
            _ => process.begin_burst(alpha),
        };
        self.join_group(esi, Group::Io, averaged);
    }

    /// Gives it a whole quantum, unless the algorithm leaves it only the rest. Says whether it did.
    pub(super) fn renew_quantum(&mut self, esi: EsiId, stopped: Stopped) -> bool {
        let slicing = self.policy.algorithm.time_slicing;
        let keeps_rest =
            slicing.is_some_and(|it| (it.keeps_rest)(stopped, self.policy.fresh_quantum));
        if !keeps_rest {
            self.process(esi).used = 0;
        }
        !keeps_rest
    }

    pub(super) fn join_group(&mut self, esi: EsiId, group: Group, averaged: Option<Average>) {
        let process = &self.esis[&esi];
        self.joins += 1;
        let from_io = matches!(process.state, State::Blocked(Wait::Io(_)));
        let (turn, former_level) = ((self.place_of(group), from_io, self.joins), process.level);
        self.set_state(esi, State::Entering(Entering { group, turn, averaged, former_level }));
    }

    /// The groups enter the ready queue in the order of `ties`. A boost follows the quantum group.
    pub(super) fn enter_groups(&mut self) {
        if self.boost_due.take_if(|due| *due <= self.clock).is_some() {
            self.enter_groups_through(self.place_of(Group::Quantum));
            self.boost();
        }
        self.enter_groups_through(usize::MAX);
    }

    /// The group's place in `ties`.
    pub(super) fn place_of(&self, group: Group) -> usize {
        self.policy.ties.iter().take_while(|other| **other != group).count()
    }

    fn enter_groups_through(&mut self, last_place: usize) {
        while let Some((&(place, ..), &esi)) = self.entering.first_key_value()
            && place <= last_place
            && let State::Entering(entering) = self.esis[&esi].state
        {
            if entering.group == Group::Quantum && self.spares_level() {
                self.process(esi).level = entering.former_level;
            }
            let reason = match entering.group {
                Group::Io => Reason::Woken,
                Group::New => Reason::New,
                Group::Quantum => Reason::Quantum,
            };
            self.go_last(esi, Cause::Group(entering.group));
            self.make_ready(esi, reason, entering.averaged);
        }
    }

    fn spares_level(&self) -> bool {
        let ready = self.ready.len() + self.entering.len();
        let free_cpus = self.cpus.iter().filter(|cpu| cpu.esi.is_none()).count();
        self.policy.algorithm.time_slicing.is_some_and(|it| (it.keeps_level)(ready, free_cpus))
    }

    /// Gives it the last place in the order of entry.
    pub(super) fn go_last(&mut self, esi: EsiId, cause: Cause) {
        self.entries += 1;
        self.process(esi).entry = Entry { number: self.entries, tick: self.clock, cause };
    }

    /// Puts it in the ready queue, at its present place in the order of entry.
    pub(super) fn make_ready(&mut self, esi: EsiId, reason: Reason, averaged: Option<Average>) {
        let (tick, ready) = (self.clock, self.esis[&esi].as_ready(esi, self.clock, &self.policy));
        self.set_state(esi, State::Ready(ready));
        let (estimate, standing) = (ready.estimate, self.standing(&ready));
        self.events.push(Event::Ready { tick, esi, reason, estimate, averaged, standing });
    }

    /// Everyone gets the top level and a whole quantum. Those who are ready or on a CPU, and were
    /// below the top, enter anew: the bottom level first, and each level in its order.
    fn boost(&mut self) {
        let mut all = Vec::from_iter(self.admitted.iter().copied());
        all.sort_by_cached_key(|esi| (Reverse(self.esis[esi].level), self.esis[esi].entry.number));
        self.events.extend((!all.is_empty()).then_some(Event::Boost { tick: self.clock }));
        for esi in all {
            let process = self.process(esi);
            let was_below = std::mem::take(&mut process.level) > 0;
            process.used = 0;
            if was_below && !matches!(process.state, State::Entering(_) | State::Blocked(_)) {
                self.go_last(esi, Cause::Boost);
            }
            if let State::Ready(before) = self.esis[&esi].state {
                let after = self.esis[&esi].as_ready(esi, before.since, &self.policy);
                self.ready.remove(&before);
                self.ready.insert(after);
                self.process(esi).state = State::Ready(after);
            }
        }
    }
}
