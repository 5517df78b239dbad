//! What the page knows of a cluster, from the planner's events and answers. All of it is bounded.

use crate::timeline::Timeline;
use redistinto_protocol::console::{
    Answer, Command, Deadlocks, EntryTable, EsiState, InstanceView, Processes, Query, Reply,
    TokenView,
};
use redistinto_protocol::event::{Choice, ClusterEvent, Event, Victim, Wait};
use redistinto_protocol::{InstanceName, Key};
use std::collections::{BTreeSet, HashMap, VecDeque};

pub(super) const MAX_TOKENS: usize = 100;
pub(super) const MAX_INSTANCES: usize = 16;
/// The most values shown for one instance.
const MAX_VALUES: usize = 1024;
/// The most finished bars that the chart keeps.
const MAX_BARS: usize = 2048;
const MAX_EVENTS: usize = 60;
const MAX_INSTANCE_EVENTS: usize = 3;

/// The questions that begin a snapshot. Their answers say which details to ask for.
pub const OVERVIEW: [Command; 4] = [
    Command::Ask(Query::Instances),
    Command::Ask(Query::Locks { most: MAX_TOKENS }),
    Command::Ask(Query::Deadlock),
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
    pub(super) memories: HashMap<InstanceName, Memory>,
    pub(super) timeline: Timeline,
    pub(super) choice: Option<Choice>,
    /// Newest first.
    pub(super) events: VecDeque<Event>,
    recorded: usize,
}

/// An instance's entries, and its evictions and compactions since the planner was reached.
#[derive(Default)]
pub(super) struct Memory {
    pub table: Option<EntryTable>,
    pub evictions: u64,
    /// The compactions that this instance caused, and not those that it made along with another.
    pub compactions: u64,
    /// Newest first.
    pub events: VecDeque<ClusterEvent>,
    /// The last victim, until a compaction moves other values over its place.
    pub victim: Option<Victim>,
}

impl Model {
    pub fn record(&mut self, event: Event) {
        self.timeline.record(&event);
        // Trimming reads the whole timeline, so it is not done for every event.
        self.recorded += 1;
        if self.recorded.is_multiple_of(MAX_BARS / 2) {
            self.timeline.keep_last(MAX_BARS);
        }
        match &event {
            Event::Dispatch(choice) => self.choice = Some(Choice::clone(choice)),
            Event::Cluster(event @ ClusterEvent::Evicted { victim, instance }) => {
                let memory = self.log(instance, event);
                memory.evictions += 1;
                memory.victim = Some(victim.clone());
            }
            Event::Cluster(event @ ClusterEvent::Compacted { instance }) => {
                self.log(instance, event).compactions += 1;
                self.memories.values_mut().for_each(|memory| memory.victim = None);
            }
            _ => {}
        }
        self.events.truncate(MAX_EVENTS - 1);
        self.events.push_front(event);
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
            Ok(Answer::Entries(name, table)) => {
                self.memories.entry(name).or_default().table = Some(table)
            }
            Ok(Answer::List(key, Some(token))) if !self.lists(&key) => self.tokens.push(*token),
            Ok(_) => {}
            Err(refusal) => self.refusal = Some(refusal.to_string()),
        }
        details
    }

    fn lists(&self, key: &Key) -> bool {
        self.tokens.iter().any(|token| token.key == *key)
    }

    fn log(&mut self, instance: &InstanceName, event: &ClusterEvent) -> &mut Memory {
        let memory = self.memories.entry(instance.clone()).or_default();
        memory.events.truncate(MAX_INSTANCE_EVENTS - 1);
        memory.events.push_front(event.clone());
        memory
    }
}
