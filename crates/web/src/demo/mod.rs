//! The token demonstration: lock clients around the real coordinator, in virtual time.
//!
//! This module plays the processes only. Who gets the token, the order of the queue, and when a
//! hold ends are the [`Coordinator`](redistinto_coordinator::Coordinator)'s decisions.
//!
//! A run is a function of its [`Plan`], so the server keeps nothing. To make a process hang half
//! way, a page asks again with that added, and gets the same past with another future.

mod central;
#[cfg(test)]
mod tests;

use central::{Central, LEASE_S};
use redistinto_protocol::messages::client::News;
use redistinto_protocol::text::count;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::ops::RangeInclusive;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const PROCESSES: RangeInclusive<usize> = 3..=8;
/// Longer than any well-behaved process here keeps the token.
const MAX_HOLD_S: u64 = 6;

/// A process's number, from 1.
type Id = usize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    processes: usize,
    /// Picks the order of the requests, and how long each process works.
    seed: u64,
    /// Whether requests name a longest hold.
    limited: bool,
    /// After that step, that process starts or stops being one that hangs on to the token.
    toggles: Vec<(usize, Id)>,
}

#[derive(Debug, Serialize)]
pub struct Run {
    order: Vec<Id>,
    max_hold_s: u64,
    /// The start, and then one for each second.
    steps: Vec<Step>,
}

/// What happened in one second, and how things stand after it.
#[derive(Debug, PartialEq, Serialize)]
struct Step {
    caption: String,
    message: Option<(Message, Id)>,
    states: Vec<State>,
    /// As the coordinator's table has them.
    holder: Option<Id>,
    queue: Vec<Id>,
    /// Seconds until the coordinator acts by itself.
    deadline_s: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Message {
    Request,
    Grant,
    Release,
    Revoke,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Idle,
    Waiting,
    Working,
    /// Its work is over, and it has not let go.
    Hanging,
    /// It has been told to let go.
    Revoked,
    Done,
    /// The token was taken from it.
    Lost,
}

struct Process {
    state: State,
    hangs: bool,
    /// How many requests of others it takes to do its work.
    work_s: u64,
    /// When that work is over.
    until_s: u64,
}

pub fn run(plan: &Plan) -> Result<Run, String> {
    if !PROCESSES.contains(&plan.processes) {
        return Err(format!("there are {} to {} processes", PROCESSES.start(), PROCESSES.end()));
    }
    if let Some((_, id)) = plan.toggles.iter().find(|(_, id)| !(1..=plan.processes).contains(id)) {
        return Err(format!("there is no process {id}"));
    }
    let draw = |id: Id, what: u8| xxh3_64_with_seed(&[id as u8, what], plan.seed);
    let mut order: Vec<Id> = (1..=plan.processes).collect();
    order.sort_by_key(|&id| draw(id, 0));
    let process =
        |id| Process { state: State::Idle, hangs: false, work_s: 2 + draw(id, 1) % 2, until_s: 0 };
    let mut play = Play {
        central: Central::new(plan.processes, plan.limited.then_some(MAX_HOLD_S)),
        processes: (1..=plan.processes).map(process).collect(),
        to_ask: order.iter().copied().collect(),
        steps: Vec::new(),
        stalled: false,
    };
    play.record(None, "The coordinator has the token, and its queue is empty.".into());
    loop {
        for (_, id) in plan.toggles.iter().filter(|(after, _)| *after == play.steps.len() - 1) {
            play.processes[id - 1].hangs ^= true;
        }
        let Some((message, caption)) = play.second() else { break };
        play.record(message, caption);
    }
    Ok(Run { order, max_hold_s: MAX_HOLD_S, steps: play.steps })
}

type Happening = (Option<(Message, Id)>, String);

struct Play {
    central: Central,
    processes: Vec<Process>,
    /// Those who have not asked yet, in the order in which they will.
    to_ask: VecDeque<Id>,
    steps: Vec<Step>,
    /// Whether the last step said that nothing more will happen.
    stalled: bool,
}

impl Play {
    /// Lets one second pass, in which one thing happens. None if nothing ever will.
    fn second(&mut self) -> Option<Happening> {
        let stalled = std::mem::take(&mut self.stalled);
        let inside = self.inside();
        self.central.pass_second();
        if let Some(id) = inside.filter(|id| self.central.holder() != Some(*id)) {
            self.process(id).state = State::Lost;
            let caption = format!(
                "P{id} has had {LEASE_S} s to let go. The coordinator takes the token back."
            );
            return Some((None, caption));
        }
        if let Some((id, news)) = self.central.next_news() {
            return Some(self.deliver(id, news));
        }
        let (now_s, no_more) = (self.central.now_s(), self.to_ask.is_empty());
        if let Some(id) = inside {
            let process = self.process(id);
            match (no_more || now_s > process.until_s, process.hangs, process.state) {
                (true, false, _) => return Some(self.release(id)),
                (true, true, State::Working) => process.state = State::Hanging,
                _ => {}
            }
        }
        if let Some(id) = self.to_ask.pop_front() {
            return Some(self.request(id));
        }
        self.stalled = inside.is_none() || self.central.deadline_s().is_none();
        (!(stalled && self.stalled)).then(|| (None, self.lull(inside)))
    }

    fn request(&mut self, id: Id) -> Happening {
        self.central.request(id);
        self.process(id).state = State::Waiting;
        let caption = match (self.central.holder(), self.central.queue().len()) {
            (Some(holder), place) if holder != id => format!(
                "P{id} asks for the token. P{holder} has it, so P{id} takes place {place} in the queue."
            ),
            _ => format!("P{id} asks for the token, which is free."),
        };
        (Some((Message::Request, id)), caption)
    }

    fn release(&mut self, id: Id) -> Happening {
        self.central.release(id);
        self.process(id).state = State::Done;
        let next = match self.central.holder() {
            Some(next) => format!("P{next} is first in the queue."),
            None => "No one is waiting.".into(),
        };
        (Some((Message::Release, id)), format!("P{id} leaves and gives the token back. {next}"))
    }

    fn deliver(&mut self, id: Id, news: News) -> Happening {
        let now_s = self.central.now_s();
        let process = self.process(id);
        if let News::Granted(..) = news {
            (process.state, process.until_s) = (State::Working, now_s + process.work_s);
            let caption =
                format!("The coordinator grants the token, and P{id} enters the critical section.");
            return (Some((Message::Grant, id)), caption);
        }
        process.state = State::Revoked;
        let caption = format!(
            "The longest hold, {MAX_HOLD_S} s, is over: P{id} is told to let go, and can write no more."
        );
        (Some((Message::Revoke, id)), caption)
    }

    /// The caption of a second without a message.
    fn lull(&self, inside: Option<Id>) -> String {
        let Some(id) = inside else { return self.summary() };
        let waiting = match self.central.queue().len() {
            0 => "No one else could enter".into(),
            waiting => count(waiting, "process waits", "processes wait"),
        };
        match (self.processes[id - 1].state, self.central.deadline_s()) {
            (_, None) => {
                format!("P{id} hangs on to the token. {waiting}, forever: this is the weakness.")
            }
            (State::Revoked, Some(left)) => {
                format!("P{id} does not answer. The coordinator gives it {left} s more.")
            }
            (_, Some(left)) => {
                format!(
                    "P{id} hangs on to the token. {waiting}; its longest hold ends in {left} s."
                )
            }
        }
    }

    fn summary(&self) -> String {
        let messages = self.steps.iter().filter(|step| step.message.is_some()).count();
        let processes = self.processes.len();
        format!(
            "All {processes} have had the token, one at a time and in the order they asked: {messages} messages."
        )
    }

    /// The process that believes it has the token.
    fn inside(&self) -> Option<Id> {
        let inside =
            |p: &Process| matches!(p.state, State::Working | State::Hanging | State::Revoked);
        self.processes.iter().position(inside).map(|index| index + 1)
    }

    fn process(&mut self, id: Id) -> &mut Process {
        &mut self.processes[id - 1]
    }

    fn record(&mut self, message: Option<(Message, Id)>, caption: String) {
        self.steps.push(Step {
            caption,
            message,
            states: self.processes.iter().map(|process| process.state).collect(),
            holder: self.central.holder(),
            queue: self.central.queue(),
            deadline_s: self.central.deadline_s(),
        });
    }
}
