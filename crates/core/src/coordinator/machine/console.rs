//! The planner's connection, and the commands that change something.

use super::effects::Reply;
use super::peers::{Asker, Peer, Planner};
use super::state::Coordinator;
use crate::coordinator::fact::HoldEnd;
use crate::coordinator::token_table::Party;
use redistinto_protocol::console::{Answer, Done};
use redistinto_protocol::messages::Refusal;
use redistinto_protocol::messages::planner::{News, Request};
use redistinto_protocol::{ConnId, EsiId, Key, NotRunnable, Refused, RequestId};

impl Coordinator {
    pub(super) fn planner_arrives(&mut self, conn: ConnId) -> Result<Peer, Refusal> {
        if self.planner.is_some() {
            return Err(Refusal {
                reason: Refused::SecondPlanner,
                retry_for: Some(Refusal::MOMENT),
            });
        }
        let (commands, holds) = Default::default();
        self.planner = Some(Planner { conn: Some(conn), commands, watching: false, holds });
        Ok(Peer::Planner)
    }

    pub(super) fn planner_leaves(&mut self) {
        if let Some(planner) = &mut self.planner {
            planner.conn = None;
            planner.commands.clear();
        }
    }

    pub(super) fn planner_says(&mut self, conn: ConnId, id: RequestId, request: Request) {
        let asker = Asker::Planner(conn, id);
        match request {
            Request::Ask(query) => self.ask(asker, query),
            Request::Holdings => {
                let of = |esi| self.tokens.held_by(esi).map(move |key| (esi, key.clone()));
                let holdings = self.tokens.esis_with_tokens().flat_map(of).collect();
                self.tell_planner(News::Holdings(id, holdings));
            }
            command => {
                if let Some(planner) = &mut self.planner {
                    planner.commands.push_back((asker, command));
                }
            }
        }
    }

    /// Runs what waited for the end of a statement.
    pub(super) fn run_commands(&mut self) {
        while let Some((asker, command)) =
            self.planner.as_mut().and_then(|p| p.commands.pop_front())
        {
            self.run_command(asker, command);
        }
        self.run_deferred_unlocks();
        if self.planner.take_if(|planner| planner.conn.is_none()).is_some() {
            // Everyone leaves the queues first, so that the tokens go only to those who stay.
            let esis = self.dismiss_esis();
            let consoles = self.tokens.withdraw_console();
            for esi in esis {
                self.set_forced_ends_of_esi(esi, &HoldEnd::Disconnected);
                self.release_all(esi);
            }
            consoles.iter().for_each(|key| self.release(key));
        }
    }

    fn run_command(&mut self, asker: Asker, command: Request) {
        let result = match command {
            Request::Unblock(key) => return self.unblock(asker, &key),
            Request::UnblockIf(key, shown) => match self.view(&key) {
                Some(token) if token.state() != shown => Err(Refused::TokenChanged(key)),
                _ => return self.unblock(asker, &key),
            },
            Request::Admit(esi, secret) => self.admit(esi, secret).map(|()| Done::Quietly),
            Request::Lose(esi) if !self.esis.contains_key(&esi) => Ok(Done::Quietly),
            Request::Kill(esi) => self.kill(esi, &HoldEnd::Killed),
            Request::Lose(esi) => self.kill(esi, &HoldEnd::Disconnected),
            Request::Park(esi, key) => self.park(esi, key),
            Request::Claim(keys) => {
                for key in &keys {
                    self.request(key, Party::CONSOLE);
                }
                Ok(Done::Quietly)
            }
            Request::Watch(watching) => {
                self.planner.iter_mut().for_each(|planner| planner.watching = watching);
                Ok(Done::Quietly)
            }
            Request::Ask(_) | Request::Holdings => unreachable!("questions do not wait"),
        };
        self.reply(asker, result.map(Answer::Done));
    }

    fn kill(&mut self, esi: EsiId, how: &HoldEnd) -> Result<Done, Refused> {
        let (party, was_live) = (Party::Esi(esi), self.esis.contains_key(&esi));
        let parked_behind_console = |key: &&Key| {
            self.tokens.holder(key) == Some(Party::CONSOLE)
                && self.tokens.queue(key).any(|waiter| waiter.party == party && waiter.parked)
        };
        let console_keeps = self.tokens.awaited_by(party).filter(parked_behind_console).cloned();
        self.retire(esi);
        self.set_forced_ends_of_esi(esi, how);
        let released = self.release_all(esi);
        if released.is_empty() && !was_live {
            return Err(Refused::NothingToKill(esi));
        }
        Ok(Done::Killed { esi, was_live, released, console_keeps })
    }

    fn park(&mut self, esi: EsiId, key: Key) -> Result<Done, Refused> {
        if !self.esis.contains_key(&esi) {
            return Err(Refused::CannotBlock(NotRunnable::Ended(esi)));
        }
        if self.tokens.awaited_by(Party::Esi(esi)).is_some() {
            return Err(Refused::CannotBlock(NotRunnable::Blocked(esi)));
        }
        let holder = self.tokens.holder(&key).filter(|holder| *holder != Party::EarlierClient);
        if holder.is_none() {
            self.request(&key, Party::CONSOLE);
        }
        self.tokens.park(&key, esi, self.token_time());
        self.look_for_deadlock(esi);
        self.look_for_nested_deadlock(Party::Esi(esi));
        Ok(Done::Parked(esi, key, holder.map(|holder| self.who(holder))))
    }

    pub(super) fn tell_planner(&mut self, news: News) {
        if let Some(conn) = self.planner.as_ref().and_then(|planner| planner.conn) {
            self.out.send(conn, Reply::Planner(news));
        }
    }

    /// Answers a command or a question of the planner.
    pub(super) fn reply(&mut self, asker: Asker, reply: Result<Answer, Refused>) {
        if let Asker::Planner(conn, id) = asker {
            self.out.send(conn, Reply::Planner(News::Reply(id, reply)));
        }
    }
}
