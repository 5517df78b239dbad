//! Moving the clock, and the changes that come from outside.

use super::process::{Process, State};
use super::state::{Fate, Scheduler};
use crate::planner::algorithm::Stopped;
use redistinto_protocol::event::{Ending, Event, Outcome, Wait};
use redistinto_protocol::messages::esi::Work;
use redistinto_protocol::messages::planner::{Ran, Verdict};
use redistinto_protocol::{EsiId, Group, Key, Label, Tick};

impl Scheduler {
    /// Takes in a new ESI, between ticks. A job must have passed its `check`, and its time of arrival
    /// must not be past.
    pub fn add(&mut self, esi: EsiId, name: Label, work: Work) {
        self.events.push(Event::Admitted { tick: self.clock, esi, name: name.clone() });
        self.esis.insert(esi, Process::new(name, &work, &self.policy, self.clock));
        let is_empty = work == Work::Nothing;
        self.set_state(
            esi,
            if is_empty { State::Ended(Ending::Finished) } else { State::Expected },
        );
        self.fill_queues();
    }

    /// The ESI that runs the next statement. If no tick is in progress, this makes the tick's choices.
    pub fn next_order(&mut self) -> Option<EsiId> {
        if self.current_cpu.is_none() {
            self.enter_groups();
            if self.ready.len() > 0 {
                self.fill_free_cpus();
                self.preempt();
            }
            self.current_cpu = self.next_running(0);
        }
        self.running_on(self.current_cpu?)
    }

    /// The ESI that `next_order` named has run its statement. The tick ends with its last CPU's.
    pub fn ran(&mut self, Ran { esi, line, what, verdict }: Ran) {
        let cpu = self.current_cpu.expect("only an ESI with an order runs");
        let (tick, process) = (self.clock, self.process(esi));
        process.run(tick, matches!(verdict, Verdict::Ok | Verdict::Finished));
        let (outcome, fate) = match (verdict, process.take_io()) {
            (Verdict::Blocked(key), _) => (Outcome::Blocked, Fate::Blocks(Wait::Token(key))),
            (Verdict::Aborted { failure, tokens }, _) => {
                (Outcome::Error, Fate::Ends(Ending::Aborted { line, failure, tokens }))
            }
            (verdict, Some(ticks)) => {
                process.in_last_io = verdict == Verdict::Finished;
                (Outcome::Ok, Fate::Blocks(Wait::Io(ticks)))
            }
            (Verdict::Ok, None) => (Outcome::Ok, Fate::GoesOn),
            (Verdict::Finished, None) => (Outcome::Ok, Fate::Ends(Ending::Finished)),
        };
        self.events.push(Event::Statement { tick, esi, line, what, outcome });
        self.cpus[cpu].fate = Some(fate);
        if let (None, Some(period)) = (self.boost_due, self.policy.boost_period()) {
            self.boost_due = Some((tick + 1).next_multiple_of(period));
        }
        self.go_on_after(cpu);
    }

    /// When `next_order` has named no one: lets up to `most` ticks pass, and stops where anything
    /// happens.
    pub fn idle(&mut self, most: Tick) {
        let stops = self.next_wake_up().into_iter().chain(self.boost_due);
        let ticks = stops.map(|at| at - self.clock).fold(most, Tick::min);
        let switching = self.cpus.iter().any(|cpu| cpu.switch_ends.is_some());
        self.events.push(Event::Idle { tick: self.clock, ticks, switching });
        self.clock += ticks;
        self.begin_tick();
    }

    /// Readies an ESI that waits in a key's queue. During a tick, that happens when the tick ends.
    pub fn wake(&mut self, esi: EsiId) {
        self.woken.push(esi);
        self.fill_queues();
    }

    /// Puts an ESI that is ready or on a CPU in a key's queue, between ticks.
    pub fn park(&mut self, esi: EsiId, key: Key) {
        self.set_state(esi, State::Blocked(Wait::Parked(key)));
    }

    /// Ends an ESI from outside. If it has run on the tick in progress, it ends with that tick.
    pub fn end(&mut self, esi: EsiId, ending: Ending) {
        let cpu = self.cpus.iter().position(|cpu| cpu.esi == Some(esi));
        match cpu.and_then(|cpu| self.cpus[cpu].fate.as_mut()) {
            Some(Fate::Ends(_)) => {}
            Some(fate) => *fate = Fate::Ends(ending),
            None => self.set_state(esi, State::Ended(ending)),
        }
        match self.current_cpu {
            Some(current) if cpu == Some(current) => self.go_on_after(current),
            _ => self.fill_queues(),
        }
    }

    /// Ends the tick in progress, without the statements that are still to run. If none has run, the
    /// clock stays.
    pub fn cut_tick_short(&mut self) {
        if self.current_cpu.take().is_some() {
            self.clock += Tick::from(self.cpus.iter().any(|cpu| cpu.fate.is_some()));
            self.begin_tick();
        }
    }

    fn go_on_after(&mut self, cpu: usize) {
        match self.next_running(cpu + 1) {
            Some(next) => self.current_cpu = Some(next),
            None => self.cut_tick_short(),
        }
    }

    fn next_running(&self, from: usize) -> Option<usize> {
        (from..self.cpus.len()).find(|cpu| self.running_on(*cpu).is_some())
    }

    /// The clock has moved: I/O and switches end, and the CPUs give up those who cannot go on.
    fn begin_tick(&mut self) {
        while let Some((_, esi)) = self.device.next_done().filter(|(at, _)| *at <= self.clock) {
            match self.esis[&esi].in_last_io {
                true => self.set_state(esi, State::Ended(Ending::Finished)),
                false => self.come_back(esi, Stopped::ForIo),
            }
        }
        for cpu in 0..self.cpus.len() {
            let Some(esi) = self.cpus[cpu].esi else { continue };
            if let Some(fate) = self.cpus[cpu].fate.take() {
                self.after_statement(cpu, esi, fate);
            } else if self.cpus[cpu].switch_ends == Some(self.clock) {
                self.set_state(esi, State::Running { cpu });
                self.events.push(Event::Loaded { tick: self.clock, esi });
            }
        }
        self.fill_queues();
    }

    fn after_statement(&mut self, cpu: usize, esi: EsiId, fate: Fate) {
        let Process { level, used, .. } = self.esis[&esi];
        let used_up = self.quanta.get(level).is_some_and(|quantum| used >= *quantum);
        match fate {
            Fate::Ends(ending) => return self.set_state(esi, State::Ended(ending)),
            Fate::Blocks(on) => self.set_state(esi, State::Blocked(on)),
            Fate::GoesOn if used_up => {
                self.join_group(esi, Group::Quantum, None);
                self.cpus[cpu].quantum_ended = Some(self.clock);
            }
            Fate::GoesOn => {}
        }
        if used_up {
            let (last_level, process) = (self.quanta.len() - 1, self.process(esi));
            (process.level, process.used) = (last_level.min(level + 1), 0);
        }
    }

    /// Takes in wake-ups and arrivals, unless a tick is in progress.
    fn fill_queues(&mut self) {
        if self.current_cpu.is_some() {
            return;
        }
        for esi in std::mem::take(&mut self.woken) {
            if let Some(State::Blocked(Wait::Token(_) | Wait::Parked(_))) = self.state(esi) {
                self.come_back(esi, Stopped::ForKey);
            }
        }
        self.admit_arrivals();
        if !self.entering.is_empty() && self.policy.is_classic() {
            self.enter_groups();
        }
    }
}
