//! The questions that change nothing: not a cursor, a mark or a recency.

use super::instances::Pending;
use super::{Asker, Coordinator, Reply};
use crate::InstanceId;
use crate::membership::Member;
use crate::tokens::Waiter;
use redistinto_protocol::console::{
    self, Answer, InstanceView, KeyStatus, Query, TokenView, WaiterView,
};
use redistinto_protocol::messages::instance::Request;
use redistinto_protocol::messages::planner::News;
use redistinto_protocol::{InstanceName, Key, Value};

/// How many keys a completion offers.
const COMPLETIONS: usize = 200;

impl Coordinator {
    pub(super) fn ask(&mut self, asker: Asker, query: Query) {
        let answer = match query {
            Query::Status(key) => match self.directory.home(&key).map(|home| home.instance) {
                Some(id) if self.instances[id.index()].is_up() => {
                    return self.send_to(
                        id,
                        Request::Read(key.clone()),
                        Pending::Status(asker, key),
                    );
                }
                _ => self.status(key, None),
            },
            Query::Entries { instance, most } => return self.ask_entries(asker, &instance, most),
            Query::List(key) => Answer::List(key.clone(), self.view(&key).map(Box::new)),
            Query::Deadlock => {
                Answer::Deadlock(crate::waits::deadlocks(&self.tokens, self.esis.keys().copied()))
            }
            Query::Locks { most } => Answer::Locks(self.locks(most), self.tokens.keys().len()),
            Query::Instances => Answer::Instances(self.instance_views()),
            Query::Keys { prefix } => {
                let unstored = self.tokens.keys().filter(|key| self.directory.home(key).is_none());
                let keys = self.directory.keys().chain(unstored);
                let keys = first(keys.filter(|key| key.as_str().starts_with(&prefix)), COMPLETIONS);
                Answer::Keys(keys.into_iter().cloned().collect())
            }
        };
        self.reply(asker, Ok(answer));
    }

    /// Only the planner asks these questions.
    pub(super) fn reply(&mut self, asker: Asker, reply: console::Reply) {
        if let Asker::Planner(conn, id) = asker {
            self.out.send(conn, Reply::Planner(News::Reply(id, reply)));
        }
    }

    pub(super) fn status(&self, key: Key, value: Option<Value>) -> Answer {
        let home = self.directory.home(&key).map(|home| home.instance);
        let name = |id| self.membership.get(id).name.clone();
        Answer::Status(Box::new(KeyStatus {
            value,
            instance: home.map(name),
            reachable: match home {
                Some(id) => self.instances[id.index()].is_up(),
                None => self.membership.awaited().is_none(),
            },
            would_place: self.choose_home(&key).map(|(id, _)| name(id)),
            token: self.view(&key),
            key,
        }))
    }

    /// The first `most` held tokens, in key order.
    pub(super) fn locks(&self, most: usize) -> Vec<TokenView> {
        first(self.tokens.keys(), most).into_iter().filter_map(|key| self.view(key)).collect()
    }

    pub fn instance_views(&self) -> Vec<InstanceView> {
        let view = |(id, member): (InstanceId, &Member)| InstanceView {
            name: member.name.clone(),
            connected: self.instances[id.index()].is_up(),
            keys: self.directory.count(id),
            free_entries: self.instances[id.index()].free,
        };
        self.membership.iter().map(view).collect()
    }

    fn ask_entries(&mut self, asker: Asker, name: &InstanceName, most: usize) {
        let refusal = match self.membership.named(name) {
            Some(id) if self.instances[id.index()].is_up() => {
                return self.send_to(id, Request::Entries { most }, Pending::Entries(asker));
            }
            Some(_) => format!("{name} is down"),
            None => self.no_such_instance(name),
        };
        self.reply(asker, Err(refusal));
    }

    fn view(&self, key: &Key) -> Option<TokenView> {
        let token = self.tokens.get(key)?;
        let waiter = |waiter: &Waiter| WaiterView {
            who: self.who(waiter.party),
            waited_for: self.now - waiter.since,
            parked: waiter.parked,
        };
        Some(TokenView {
            key: key.clone(),
            holder: self.who(token.holder),
            held_for: self.now - token.since,
            fence: self.fence_of(token.holder),
            queue: token.queue().map(waiter).collect(),
        })
    }
}

/// The `most` lowest keys in order, without sorting the rest.
fn first<'a>(keys: impl Iterator<Item = &'a Key>, most: usize) -> Vec<&'a Key> {
    let mut keys: Vec<_> = keys.collect();
    if most < keys.len() {
        keys.select_nth_unstable(most);
        keys.truncate(most);
    }
    keys.sort_unstable();
    keys
}
