//! The lanes of all ESIs, and how each event changes them.

use super::lane::{End, Lane, State};
use redistinto_protocol::console::{EsiState, Processes};
use redistinto_protocol::event::{Ending, Event, Figures, Wait};
use redistinto_protocol::{EsiId, Scale, Tick};
use std::collections::BTreeMap;

/// A timeline, and the name of the algorithm that produced it.
pub type Schedule<'a> = (&'a str, &'a Timeline);

/// Its memory grows with the ESIs, but not with the ticks.
#[derive(Default)]
pub struct Timeline {
    pub lanes: BTreeMap<EsiId, Lane>,
    pub cpus: usize,
    pub scale: Scale,
    pub clock: Tick,
    /// Nothing is known before this tick: it was not seen, or has been forgotten.
    pub since: Option<Tick>,
    /// The ticks in which no CPU ran or switched.
    pub idle: Tick,
    pub preemptions: u64,
    pub switches: u64,
}

impl Timeline {
    pub fn new(cpus: usize, scale: Scale) -> Self {
        Self { cpus, scale, ..Self::default() }
    }

    pub fn record(&mut self, event: &Event) {
        match *event {
            Event::Admitted { tick, esi, ref name, .. } => {
                self.enter(esi, None, None, tick).name = name.to_string();
            }
            Event::Held { tick, esi } => _ = self.enter(esi, Some(State::Held), None, tick),
            Event::Ready { tick, esi, .. } => _ = self.enter(esi, Some(State::Ready), None, tick),
            Event::Dispatch(ref choice) => {
                self.preemptions += u64::from(choice.preempted.is_some());
                self.switches += u64::from(choice.switch.is_some());
                let state = if choice.switch > Some(0) { State::Switching } else { State::Running };
                self.enter(choice.winner.esi, Some(state), None, choice.tick).cpu = choice.cpu;
            }
            Event::Loaded { tick, esi } => _ = self.enter(esi, Some(State::Running), None, tick),
            Event::Blocked { tick, esi, ref on } => {
                let state =
                    if matches!(on, Wait::Io(_)) { State::QueuedForIo } else { State::Blocked };
                self.enter(esi, Some(state), Some(on.clone()), tick);
            }
            Event::IoStarted { tick, esi, ticks, .. } => {
                self.enter(esi, Some(State::Io), Some(Wait::Io(ticks)), tick);
            }
            Event::End { tick, esi, ref ending, figures, .. } => {
                let lane = self.enter(esi, None, None, tick);
                if *ending == Ending::Finished {
                    // An empty script finishes without ever being ready.
                    lane.arrival.get_or_insert(tick);
                }
                lane.end = Some(End { tick, ending: ending.clone(), figures });
            }
            Event::Statement { tick, .. } => self.clock = tick + 1,
            Event::Idle { tick, ticks, switching } => {
                self.clock = tick + ticks;
                self.idle += if switching { 0 } else { ticks };
            }
            Event::Boost { .. } | Event::Coordinator { .. } | Event::Cluster(_) => {}
        }
    }

    /// For a watcher that came late: sets the clock from `ps`, and adds the ESIs that have not
    /// changed state since before the first event that it saw.
    pub fn catch_up(&mut self, processes: &Processes) {
        (self.clock, self.cpus, self.scale) = (processes.tick, processes.cpus, processes.scale);
        let since = self.since.unwrap_or(self.clock);
        for view in &processes.esis {
            if let Some(lane) = self.lanes.get_mut(&view.esi) {
                if lane.name.is_empty() {
                    lane.name = view.name.to_string();
                }
                continue;
            }
            let (state, wait) = match &view.state {
                EsiState::Expected(_) | EsiState::Ended(_) => continue,
                EsiState::Held => (State::Held, None),
                EsiState::Ready(_) => (State::Ready, None),
                EsiState::Switching => (State::Switching, None),
                EsiState::Running => (State::Running, None),
                EsiState::Blocked(on @ Wait::Io(_)) if view.until.is_some() => {
                    (State::Io, Some(on))
                }
                EsiState::Blocked(on @ Wait::Io(_)) => (State::QueuedForIo, Some(on)),
                EsiState::Blocked(on) => (State::Blocked, Some(on)),
            };
            let lane = self.lane(view.esi);
            lane.enter(Some(state), wait.cloned(), since);
            (lane.cpu, lane.name) = (view.cpu, view.name.to_string());
        }
    }

    /// Forgets all but the last `spans` finished spans, and the ended ESIs that have none of those.
    pub fn keep_last(&mut self, spans: usize) {
        let mut ends: Vec<_> =
            self.lanes.values().flat_map(|it| &it.past).map(|it| it.to).collect();
        if let Some(last_forgotten) = ends.len().checked_sub(spans + 1) {
            self.since = Some(*ends.select_nth_unstable(last_forgotten).1);
        }
        self.lanes.retain(|_, lane| {
            lane.past.retain(|span| Some(span.to) > self.since);
            lane.end.is_none() || !lane.past.is_empty()
        });
    }

    /// An ESI's number and name.
    pub fn label(&self, esi: EsiId) -> String {
        format!("{esi} {}", self.lanes.get(&esi).map_or("", |lane| &lane.name))
    }

    pub fn blocked(&self) -> Vec<EsiId> {
        self.lanes.iter().filter(|(_, lane)| lane.wait.is_some()).map(|(esi, _)| *esi).collect()
    }

    /// Those that wait for room under `multiprogramming`.
    pub fn unadmitted(&self) -> Vec<EsiId> {
        self.lanes.iter().filter(|(_, lane)| lane.is_held()).map(|(esi, _)| *esi).collect()
    }

    pub fn finished(&self) -> impl Iterator<Item = &End> {
        self.lanes.values().filter_map(Lane::finished)
    }

    /// The mean of a figure, among the ESIs that have it. Only those that finished count, because
    /// one that was cut short would make the algorithm look better.
    pub fn mean(&self, of: impl Fn(&Figures) -> Option<f64>) -> Option<f64> {
        let all: Vec<_> = self.finished().filter_map(|end| of(&end.figures)).collect();
        (!all.is_empty()).then(|| all.iter().sum::<f64>() / all.len() as f64)
    }

    /// The part of all the CPUs' time in which they ran, from 0 to 1.
    pub fn utilization(&self) -> Option<f64> {
        let ran: Tick =
            self.lanes.values().map(|lane| lane.ticks(State::Running, self.clock)).sum();
        (self.clock > 0).then(|| ran as f64 / (self.cpus as f64 * self.clock as f64))
    }

    /// ESIs finished for each tick.
    pub fn throughput(&self) -> Option<f64> {
        (self.clock > 0).then(|| self.finished().count() as f64 / self.clock as f64)
    }

    pub fn lane(&mut self, esi: EsiId) -> &mut Lane {
        self.lanes.entry(esi).or_default()
    }

    fn enter(
        &mut self,
        esi: EsiId,
        state: Option<State>,
        wait: Option<Wait>,
        now: Tick,
    ) -> &mut Lane {
        self.clock = self.clock.max(now);
        self.since.get_or_insert(now);
        let lane = self.lane(esi);
        lane.arrival = lane.arrival.or(state.map(|_| now));
        lane.enter(state, wait, now);
        lane
    }
}
