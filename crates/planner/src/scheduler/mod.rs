//! One CPU: the clock, and each ESI's way through ready, running, blocked and ended.
//!
//! A *burst* is the ticks that an ESI has run since it arrived or was last woken. On waking, and
//! only then, its estimate moves toward that burst:
//!
//! ```text
//! estimate = (alpha × burst + (100 − alpha) × estimate) / 100
//! ```

mod device;
mod ready;

use device::Device;
use ready::{Place, ReadyQueue, Waiting};
use redistinto_protocol::console::{EsiState, EsiView};
use redistinto_protocol::event::{Average, Choice, Ending, Event, Reason, Wait};
use redistinto_protocol::messages::esi::Work;
use redistinto_protocol::{Algorithm, EsiId, Label, Prediction, Tick};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How many ended ESIs `ps` remembers.
const ENDED: usize = 10_000;
/// How many runners-up a choice names.
const RIVALS: usize = 7;

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub algorithm: Algorithm,
    /// From 0 to 100: how much the last burst counts against the old estimate.
    pub alpha: f64,
    pub initial_estimate: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Expected(Tick),
    Ready(Place),
    Running,
    Blocked(Wait),
    Ended(Ending),
}

struct Process {
    name: Label,
    state: State,
    estimate: f64,
    burst: Tick,
    arrived: Tick,
    /// All its ticks in ready.
    waiting: Tick,
    /// What is left of a job's CPU and I/O bursts, the present one first.
    plan: VecDeque<Tick>,
    /// Whether the scheduler knows the lengths in `plan`.
    foreseen: bool,
}

impl Process {
    fn remaining(&self) -> f64 {
        (self.estimate - self.burst as f64).max(0.0)
    }

    /// Ends the burst. One of no ticks leaves the estimate alone.
    fn average(&mut self, alpha: f64) -> Option<Average> {
        let (burst, previous) = (std::mem::take(&mut self.burst), self.estimate);
        (burst > 0).then(|| {
            self.estimate = (alpha * burst as f64 + (100.0 - alpha) * previous) / 100.0;
            Average { alpha, burst, previous }
        })
    }
}

pub struct Scheduler {
    pub policy: Policy,
    clock: Tick,
    esis: BTreeMap<EsiId, Process>,
    ready: ReadyQueue,
    running: Option<EsiId>,
    ended: VecDeque<EsiId>,
    device: Device,
    /// Jobs by their time of arrival.
    expected: BTreeSet<(Tick, EsiId)>,
    pub last_choice: Option<Choice>,
    /// What has happened since the caller last emptied this.
    pub events: Vec<Event>,
}

impl Scheduler {
    pub fn new(policy: Policy) -> Self {
        let ready = ReadyQueue::new(policy.algorithm);
        let (clock, esis, running, ended, device, expected, last_choice, events) =
            Default::default();
        Self { policy, clock, esis, ready, running, ended, device, expected, last_choice, events }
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
    pub fn next_timed(&self) -> Option<Tick> {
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
            plan: VecDeque::new(),
            foreseen: false,
        };
        match &work {
            Work::Nothing => {}
            Work::Script { estimate } => process.estimate = estimate.unwrap_or(process.estimate),
            Work::Job(job) => {
                process.arrived = job.arrival.unwrap_or(self.clock);
                process.state = State::Expected(process.arrived);
                process.plan = job.bursts.iter().copied().collect();
                process.foreseen = job.prediction == Prediction::Known;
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
        self.release_timed();
    }

    /// The ESI that gets the next order. Nothing is decided before this is asked.
    pub fn choose(&mut self) -> Option<EsiId> {
        if let Some(running) = self.running {
            if !self.ready.preempts(self.esis[&running].remaining()) {
                return Some(running);
            }
            self.make_ready(running, Reason::Preempted, None);
        }
        let (tick, ready) = (self.clock, self.ready.len());
        let mut rivals = self.ready.best(tick, 1 + RIVALS);
        let winner = (!rivals.is_empty()).then(|| rivals.remove(0))?;
        self.enter(winner.esi, State::Running);
        self.running = Some(winner.esi);
        let choice = Choice { tick, algorithm: self.policy.algorithm, winner, rivals, ready };
        self.last_choice = Some(choice.clone());
        self.events.push(Event::Dispatch(choice));
        self.running
    }

    /// A tick has passed in which `esi` ran a statement. If that `progressed`, a job may be at the
    /// end of a CPU burst, and goes to the device at no extra cost.
    pub fn tick(&mut self, esi: EsiId, progressed: bool) {
        self.clock += 1;
        let (now, process) = (self.clock, self.process(esi));
        process.burst += 1;
        if progressed && let Some(left) = process.plan.front_mut() {
            *left -= 1;
            if process.plan.pop_front_if(|left| *left == 0).is_some()
                && let Some(ticks) = process.plan.pop_front()
            {
                self.device.push(esi, ticks, now);
                self.block(esi, Wait::Io(ticks));
            }
        }
    }

    /// Lets up to `most` ticks pass with nothing running, stopping where a job becomes ready.
    /// Returns how many passed.
    pub fn idle(&mut self, most: Tick) -> Tick {
        let ticks = self.next_timed().map_or(most, |at| most.min(at - self.clock));
        self.events.push(Event::Idle { tick: self.clock, ticks });
        self.clock += ticks;
        self.release_timed();
        ticks
    }

    /// Readies the jobs whose time has come: those back from I/O, then the new ones.
    pub fn release_timed(&mut self) {
        while let Some((_, esi)) = self.device.next_done().filter(|(at, _)| *at <= self.clock) {
            let (alpha, process) = (self.policy.alpha, self.process(esi));
            let mut averaged = process.average(alpha);
            if process.foreseen {
                (process.estimate, averaged) = (process.plan[0] as f64, None);
            }
            self.make_ready(esi, Reason::Woken, averaged);
        }
        while let Some(&(_, esi)) = self.expected.first().filter(|(at, _)| *at <= self.clock) {
            let alpha = self.policy.alpha;
            let averaged = self.process(esi).average(alpha);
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
            let averaged = self.process(esi).average(alpha);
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
            let (state, waiting) = match process.state.clone() {
                State::Expected(at) => (EsiState::Expected(at), None),
                State::Ready(place) => {
                    (EsiState::Ready(place.entered), Some(self.ready.get(place)))
                }
                State::Running => (EsiState::Running, None),
                State::Blocked(on) => (EsiState::Blocked(on), None),
                State::Ended(ending) => (EsiState::Ended(ending), None),
            };
            let waited = waiting.map(|waiting| waiting.at(self.clock)).map(|c| (c.waited, c.ratio));
            let (name, estimate, remaining) =
                (process.name.clone(), process.estimate, process.remaining());
            EsiView { esi, name, state, estimate, remaining, waited, tokens: Vec::new() }
        };
        self.esis.iter().map(view).collect()
    }

    fn make_ready(&mut self, esi: EsiId, reason: Reason, averaged: Option<Average>) {
        let (tick, process) = (self.clock, &self.esis[&esi]);
        let (estimate, remaining) = (process.estimate, process.remaining());
        let place = self.ready.push(Waiting { esi, estimate, remaining, since: tick });
        self.enter(esi, State::Ready(place));
        self.events.push(Event::Ready { tick, esi, reason, estimate, averaged });
    }

    /// Changes an ESI's state, taking it out of whichever queue it was in.
    fn enter(&mut self, esi: EsiId, state: State) {
        match std::mem::replace(&mut self.process(esi).state, state) {
            State::Expected(at) => _ = self.expected.remove(&(at, esi)),
            State::Ready(place) => {
                let since = self.ready.remove(place).map_or(self.clock, |waiting| waiting.since);
                self.process(esi).waiting += self.clock - since;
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
