//! The planner's connection, and the commands that change something.

use super::{Asker, Coordinator, Peer, Reply};
use crate::tokens::Party;
use redistinto_protocol::console::Answer;
use redistinto_protocol::messages::planner::{News, Request};
use redistinto_protocol::messages::{Refusal, client};
use redistinto_protocol::text::listed;
use redistinto_protocol::{ConnId, EsiId, Key, RequestId};
use std::collections::VecDeque;

pub(super) struct Planner {
    /// Absent once it has left, while its last statement is still at an instance.
    conn: Option<ConnId>,
    /// Commands take effect between two statements, never inside one.
    commands: VecDeque<(Asker, Request)>,
    pub watching: bool,
}

impl Coordinator {
    pub(super) fn planner_arrives(&mut self, conn: ConnId) -> Result<Peer, Refusal> {
        if self.planner.is_some() {
            let reason =
                "it already has a planner, and there can be only one. Stop the other first";
            return Err(Refusal { reason: reason.into(), retry_for: Some(Refusal::MOMENT) });
        }
        self.planner =
            Some(Planner { conn: Some(conn), commands: VecDeque::new(), watching: false });
        tracing::debug!("the planner joined");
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
            tracing::debug!("the planner left");
            // Everyone leaves the queues first, so that the tokens go only to those who stay.
            let esis = self.dismiss_esis();
            let consoles = self.tokens.withdraw_console();
            esis.into_iter().for_each(|esi| drop(self.release_all(esi)));
            consoles.iter().for_each(|key| self.release(key));
        }
    }

    fn run_command(&mut self, asker: Asker, command: Request) {
        let result = match command {
            Request::Unblock(key) => return self.unblock(asker, &key),
            Request::Admit(esi, secret) => self.admit(esi, secret).map(|()| String::new()),
            Request::Lose(esi) if !self.esis.contains_key(&esi) => Ok(String::new()),
            Request::Kill(esi) | Request::Lose(esi) => self.end(esi),
            Request::Park(esi, key) => self.park(esi, &key),
            Request::Claim(keys) => {
                for key in &keys {
                    self.request(key, Party::CONSOLE);
                }
                Ok(String::new())
            }
            Request::Watch(watching) => {
                self.planner.iter_mut().for_each(|planner| planner.watching = watching);
                Ok(String::new())
            }
            Request::Ask(_) | Request::Holdings => unreachable!("questions do not wait"),
        };
        self.answer(asker, result);
    }

    fn end(&mut self, esi: EsiId) -> Result<String, String> {
        let live = self.esis.contains_key(&esi);
        let party = Party::Esi(esi);
        let parked =
            self.tokens.awaited_by(party).and_then(|key| self.tokens.get(key)).is_some_and(
                |token| {
                    token.holder == Party::CONSOLE
                        && token.queue().any(|w| w.party == party && w.parked)
                },
            );
        let awaited = self.retire(esi).filter(|_| parked);
        let released = self.release_all(esi);
        let mut said = match (&released[..], live) {
            ([], false) => return Err(format!("ESI {esi} has ended and left no token")),
            ([], true) => "it held no token".to_string(),
            (keys, _) => format!("released {}", listed(keys)),
        };
        if let Some(key) = awaited {
            said += &format!("; {key} stays with the console until `unblock {key}`");
        }
        Ok(said)
    }

    fn park(&mut self, esi: EsiId, key: &Key) -> Result<String, String> {
        if !self.esis.contains_key(&esi) || self.tokens.awaited_by(Party::Esi(esi)).is_some() {
            return Err(format!("ESI {esi} is neither ready nor running"));
        }
        let holder = self.tokens.holder(key).filter(|holder| *holder != Party::EarlierClient);
        if holder.is_none() {
            self.request(key, Party::CONSOLE);
        }
        self.tokens.park(key, esi, self.now);
        self.look_for_deadlock(esi);
        Ok(match holder {
            Some(holder) => {
                format!("ESI {esi} is parked on {key}, which {} holds", self.who(holder))
            }
            None => format!("ESI {esi} is parked on {key}, whose token the console took"),
        })
    }

    pub(super) fn tell_planner(&mut self, news: News) {
        if let Some(conn) = self.planner.as_ref().and_then(|planner| planner.conn) {
            self.out.send(conn, Reply::Planner(news));
        }
    }

    /// Answers a command in words.
    pub(super) fn answer(&mut self, asker: Asker, result: Result<String, String>) {
        match asker {
            Asker::Planner(conn, id) => {
                self.out.send(conn, Reply::Planner(News::Reply(id, result.map(Answer::Done))));
            }
            Asker::Client(conn, id) => {
                let result = result.map(client::Done::Unblocked).map_err(client::Denial::Refused);
                self.answer_call(conn, id, result);
            }
        }
    }
}
