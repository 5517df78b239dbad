//! Each ESI's states through time, for the charts and tables.
//!
//! A lane is exact until it has changed state a few thousand times. Then neighbouring spans are
//! merged into mixtures, finer than any chart, so memory does not grow with the length of a run.

use crate::launch::Happening;
use crate::scenario::Action;
use redistinto_protocol::event::{Ending, Event, Reason, Wait};
use redistinto_protocol::{EsiId, Tick};
use std::collections::BTreeMap;

/// The most spans in one lane.
const SPANS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Ready,
    /// In a key's queue.
    Blocked,
    Io,
    /// Behind another job's I/O.
    AwaitsDevice,
}

impl State {
    pub const ALL: [Self; 5] =
        [Self::Running, Self::Ready, Self::Blocked, Self::Io, Self::AwaitsDevice];

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Ready => "ready",
            Self::Blocked => "blocked on a key",
            Self::Io => "I/O",
            Self::AwaitsDevice => "queued for I/O",
        }
    }
}

/// Ticks in each [`State`].
type Mixture = [Tick; State::ALL.len()];

struct Span {
    from: Tick,
    to: Tick,
    ticks: Mixture,
}

/// What an ESI did in one column of a chart.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    /// The share of the column's ticks in which it ran.
    pub running: f64,
    /// Its longest state in the other ticks.
    pub otherwise: Option<State>,
}

pub struct End {
    pub tick: Tick,
    pub ending: Ending,
    pub turnaround: Tick,
    pub waiting: Tick,
}

#[derive(Default)]
pub struct Lane {
    /// Safe to print.
    pub name: String,
    pub is_job: bool,
    pub arrival: Option<Tick>,
    pub end: Option<End>,
    /// What it is blocked on.
    pub wait: Option<Wait>,
    /// Its state, and since when.
    present: Option<(State, Tick)>,
    spans: Vec<Span>,
}

#[derive(Clone, Copy)]
pub struct Means {
    pub turnaround: f64,
    pub waiting: f64,
}

#[derive(Default)]
pub struct Timeline {
    pub lanes: BTreeMap<EsiId, Lane>,
    pub clock: Tick,
    pub idle: Tick,
    pub preemptions: u64,
    /// The step under way, which names the ESI that it starts.
    step: Option<Action>,
}

impl Timeline {
    pub fn hear(&mut self, happening: &Happening) {
        match happening {
            Happening::Step(step) => self.step = Some(step.action.clone()),
            Happening::Reply(..) => self.step = None,
            Happening::Event(event) => self.apply(event),
        }
    }

    fn apply(&mut self, event: &Event) {
        match *event {
            Event::Admitted { esi, ref name, .. } => {
                let short = self.step.as_ref().and_then(Action::short_name);
                let is_job = matches!(self.step, Some(Action::Job(_)));
                let name = short.unwrap_or_else(|| name.to_string());
                self.lanes.insert(esi, Lane { name, is_job, ..Lane::default() });
            }
            Event::Ready { tick, esi, reason, .. } => {
                self.preemptions += u64::from(reason == Reason::Preempted);
                self.lane(esi).arrival.get_or_insert(tick);
                self.lane(esi).enter(Some(State::Ready), tick);
            }
            Event::Dispatch(ref choice) => {
                self.lane(choice.winner.esi).enter(Some(State::Running), choice.tick);
            }
            Event::Blocked { tick, esi, ref on } => {
                let state = if matches!(on, Wait::Io(_)) { State::Io } else { State::Blocked };
                self.lane(esi).enter(Some(state), tick);
                self.lane(esi).wait = Some(on.clone());
            }
            Event::End { tick, esi, ref ending, turnaround, waiting, .. } => {
                let lane = self.lane(esi);
                lane.enter(None, tick);
                if *ending == Ending::Finished {
                    // An empty script is never ready.
                    lane.arrival.get_or_insert(tick);
                }
                lane.end = Some(End { tick, ending: ending.clone(), turnaround, waiting });
            }
            Event::Statement { tick, .. } => self.clock = tick + 1,
            Event::Idle { tick, ticks } => {
                (self.clock, self.idle) = (tick + ticks, self.idle + ticks)
            }
            Event::Coordinator { .. } | Event::Cluster(_) => {}
        }
    }

    fn lane(&mut self, esi: EsiId) -> &mut Lane {
        self.lanes.entry(esi).or_default()
    }

    /// Draws the ESIs that have not ended up to the last tick.
    pub fn close(&mut self) {
        for lane in self.lanes.values_mut() {
            if let Some((state, since)) = lane.present.take() {
                lane.push(state, since, self.clock);
            }
        }
    }

    /// An ESI as the reports call it: its number and its name.
    pub fn who(&self, esi: EsiId) -> String {
        format!("{esi} {}", self.lanes.get(&esi).map_or("", |lane| &lane.name))
    }

    pub fn blocked(&self) -> Vec<EsiId> {
        self.lanes.iter().filter(|(_, lane)| lane.wait.is_some()).map(|(esi, _)| *esi).collect()
    }

    pub fn finished(&self) -> impl Iterator<Item = &End> {
        self.lanes.values().filter_map(Lane::finished)
    }

    /// Over the ESIs that finished, since one that was cut short would flatter the algorithm.
    pub fn means(&self) -> Option<Means> {
        let finished = self.finished().count() as f64;
        let mean = |of: fn(&End) -> Tick| self.finished().map(of).sum::<Tick>() as f64 / finished;
        let (turnaround, waiting) = (mean(|end| end.turnaround), mean(|end| end.waiting));
        (finished > 0.0).then_some(Means { turnaround, waiting })
    }

    pub fn has(&self, state: State) -> bool {
        self.lanes.values().any(|lane| lane.ticks(state) > 0)
    }
}

impl Lane {
    pub fn finished(&self) -> Option<&End> {
        self.end.as_ref().filter(|end| end.ending == Ending::Finished)
    }

    pub fn ticks(&self, state: State) -> Tick {
        self.spans.iter().map(|span| span.ticks[state as usize]).sum()
    }

    /// The first `clock` ticks in columns of `scale` ticks each.
    pub fn cells(&self, clock: Tick, scale: Tick) -> Vec<Cell> {
        let mut columns = vec![[0.0; State::ALL.len()]; clock.div_ceil(scale) as usize];
        let bounds = |column: Tick| (column * scale, clock.min((column + 1) * scale));
        for Span { from, to, ticks } in &self.spans {
            for column in from / scale..to.div_ceil(scale) {
                let (start, end) = bounds(column);
                let overlap = (end.min(*to) - start.max(*from)) as f64;
                for (sum, ticks) in columns[column as usize].iter_mut().zip(ticks) {
                    *sum += *ticks as f64 / (to - from) as f64 * overlap;
                }
            }
        }
        let cell = |(column, ticks): (Tick, [f64; State::ALL.len()])| {
            let ((start, end), of) = (bounds(column), |state: &State| ticks[*state as usize]);
            let others = State::ALL.into_iter().filter(|it| *it != State::Running && of(it) > 0.0);
            let otherwise = others.max_by(|a, b| of(a).total_cmp(&of(b)));
            Cell { running: of(&State::Running) / (end - start) as f64, otherwise }
        };
        (0..).zip(columns).map(cell).collect()
    }

    fn enter(&mut self, state: Option<State>, now: Tick) {
        let before = std::mem::replace(&mut self.present, state.map(|state| (state, now)));
        match (before, self.wait.take()) {
            // The device served it last; whatever time is left over was spent in line.
            (Some((_, since)), Some(Wait::Io(ticks))) if state == Some(State::Ready) => {
                self.push(State::AwaitsDevice, since, now - ticks);
                self.push(State::Io, now - ticks, now);
            }
            (Some((before, since)), _) => self.push(before, since, now),
            (None, _) => {}
        }
    }

    fn push(&mut self, state: State, from: Tick, to: Tick) {
        if from >= to {
            return;
        }
        if self.spans.len() == SPANS {
            // Any two neighbours then exceed the grain, so about half of the spans are left.
            let grain = (to - self.spans[0].from).div_ceil(SPANS as Tick / 4);
            self.spans.dedup_by(|next, span| {
                let merges = next.to - span.from <= grain;
                if merges {
                    span.to = next.to;
                    span.ticks.iter_mut().zip(next.ticks).for_each(|(sum, more)| *sum += more);
                }
                merges
            });
        }
        let ticks = State::ALL.map(|other| if other == state { to - from } else { 0 });
        self.spans.push(Span { from, to, ticks });
    }
}

/// The least of 1, 2, 5, 10, 20, 50… that is at least `least`.
pub fn round_up(least: Tick) -> Tick {
    let powers = std::iter::successors(Some(1), |power: &Tick| power.checked_mul(10));
    let mut round = powers.flat_map(|power| [1, 2, 5].map(|digit| power.saturating_mul(digit)));
    round.find(|round| *round >= least).unwrap_or(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_that_keeps_changing_stays_small_and_true() {
        let mut lane = Lane::default();
        for tick in (0..1_000_000).step_by(4) {
            lane.enter(Some(State::Running), tick);
            lane.enter(Some(if tick < 500_000 { State::Ready } else { State::Blocked }), tick + 1);
            assert!(lane.spans.len() <= SPANS);
        }
        lane.enter(None, 1_000_000);
        assert_eq!(State::ALL.map(|state| lane.ticks(state)), [250_000, 375_000, 375_000, 0, 0]);
        for (column, cell) in lane.cells(1_000_000, 10_000).into_iter().enumerate() {
            assert!((cell.running - 0.25).abs() < 0.001, "{column}: {cell:?}");
            assert_eq!(
                cell.otherwise,
                Some(if column < 50 { State::Ready } else { State::Blocked })
            );
        }
    }

    #[test]
    fn a_single_tick_shows_at_any_scale() {
        let mut lane = Lane::default();
        lane.enter(Some(State::Running), 1_500);
        lane.enter(None, 1_501);
        let running = lane.cells(2_500, 1_000).into_iter().map(|cell| cell.running);
        assert_eq!(running.collect::<Vec<_>>(), [0.0, 0.001, 0.0]);
    }
}
