//! Those who command or watch the planner, and which events each of them gets.

use super::io::Output;
use redistinto_protocol::console::Reply;
use redistinto_protocol::event::{ClusterEvent, Ending, Event};
use redistinto_protocol::limits::{CPUS, UNANSWERED, UNSEEN_EVENTS};
use redistinto_protocol::messages::operator::{News, Watch};
use redistinto_protocol::{ConnId, RequestId};
use std::collections::{BTreeMap, HashMap, VecDeque};

/// How many past changes a newcomer can be told.
const HISTORY: usize = 4096;
/// How many statements in a row those who watch the history are told. It is a tick of every CPU.
const LAST_STATEMENTS: usize = CPUS;

/// Whom a reply is for.
#[derive(Clone, Copy)]
pub(super) struct Asker(pub ConnId, pub RequestId);

struct Watcher {
    watch: Watch,
    sent: u64,
    seen: u64,
}

#[derive(Default)]
pub(super) struct Operators {
    /// How many commands each has unanswered.
    open: HashMap<ConnId, usize>,
    watchers: BTreeMap<ConnId, Watcher>,
    history: VecDeque<Event>,
    /// The latest statements, which go out with the next change or reply.
    statements: VecDeque<Event>,
}

impl Operators {
    pub fn add(&mut self, conn: ConnId, watch: Watch, outputs: &mut Vec<Output>) {
        self.open.insert(conn, 0);
        if watch != Watch::Nothing {
            self.watchers.insert(conn, Watcher { watch, sent: 0, seen: 0 });
        }
        if watch == Watch::History {
            outputs.extend(
                self.history.iter().map(|e| Output::Operator(conn, News::Event(e.clone()))),
            );
        }
    }

    pub fn remove(&mut self, conn: ConnId) {
        self.open.remove(&conn);
        self.watchers.remove(&conn);
    }

    pub fn contains(&self, conn: ConnId) -> bool {
        self.open.contains_key(&conn)
    }

    /// Counts a new command, unless this is no operator or it has too many unanswered.
    pub fn may_ask(&mut self, conn: ConnId) -> bool {
        self.open.get_mut(&conn).filter(|open| **open < UNANSWERED).map(|open| *open += 1).is_some()
    }

    pub fn reply(&mut self, Asker(conn, id): Asker, reply: Reply, outputs: &mut Vec<Output>) {
        self.send_statements(outputs);
        if let Some(open) = self.open.get_mut(&conn) {
            *open -= 1;
            outputs.push(Output::Operator(conn, News::Reply(id, reply)));
        }
    }

    pub fn has_seen(&mut self, conn: ConnId, events: u64) {
        if let Some(watcher) = self.watchers.get_mut(&conn) {
            watcher.seen = events.min(watcher.sent);
        }
    }

    /// Whether anyone wants to know what happens in the instances.
    pub fn any_watches(&self) -> bool {
        self.watchers.values().any(|watcher| watcher.watch != Watch::Notices)
    }

    /// Whether someone who must see every event is too far behind.
    pub fn any_lags(&self) -> bool {
        let lags = |w: &Watcher| w.watch == Watch::Everything && w.sent - w.seen >= UNSEEN_EVENTS;
        self.watchers.values().any(lags)
    }

    pub fn publish(&mut self, event: Event, outputs: &mut Vec<Output>) {
        let change = !matches!(event, Event::Statement { .. });
        let notice = matches!(
            event,
            Event::End { ending: Ending::Aborted { .. }, .. }
                | Event::Cluster(ClusterEvent::Deadlock(_))
        );
        if change {
            self.send_statements(outputs);
        }
        for (&conn, watcher) in &mut self.watchers {
            let wanted = match watcher.watch {
                Watch::Nothing => false,
                Watch::Notices => notice,
                Watch::Changes | Watch::History => change,
                Watch::Everything => true,
            };
            if wanted {
                watcher.sent += 1;
                outputs.push(Output::Operator(conn, News::Event(event.clone())));
            }
        }
        // The instances' present state can be asked for; the schedule's past cannot.
        if change && !matches!(event, Event::Cluster(_)) {
            if self.history.len() == HISTORY {
                self.history.pop_front();
            }
            self.history.push_back(event);
        } else if !change {
            if self.statements.len() == LAST_STATEMENTS {
                self.statements.pop_front();
            }
            self.statements.push_back(event);
        }
    }

    fn send_statements(&mut self, outputs: &mut Vec<Output>) {
        for (&conn, _) in self.watchers.iter().filter(|(_, it)| it.watch == Watch::History) {
            let news = self.statements.iter().cloned().map(News::Event);
            outputs.extend(news.map(|news| Output::Operator(conn, news)));
        }
        self.statements.clear();
    }
}
