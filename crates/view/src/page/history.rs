//! What the planner's events leave behind. All of it is bounded.

use super::timeline::Timeline;
use redistinto_protocol::InstanceName;
use redistinto_protocol::event::{Choice, ClusterEvent, Event, Victim};
use std::collections::{HashMap, VecDeque};

/// How many events the page lists.
const RECENT: usize = 60;
/// How many evictions and compactions it lists for each instance.
const UPHEAVALS: usize = 3;

#[derive(Default)]
pub struct Past {
    pub timeline: Timeline,
    /// Newest first.
    pub recent: VecDeque<Event>,
    pub choice: Option<Choice>,
    pub instances: HashMap<InstanceName, Upheavals>,
}

/// What an instance has done to make room, since the planner was reached.
#[derive(Default)]
pub struct Upheavals {
    pub evictions: u64,
    /// Those that this instance needed.
    pub compactions: u64,
    /// Newest first.
    pub recent: VecDeque<ClusterEvent>,
    /// The last victim, until a compaction makes its place meaningless.
    pub victim: Option<Victim>,
}

impl Past {
    pub fn note(&mut self, event: Event) {
        self.timeline.note(&event);
        match &event {
            Event::Dispatch(choice) => self.choice = Some(choice.clone()),
            Event::Cluster(what @ ClusterEvent::Evicted { victim, instance }) => {
                let upheavals = self.upheaval(instance, what);
                upheavals.evictions += 1;
                upheavals.victim = Some(victim.clone());
            }
            Event::Cluster(what @ ClusterEvent::Compacted { instance }) => {
                self.upheaval(instance, what).compactions += 1;
                self.instances.values_mut().for_each(|upheavals| upheavals.victim = None);
            }
            _ => {}
        }
        self.recent.truncate(RECENT - 1);
        self.recent.push_front(event);
    }

    fn upheaval(&mut self, instance: &InstanceName, what: &ClusterEvent) -> &mut Upheavals {
        let upheavals = self.instances.entry(instance.clone()).or_default();
        upheavals.recent.truncate(UPHEAVALS - 1);
        upheavals.recent.push_front(what.clone());
        upheavals
    }
}
