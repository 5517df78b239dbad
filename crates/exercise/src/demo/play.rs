//! Plays the processes, one second at a time.

use super::model::{Id, Message, Plan, Run, State, Step};
use redistinto_core::client::Event;
use redistinto_core::cluster::{Cluster, Output, Settings};
use redistinto_core::planner::{Config, Policy, algorithms::fifo};
use redistinto_protocol::lang::{counted, tr};
use redistinto_protocol::messages::client::Wait;
use redistinto_protocol::{Distribution, Eviction, Key, Label, Layout, RequestId};
use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub const PROCESSES: RangeInclusive<usize> = 3..=8;
/// Longer than any well-behaved process here keeps the token.
pub const MAX_HOLD_S: u64 = 6;
/// How long the coordinator waits for a holder that it has told to release the token.
pub const LEASE_S: u64 = 3;

struct Process {
    state: State,
    hangs: bool,
    request: Option<RequestId>,
    /// How long it works in the critical section.
    work_s: u64,
    /// When that work is over.
    until_s: u64,
}

pub fn run(plan: &Plan) -> Result<Run, String> {
    if !PROCESSES.contains(&plan.processes) {
        return Err(tr!(
            "there are {} to {} processes",
            "hay de {} a {} procesos",
            PROCESSES.start(),
            PROCESSES.end()
        ));
    }
    if let Some((_, id)) = plan.toggles.iter().find(|(_, id)| !(1..=plan.processes).contains(id)) {
        return Err(tr!("there is no process {id}", "no existe el proceso {id}"));
    }
    let random = |id: Id, what: u8| xxh3_64_with_seed(&[id as u8, what], plan.seed);
    let mut order: Vec<Id> = (1..=plan.processes).collect();
    order.sort_by_key(|&id| random(id, 0));
    let process = |id| Process {
        state: State::Idle,
        hangs: false,
        request: None,
        work_s: 2 + random(id, 1) % 2,
        until_s: 0,
    };
    let mut play = Play {
        cluster: cluster(),
        key: "token".parse().expect("it is a key"),
        max_hold: plan.limited.then_some(Duration::from_secs(MAX_HOLD_S)),
        undelivered: VecDeque::new(),
        processes: (1..=plan.processes).map(process).collect(),
        yet_to_ask: order.iter().copied().collect(),
        steps: Vec::new(),
        stalled: false,
    };
    (1..=plan.processes).for_each(|id| play.cluster.add_client(Label::new(&format!("P{id}"))));
    play.run_for(0);
    play.record(
        None,
        tr!(
            "The coordinator has the token, and its queue is empty.",
            "El coordinador tiene el token, y su cola está vacía."
        ),
    );
    loop {
        for (_, id) in plan.toggles.iter().filter(|(after, _)| *after == play.steps.len() - 1) {
            play.processes[id - 1].hangs ^= true;
        }
        let Some((message, caption)) = play.next_second() else { break };
        play.record(message, caption);
    }
    Ok(Run { order, max_hold_s: MAX_HOLD_S, steps: play.steps })
}

/// No ESI runs and no value is written, so only the lease matters.
fn cluster() -> Cluster {
    let policy = Policy::new(&fifo::ALGORITHM);
    Cluster::new(Settings {
        distribution: Distribution::El,
        layout: Layout { entries: 1, entry_size: 1, evicted: Eviction::Keep },
        lease: Duration::from_secs(LEASE_S),
        planner: Config { policy, blocked_keys: Vec::new(), paused: true },
        instances: Vec::new(),
    })
}

/// The message of one second, if it has one, and its caption.
type Captioned = (Option<(Message, Id)>, String);

struct Play {
    cluster: Cluster,
    key: Key,
    max_hold: Option<Duration>,
    /// Grants and revocations that the page has not shown yet. It shows one message a second.
    undelivered: VecDeque<(Message, Id)>,
    processes: Vec<Process>,
    /// The processes that have not asked yet, in the order in which they will.
    yet_to_ask: VecDeque<Id>,
    steps: Vec<Step>,
    /// Whether the last step said that nothing more will happen.
    stalled: bool,
}

impl Play {
    /// Lets one second pass, in which one thing happens. None if nothing ever will.
    fn next_second(&mut self) -> Option<Captioned> {
        let stalled = std::mem::take(&mut self.stalled);
        let inside = self.in_critical_section();
        self.run_for(1);
        if let Some(id) = inside.filter(|id| self.holder() != Some(*id)) {
            self.process(id).state = State::Lost;
            let caption = tr!(
                "P{id} has had {LEASE_S} s to let go. The coordinator takes the token back.",
                "P{id} tuvo {LEASE_S} s para soltar el token. El coordinador lo recupera."
            );
            return Some((None, caption));
        }
        if let Some((message, id)) = self.undelivered.pop_front() {
            return Some(self.deliver(message, id));
        }
        let (now_s, no_more) = (self.cluster.now().as_secs(), self.yet_to_ask.is_empty());
        if let Some(id) = inside {
            let process = self.process(id);
            match (no_more || now_s > process.until_s, process.hangs, process.state) {
                (true, false, _) => return Some(self.release(id)),
                (true, true, State::Working) => process.state = State::Hanging,
                _ => {}
            }
        }
        if let Some(id) = self.yet_to_ask.pop_front() {
            return Some(self.request(id));
        }
        self.stalled = inside.is_none() || self.deadline_s().is_none();
        (!(stalled && self.stalled)).then(|| (None, self.idle_caption(inside)))
    }

    fn request(&mut self, id: Id) -> Captioned {
        let (key, max_hold) = (self.key.clone(), self.max_hold);
        let asked = self
            .cluster
            .act(id - 1, |session| session.lock(key, Wait::Forever, max_hold, true, ()));
        self.process(id).request = asked.flatten();
        self.run_for(0);
        self.process(id).state = State::Waiting;
        let caption = match (self.holder(), self.queue().len()) {
            (Some(holder), place) if holder != id => tr!(
                "P{id} asks for the token. P{holder} has it, so P{id} takes place {place} in the queue.",
                "P{id} pide el token. Lo tiene P{holder}, así que P{id} ocupa el lugar {place} de la cola."
            ),
            _ => tr!(
                "P{id} asks for the token, which is free.",
                "P{id} pide el token, que está libre."
            ),
        };
        (Some((Message::Request, id)), caption)
    }

    fn release(&mut self, id: Id) -> Captioned {
        if let Some(claim) = self.process(id).request {
            self.cluster.act(id - 1, |session| session.release(claim));
        }
        self.run_for(0);
        self.process(id).state = State::Done;
        let next = match self.holder() {
            Some(next) => {
                tr!("P{next} is first in the queue.", "P{next} es el primero de la cola.")
            }
            None => tr!("No one is waiting.", "Nadie espera."),
        };
        (
            Some((Message::Release, id)),
            tr!(
                "P{id} leaves and gives the token back. {next}",
                "P{id} sale y devuelve el token. {next}"
            ),
        )
    }

    fn deliver(&mut self, message: Message, id: Id) -> Captioned {
        let now_s = self.cluster.now().as_secs();
        let process = self.process(id);
        if message == Message::Grant {
            (process.state, process.until_s) = (State::Working, now_s + process.work_s);
            let caption = tr!(
                "The coordinator grants the token, and P{id} enters the critical section.",
                "El coordinador concede el token, y P{id} entra a la sección crítica."
            );
            return (Some((Message::Grant, id)), caption);
        }
        process.state = State::Revoked;
        let caption = tr!(
            "The longest hold, {MAX_HOLD_S} s, is over: P{id} is told to let go, and can write no more.",
            "Se cumplió la retención máxima, de {MAX_HOLD_S} s: P{id} debe soltar el token, y ya no puede escribir."
        );
        (Some((Message::Revoke, id)), caption)
    }

    /// The caption of a second without a message.
    fn idle_caption(&self, inside: Option<Id>) -> String {
        let Some(id) = inside else { return self.summary() };
        let waiting = match self.queue().len() {
            0 => tr!("No one else could enter", "Nadie más podría entrar"),
            waiting => counted(
                waiting,
                ["process waits", "processes wait"],
                ["proceso espera", "procesos esperan"],
            ),
        };
        match (self.processes[id - 1].state, self.deadline_s()) {
            (_, None) => {
                tr!(
                    "P{id} hangs on to the token. {waiting}, forever: this is the weakness.",
                    "P{id} retiene el token. {waiting}, indefinidamente: este es el punto débil."
                )
            }
            (State::Revoked, Some(left)) => {
                tr!(
                    "P{id} does not answer. The coordinator gives it {left} s more.",
                    "P{id} no responde. El coordinador le da {left} s más."
                )
            }
            (_, Some(left)) => {
                tr!(
                    "P{id} hangs on to the token. {waiting}; its longest hold ends in {left} s.",
                    "P{id} retiene el token. {waiting}; su retención máxima vence en {left} s."
                )
            }
        }
    }

    fn summary(&self) -> String {
        let messages = self.steps.iter().filter(|step| step.message.is_some()).count();
        let processes = self.processes.len();
        tr!(
            "All {processes} have had the token, one at a time and in the order they asked: {messages} messages.",
            "Los {processes} tuvieron el token, de a uno y en el orden en que lo pidieron: {messages} mensajes."
        )
    }

    fn run_for(&mut self, seconds: u64) {
        for output in self.cluster.run_for(Duration::from_secs(seconds)) {
            self.undelivered.extend(match output {
                Output::Client(index, Event::Locked(..)) => Some((Message::Grant, index + 1)),
                Output::Client(index, Event::Revoked(..)) => Some((Message::Revoke, index + 1)),
                _ => None,
            });
        }
    }

    fn holder(&self) -> Option<Id> {
        let holder = self.cluster.coordinator().tokens().holder(&self.key)?;
        Some(self.cluster.client_index(holder)? + 1)
    }

    fn queue(&self) -> Vec<Id> {
        let queue = self.cluster.coordinator().tokens().queue(&self.key);
        queue.filter_map(|waiter| Some(self.cluster.client_index(waiter.party)? + 1)).collect()
    }

    fn deadline_s(&self) -> Option<u64> {
        self.cluster.coordinator().deadline().map(|at| (at - self.cluster.now()).as_secs())
    }

    /// The process that believes it has the token.
    fn in_critical_section(&self) -> Option<Id> {
        let inside =
            |p: &Process| matches!(p.state, State::Working | State::Hanging | State::Revoked);
        self.processes.iter().position(inside).map(|index| index + 1)
    }

    fn process(&mut self, id: Id) -> &mut Process {
        &mut self.processes[id - 1]
    }

    fn record(&mut self, message: Option<(Message, Id)>, caption: String) {
        let about_to_be_granted = |id: &Id| self.undelivered.contains(&(Message::Grant, *id));
        let next = self.holder().filter(about_to_be_granted);
        self.steps.push(Step {
            caption,
            message,
            states: self.processes.iter().map(|process| process.state).collect(),
            holder: self.holder().filter(|_| next.is_none()),
            queue: next.into_iter().chain(self.queue()).collect(),
            deadline_s: self.deadline_s().filter(|_| next.is_none()),
        });
    }
}
