//! A person at the console, who types the plan's commands and keeps the cluster going.
//!
//! Each round clears only what the rules say needs a person: the console's tokens, parked ESIs and
//! deadlocks. Anything else that is stuck stays stuck, and the run fails with "no progress".

use super::context::{Context, FinalCheck};
use super::program::{AfterTurn, Inbox, Program};
use crate::coverage::CodePath;
use crate::plan::CrashKind;
use crate::time::LEASE;
use redistinto_core::cluster::{Link, Network, Packet, Server};
use redistinto_protocol::Who;
use redistinto_protocol::console::{Answer, Command, EsiState, Query, Reply};
use redistinto_protocol::event::{Event, Reason, Wait};
use redistinto_protocol::messages::ToPlanner;
use redistinto_protocol::messages::operator::{News, Watch};
use redistinto_protocol::{Key, RequestId};
use std::collections::VecDeque;
use std::time::Duration;

/// How many of the plan's commands it types in one round.
const PER_ROUND: usize = 2;

pub struct Operator {
    commands: VecDeque<Command>,
    lockstep: bool,
    keys: Vec<Key>,
    link: Link,
    round: Round,
}

#[derive(Default)]
struct Round {
    todo: VecDeque<Command>,
    /// It is waiting for the planner's greeting or reply. It sends one command at a time.
    busy: bool,
    /// The final check is under way, and has found nothing wrong so far.
    checking: bool,
    next: Duration,
}

impl Operator {
    pub fn new(commands: Vec<Command>, lockstep: bool, keys: Vec<Key>) -> Self {
        Self {
            commands: commands.into(),
            lockstep,
            keys,
            link: Link::default(),
            round: Round::default(),
        }
    }

    fn begin_round(&mut self, cx: &Context) {
        let Round { todo, checking, .. } = &mut self.round;
        match self.lockstep {
            false => todo.push_back(Command::Resume),
            true => todo.extend(self.commands.is_empty().then_some(Command::Settle)),
        }
        *checking = cx.final_check == FinalCheck::Wanted && self.commands.is_empty();
        todo.extend(self.commands.drain(..PER_ROUND.min(self.commands.len())));
        todo.push_back(Command::Ask(Query::Locks { most: usize::MAX }));
        if *checking {
            todo.extend([Command::Ps, Command::Ask(Query::Instances)]);
            todo.extend(self.keys.iter().map(|key| Command::Ask(Query::Status(key.clone()))));
        }
    }

    fn answered(&mut self, reply: Reply) {
        let Round { todo, checking, .. } = &mut self.round;
        *checking &= match reply {
            Ok(Answer::Locks(tokens, ..)) => {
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
            Event::Ready { reason: Reason::Preempted, .. } => cx.count(CodePath::Preemption),
            Event::Blocked { on: Wait::Parked(_), .. } => cx.count(CodePath::Parking),
            _ => {}
        }
        if self.lockstep {
            cx.schedule.push(event);
        }
    }
}

impl Program for Operator {
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> AfterTurn {
        for (conn, packet) in inbox {
            match packet {
                _ if !self.link.is(conn) => {}
                Packet::PlannerGreeting(Ok(_)) => self.round.busy = false,
                Packet::ToOperator(News::Event(event)) => self.saw(event, cx),
                Packet::ToOperator(News::Reply(_, reply)) => {
                    self.answered(reply);
                    (self.round.busy, self.round.next) = (false, cx.now() + LEASE / 3);
                    if self.round.todo.is_empty() && std::mem::take(&mut self.round.checking) {
                        cx.final_check = FinalCheck::Passed;
                    }
                }
                _ => {
                    self.link.close(cx);
                    self.round = Round::default();
                }
            }
        }
        let watch = if self.lockstep { Watch::Everything } else { Watch::Changes };
        self.round.busy |= self.link.dial_if_due(
            Server::Planner,
            || Packet::ToPlanner(ToPlanner::Operator(watch)),
            cx,
        );
        if self.round.busy || self.link.next_dial().is_some() {
            return AfterTurn::Sleeps(self.link.next_dial());
        }
        if self.round.todo.is_empty() && cx.now() >= self.round.next {
            self.begin_round(cx);
        }
        let Some(command) = self.round.todo.pop_front() else {
            return AfterTurn::Sleeps(Some(self.round.next));
        };
        self.round.busy = true;
        self.link.send(Packet::ToPlanner(ToPlanner::Command(RequestId(0), command)), cx);
        AfterTurn::Sleeps(None)
    }

    fn crash(&mut self, _how: CrashKind, _cx: &mut Context) {
        (self.link, self.round) = Default::default();
    }
}
