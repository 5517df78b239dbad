//! A person at the console, who types the plan's commands and keeps the cluster going.
//!
//! Each round clears only what the rules say needs a person: the console's tokens, parked ESIs and
//! deadlocks. Anything else that is stuck stays stuck, and the run fails for want of progress.

use super::{Audit, Context, Inbox, Life, Line, Program};
use crate::Path;
use crate::net::Packet;
use crate::plan::{How, LEASE, PLANNER};
use redistinto_protocol::Who;
use redistinto_protocol::console::{Answer, Command, EsiState, Query, Reply};
use redistinto_protocol::event::{Event, Reason, Wait};
use redistinto_protocol::messages::ToPlanner;
use redistinto_protocol::messages::operator::{News, Watch};
use redistinto_protocol::{Key, RequestId};
use std::collections::VecDeque;
use std::time::Duration;

/// The plan's commands in one round.
const PER_ROUND: usize = 2;

pub struct Operator {
    commands: VecDeque<Command>,
    lockstep: bool,
    keys: Vec<Key>,
    line: Line,
    round: Round,
}

#[derive(Default)]
struct Round {
    todo: VecDeque<Command>,
    /// It waits for the planner, and gives one command at a time.
    busy: bool,
    /// The audit is under way, and has found nothing amiss so far.
    auditing: bool,
    next: Duration,
}

impl Operator {
    pub fn new(commands: Vec<Command>, lockstep: bool, keys: Vec<Key>) -> Self {
        Self {
            commands: commands.into(),
            lockstep,
            keys,
            line: Line::default(),
            round: Round::default(),
        }
    }

    fn begin_round(&mut self, cx: &Context) {
        let Round { todo, auditing, .. } = &mut self.round;
        match self.lockstep {
            false => todo.push_back(Command::Resume),
            true => todo.extend(self.commands.is_empty().then_some(Command::Settle)),
        }
        *auditing = cx.audit == Audit::Wanted && self.commands.is_empty();
        todo.extend(self.commands.drain(..PER_ROUND.min(self.commands.len())));
        todo.push_back(Command::Ask(Query::Locks { most: usize::MAX }));
        if *auditing {
            todo.extend([Command::Ps, Command::Ask(Query::Instances)]);
            todo.extend(self.keys.iter().map(|key| Command::Ask(Query::Status(key.clone()))));
        }
    }

    fn answered(&mut self, reply: Reply) {
        let Round { todo, auditing, .. } = &mut self.round;
        *auditing &= match reply {
            Ok(Answer::Locks(tokens, _)) => {
                for token in &tokens {
                    if token.holder == Who::Console
                        || token.queue.iter().any(|waiter| waiter.parked)
                    {
                        todo.push_back(Command::Unblock(token.key.clone()));
                    }
                }
                if tokens.iter().any(|token| !token.queue.is_empty()) {
                    todo.push_back(Command::Ask(Query::Deadlock));
                }
                tokens.is_empty()
            }
            Ok(Answer::Deadlock(found)) => {
                todo.extend(found.cycles.iter().map(|cycle| Command::Kill(cycle[0].esi)));
                true
            }
            Ok(Answer::Ps(all)) => all
                .esis
                .iter()
                .all(|esi| matches!(esi.state, EsiState::Ended(_)) && esi.tokens.is_empty()),
            Ok(Answer::Instances(instances)) => instances.iter().all(|instance| instance.connected),
            Ok(Answer::Status(status)) => status.reachable,
            other => other.is_ok(),
        };
    }

    fn saw(&self, event: Event, cx: &mut Context) {
        match event {
            Event::Ready { reason: Reason::Preempted, .. } => cx.note(Path::Preemption),
            Event::Blocked { on: Wait::Parked(_), .. } => cx.note(Path::Parking),
            _ => {}
        }
        if self.lockstep {
            cx.schedule.push(event);
        }
    }
}

impl Program for Operator {
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> Life {
        for (conn, packet) in inbox {
            match packet {
                _ if !self.line.is(conn) => {}
                Packet::PlannerGreeting(Ok(_)) => self.round.busy = false,
                Packet::News(News::Event(event)) => self.saw(event, cx),
                Packet::News(News::Reply(_, reply)) => {
                    self.answered(reply);
                    (self.round.busy, self.round.next) = (false, cx.now() + LEASE / 3);
                    if self.round.todo.is_empty() && std::mem::take(&mut self.round.auditing) {
                        cx.audit = Audit::Passed;
                    }
                }
                _ => {
                    self.line.hang_up(cx);
                    self.round = Round::default();
                }
            }
        }
        let watch = if self.lockstep { Watch::Everything } else { Watch::Changes };
        self.round.busy |=
            self.line.dial(PLANNER, || Packet::ToPlanner(ToPlanner::Operator(watch)), cx);
        if self.round.busy || self.line.conn.is_none() {
            return Life::Sleeps(self.line.deadline());
        }
        if self.round.todo.is_empty() && cx.now() >= self.round.next {
            self.begin_round(cx);
        }
        let Some(command) = self.round.todo.pop_front() else {
            return Life::Sleeps(Some(self.round.next));
        };
        self.round.busy = true;
        self.line.send(Packet::ToPlanner(ToPlanner::Command(RequestId(0), command)), cx);
        Life::Sleeps(None)
    }

    fn crash(&mut self, _how: How, _cx: &mut Context) {
        (self.line, self.round) = Default::default();
    }
}
