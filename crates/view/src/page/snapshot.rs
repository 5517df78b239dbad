//! The cluster's state and history as the one JSON object that the page draws.
//! Each list in it has a limit, and gives its full length as `total`.
//! `crates/web/assets/snapshot.js` has its types, as the page sees them.

use super::chart::chart;
use super::memory::instance;
use super::model::{MAX_INSTANCES, MAX_TOKENS, Model};
use crate::describe;
use crate::json::nested_wait;
use redistinto_protocol::console::{EsiState, EsiView, TokenView};
use redistinto_protocol::event::{Ending, Wait, WaitsFor};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::text::figure;
use redistinto_protocol::{Scale, Who};
use serde_json::{Value, json};
use std::{collections::HashSet, time::Duration};

/// ESIs in one of the planner's queues, and waiters in one token's.
const MAX_QUEUED: usize = 60;
/// Arrows of the wait-for graph.
const MAX_ARROWS: usize = 120;

impl Model {
    /// Fails with the reason why the planner would not answer.
    pub fn snapshot(&self, connection: u64) -> Result<Value, &str> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal);
        }
        let processes = self
            .processes
            .as_ref()
            .ok_or(pick("the planner has not answered yet", "el planificador aún no respondió"))?;
        let scale = processes.scale;
        let instances =
            self.instances.iter().map(|view| instance(view, self.tables.get(&view.name)));
        let cycles = self.deadlocks.cycles.iter();
        let cycles = cycles.map(|cycle| limited(cycle.iter(), MAX_QUEUED, |edge| json!(edge)));
        let nested = |cycle: &Vec<_>| limited(cycle.iter(), MAX_QUEUED, nested_wait);
        let mut tokens: Vec<_> = self.tokens.iter().collect();
        tokens.sort_by_key(|token| (token.queue.is_empty(), &token.key));
        let tokens: Value = tokens.into_iter().take(MAX_TOKENS).map(token).collect();
        Ok(json!({
            "connection": connection,
            "tick": processes.tick, "ticks_per_unit": scale.ticks_per_unit(),
            "algorithm": processes.algorithm.name, "figure": processes.algorithm.criterion.figure(),
            "paused": processes.paused,
            "statements": self.log.statements(&self.timeline),
            "choices": self.log.choices(&self.timeline),
            "queues": queues(&processes.esis, scale),
            "chart": chart(&processes.esis, &self.timeline),
            "tokens": {"items": tokens, "total": self.held},
            "cycles": limited(cycles, MAX_QUEUED, |cycle| cycle),
            "nested": limited(self.deadlocks.nested.iter(), MAX_QUEUED, nested),
            "arrows": self.arrows(),
            "instances": limited(instances, MAX_INSTANCES, |instance| instance),
            "log": self.log.lines(&self.timeline),
        }))
    }

    /// The coordinator's cycles and those stuck behind them, then every other waiter.
    fn arrows(&self) -> Value {
        let on_cycles = self.deadlocks.cycles.iter().flatten().map(|step| (step, "cycle"));
        let deadlocked = on_cycles.chain(self.deadlocks.stuck.iter().map(|step| (step, "stuck")));
        let known: HashSet<_> = deadlocked.clone().map(|(step, _)| step.esi).collect();
        let deadlocked = deadlocked.map(|(WaitsFor { esi, key, holder }, kind)| {
            ((Who::Esi(*esi), key, 0), key, Who::Esi(*holder), kind)
        });
        // A nested command is drawn as the holder that it runs under, which closes the cycle.
        let nested = self.deadlocks.nested.iter().flat_map(|cycle| {
            let before = cycle.iter().cycle().skip(cycle.len() - 1);
            cycle.iter().zip(before).map(|(it, before)| {
                ((before.holder.clone(), &it.under, 0), &it.key, it.holder.clone(), "cycle")
            })
        });
        let others = self.tokens.iter().flat_map(|token| {
            let queue = (1..).zip(&token.queue).filter(|(_, w)| w.deadlocked_under.is_none());
            queue.map(|(place, w)| {
                ((w.who.clone(), &token.key, place), &token.key, token.holder.clone(), "waits")
            })
        });
        let others = others.filter(|((from, ..), _, to, _)| {
            !matches!(from, Who::Esi(esi) if known.contains(esi) || from == to)
        });
        // Clients may share a label, so each of their requests is a node of its own.
        let node = |who: &Who, key, place: usize| match who {
            Who::Esi(esi) => json!({"id": who.to_string(), "esi": esi, "name": who.to_string()}),
            Who::Console if place == 0 => json!({"id": "console", "name": who.to_string()}),
            _ => json!({"id": format!("{key} {place}"), "name": who.to_string()}),
        };
        limited(
            deadlocked.chain(nested).chain(others),
            MAX_ARROWS,
            |((from, at, place), key, to, kind)| {
                let (from, to) = (node(&from, at, place), node(&to, key, 0));
                json!({"from": from, "to": to, "key": key, "kind": kind})
            },
        )
    }
}

/// The first `most` of `all`, and how many there are.
fn limited<T>(
    mut all: impl Iterator<Item = T>,
    most: usize,
    show: impl FnMut(T) -> Value,
) -> Value {
    let items: Vec<_> = all.by_ref().take(most).map(show).collect();
    json!({"total": items.len() + all.count(), "items": items})
}

fn queues(esis: &[EsiView], scale: Scale) -> Value {
    let esi = |view| esi(view, scale);
    let those = |wanted: fn(&EsiState) -> bool| esis.iter().filter(move |view| wanted(&view.state));
    let mut ready: Vec<_> = those(|state| matches!(state, EsiState::Ready(_))).collect();
    ready.sort_by_key(|view| if let EsiState::Ready(entered) = view.state { entered } else { 0 });
    // Newest first, after the aborted ones whose tokens someone must still free.
    let mut ended: Vec<_> = those(|state| matches!(state, EsiState::Ended(_))).rev().collect();
    ended.sort_by_key(|view| view.tokens.is_empty());
    json!({
        "expected": limited(those(|state| matches!(state, EsiState::Expected(_))), MAX_QUEUED, esi),
        "held": limited(those(|state| *state == EsiState::Held), MAX_QUEUED, esi),
        "ready": limited(ready.into_iter(), MAX_QUEUED, esi),
        "running": limited(those(|state| matches!(state, EsiState::Running | EsiState::Switching)), MAX_QUEUED, esi),
        "blocked": limited(those(|state| matches!(state, EsiState::Blocked(_))), MAX_QUEUED, esi),
        "ended": limited(ended.into_iter(), MAX_QUEUED, esi),
    })
}

fn esi(view: &EsiView, scale: Scale) -> Value {
    let status = match &view.state {
        EsiState::Expected(at) => Some(tr!("arrives at {}", "llega en {}", scale.time(*at))),
        EsiState::Held => Some(tr!("waits for admission", "espera su admisión")),
        EsiState::Switching => Some(tr!("context switch", "cambio de contexto")),
        EsiState::Blocked(Wait::Parked(key)) => {
            Some(tr!("parked on {}", "bloqueado desde la consola en {}", key.as_str()))
        }
        EsiState::Blocked(Wait::Token(key)) => Some(tr!("waits for {}", "espera {}", key.as_str())),
        EsiState::Blocked(Wait::Io(_)) => Some(match view.until {
            Some(end) => tr!("does I/O until {}", "hace E/S hasta {}", scale.time(end)),
            None => tr!("queued for I/O", "en la cola de E/S"),
        }),
        EsiState::Ended(ending) => Some(describe::ending(ending).into()),
        EsiState::Ready(_) | EsiState::Running => None,
    };
    let cause = match &view.state {
        EsiState::Ended(Ending::Aborted { line, failure, .. }) => {
            Some(tr!("line {line}: {failure}", "línea {line}: {failure}"))
        }
        _ => None,
    };
    json!({
        "esi": view.esi, "name": view.name, "status": status, "cause": cause,
        "finished": view.state == EsiState::Ended(Ending::Finished),
        "estimate": describe::estimate(view.estimate, scale),
        "remaining": describe::estimate(view.remaining, scale),
        "standing": describe::standing(&view.standing, scale), "cpu": view.cpu,
        "waited": view.waited.map(|(waited, _)| scale.time(waited).to_string()),
        "ratio": view.waited.map(|(_, ratio)| figure(ratio)),
        "tokens": view.tokens.len(),
    })
}

fn token(token: &TokenView) -> Value {
    // Only lock clients get an age, or a paused cluster's snapshot would change every second.
    let party = |who: &Who, age: Duration, parked: bool| {
        let seconds = matches!(who, Who::Client(_)).then_some(age.as_secs());
        json!({"name": who.to_string(), "seconds": seconds, "parked": parked})
    };
    json!({
        // As text, because a fencing number is too large for a number in JavaScript.
        "key": token.key, "state": json!(token.state()).to_string(),
        "holder": party(&token.holder, token.held_for, false),
        "queue": limited(token.queue.iter(), MAX_QUEUED, |w| party(&w.who, w.waited_for, w.parked)),
    })
}
