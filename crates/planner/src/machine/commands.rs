//! Console commands, and the pace that they set.

use super::{Asker, Output, Planner, Purpose};
use crate::scheduler::State;
use redistinto_protocol::console::{Answer, Command, Processes, Reply};
use redistinto_protocol::event::{Ending, Wait};
use redistinto_protocol::limits::TICKS;
use redistinto_protocol::messages::planner::Request;
use redistinto_protocol::{EsiId, Key, Tick};

/// How far time may go.
#[derive(Clone, Copy)]
pub(super) enum Pace {
    Paused,
    Running,
    /// `step`, with the ticks left.
    Steps(Asker, Tick),
    Settle(Asker),
}

impl Pace {
    /// Who waits for this pace to end.
    pub fn asker(self) -> Option<Asker> {
        match self {
            Self::Steps(asker, _) | Self::Settle(asker) => Some(asker),
            Self::Paused | Self::Running => None,
        }
    }

    pub fn spend(&mut self, ticks: Tick) {
        if let Self::Steps(_, left) = self {
            *left -= ticks;
        }
    }
}

impl Planner {
    /// A question is answered at once; a change waits for the end of the statement.
    pub(super) fn command(&mut self, asker: Asker, command: Command) {
        match command {
            Command::Ask(_) | Command::Ps | Command::Why | Command::Help | Command::Quit => {
                self.run(asker, command);
            }
            change => self.commands.push_back((asker, change)),
        }
    }

    pub(super) fn run(&mut self, asker: Asker, command: Command) {
        let tick = self.scheduler.clock();
        let interrupted = Err(format!("`{}` cut it short at tick {tick}", command.name()));
        match command {
            Command::Pause => {
                self.set_pace(Pace::Paused, interrupted);
                self.reply(asker, done(format!("paused at tick {tick}")));
            }
            Command::Resume => {
                self.set_pace(Pace::Running, interrupted);
                self.reply(asker, done(format!("running from tick {tick}")));
            }
            Command::Step(ticks) if ticks > TICKS => {
                self.reply(asker, Err(format!("a step has at most {TICKS} ticks")));
            }
            Command::Step(ticks) => self.set_pace(Pace::Steps(asker, ticks), interrupted),
            Command::Settle => self.set_pace(Pace::Settle(asker), interrupted),
            Command::Block(key, esi) => match self.scheduler.state(esi) {
                Some(State::Ready(_) | State::Running) => {
                    self.await_request(
                        Request::Park(esi, key.clone()),
                        Purpose::Park(asker, esi, key),
                    );
                }
                state => {
                    let state = self.describe(esi, state);
                    self.reply(
                        asker,
                        Err(format!("{state}; only a ready or running ESI can be blocked")),
                    );
                }
            },
            Command::Kill(esi) if !(1..=self.last_esi).contains(&esi.0) => {
                self.reply(asker, Err(self.describe(esi, None)));
            }
            Command::Kill(esi) => self.await_request(Request::Kill(esi), Purpose::Kill(asker, esi)),
            Command::Unblock(key) => {
                self.await_request(Request::Unblock(key), Purpose::Relay(asker))
            }
            Command::Ask(query) => _ = self.request(Request::Ask(query), Purpose::Relay(asker)),
            Command::Ps => _ = self.request(Request::Holdings, Purpose::Ps(asker)),
            Command::Why => {
                let choice = self.scheduler.last_choice.clone().map(Answer::Why);
                self.reply(
                    asker,
                    choice.map_or_else(|| done("no ESI has been chosen yet".into()), Ok),
                );
            }
            Command::Help => self.reply(asker, done(redistinto_view::grammar::help(&[]))),
            Command::Quit => {
                self.reply(asker, done("stopping".into()));
                self.outputs.push(Output::Quit);
            }
        }
    }

    /// Changes the pace. Whoever waited for the old one gets `reply`.
    pub(super) fn set_pace(&mut self, pace: Pace, reply: Reply) {
        if let Some(asker) = std::mem::replace(&mut self.pace, pace).asker() {
            self.reply(asker, reply);
        }
    }

    /// Pauses if a `step` or a `settle` is complete, and says whether it was.
    pub(super) fn finish_pace(&mut self) -> bool {
        let pending = || self.scheduler.has_work() || self.scheduler.next_timed().is_some();
        let how = match self.pace {
            Pace::Steps(_, 0) => "paused",
            Pace::Settle(_) if self.arrivals.is_empty() && !pending() => "settled",
            _ => return false,
        };
        self.set_pace(Pace::Paused, done(format!("{how} at tick {}", self.scheduler.clock())));
        true
    }

    /// Gives an order or lets ticks pass idle, if the pace allows, and says whether it did.
    pub(super) fn pass_time(&mut self) -> bool {
        let idle = match self.pace {
            Pace::Paused => return false,
            Pace::Steps(_, left) => Some(left),
            Pace::Running | Pace::Settle(_) => self.scheduler.next_timed().map(|_| Tick::MAX),
        };
        if self.operators.any_lags() {
            return false;
        }
        match (self.scheduler.choose(), idle) {
            (Some(esi), _) => self.order(esi),
            (None, Some(most)) => self.pace.spend(self.scheduler.idle(most)),
            (None, None) => return false,
        }
        true
    }

    pub(super) fn killed(&mut self, asker: Asker, esi: EsiId, reply: Reply) {
        let was = if self.live.contains_key(&esi) { "killed" } else { "cleared up after" };
        if reply.is_ok() {
            self.end(esi, Ending::Killed);
        }
        let reply = match reply {
            Ok(Answer::Done(tokens)) => done(format!("{was} ESI {esi}; {tokens}")),
            other => other,
        };
        self.reply(asker, reply);
    }

    pub(super) fn parked(&mut self, asker: Asker, esi: EsiId, key: Key, reply: Reply) {
        if reply.is_ok() {
            self.scheduler.block(esi, Wait::Parked(key));
        }
        self.reply(asker, reply);
    }

    pub(super) fn ps(&mut self, asker: Asker, holdings: Vec<(EsiId, Key)>) {
        let mut esis = self.scheduler.views();
        for (esi, key) in holdings {
            if let Ok(at) = esis.binary_search_by_key(&esi, |view| view.esi) {
                esis[at].tokens.push(key);
            }
        }
        let (tick, algorithm) = (self.scheduler.clock(), self.scheduler.policy.algorithm);
        let paused = matches!(self.pace, Pace::Paused);
        self.reply(asker, Ok(Answer::Ps(Processes { tick, algorithm, paused, esis })));
    }

    fn describe(&self, esi: EsiId, state: Option<&State>) -> String {
        match state {
            None if !(1..=self.last_esi).contains(&esi.0) => format!("there is no ESI {esi}"),
            Some(State::Expected(at)) => format!("ESI {esi} arrives at tick {at}"),
            Some(State::Blocked(_)) => format!("ESI {esi} is blocked already"),
            _ => format!("ESI {esi} has ended"),
        }
    }
}

fn done(words: String) -> Reply {
    Ok(Answer::Done(words))
}
