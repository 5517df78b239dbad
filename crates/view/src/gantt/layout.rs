//! What a Gantt chart shows, in ticks. The terminal chart, the SVG and the live page only turn
//! these bars into characters or pixels.

use crate::timeline::{Lane, Schedule, State, Timeline};
use redistinto_protocol::{EsiId, Key, Scale, Tick};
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
    /// The CPU that it was on, if there are several, unless a column stands for many ticks.
    pub cpu: Option<usize>,
}

impl Bar {
    /// `ticks` is the time in each [`State`].
    fn new(from: Tick, to: Tick, ticks: [f64; State::COUNT]) -> Self {
        let time = |state: &State| ticks[*state as usize];
        let others = State::iter().filter(|state| *state != State::Running && time(state) > 0.0);
        let other = others.max_by(|a, b| time(a).total_cmp(&time(b)));
        Self {
            from,
            to,
            running: time(&State::Running) / (to - from) as f64,
            other,
            key: None,
            cpu: None,
        }
    }
}

/// A lane's bars until `now`, with `scale` ticks in a column. At scale 1 there is a bar for each
/// span, and otherwise one for each column.
pub fn bars(lane: &Lane, now: Tick, scale: Tick) -> Vec<Bar> {
    if scale == 1 {
        let spans = lane.spans(now);
        return spans
            .map(|it| Bar {
                key: it.key,
                cpu: it.cpu,
                ..Bar::new(it.from, it.to, it.ticks.map(|n| n as f64))
            })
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
    (0..).map(bounds).zip(columns).map(|((from, to), ticks)| Bar::new(from, to, ticks)).collect()
}

/// One ESI's time on a CPU, in which it either runs or is being loaded.
pub struct Turn {
    pub esi: EsiId,
    pub from: Tick,
    pub to: Tick,
    pub state: State,
}

/// A row for each CPU, with its label and its turns in order. There are none for a single CPU,
/// where the ESIs' rows say it all, or for a run so long that its turns were merged.
pub fn cpu_rows(run: &Timeline) -> Vec<(String, Vec<Turn>)> {
    let mut rows: Vec<_> = (1..=run.cpus).map(|cpu| (format!("CPU {cpu}"), Vec::new())).collect();
    for (&esi, lane) in &run.lanes {
        for span in lane.spans(run.clock) {
            let on_cpu = [State::Running, State::Switching];
            let Some(state) = on_cpu.into_iter().find(|it| span.ticks[*it as usize] > 0) else {
                continue;
            };
            let Some(cpu) = span.cpu else { return Vec::new() };
            rows[cpu - 1].1.push(Turn { esi, from: span.from, to: span.to, state });
        }
    }
    rows.iter_mut().for_each(|(_, turns)| turns.sort_by_key(|turn| turn.from));
    if run.cpus > 1 { rows } else { Vec::new() }
}

/// The ESI's name if that fits in this many characters, or else its number if that does.
pub fn caption(run: &Timeline, esi: EsiId, room: usize) -> String {
    let names = [run.lanes[&esi].name.clone(), esi.to_string()];
    names.into_iter().find(|name| name.width() <= room).unwrap_or_default()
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
    /// How ticks become the numbers on the axis.
    pub units: Scale,
    /// The width of the widest row label, in characters.
    pub label_width: usize,
    /// The states that occur, for the legend.
    pub states: Vec<State>,
}

impl Frame {
    pub fn around(schedules: &[Schedule]) -> Self {
        let runs = || schedules.iter().map(|(_, run)| run);
        let labels = runs().flat_map(|run| run.lanes.keys().map(|esi| run.label(*esi).width()));
        let cpus = runs().filter(|run| run.cpus > 1).map(|run| format!("CPU {}", run.cpus).len());
        let occurs = |state: &State| {
            runs().any(|run| run.lanes.values().any(|lane| lane.ticks(*state, run.clock) > 0))
        };
        Self {
            ticks: runs().map(|run| run.clock).fold(1, Tick::max),
            units: runs().next().map_or(Scale::Whole, |run| run.scale),
            label_width: labels.chain(cpus).max().unwrap_or(0),
            states: State::iter().filter(occurs).collect(),
        }
    }
}

/// The most characters in a number on an axis of this many ticks.
pub fn digits(ticks: Tick, units: Scale) -> usize {
    let decimals = units.ticks_per_unit().ilog10() as usize;
    ticks.to_string().len().max(decimals + 1) + usize::from(decimals > 0)
}

/// The least of 1, 2, 5, 10, 20, 50… that is at least `least`.
pub fn round_up(least: Tick) -> Tick {
    let powers = std::iter::successors(Some(1), |power: &Tick| power.checked_mul(10));
    let mut round = powers.flat_map(|power| [1, 2, 5].map(|digit| power.saturating_mul(digit)));
    round.find(|round| *round >= least).unwrap_or(least)
}
