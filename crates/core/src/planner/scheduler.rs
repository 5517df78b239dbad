//! One CPU: the clock, and each ESI's way through ready, running, blocked and ended.

use super::algorithm::{Algorithm, Ready};
use super::algorithms::hrrn::response_ratio;
use super::estimate::{exponential_average, remaining};
use super::io_device::IoDevice;
use super::ready_queue::ReadyQueue;
use redistinto_protocol::console::{EsiState, EsiView};
use redistinto_protocol::event::{Average, Candidate, Choice, Ending, Event, Reason, Wait};
use redistinto_protocol::messages::esi::Work;
use redistinto_protocol::{EsiId, Label, Prediction, Tick};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How many ended ESIs `ps` remembers.
const ENDED: usize = 10_000;
/// How many runners-up a choice names.
const RIVALS: usize = 7;

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub algorithm: &'static Algorithm,
    /// From 0 to 100: how much the last burst counts against the old estimate.
    pub alpha: f64,
    pub initial_estimate: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Expected(Tick),
    Ready(Ready),
    Running,
    Blocked(Wait),
    Ended(Ending),
}

/// An ESI's process control block.
struct Process {
    name: Label,
    state: State,
    estimate: f64,
    /// The ticks that it has run of its present burst.
    burst: Tick,
    arrived: Tick,
    /// All its ticks in ready.
    waiting: Tick,
    /// What is left of a job's CPU and I/O bursts, the present one first.
    bursts: VecDeque<Tick>,
    /// Whether the scheduler knows the lengths in `bursts`.
    bursts_known: bool,
}

impl Process {
    fn remaining(&self) -> f64 {
        remaining(self.estimate, self.burst)
    }

    /// Ends the burst, and returns how the next one was estimated. A burst of no ticks leaves the
    /// estimate alone.
    fn end_burst(&mut self, alpha: f64) -> Option<Average> {
        let (burst, previous) = (std::mem::take(&mut self.burst), self.estimate);
        (burst > 0).then(|| {
            self.estimate = exponential_average(alpha, burst, previous);
            Average { alpha, burst, previous }
        })
    }
}

pub struct Scheduler {
    pub policy: Policy,
    clock: Tick,
    esis: BTreeMap<EsiId, Process>,
    ready: ReadyQueue,
    /// How many times an ESI has entered it.
    entries: u64,
    running: Option<EsiId>,
    ended: VecDeque<EsiId>,
    device: IoDevice,
    /// Jobs by their time of arrival.
    expected: BTreeSet<(Tick, EsiId)>,
    pub last_choice: Option<Choice>,
    /// What has happened since the caller last emptied this.
    pub events: Vec<Event>,
}

impl Scheduler {
    pub fn new(policy: Policy) -> Self {
        let ready = ReadyQueue::new(policy.algorithm);
        let (clock, esis, entries, running, ended, device, expected, last_choice, events) =
            Default::default();
        Self {
            policy,
            clock,
            esis,
            ready,
            entries,
            running,
            ended,
            device,
            expected,
            last_choice,
            events,
        }
    }

    pub fn clock(&self) -> Tick {
        self.clock
    }

    pub fn state(&self, esi: EsiId) -> Option<&State> {
        self.esis.get(&esi).map(|process| &process.state)
    }

    pub fn has_work(&self) -> bool {
        self.running.is_some() || self.ready.len() > 0
    }

    /// When the next job arrives or comes back from I/O.
    pub fn next_wake_up(&self) -> Option<Tick> {
        self.device
            .next_done()
            .into_iter()
            .chain(self.expected.first().copied())
            .min()
            .map(|at| at.0)
    }

    /// Takes in a new ESI. A job's time of arrival must not be past.
    pub fn admit(&mut self, esi: EsiId, name: Label, work: Work) {
        self.events.push(Event::Admitted { tick: self.clock, esi, name: name.clone() });
        let mut process = Process {
            name,
            state: State::Expected(self.clock),
            estimate: self.policy.initial_estimate,
            burst: 0,
            arrived: self.clock,
            waiting: 0,
            bursts: VecDeque::new(),
            bursts_known: false,
        };
        match &work {
            Work::Nothing => {}
            Work::Script { estimate } => process.estimate = estimate.unwrap_or(process.estimate),
            Work::Job(job) => {
                process.arrived = job.arrival.unwrap_or(self.clock);
                process.state = State::Expected(process.arrived);
                process.bursts = job.bursts.iter().copied().collect();
                process.bursts_known = job.prediction == Prediction::Known;
                (process.estimate, process.burst) = match job.prediction {
                    Prediction::Known => (job.bursts[0] as f64, 0),
                    Prediction::First(estimate) => (estimate, 0),
                    Prediction::Previous { estimate, burst } => (estimate, burst),
                };
            }
        }
        self.expected.insert((process.arrived, esi));
        self.esis.insert(esi, process);
        if work == Work::Nothing {
            self.end(esi, Ending::Finished);
        }
        self.wake_due_jobs();
    }

    /// The ESI that gets the next order. Nothing is decided before this is asked.
    pub fn choose(&mut self) -> Option<EsiId> {
        if let Some(running) = self.running {
            if !self.ready.preempts(self.esis[&running].remaining(), self.clock) {
                return Some(running);
            }
            self.make_ready(running, Reason::Preempted, None);
        }
        let (tick, ready) = (self.clock, self.ready.len());
        let best = self.ready.best(tick, 1 + RIVALS);
        let mut rivals: Vec<_> = best.iter().map(|ready| self.candidate(ready)).collect();
        let winner = (!rivals.is_empty()).then(|| rivals.remove(0))?;
        self.enter(winner.esi, State::Running);
        self.running = Some(winner.esi);
        let choice =
            Choice { tick, algorithm: self.policy.algorithm.info(), winner, rivals, ready };
        self.last_choice = Some(choice.clone());
        self.events.push(Event::Dispatch(choice));
        self.running
    }

    /// A tick has passed in which `esi` ran a statement. Unless that blocked or failed, it
    /// `progressed`, and a job that has finished a CPU burst goes on to the I/O device.
    pub fn tick(&mut self, esi: EsiId, progressed: bool) {
        self.clock += 1;
        let (now, process) = (self.clock, self.process(esi));
        process.burst += 1;
        if progressed && let Some(left) = process.bursts.front_mut() {
            *left -= 1;
            if process.bursts.pop_front_if(|left| *left == 0).is_some()
                && let Some(ticks) = process.bursts.pop_front()
            {
                self.device.push(esi, ticks, now);
                self.block(esi, Wait::Io(ticks));
            }
        }
    }

    /// Lets up to `most` ticks pass with nothing running, stopping where a job becomes ready.
    /// Returns how many passed.
    pub fn idle(&mut self, most: Tick) -> Tick {
        let ticks = self.next_wake_up().map_or(most, |at| most.min(at - self.clock));
        self.events.push(Event::Idle { tick: self.clock, ticks });
        self.clock += ticks;
        self.wake_due_jobs();
        ticks
    }

    /// Readies the jobs whose time has come: those back from I/O, then the new ones.
    pub fn wake_due_jobs(&mut self) {
        while let Some((_, esi)) = self.device.next_done().filter(|(at, _)| *at <= self.clock) {
            let (alpha, process) = (self.policy.alpha, self.process(esi));
            let mut averaged = process.end_burst(alpha);
            if process.bursts_known {
                (process.estimate, averaged) = (process.bursts[0] as f64, None);
            }
            self.make_ready(esi, Reason::Woken, averaged);
        }
        while let Some(&(_, esi)) = self.expected.first().filter(|(at, _)| *at <= self.clock) {
            let alpha = self.policy.alpha;
            let averaged = self.process(esi).end_burst(alpha);
            self.make_ready(esi, Reason::New, averaged);
        }
    }

    pub fn block(&mut self, esi: EsiId, on: Wait) {
        self.enter(esi, State::Blocked(on.clone()));
        self.events.push(Event::Blocked { tick: self.clock, esi, on });
    }

    /// Readies an ESI that waits in a key's queue. Any other is left alone.
    pub fn wake(&mut self, esi: EsiId) {
        if let Some(State::Blocked(Wait::Token(_) | Wait::Parked(_))) = self.state(esi) {
            let alpha = self.policy.alpha;
            let averaged = self.process(esi).end_burst(alpha);
            self.make_ready(esi, Reason::Woken, averaged);
        }
    }

    pub fn end(&mut self, esi: EsiId, ending: Ending) {
        self.enter(esi, State::Ended(ending.clone()));
        let (tick, Process { name, arrived, waiting, .. }) = (self.clock, &self.esis[&esi]);
        let (name, turnaround, waiting) = (name.clone(), tick.saturating_sub(*arrived), *waiting);
        self.events.push(Event::End { tick, esi, name, ending, turnaround, waiting });
        self.ended.push_back(esi);
        if self.ended.len() > ENDED
            && let Some(oldest) = self.ended.pop_front()
        {
            self.esis.remove(&oldest);
        }
    }

    /// Every ESI, without its tokens.
    pub fn views(&self) -> Vec<EsiView> {
        let view = |(&esi, process): (&EsiId, &Process)| {
            let (state, ready) = match process.state.clone() {
                State::Expected(at) => (EsiState::Expected(at), None),
                State::Ready(ready) => (EsiState::Ready(ready.entered), Some(ready)),
                State::Running => (EsiState::Running, None),
                State::Blocked(on) => (EsiState::Blocked(on), None),
                State::Ended(ending) => (EsiState::Ended(ending), None),
            };
            let waited = ready.map(|ready| self.candidate(&ready)).map(|c| (c.waited, c.ratio));
            let (name, estimate, remaining) =
                (process.name.clone(), process.estimate, process.remaining());
            EsiView { esi, name, state, estimate, remaining, waited, tokens: Vec::new() }
        };
        self.esis.iter().map(view).collect()
    }

    /// The figures by which reports compare it.
    fn candidate(&self, ready: &Ready) -> Candidate {
        let Ready { esi, since, estimate, remaining, .. } = *ready;
        let ratio = response_ratio(ready, self.clock);
        Candidate { esi, estimate, remaining, waited: self.clock - since, ratio }
    }

    fn make_ready(&mut self, esi: EsiId, reason: Reason, averaged: Option<Average>) {
        let (tick, process) = (self.clock, &self.esis[&esi]);
        let (estimate, remaining) = (process.estimate, process.remaining());
        self.entries += 1;
        let ready = Ready { esi, entered: self.entries, since: tick, estimate, remaining };
        self.ready.insert(ready);
        self.enter(esi, State::Ready(ready));
        self.events.push(Event::Ready { tick, esi, reason, estimate, averaged });
    }

    /// Changes an ESI's state, taking it out of whichever queue it was in.
    fn enter(&mut self, esi: EsiId, state: State) {
        match std::mem::replace(&mut self.process(esi).state, state) {
            State::Expected(at) => _ = self.expected.remove(&(at, esi)),
            State::Ready(ready) => {
                self.ready.remove(&ready);
                self.process(esi).waiting += self.clock - ready.since;
            }
            State::Running => self.running = None,
            State::Blocked(Wait::Io(_)) => self.device.remove(esi, self.clock),
            State::Blocked(_) | State::Ended(_) => {}
        }
    }

    fn process(&mut self, esi: EsiId) -> &mut Process {
        self.esis.get_mut(&esi).expect("only a known ESI changes")
    }
}
