//! Console commands, and the pace that they set.

use super::io::Output;
use super::operators::Asker;
use super::state::{Pace, Planner, Purpose};
use crate::planner::scheduler::State;
use redistinto_protocol::console::{Answer, Command, Done, Reply};
use redistinto_protocol::event::Ending;
use redistinto_protocol::limits::TICKS;
use redistinto_protocol::messages::planner::Request;
use redistinto_protocol::{EsiId, Key, NotRunnable, Refused, Tick, Time, WorkError};

impl Planner {
    /// A question is answered at once; a change waits for the end of the tick.
    pub(super) fn command(&mut self, asker: Asker, command: Command) {
        match command {
            Command::Ask(_) | Command::Ps | Command::Why | Command::Help | Command::Quit => {
                self.run(asker, command);
            }
            change => self.commands.push_back((asker, change)),
        }
    }

    pub(super) fn run(&mut self, asker: Asker, command: Command) {
        let now = self.scheduler.now();
        let interrupted = Err(Refused::Interrupted(command.name().into(), now));
        match command {
            Command::Pause => {
                self.set_pace(Pace::Paused, interrupted);
                self.reply(asker, done(Done::Paused(now)));
            }
            Command::Resume => {
                self.set_pace(Pace::Running, interrupted);
                self.reply(asker, done(Done::Resumed(now)));
            }
            Command::Step(time) => match self.end_of_step(time) {
                Ok(end) => self.set_pace(Pace::Steps(asker, end), interrupted),
                Err(refusal) => self.reply(asker, Err(refusal)),
            },
            Command::Settle => self.set_pace(Pace::Settle(asker, None), interrupted),
            Command::SettleFor(time) => match self.end_of_step(time) {
                Ok(end) => self.set_pace(Pace::Settle(asker, Some(end)), interrupted),
                Err(refusal) => self.reply(asker, Err(refusal)),
            },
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
            // The coordinator has already forgotten this job, which ran its last statement.
            Command::Kill(esi) if self.scheduler.is_in_last_io(esi) => {
                let released = Vec::new();
                let killed = Done::Killed { esi, was_live: true, released, console_keeps: None };
                self.killed(asker, esi, done(killed));
            }
            Command::Kill(esi) => self.await_request(Request::Kill(esi), Purpose::Kill(asker, esi)),
            Command::Unblock(key) => {
                self.await_request(Request::Unblock(key), Purpose::Relay(asker))
            }
            Command::UnblockIf(key, shown) => {
                self.await_request(Request::UnblockIf(key, shown), Purpose::Relay(asker))
            }
            Command::Ask(query) => _ = self.request(Request::Ask(query), Purpose::Relay(asker)),
            Command::Ps => _ = self.request(Request::Holdings, Purpose::Ps(asker)),
            Command::Why => {
                let choice = self.scheduler.last_choice().cloned();
                let choice = choice.map(|choice| Answer::Why(choice.into(), now.scale));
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
        let how = match self.pace {
            Pace::Settle(..) if self.arrivals.is_empty() && self.scheduler.is_settled() => {
                Done::Settled
            }
            Pace::Steps(_, end) | Pace::Settle(_, Some(end)) if self.scheduler.clock() >= end => {
                Done::Paused
            }
            _ => return false,
        };
        self.set_pace(Pace::Paused, done(how(self.scheduler.now())));
        true
    }

    /// Gives an order or lets ticks pass idle, if the pace allows, and says whether it did.
    pub(super) fn pass_time(&mut self) -> bool {
        let ticks_left = match self.pace {
            Pace::Paused => return false,
            Pace::Steps(_, end) | Pace::Settle(_, Some(end)) => Some(end - self.scheduler.clock()),
            Pace::Running | Pace::Settle(_, None) => None,
        };
        if self.operators.any_lags() {
            return false;
        }
        match (self.scheduler.next_order(), ticks_left) {
            (Some(esi), _) => self.order(esi),
            (None, None) if self.scheduler.next_wake_up().is_none() => return false,
            (None, most) => {
                self.scheduler.idle(most.unwrap_or(Tick::MAX));
                self.publish();
            }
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
            self.scheduler.park(esi, key);
        }
        self.reply(asker, reply);
    }

    pub(super) fn ps(&mut self, asker: Asker, holdings: Vec<(EsiId, Key)>) {
        let mut all = self.scheduler.processes(matches!(self.pace, Pace::Paused));
        for (esi, key) in holdings {
            if let Ok(at) = all.esis.binary_search_by_key(&esi, |view| view.esi) {
                all.esis[at].tokens.push(key);
            }
        }
        self.reply(asker, Ok(Answer::Ps(all)));
    }

    /// The tick at which a `step` of this length ends.
    fn end_of_step(&self, time: Time) -> Result<Tick, Refused> {
        let now = self.scheduler.now();
        WorkError::check_whole(time, now.scale)?;
        let ticks = Some(now.scale.ticks(time)).filter(|ticks| *ticks <= TICKS);
        ticks.map(|ticks| now.tick + ticks).ok_or(Refused::StepTooLong)
    }

    fn has_admitted(&self, esi: EsiId) -> bool {
        (1..=self.last_esi).contains(&esi.0)
    }

    fn check_runnable(&self, esi: EsiId) -> Result<(), NotRunnable> {
        match self.scheduler.state(esi) {
            Some(State::Entering(_) | State::Ready(_)) => Ok(()),
            Some(State::Switching { .. } | State::Running { .. }) => Ok(()),
            Some(State::Expected) => Err(NotRunnable::Expected(esi, self.scheduler.arrival(esi))),
            Some(State::Held) => Err(NotRunnable::Held(esi)),
            Some(State::Blocked(_)) => Err(NotRunnable::Blocked(esi)),
            _ if self.has_admitted(esi) => Err(NotRunnable::Ended(esi)),
            _ => Err(NotRunnable::Unknown(esi)),
        }
    }
}

fn done(done: Done) -> Reply {
    Ok(Answer::Done(done))
}
