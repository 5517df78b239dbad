//! What a Gantt chart shows, in ticks. The terminal chart, the SVG and the live page only turn
//! these bars into characters or pixels.

use crate::timeline::{Lane, Schedule, State};
use redistinto_protocol::{Key, Tick};
use strum::{EnumCount, IntoEnumIterator};
use unicode_width::UnicodeWidthStr;

/// What an ESI did from one tick to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    pub from: Tick,
    pub to: Tick,
    /// The share of the time in which it ran: 0 or 1, unless a column stands for many ticks.
    pub running: f64,
    /// Its longest state in the rest of the time.
    pub other: Option<State>,
    /// The key that it was blocked on, unless a column stands for many ticks.
    pub key: Option<Key>,
}

impl Bar {
    /// `ticks` is the time in each [`State`].
    fn new(from: Tick, to: Tick, ticks: [f64; State::COUNT], key: Option<Key>) -> Self {
        let time = |state: &State| ticks[*state as usize];
        let others = State::iter().filter(|state| *state != State::Running && time(state) > 0.0);
        let other = others.max_by(|a, b| time(a).total_cmp(&time(b)));
        Self { from, to, running: time(&State::Running) / (to - from) as f64, other, key }
    }
}

/// A lane's bars until `now`, with `scale` ticks in a column. At scale 1 there is a bar for each
/// span, and otherwise one for each column.
pub fn bars(lane: &Lane, now: Tick, scale: Tick) -> Vec<Bar> {
    if scale == 1 {
        let spans = lane.spans(now);
        return spans
            .map(|it| Bar::new(it.from, it.to, it.ticks.map(|n| n as f64), it.key))
            .collect();
    }
    let mut columns = vec![[0.0; State::COUNT]; now.div_ceil(scale) as usize];
    let bounds = |column: Tick| (column * scale, now.min((column + 1) * scale));
    for span in lane.spans(now) {
        for column in span.from / scale..span.to.div_ceil(scale) {
            let (from, to) = bounds(column);
            let overlap = (to.min(span.to) - from.max(span.from)) as f64;
            for (sum, ticks) in columns[column as usize].iter_mut().zip(span.ticks) {
                *sum += ticks as f64 / (span.to - span.from) as f64 * overlap;
            }
        }
    }
    (0..)
        .map(bounds)
        .zip(columns)
        .map(|((from, to), ticks)| Bar::new(from, to, ticks, None))
        .collect()
}

/// Joins neighbouring bars that have the same `look`.
pub fn join<T: PartialEq>(mut bars: Vec<Bar>, look: impl Fn(&Bar) -> T) -> Vec<Bar> {
    bars.dedup_by(|next, bar| {
        let joins = look(next) == look(bar);
        if joins {
            bar.to = next.to;
        }
        joins
    });
    bars
}

/// What the charts of several runs have in common, so that they can be compared by eye.
pub struct Frame {
    /// The length of the longest run, and at least 1.
    pub ticks: Tick,
    /// The width of the widest row label, in characters.
    pub label_width: usize,
    /// The states that occur, for the legend.
    pub states: Vec<State>,
}

impl Frame {
    pub fn around(schedules: &[Schedule]) -> Self {
        let runs = || schedules.iter().map(|(_, run)| run);
        let labels = runs().flat_map(|run| run.lanes.keys().map(|esi| run.label(*esi).width()));
        let occurs = |state: &State| {
            runs().any(|run| run.lanes.values().any(|lane| lane.ticks(*state, run.clock) > 0))
        };
        Self {
            ticks: runs().map(|run| run.clock).fold(1, Tick::max),
            label_width: labels.max().unwrap_or(0),
            states: State::iter().filter(occurs).collect(),
        }
    }
}

/// The least of 1, 2, 5, 10, 20, 50… that is at least `least`.
pub fn round_up(least: Tick) -> Tick {
    let powers = std::iter::successors(Some(1), |power: &Tick| power.checked_mul(10));
    let mut round = powers.flat_map(|power| [1, 2, 5].map(|digit| power.saturating_mul(digit)));
    round.find(|round| *round >= least).unwrap_or(least)
}
