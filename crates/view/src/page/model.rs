//! What the page knows of a cluster, from the planner's events and answers. All of it is bounded.

use super::log::Log;
use crate::timeline::Timeline;
use redistinto_protocol::console::{
    Answer, Command, Deadlocks, EntryTable, EsiState, InstanceView, Processes, Query, Reply,
    TokenView,
};
use redistinto_protocol::event::{Event, Reason, Wait};
use redistinto_protocol::{InstanceName, Key};
use std::collections::{BTreeSet, HashMap};

pub(super) const MAX_TOKENS: usize = 100;
pub(super) const MAX_INSTANCES: usize = 16;
/// The most values shown for one instance.
const MAX_VALUES: usize = 1024;
/// The most finished bars that the chart keeps.
const MAX_BARS: usize = 2048;

/// The questions that begin a snapshot. Their answers say which details to ask for.
pub const OVERVIEW: [Command; 5] = [
    Command::Ask(Query::Instances),
    Command::Ask(Query::Locks { most: MAX_TOKENS }),
    Command::Ask(Query::Deadlock),
    Command::Ask(Query::Holds),
    Command::Ps,
];

#[derive(Default)]
pub struct Model {
    /// Set if the planner refused a question, so that some of the answers below are out of date.
    pub refusal: Option<String>,
    pub(super) processes: Option<Processes>,
    pub(super) tokens: Vec<TokenView>,
    pub(super) held: usize,
    pub(super) deadlocks: Deadlocks,
    pub(super) instances: Vec<InstanceView>,
    pub(super) tables: HashMap<InstanceName, EntryTable>,
    pub(super) timeline: Timeline,
    pub(super) log: Log,
    recorded: usize,
}

impl Model {
    pub fn record(&mut self, event: Event) {
        self.forget_unknown_past(&event);
        self.timeline.record(&event);
        // Trimming reads the whole timeline, so it is not done for every event.
        self.recorded += 1;
        if self.recorded.is_multiple_of(MAX_BARS / 2) {
            self.timeline.keep_last(MAX_BARS);
        }
        self.log.record(event, &self.timeline);
    }

    /// Takes in an answer, and returns the details to ask for next.
    pub fn update(&mut self, reply: Reply) -> Vec<Query> {
        let mut details = Vec::new();
        match reply {
            Ok(Answer::Instances(all)) => {
                let up = all.iter().take(MAX_INSTANCES).filter(|it| it.connected);
                details.extend(
                    up.map(|it| Query::Entries { instance: it.name.clone(), most: MAX_VALUES }),
                );
                self.instances = all;
            }
            Ok(Answer::Locks(tokens, held, _)) => (self.tokens, self.held) = (tokens, held),
            Ok(Answer::Deadlock(found)) => self.deadlocks = found,
            Ok(Answer::Ps(processes)) => {
                self.timeline.keep_last(MAX_BARS);
                self.timeline.catch_up(&processes);
                // The overview lists only the first tokens in key order, and may miss awaited ones.
                let awaited = processes.esis.iter().filter_map(|view| match &view.state {
                    EsiState::Blocked(Wait::Token(key) | Wait::Parked(key)) => Some(key),
                    _ => None,
                });
                let missing: BTreeSet<_> = awaited.filter(|key| !self.lists(key)).collect();
                details.extend(missing.into_iter().cloned().map(Query::List));
                self.processes = Some(processes);
            }
            Ok(Answer::Entries(name, table)) => _ = self.tables.insert(name, table),
            Ok(Answer::Holds(latest, total)) => self.log.record_holds(latest, total),
            Ok(Answer::List(key, Some(token))) if !self.lists(&key) => self.tokens.push(*token),
            Ok(_) => {}
            Err(refusal) => self.refusal = Some(refusal.to_string()),
        }
        details
    }

    fn lists(&self, key: &Key) -> bool {
        self.tokens.iter().any(|token| token.key == *key)
    }

    /// If an ESI leaves a CPU and was not seen to take it, the chart starts here. Before this it
    /// would show that CPU as idle.
    fn forget_unknown_past(&mut self, event: &Event) {
        if let Event::Ready { tick, esi, reason: Reason::Preempted | Reason::Quantum, .. }
        | Event::Blocked { tick, esi, .. }
        | Event::End { tick, esi, .. } = event
            && !self.timeline.lanes.contains_key(esi)
        {
            self.timeline.since = Some(*tick);
        }
    }
}
