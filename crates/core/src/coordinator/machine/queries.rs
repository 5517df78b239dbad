//! The console's questions. None of them changes anything, not even what LRU counts as a use.

use super::peers::{Asker, Pending};
use super::state::Coordinator;
use crate::coordinator::deadlock::{Found, detect_deadlocks};
use crate::coordinator::membership::Member;
use crate::coordinator::record::InstanceId;
use crate::coordinator::token_table::Requester;
use redistinto_protocol::console::{
    Answer, Deadlocks, InstanceView, KeyStatus, Query, TokenView, WaiterView,
};
use redistinto_protocol::messages::instance::Request;
use redistinto_protocol::{InstanceName, Key, Refused, Value};

/// How many keys the console's Tab completion is offered.
const COMPLETIONS: usize = 200;

impl Coordinator {
    pub(super) fn ask(&mut self, asker: Asker, query: Query) {
        let answer = match query {
            Query::Status(_) if self.is_restoring() => {
                return self.reply(asker, Err(Refused::Restoring));
            }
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
            Query::Deadlock => Answer::Deadlock(self.deadlocks()),
            Query::Locks { most } => {
                Answer::Locks(self.locks(most), self.tokens.keys().len(), self.awaited())
            }
            Query::Holds => match &self.planner {
                Some(planner) => planner.holds.answer(),
                None => return,
            },
            Query::Instances => Answer::Instances(self.instance_views()),
            Query::Keys { prefix } => {
                let unstored = self.tokens.keys().filter(|key| self.directory.home(key).is_none());
                let keys = self.directory.keys(&prefix, "").take(COMPLETIONS).chain(unstored);
                let keys = first(keys.filter(|key| key.as_str().starts_with(&prefix)), COMPLETIONS);
                Answer::Keys(keys.into_iter().cloned().collect())
            }
        };
        self.reply(asker, Ok(answer));
    }

    pub(super) fn deadlocks(&self) -> Deadlocks {
        let Found { cycles, stuck } =
            detect_deadlocks(self.esis.keys().copied(), |esi| self.waits_for(esi));
        let cycles = cycles.into_iter().map(|cycle| self.edges(cycle)).collect();
        Deadlocks { cycles, stuck: self.edges(stuck), nested: self.nested_deadlocks() }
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
        let keys = first(self.tokens.keys(), most);
        let mut tokens: Vec<_> = keys.into_iter().filter_map(|key| self.view(key)).collect();
        self.mark_deadlocked(&mut tokens);
        tokens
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
            Some(_) => Refused::InstanceDown(name.clone()),
            None => self.no_such_instance(name),
        };
        self.reply(asker, Err(refusal));
    }

    pub(super) fn view(&self, key: &Key) -> Option<TokenView> {
        let holder = self.tokens.grant_of(key)?;
        let waiter = |waiter: &Requester| WaiterView {
            who: self.who(waiter.party),
            waited_for: self.token_time() - waiter.since,
            parked: waiter.parked,
            deadlocked_under: None,
        };
        Some(TokenView {
            key: key.clone(),
            holder: self.who(holder.party),
            held_for: self.token_time() - holder.since,
            fence: self.fence_of(holder.party),
            queue: self.tokens.queue(key).map(waiter).collect(),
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
