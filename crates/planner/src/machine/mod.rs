//! The planner's state machine: one input in, [`Output`]s out. It needs no clock but its own.
//!
//! It does one thing at a time: an order, or a request that changes something at the coordinator.
//! Whatever comes up meanwhile (a lost ESI, an arrival, a command) waits for the gap before the
//! next order. So nothing takes effect inside a statement, and equal inputs give an equal schedule.

mod commands;
mod esis;
mod operators;

use crate::scheduler::{Policy, Scheduler};
use commands::Pace;
use operators::{Asker, Operators};
use redistinto_protocol::console::{Command, Reply};
use redistinto_protocol::event::{Ending, Event};
use redistinto_protocol::messages::esi::{Arrival, Order};
use redistinto_protocol::messages::planner::{News, Request};
use redistinto_protocol::messages::{Greeting, ToPlanner, Welcome, operator};
use redistinto_protocol::{ConnId, EsiId, Key, RequestId};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

/// The lease until the coordinator has told the real one.
const DEFAULT_LEASE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Config {
    pub policy: Policy,
    pub blocked_keys: Vec<Key>,
    pub paused: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// The coordinator has welcomed the planner, with this lease.
    Joined(Duration),
    Coordinator(News),
    CoordinatorLost,
    Message(ConnId, ToPlanner),
    /// Comes once for each connection, also for one that the machine itself closed.
    Closed(ConnId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Coordinator(RequestId, Request),
    Greet(ConnId, Greeting<()>),
    Esi(ConnId, Order),
    Operator(ConnId, operator::News),
    Close(ConnId),
    /// The console has the blocked keys, and ESIs can run.
    Ready,
    /// Someone said `quit`.
    Quit,
}

/// What the coordinator's answer to a request is for.
enum Purpose {
    Claim,
    Nothing,
    Admit(ConnId, Arrival),
    Lose(EsiId),
    Kill(Asker, EsiId),
    Park(Asker, EsiId, Key),
    /// The answer goes to the asker as it is.
    Relay(Asker),
    Ps(Asker),
}

pub struct Planner {
    scheduler: Scheduler,
    pace: Pace,
    blocked_keys: Vec<Key>,
    lease: Duration,
    joined: bool,
    outputs: Vec<Output>,

    requests: BTreeMap<RequestId, Purpose>,
    last_request: u64,
    /// The request that everything else waits for.
    awaited: Option<RequestId>,
    /// The ESI whose order is out.
    ordered: Option<EsiId>,
    /// Wake-ups that came during either. They happen when it ends.
    woken: Vec<EsiId>,

    losses: VecDeque<EsiId>,
    arrivals: VecDeque<(ConnId, Arrival)>,
    commands: VecDeque<(Asker, Command)>,

    last_esi: u64,
    /// Each ESI's connection, with its id once it has one.
    conns: HashMap<ConnId, Option<EsiId>>,
    live: BTreeMap<EsiId, esis::Live>,
    /// The jobs among them, by name.
    jobs: BTreeMap<String, EsiId>,
    operators: Operators,
    /// What the coordinator was last told of whether anyone watches.
    told_watched: bool,
}

impl Planner {
    pub fn new(config: Config) -> Self {
        Self {
            scheduler: Scheduler::new(config.policy),
            pace: if config.paused { Pace::Paused } else { Pace::Running },
            blocked_keys: config.blocked_keys,
            lease: DEFAULT_LEASE,
            joined: false,
            outputs: Vec::new(),
            requests: BTreeMap::new(),
            last_request: 0,
            awaited: None,
            ordered: None,
            woken: Vec::new(),
            losses: VecDeque::new(),
            arrivals: VecDeque::new(),
            commands: VecDeque::new(),
            last_esi: 0,
            conns: HashMap::new(),
            live: BTreeMap::new(),
            jobs: BTreeMap::new(),
            operators: Operators::default(),
            told_watched: false,
        }
    }

    pub fn step(&mut self, input: Input) {
        match input {
            Input::Joined(lease) => {
                (self.joined, self.lease, self.told_watched) = (true, lease, false);
                self.await_request(Request::Claim(self.blocked_keys.clone()), Purpose::Claim);
            }
            Input::Coordinator(news) => self.hear(news),
            Input::CoordinatorLost => self.lose_coordinator(),
            Input::Message(conn, message) => self.receive(conn, message),
            Input::Closed(conn) => self.part(conn),
        }
        self.advance();
        self.publish();
    }

    /// What the steps so far want done, in order. The caller carries it out and empties it.
    pub fn outputs(&mut self) -> &mut Vec<Output> {
        &mut self.outputs
    }

    /// Whether an order is out, so that more events are on their way.
    pub fn is_running(&self) -> bool {
        self.ordered.is_some()
    }

    /// Does the next thing, until there is one to wait for.
    fn advance(&mut self) {
        while self.awaited.is_none() {
            // An ESI lost with its order out may never answer, so that one cannot wait.
            let urgent = |lost: &EsiId| self.ordered.is_none_or(|ordered| ordered == *lost);
            if let Some(lost) = self.losses.iter().position(urgent) {
                let lost = self.losses.remove(lost).filter(|lost| self.live.contains_key(lost));
                lost.into_iter()
                    .for_each(|esi| self.await_request(Request::Lose(esi), Purpose::Lose(esi)));
                continue;
            }
            if self.ordered.is_some() {
                return;
            }
            self.apply_wakes();
            if self.finish_pace() {
                continue;
            }
            if self.joined && self.told_watched != self.operators.any_watches() {
                self.told_watched ^= true;
                self.request(Request::Watch(self.told_watched), Purpose::Nothing);
            }
            if let Some((asker, command)) = self.commands.pop_front() {
                self.run(asker, command);
            } else if let Some((conn, arrival)) = self.arrivals.pop_front_if(|_| self.joined) {
                self.consider(conn, arrival);
            } else if !self.pass_time() {
                return;
            }
        }
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Ran(ran) => self.ran(ran),
            News::Woken(esi) => self.woken.push(esi),
            News::Gone(esi) => self.losses.push_back(esi),
            News::Event(event) => self.scheduler.events.push(Event::Cluster(event)),
            News::Deferred(id) => _ = self.awaited.take_if(|awaited| *awaited == id),
            News::Reply(id, reply) => self.answered(id, reply),
            News::Holdings(id, holdings) => {
                if let Some(Purpose::Ps(asker)) = self.requests.remove(&id) {
                    self.ps(asker, holdings);
                }
            }
        }
    }

    fn answered(&mut self, id: RequestId, reply: Reply) {
        self.awaited.take_if(|awaited| *awaited == id);
        match self.requests.remove(&id) {
            Some(Purpose::Claim) if reply.is_ok() => {
                self.scheduler.events.push(Event::Coordinator { connected: true });
                self.publish();
                self.outputs.push(Output::Ready);
            }
            Some(Purpose::Admit(conn, arrival)) => match reply {
                Ok(_) => self.admit(conn, arrival),
                Err(_) if !self.joined => {
                    self.outputs.push(Output::Esi(conn, Order::Ended(Ending::Lost)))
                }
                Err(reason) => self.refuse(conn, reason),
            },
            Some(Purpose::Lose(esi)) => self.end(esi, Ending::Lost),
            Some(Purpose::Kill(asker, esi)) => self.killed(asker, esi, reply),
            Some(Purpose::Park(asker, esi, key)) => self.parked(asker, esi, key, reply),
            Some(Purpose::Relay(asker)) => self.reply(asker, reply),
            Some(Purpose::Ps(asker)) => self.ps(asker, Vec::new()),
            Some(Purpose::Claim | Purpose::Nothing) | None => {}
        }
    }

    /// The tokens died with the coordinator, so no ESI can go on.
    fn lose_coordinator(&mut self) {
        self.joined = false;
        self.woken.clear();
        self.scheduler.events.push(Event::Coordinator { connected: false });
        while let Some(&esi) = self.live.keys().next() {
            self.end(esi, Ending::Lost);
        }
        while let Some(&id) = self.requests.keys().next() {
            self.answered(id, Err("the coordinator was lost".into()));
        }
        if self.pace.asker().is_some() {
            self.set_pace(Pace::Paused, Err("the coordinator was lost".into()));
        }
    }

    fn receive(&mut self, conn: ConnId, message: ToPlanner) {
        let known = self.conns.contains_key(&conn) || self.operators.contains(conn);
        let welcome = Output::Greet(conn, Ok(Welcome { lease: self.lease, terms: () }));
        match message {
            ToPlanner::Esi(arrival) if !known => {
                self.outputs.push(welcome);
                self.conns.insert(conn, None);
                self.arrivals.push_back((conn, arrival));
            }
            ToPlanner::Operator(watch) if !known => {
                self.outputs.push(welcome);
                self.operators.add(conn, watch, &mut self.outputs);
            }
            ToPlanner::Command(id, command) if self.operators.may_ask(conn) => {
                self.command(Asker(conn, id), command);
            }
            ToPlanner::Seen(events) => self.operators.has_seen(conn, events),
            _ => {
                tracing::warn!("closed connection {conn}: it spoke out of turn");
                self.outputs.push(Output::Close(conn));
                self.part(conn);
            }
        }
    }

    fn part(&mut self, conn: ConnId) {
        self.operators.remove(conn);
        self.losses.extend(self.conns.remove(&conn).flatten());
    }

    fn request(&mut self, request: Request, purpose: Purpose) -> RequestId {
        self.last_request += 1;
        let id = RequestId(self.last_request);
        self.requests.insert(id, purpose);
        if self.joined {
            self.outputs.push(Output::Coordinator(id, request));
        } else {
            self.answered(id, Err("the planner is waiting for the coordinator".into()));
        }
        id
    }

    fn await_request(&mut self, request: Request, purpose: Purpose) {
        self.awaited = Some(self.request(request, purpose)).filter(|_| self.joined);
    }

    fn apply_wakes(&mut self) {
        if self.ordered.is_none() && self.awaited.is_none() {
            self.woken.drain(..).for_each(|esi| self.scheduler.wake(esi));
        }
    }

    /// Answers a command, after the events that it caused.
    fn reply(&mut self, asker: Asker, reply: Reply) {
        self.apply_wakes();
        self.publish();
        self.operators.reply(asker, reply, &mut self.outputs);
    }

    fn publish(&mut self) {
        for event in self.scheduler.events.drain(..) {
            self.operators.publish(event, &mut self.outputs);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use redistinto_protocol::console::Answer;
    use redistinto_protocol::messages::esi::Work;
    use redistinto_protocol::{Algorithm, Label, Secret};

    #[test]
    fn an_esi_whose_coordinator_dies_during_its_admission_is_lost_and_not_refused() {
        let policy = Policy { algorithm: Algorithm::Fifo, alpha: 50.0, initial_estimate: 5.0 };
        let mut planner = Planner::new(Config { policy, blocked_keys: Vec::new(), paused: false });
        let arrival = Arrival {
            secret: Secret(1),
            name: Label::new("a"),
            work: Work::Script { estimate: None },
        };
        for input in [
            Input::Joined(DEFAULT_LEASE),
            Input::Coordinator(News::Reply(RequestId(1), Ok(Answer::Done(String::new())))),
            Input::Message(ConnId(1), ToPlanner::Esi(arrival)),
            Input::CoordinatorLost,
        ] {
            planner.step(input);
        }
        assert_eq!(
            planner.outputs().last(),
            Some(&Output::Esi(ConnId(1), Order::Ended(Ending::Lost)))
        );
    }
}
