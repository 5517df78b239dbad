//! The lanes of all ESIs, and how each event changes them.

use super::lane::{End, Lane, State};
use redistinto_protocol::console::{EsiState, Processes};
use redistinto_protocol::event::{Ending, Event, Reason, Wait};
use redistinto_protocol::{EsiId, Tick};
use std::collections::{BTreeMap, VecDeque};

/// A timeline, and the name of the algorithm that produced it.
pub type Schedule<'a> = (&'static str, &'a Timeline);

/// Its memory grows with the ESIs, but not with the ticks.
#[derive(Default)]
pub struct Timeline {
    pub lanes: BTreeMap<EsiId, Lane>,
    pub clock: Tick,
    /// Nothing is known before this tick: it was not seen, or has been forgotten.
    pub since: Option<Tick>,
    pub idle: Tick,
    pub preemptions: u64,
    /// The jobs blocked on I/O, in order of arrival. The device serves the first.
    io_queue: VecDeque<EsiId>,
}

impl Timeline {
    pub fn record(&mut self, event: &Event) {
        match *event {
            Event::Admitted { tick, esi, ref name, .. } => {
                self.lane(esi).name = name.to_string();
                self.enter(esi, None, None, tick);
            }
            Event::Ready { tick, esi, reason, .. } => {
                self.preemptions += u64::from(reason == Reason::Preempted);
                self.lane(esi).arrival.get_or_insert(tick);
                self.enter(esi, Some(State::Ready), None, tick);
            }
            Event::Dispatch(ref it) => {
                self.enter(it.winner.esi, Some(State::Running), None, it.tick)
            }
            Event::Blocked { tick, esi, on: ref on @ Wait::Io(_) } => {
                let state = if self.io_queue.is_empty() { State::Io } else { State::QueuedForIo };
                self.enter(esi, Some(state), Some(on.clone()), tick);
                self.io_queue.push_back(esi);
            }
            Event::Blocked { tick, esi, ref on } => {
                self.enter(esi, Some(State::Blocked), Some(on.clone()), tick)
            }
            Event::End { tick, esi, ref ending, turnaround, waiting, .. } => {
                let lane = self.lane(esi);
                if *ending == Ending::Finished {
                    // An empty script finishes without ever being ready.
                    lane.arrival.get_or_insert(tick);
                }
                lane.end = Some(End { tick, ending: ending.clone(), turnaround, waiting });
                self.enter(esi, None, None, tick);
            }
            Event::Statement { tick, .. } => self.clock = tick + 1,
            Event::Idle { tick, ticks } => {
                (self.clock, self.idle) = (tick + ticks, self.idle + ticks)
            }
            Event::Coordinator { .. } | Event::Cluster(_) => {}
        }
    }

    /// For a watcher that came late: sets the clock from `ps`, and adds the ESIs that have not
    /// changed state since before the first event that it saw.
    pub fn catch_up(&mut self, processes: &Processes) {
        self.clock = processes.tick;
        let since = self.since.unwrap_or(self.clock);
        for view in processes.esis.iter().rev() {
            let (state, wait) = match &view.state {
                _ if self.lanes.contains_key(&view.esi) => continue,
                EsiState::Expected(_) | EsiState::Ended(_) => continue,
                EsiState::Ready(_) => (State::Ready, None),
                EsiState::Running => (State::Running, None),
                EsiState::Blocked(on @ Wait::Io(_)) => {
                    // It is ahead of every job that was seen to block. `ps` does not give the order
                    // among those that were not, so the lowest id is taken to be first.
                    let first = self.io_queue.front().and_then(|esi| self.lanes.get_mut(esi));
                    if let Some(Lane { current: Some((state, _)), .. }) = first {
                        *state = State::QueuedForIo;
                    }
                    self.io_queue.push_front(view.esi);
                    (State::Io, Some(on.clone()))
                }
                EsiState::Blocked(on) => (State::Blocked, Some(on.clone())),
            };
            self.lane(view.esi).enter(Some(state), wait, since);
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

    pub fn finished(&self) -> impl Iterator<Item = &End> {
        self.lanes.values().filter_map(Lane::finished)
    }

    /// The mean turnaround and the mean waiting. Only ESIs that finished count, because one that
    /// was cut short would make the algorithm look better.
    pub fn means(&self) -> Option<[f64; 2]> {
        let finished = self.finished().count() as f64;
        let mean = |of: fn(&End) -> Tick| self.finished().map(of).sum::<Tick>() as f64 / finished;
        (finished > 0.0).then(|| [mean(|end| end.turnaround), mean(|end| end.waiting)])
    }

    pub fn lane(&mut self, esi: EsiId) -> &mut Lane {
        self.lanes.entry(esi).or_default()
    }

    fn enter(&mut self, esi: EsiId, state: Option<State>, wait: Option<Wait>, now: Tick) {
        self.clock = self.clock.max(now);
        self.since.get_or_insert(now);
        let left = self.lane(esi).current.map(|(state, _)| state);
        self.lane(esi).enter(state, wait, now);
        if matches!(left, Some(State::Io | State::QueuedForIo)) {
            self.io_queue.iter().position(|it| *it == esi).map(|at| self.io_queue.remove(at));
        }
        // No event says that the next job's I/O begins: it does when the device becomes free.
        if let (Some(State::Io), Some(&next)) = (left, self.io_queue.front()) {
            let next = self.lane(next);
            next.enter(Some(State::Io), next.wait.clone(), now);
        }
    }
}
