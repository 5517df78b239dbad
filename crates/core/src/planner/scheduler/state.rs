//! All that the scheduler remembers, and the one function that changes an ESI's state.

use super::process::{Process, State, Turn};
use crate::planner::io_device::IoDevice;
use crate::planner::policy::Policy;
use crate::planner::ready_queue::ReadyQueue;
use redistinto_protocol::event::{Choice, Ending, Event, Wait};
use redistinto_protocol::{EsiId, Tick};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How many ended ESIs `ps` remembers.
const ENDED: usize = 10_000;

#[derive(Clone, Default)]
pub(super) struct Cpu {
    /// The ESI that runs here, or is being loaded.
    pub esi: Option<EsiId>,
    pub loaded: Loaded,
    /// When the context switch that is in progress ends.
    pub switch_ends: Option<Tick>,
    /// The last tick at which a quantum ended here and its ESI was still ready.
    pub quantum_ended: Option<Tick>,
    /// What becomes of its ESI when this tick ends, once that has run its statement.
    pub fate: Option<Fate>,
}

/// Whose context a CPU holds. It stays there while the CPU is idle.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Loaded {
    #[default]
    NeverUsed,
    /// A switch was cut short.
    NoOne,
    Esi(EsiId),
}

#[derive(Clone)]
pub(super) enum Fate {
    GoesOn,
    Blocks(Wait),
    Ends(Ending),
}

/// To drive it, [`add`](Self::add) ESIs and ask for the [`next_order`](Self::next_order). Answer
/// each order with [`ran`](Self::ran), and if there is none, let time pass with
/// [`idle`](Self::idle). All that happens is in [`events`](Self::events).
pub struct Scheduler {
    /// What has happened since the caller last emptied this.
    pub events: Vec<Event>,
    pub(super) policy: Policy,
    /// The quantum of each level, top first. Empty if no quantum applies.
    pub(super) quanta: Vec<Tick>,
    pub(super) clock: Tick,
    pub(super) esis: BTreeMap<EsiId, Process>,

    // The next two are by time of arrival.
    pub(super) expected: BTreeSet<(Tick, EsiId)>,
    pub(super) held: BTreeSet<(Tick, EsiId)>,
    /// Those that take up room under `multiprogramming`.
    pub(super) admitted: BTreeSet<EsiId>,
    pub(super) entering: BTreeMap<Turn, EsiId>,
    pub(super) ready: ReadyQueue,
    pub(super) cpus: Vec<Cpu>,
    pub(super) device: IoDevice,
    ended: VecDeque<EsiId>,

    /// The CPU whose statement is next, while a tick is in progress.
    pub(super) current_cpu: Option<usize>,
    /// Wake-ups that came during this tick.
    pub(super) woken: Vec<EsiId>,
    /// How many times an ESI has joined a group, and entered the ready queue.
    pub(super) joins: u64,
    pub(super) entries: u64,
    /// The next boost, unless no one has run since the last, so that it would change nothing.
    pub(super) boost_due: Option<Tick>,
    pub(super) last_choice: Option<Choice>,
}

impl Scheduler {
    /// The policy must have passed its `check`.
    pub fn new(policy: Policy) -> Self {
        Self {
            events: Vec::new(),
            quanta: policy.quanta(),
            clock: 0,
            esis: BTreeMap::new(),
            expected: BTreeSet::new(),
            held: BTreeSet::new(),
            admitted: BTreeSet::new(),
            entering: BTreeMap::new(),
            ready: ReadyQueue::new(policy.algorithm),
            cpus: vec![Cpu::default(); policy.cpus],
            device: IoDevice::new(policy.io),
            ended: VecDeque::new(),
            current_cpu: None,
            woken: Vec::new(),
            joins: 0,
            entries: 0,
            boost_due: None,
            last_choice: None,
            policy,
        }
    }

    /// Changes an ESI's state: takes it out of the place that it was in, and puts it in the new one.
    pub(super) fn set_state(&mut self, esi: EsiId, state: State) {
        let now = self.clock;
        let process = self.esis.get_mut(&esi).expect("only a known ESI changes");
        match std::mem::replace(&mut process.state, state) {
            State::Expected => _ = self.expected.remove(&(process.arrival, esi)),
            State::Held => {
                self.held.remove(&(process.arrival, esi));
                process.figures.admission = now - process.arrival;
            }
            State::Entering(entering) => _ = self.entering.remove(&entering.turn),
            State::Ready(ready) => {
                self.ready.remove(&ready);
                process.figures.waiting += now - ready.since;
            }
            State::Switching { cpu, since } => {
                self.cpus[cpu] = Cpu { loaded: Loaded::NoOne, ..Cpu::default() };
                process.figures.waiting += now - since;
            }
            State::Running { cpu } => self.cpus[cpu].esi = None,
            State::Blocked(Wait::Io(_)) => self.events.extend(self.device.remove(esi, now)),
            State::Blocked(_) | State::Ended(_) => {}
        }
        match process.state {
            State::Expected => _ = self.expected.insert((process.arrival, esi)),
            State::Held => _ = self.held.insert((process.arrival, esi)),
            State::Entering(entering) => _ = self.entering.insert(entering.turn, esi),
            State::Ready(ready) => self.ready.insert(ready),
            State::Switching { cpu, .. } | State::Running { cpu } => {
                (self.cpus[cpu].esi, self.cpus[cpu].loaded) = (Some(esi), Loaded::Esi(esi));
            }
            State::Blocked(ref on) => {
                self.events.push(Event::Blocked { tick: now, esi, on: on.clone() });
                if let Wait::Io(ticks) = *on {
                    self.events.extend(self.device.push(esi, ticks, now));
                }
            }
            State::Ended(ref ending) => {
                process.figures.turnaround = now.saturating_sub(process.arrival);
                let (name, ending, figures) =
                    (process.name.clone(), ending.clone(), process.figures);
                self.events.push(Event::End { tick: now, esi, name, ending, figures });
                self.admitted.remove(&esi);
                self.ended.push_back(esi);
                if self.ended.len() > ENDED
                    && let Some(oldest) = self.ended.pop_front()
                {
                    self.esis.remove(&oldest);
                }
            }
        }
    }

    pub(super) fn process(&mut self, esi: EsiId) -> &mut Process {
        self.esis.get_mut(&esi).expect("only a known ESI changes")
    }
}
