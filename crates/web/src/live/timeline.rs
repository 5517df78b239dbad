//! The recent past of the schedule, as the bars of a Gantt chart.

use redistinto_protocol::console::{EsiState, Processes};
use redistinto_protocol::event::{Event, Wait};
use redistinto_protocol::{EsiId, Tick};
use std::collections::{BTreeMap, VecDeque};

/// How many finished bars are remembered.
const BARS: usize = 2048;

#[derive(Clone, Debug, PartialEq)]
pub enum Doing {
    Ready,
    Running,
    Blocked(Wait),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    pub esi: EsiId,
    pub doing: Doing,
    pub from: Tick,
    pub to: Tick,
}

#[derive(Default)]
pub struct Timeline {
    /// In the order in which they ended.
    finished: VecDeque<Bar>,
    /// What each live ESI does, and since when.
    growing: BTreeMap<EsiId, (Doing, Tick)>,
    /// Before this, bars are missing: forgotten here, or by the planner before it was asked.
    since: Option<Tick>,
    now: Tick,
}

impl Timeline {
    pub fn note(&mut self, event: &Event) {
        let (tick, esi, doing) = match event {
            Event::Ready { tick, esi, .. } => (*tick, *esi, Some(Doing::Ready)),
            Event::Dispatch(choice) => (choice.tick, choice.winner.esi, Some(Doing::Running)),
            Event::Blocked { tick, esi, on } => (*tick, *esi, Some(Doing::Blocked(on.clone()))),
            Event::End { tick, esi, .. } => (*tick, *esi, None),
            Event::Admitted { tick, esi, .. } => (*tick, *esi, None),
            _ => return,
        };
        self.now = tick;
        self.since.get_or_insert(tick);
        let before = match doing {
            Some(doing) => self.growing.insert(esi, (doing, tick)),
            None => self.growing.remove(&esi),
        };
        if let Some((doing, from)) = before.filter(|(_, from)| *from < tick) {
            self.finished.push_back(Bar { esi, doing, from, to: tick });
        }
        if self.finished.len() > BARS {
            self.since = self.finished.pop_front().map(|forgotten| forgotten.to);
        }
    }

    /// Moves the clock, and adds the ESIs that have not changed since before the known past.
    pub fn complete(&mut self, processes: &Processes) {
        self.now = processes.tick;
        let since = self.since.unwrap_or(self.now);
        for view in &processes.esis {
            let doing = match &view.state {
                EsiState::Ready(_) => Doing::Ready,
                EsiState::Running => Doing::Running,
                EsiState::Blocked(on) => Doing::Blocked(on.clone()),
                EsiState::Expected(_) | EsiState::Ended(_) => continue,
            };
            self.growing.entry(view.esi).or_insert((doing, since));
        }
    }

    pub fn since(&self) -> Tick {
        self.since.unwrap_or(0)
    }

    pub fn now(&self) -> Tick {
        self.now
    }

    /// Oldest first; those that still grow come last, and end now.
    pub fn bars(&self) -> impl DoubleEndedIterator<Item = Bar> {
        let growing = self.growing.iter().map(|(&esi, (doing, from))| Bar {
            esi,
            doing: doing.clone(),
            from: *from,
            to: self.now,
        });
        self.finished.iter().cloned().chain(growing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use redistinto_protocol::console::EsiView;
    use redistinto_protocol::{Algorithm, Label};

    fn blocked(tick: Tick) -> Event {
        Event::Blocked { tick, esi: EsiId(1), on: Wait::Io(1) }
    }

    #[test]
    fn a_long_run_forgets_its_oldest_bars_and_says_where_it_starts() {
        let mut timeline = Timeline::default();
        (0..=10_000).for_each(|tick| timeline.note(&blocked(tick)));
        assert_eq!(timeline.bars().count(), BARS + 1);
        assert_eq!(timeline.since(), 10_000 - BARS as Tick);
        assert_eq!(timeline.bars().next().unwrap().from, timeline.since());
    }

    #[test]
    fn an_esi_older_than_the_known_past_gets_a_bar_across_it() {
        let mut timeline = Timeline::default();
        timeline.note(&blocked(70));
        let old = EsiView {
            esi: EsiId(2),
            name: Label::new("old"),
            state: EsiState::Ready(0),
            estimate: 5.0,
            remaining: 5.0,
            waited: None,
            tokens: Vec::new(),
        };
        let algorithm = Algorithm::Fifo;
        timeline.complete(&Processes { tick: 90, algorithm, paused: true, esis: vec![old] });
        let expected = Bar { esi: EsiId(2), doing: Doing::Ready, from: 70, to: 90 };
        assert_eq!(timeline.bars().next_back(), Some(expected));
    }
}
