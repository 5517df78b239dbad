//! The Gantt chart of a snapshot, in ticks.

use crate::describe;
use crate::gantt::layout::{Bar, bars};
use crate::timeline::{State, Timeline};
use redistinto_protocol::console::{EsiState, EsiView};
use redistinto_protocol::event::Ending;
use serde_json::{Value, json};
use std::{cmp::Reverse, collections::HashSet};

const MAX_ROWS: usize = 64;

pub(super) fn chart(esis: &[EsiView], timeline: &Timeline) -> Value {
    let now = timeline.clock;
    // If not all fit: the oldest ESIs that are still alive, those that ran last, and the newest.
    let alive = esis.iter().filter(|view| !matches!(view.state, EsiState::Ended(_)));
    let last_ran = |view: &EsiView| timeline.lanes.get(&view.esi)?.last_ran();
    let mut recent: Vec<_> = esis.iter().rev().collect();
    recent.sort_by_cached_key(|view| Reverse(last_ran(view)));
    let mut seen = HashSet::new();
    let chosen = alive.take(MAX_ROWS / 2).chain(recent).filter(|view| seen.insert(view.esi));
    let mut rows: Vec<_> = chosen.take(MAX_ROWS).collect();
    rows.sort_by_key(|view| view.esi);

    let bar = |Bar { from, to, other, key, .. }| {
        let state: &str = other.unwrap_or(State::Running).into();
        key.map_or_else(|| json!([from, to, state]), |key| json!([from, to, state, key]))
    };
    let row = |view: &EsiView| {
        let ending = if let EsiState::Ended(how) = &view.state { Some(how) } else { None };
        let lane = timeline.lanes.get(&view.esi).into_iter();
        let bars: Value = lane.flat_map(|lane| bars(lane, now, 1)).map(bar).collect();
        json!({
            "esi": view.esi, "name": view.name, "ending": ending.map(Ending::name),
            "ending_text": ending.map(describe::ending), "bars": bars,
        })
    };
    json!({
        "since": timeline.since.unwrap_or(0), "now": now, "cpus": cpus(timeline),
        "ticks_per_unit": timeline.scale.ticks_per_unit(),
        "rows": {"items": rows.into_iter().map(row).collect::<Value>(), "total": esis.len()},
    })
}

/// Each CPU's turns. They come from every ESI, whether or not it has a row.
fn cpus(timeline: &Timeline) -> Value {
    let mut turns = vec![Vec::new(); timeline.cpus];
    for (esi, lane) in &timeline.lanes {
        for Bar { from, to, other, cpu, .. } in bars(lane, timeline.clock, 1) {
            if let state @ (State::Running | State::Switching) = other.unwrap_or(State::Running) {
                turns[cpu.unwrap_or(1) - 1].push((from, to, <&str>::from(state), esi));
            }
        }
    }
    turns.iter_mut().for_each(|turns| turns.sort_unstable());
    json!(turns)
}
