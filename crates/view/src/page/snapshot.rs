//! A snapshot and the past, as the one JSON object that a page draws. Every list in it is cut to a
//! bound, and says how long it really is.

use super::past::Past;
use super::timeline::{Doing, Timeline};
use redistinto_planner::console::words;
use redistinto_protocol::console::{
    Deadlocks, EntryTable, EsiState, EsiView, InstanceView, Processes, TokenView, WaitsFor, Who,
};
use redistinto_protocol::event::{Choice, Ending, Wait};
use redistinto_protocol::text::figure;
use redistinto_protocol::{EsiId, InstanceName, Key};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

pub const TOKENS: usize = 100;
pub const INSTANCES: usize = 16;
/// Values of one instance.
pub const VALUES: usize = 1024;
/// ESIs in one of the planner's queues, and waiters in one token's.
const QUEUED: usize = 60;
/// Rows of the Gantt chart.
const ROWS: usize = 64;
/// Arrows of the wait-for graph.
const ARROWS: usize = 120;

/// The latest answer to each question.
#[derive(Default)]
pub struct Snapshot {
    /// Why the planner would not answer one of them, which leaves an old answer here.
    pub refusal: Option<String>,
    pub processes: Option<Processes>,
    pub tokens: Vec<TokenView>,
    pub held: usize,
    pub deadlocks: Deadlocks,
    pub instances: Vec<InstanceView>,
    pub tables: HashMap<InstanceName, EntryTable>,
}

impl Snapshot {
    pub fn lists(&self, key: &Key) -> bool {
        self.tokens.iter().any(|token| token.key == *key)
    }

    /// Only the first tokens in key order are listed, but those that ESIs wait for matter most.
    pub fn awaited_but_unlisted(&self, processes: &Processes) -> BTreeSet<Key> {
        let awaited = processes.esis.iter().filter_map(|view| match &view.state {
            EsiState::Blocked(Wait::Token(key) | Wait::Parked(key)) => Some(key),
            _ => None,
        });
        awaited.filter(|key| !self.lists(key)).cloned().collect()
    }

    /// Fails with the reason why the planner would not answer.
    pub fn picture(&self, past: &Past, connection: u64) -> Result<Value, &str> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal);
        }
        let processes = self.processes.as_ref().ok_or("the planner has not answered yet")?;
        let instances = self.instances.iter().map(|view| self.instance(view, past));
        let cycles =
            self.deadlocks.cycles.iter().map(|cycle| cut(cycle.iter(), QUEUED, |s| json!(s)));
        let mut tokens: Vec<_> = self.tokens.iter().collect();
        tokens.sort_by_key(|token| (token.queue.is_empty(), &token.key));
        let tokens: Value = tokens.into_iter().take(TOKENS).map(token).collect();
        Ok(json!({
            "connection": connection,
            "tick": processes.tick,
            "algorithm": processes.algorithm,
            "paused": processes.paused,
            "choice": past.choice.as_ref().map(choice),
            "queues": queues(&processes.esis),
            "chart": chart(&processes.esis, &past.timeline),
            "tokens": {"items": tokens, "total": self.held},
            "cycles": cut(cycles, QUEUED, |cycle| cycle),
            "arrows": self.arrows(),
            "instances": cut(instances, INSTANCES, |instance| instance),
            "log": past.recent.iter().filter_map(words::event).collect::<Value>(),
        }))
    }

    /// The coordinator's cycles and those stuck behind them, then every other waiter.
    fn arrows(&self) -> Value {
        let on_cycles = self.deadlocks.cycles.iter().flatten().map(|step| (step, "cycle"));
        let deadlocked = on_cycles.chain(self.deadlocks.stuck.iter().map(|step| (step, "stuck")));
        let known: HashSet<_> = deadlocked.clone().map(|(step, _)| step.esi).collect();
        let deadlocked = deadlocked.map(|(WaitsFor { esi, key, holder }, kind)| {
            (Who::Esi(*esi), key, 0, Who::Esi(*holder), kind)
        });
        let others = self.tokens.iter().flat_map(|token| {
            let queue = (1..).zip(&token.queue);
            queue
                .map(|(place, w)| (w.who.clone(), &token.key, place, token.holder.clone(), "waits"))
        });
        let others = others.filter(|(from, _, _, to, _)| {
            !matches!(from, Who::Esi(esi) if known.contains(esi) || from == to)
        });
        // Clients may share a label, so each of their requests is a node of its own.
        let node = |who: &Who, key, place: usize| match who {
            Who::Esi(esi) => json!({"id": who.to_string(), "esi": esi, "name": who.to_string()}),
            Who::Console if place == 0 => json!({"id": "console", "name": "console"}),
            _ => json!({"id": format!("{key} {place}"), "name": who.to_string()}),
        };
        cut(
            deadlocked.chain(others),
            ARROWS,
            |(from, key, place, to, kind)| json!({"from": node(&from, key, place), "to": node(&to, key, 0), "key": key, "kind": kind}),
        )
    }

    fn instance(&self, view: &InstanceView, past: &Past) -> Value {
        let upheavals = past.instances.get(&view.name);
        let recent = upheavals.iter().flat_map(|upheavals| &upheavals.recent).map(words::cluster);
        json!({
            "name": view.name, "connected": view.connected, "keys": view.keys,
            "table": self.tables.get(&view.name).filter(|_| view.connected),
            "evictions": upheavals.map_or(0, |upheavals| upheavals.evictions),
            "compactions": upheavals.map_or(0, |upheavals| upheavals.compactions),
            "victim": upheavals.and_then(|upheavals| upheavals.victim.as_ref()),
            "recent": recent.collect::<Value>(),
        })
    }
}

/// The first `most` of `all`, and how many there are.
fn cut<T>(mut all: impl Iterator<Item = T>, most: usize, show: impl FnMut(T) -> Value) -> Value {
    let items: Vec<_> = all.by_ref().take(most).map(show).collect();
    json!({"total": items.len() + all.count(), "items": items})
}

fn choice(Choice { tick, algorithm, winner, ready, .. }: &Choice) -> String {
    let (criterion, merit) = (words::criterion(*algorithm), words::merit(*algorithm, winner));
    format!(
        "At tick {tick}, of {ready} ready, ESI {} was chosen: {criterion} ({merit}).",
        winner.esi
    )
}

fn queues(esis: &[EsiView]) -> Value {
    let those = |wanted: fn(&EsiState) -> bool| esis.iter().filter(move |view| wanted(&view.state));
    let mut ready: Vec<_> = those(|state| matches!(state, EsiState::Ready(_))).collect();
    ready.sort_by_key(|view| if let EsiState::Ready(entered) = view.state { entered } else { 0 });
    // Newest first, after the aborted ones whose tokens someone must still free.
    let mut ended: Vec<_> = those(|state| matches!(state, EsiState::Ended(_))).rev().collect();
    ended.sort_by_key(|view| view.tokens.is_empty());
    json!({
        "expected": cut(those(|state| matches!(state, EsiState::Expected(_))), QUEUED, esi),
        "ready": cut(ready.into_iter(), QUEUED, esi),
        "running": cut(those(|state| *state == EsiState::Running), QUEUED, esi),
        "blocked": cut(those(|state| matches!(state, EsiState::Blocked(_))), QUEUED, esi),
        "ended": cut(ended.into_iter(), QUEUED, esi),
    })
}

fn esi(view: &EsiView) -> Value {
    let (status, cause) = match &view.state {
        EsiState::Expected(at) => (Some(format!("arrives at {at}")), None),
        EsiState::Blocked(on @ Wait::Parked(_)) => {
            (Some(format!("parked on {}", awaited(on))), None)
        }
        EsiState::Blocked(on) => (Some(format!("waits for {}", awaited(on))), None),
        EsiState::Ended(ending @ Ending::Aborted { line, failure, .. }) => {
            (Some(ending.name().into()), Some(format!("line {line}: {failure}")))
        }
        EsiState::Ended(ending) => (Some(ending.name().into()), None),
        EsiState::Ready(_) | EsiState::Running => (None, None),
    };
    json!({
        "esi": view.esi, "name": view.name, "status": status, "cause": cause,
        "estimate": figure(view.estimate), "remaining": figure(view.remaining),
        "waited": view.waited.map(|(waited, _)| waited),
        "ratio": view.waited.map(|(_, ratio)| figure(ratio)),
        "tokens": view.tokens.len(),
    })
}

fn awaited(on: &Wait) -> &str {
    match on {
        Wait::Token(key) | Wait::Parked(key) => key.as_str(),
        Wait::Io(_) => "I/O",
    }
}

fn chart(esis: &[EsiView], timeline: &Timeline) -> Value {
    // If not all fit: whoever ran lately, and the oldest of those that are still alive.
    let ran = timeline.bars().rev().filter(|bar| bar.doing == Doing::Running).map(|bar| bar.esi);
    let alive = esis.iter().filter(|view| !matches!(view.state, EsiState::Ended(_)));
    let alive = alive.map(|view| view.esi).take(ROWS / 2);
    let mut rows = BTreeMap::<EsiId, (&EsiView, Vec<Value>)>::new();
    for id in alive.chain(ran).chain(esis.iter().rev().map(|view| view.esi)) {
        if rows.len() == ROWS {
            break;
        }
        if let Ok(at) = esis.binary_search_by_key(&id, |view| view.esi) {
            rows.insert(id, (&esis[at], Vec::new()));
        }
    }
    for bar in timeline.bars() {
        if let Some((_, bars)) = rows.get_mut(&bar.esi) {
            bars.push(match &bar.doing {
                Doing::Ready => json!([bar.from, bar.to, "ready"]),
                Doing::Running => json!([bar.from, bar.to, "running"]),
                Doing::Blocked(on) => json!([bar.from, bar.to, "blocked", awaited(on)]),
            });
        }
    }
    let rows = rows.into_values().map(|(view, bars)| {
        let ending = if let EsiState::Ended(how) = &view.state { Some(how.name()) } else { None };
        json!({"esi": view.esi, "name": view.name, "ending": ending, "bars": bars})
    });
    json!({
        "since": timeline.since(), "now": timeline.now(),
        "rows": {"items": rows.collect::<Value>(), "total": esis.len()},
    })
}

fn token(token: &TokenView) -> Value {
    // Only clients live by the wall clock. An age for everyone would make every picture differ.
    let party = |who: &Who, age: Duration, parked: bool| {
        let seconds = matches!(who, Who::Client(_)).then_some(age.as_secs());
        json!({"name": who.to_string(), "seconds": seconds, "parked": parked})
    };
    json!({
        "key": token.key,
        "holder": party(&token.holder, token.held_for, false),
        "queue": cut(token.queue.iter(), QUEUED, |w| party(&w.who, w.waited_for, w.parked)),
    })
}
