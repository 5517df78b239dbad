//! Console commands, and the pace that they set.

use super::io::Output;
use super::operators::Asker;
use super::state::{Pace, Planner, Purpose};
use crate::planner::scheduler::State;
use redistinto_protocol::console::{Answer, Command, Done, Processes, Reply};
use redistinto_protocol::event::{Ending, Wait};
use redistinto_protocol::limits::TICKS;
use redistinto_protocol::messages::planner::Request;
use redistinto_protocol::{EsiId, Key, NotRunnable, Refused, Tick};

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
        let interrupted = Err(Refused::Interrupted(command.name().into(), tick));
        match command {
            Command::Pause => {
                self.set_pace(Pace::Paused, interrupted);
                self.reply(asker, done(Done::Paused(tick)));
            }
            Command::Resume => {
                self.set_pace(Pace::Running, interrupted);
                self.reply(asker, done(Done::Resumed(tick)));
            }
            Command::Step(ticks) if ticks > TICKS => {
                self.reply(asker, Err(Refused::StepTooLong));
            }
            Command::Step(ticks) => self.set_pace(Pace::Steps(asker, ticks), interrupted),
            Command::Settle => self.set_pace(Pace::Settle(asker), interrupted),
            Command::Block(key, esi) => match self.check_runnable(esi) {
                Ok(()) => {
                    let request = Request::Park(esi, key.clone());
                    self.await_request(request, Purpose::Park(asker, esi, key));
                }
                Err(why) => self.reply(asker, Err(Refused::CannotBlock(why))),
            },
            Command::Kill(esi) if !self.has_admitted(esi) => {
                self.reply(asker, Err(Refused::NoSuchEsi(esi)));
            }
            Command::Kill(esi) => self.await_request(Request::Kill(esi), Purpose::Kill(asker, esi)),
            Command::Unblock(key) => {
                self.await_request(Request::Unblock(key), Purpose::Relay(asker))
            }
            Command::Ask(query) => _ = self.request(Request::Ask(query), Purpose::Relay(asker)),
            Command::Ps => _ = self.request(Request::Holdings, Purpose::Ps(asker)),
            Command::Why => {
                let choice = self.scheduler.last_choice.clone().map(Answer::Why);
                self.reply(asker, choice.map_or_else(|| done(Done::NoChoiceYet), Ok));
            }
            // Every console has the list itself.
            Command::Help => self.reply(asker, done(Done::Quietly)),
            Command::Quit => {
                self.reply(asker, done(Done::Stopping));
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
        let pending = || self.scheduler.has_work() || self.scheduler.next_wake_up().is_some();
        let how = match self.pace {
            Pace::Steps(_, 0) => Done::Paused,
            Pace::Settle(_) if self.arrivals.is_empty() && !pending() => Done::Settled,
            _ => return false,
        };
        self.set_pace(Pace::Paused, done(how(self.scheduler.clock())));
        true
    }

    /// Gives an order or lets ticks pass idle, if the pace allows, and says whether it did.
    pub(super) fn pass_time(&mut self) -> bool {
        let idle = match self.pace {
            Pace::Paused => return false,
            Pace::Steps(_, left) => Some(left),
            Pace::Running | Pace::Settle(_) => self.scheduler.next_wake_up().map(|_| Tick::MAX),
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
        if reply.is_ok() {
            self.end(esi, Ending::Killed);
        }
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
        let (tick, algorithm) = (self.scheduler.clock(), self.scheduler.policy.algorithm.info());
        let paused = matches!(self.pace, Pace::Paused);
        self.reply(asker, Ok(Answer::Ps(Processes { tick, algorithm, paused, esis })));
    }

    fn has_admitted(&self, esi: EsiId) -> bool {
        (1..=self.last_esi).contains(&esi.0)
    }

    fn check_runnable(&self, esi: EsiId) -> Result<(), NotRunnable> {
        match self.scheduler.state(esi) {
            Some(State::Ready(_) | State::Running) => Ok(()),
            Some(State::Expected(at)) => Err(NotRunnable::Expected(esi, *at)),
            Some(State::Blocked(_)) => Err(NotRunnable::Blocked(esi)),
            _ if self.has_admitted(esi) => Err(NotRunnable::Ended(esi)),
            _ => Err(NotRunnable::Unknown(esi)),
        }
    }
}

fn done(done: Done) -> Reply {
    Ok(Answer::Done(done))
}
