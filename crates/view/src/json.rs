//! Answers and events as JSON. Users rely on these names: add to them, and rename none.

use crate::describe;
use redistinto_protocol::Figure;
use redistinto_protocol::console::{Answer, EsiState, EsiView, Reply, TokenView, WaiterView};
use redistinto_protocol::event::{Choice, ClusterEvent, Ending, Event, Wait, WaitsFor};
use serde_json::{Value, json};

pub fn event(event: &Event) -> Value {
    match event {
        Event::Admitted { tick, esi, name, .. } => {
            json!({"event": "admitted", "tick": tick, "esi": esi, "name": name})
        }
        Event::Ready { tick, esi, reason, estimate, averaged } => with(
            json!({"event": "ready", "tick": tick, "esi": esi, "reason": reason, "estimate": estimate}),
            averaged.map(|averaged| json!({"averaged": averaged})),
        ),
        Event::Dispatch(Choice { tick, algorithm, winner, .. }) => with(
            json!({
                "event": "dispatch", "tick": tick, "esi": winner.esi,
                "remaining": winner.remaining, "waited": winner.waited,
            }),
            // JSON has no infinity, so it becomes null.
            (algorithm.criterion.figure() == Figure::Ratio).then(|| json!({"ratio": winner.ratio})),
        ),
        Event::Statement { tick, esi, line, what, outcome } => with(
            json!({"event": "statement", "tick": tick, "esi": esi, "line": line, "outcome": outcome}),
            what.as_ref().map(|(op, key)| json!({"op": op, "key": key})),
        ),
        Event::Blocked { tick, esi, on } => {
            with(json!({"event": "blocked", "tick": tick, "esi": esi}), wait(on))
        }
        Event::End { tick, esi, ending, turnaround, waiting, .. } => with(
            json!({
                "event": "end", "tick": tick, "esi": esi, "status": ending.name(),
                "turnaround": turnaround, "waiting": waiting,
            }),
            error(ending),
        ),
        Event::Idle { tick, ticks } => json!({"event": "idle", "tick": tick, "ticks": ticks}),
        Event::Coordinator { connected } => json!({"event": "coordinator", "connected": connected}),
        Event::Cluster(event) => cluster(event),
    }
}

fn cluster(event: &ClusterEvent) -> Value {
    match event {
        ClusterEvent::Placed { key, instance } => {
            json!({"event": "placed", "key": key, "instance": instance})
        }
        ClusterEvent::Evicted { victim, instance } => {
            json!({"event": "evicted", "key": victim.key, "instance": instance, "kept": victim.kept})
        }
        ClusterEvent::Compacted { instance } => json!({"event": "compacted", "instance": instance}),
        ClusterEvent::Instance { instance, connected } => {
            json!({"event": "instance", "instance": instance, "connected": connected})
        }
        ClusterEvent::Deadlock(cycle) => json!({"event": "deadlock", "cycle": ids(cycle)}),
    }
}

/// The `reply` object for the command with this English name.
pub fn reply(command: &str, reply: &Reply) -> Value {
    let details =
        reply.as_ref().map_or_else(|refusal| json!({"message": refusal.to_string()}), answer);
    with(json!({"event": "reply", "command": command, "ok": reply.is_ok()}), details)
}

fn answer(answer: &Answer) -> Value {
    let fields = match answer {
        Answer::Done(_) => json!({}),
        Answer::Status(status) => with(
            json!({
                "key": status.key, "value": status.value, "instance": status.instance,
                "reachable": status.reachable, "would_place": status.would_place,
            }),
            queue(status.token.as_ref()),
        ),
        Answer::List(key, token) => with(json!({"key": key}), queue(token.as_deref())),
        Answer::Deadlock(found) => json!({
            "cycles": found.cycles.iter().map(|cycle| ids(cycle)).collect::<Value>(),
            "stuck": ids(&found.stuck),
            "waits": found.cycles.iter().flatten().chain(&found.stuck).collect::<Vec<_>>(),
        }),
        Answer::Entries(instance, table) => json!({
            "instance": instance, "entries": table.layout.entries, "entry_size": table.layout.entry_size,
            "replacement": table.replacement, "pointer": table.pointer, "free": table.free,
            "free_runs": table.free_runs, "in_memory": table.in_memory, "values": table.values,
        }),
        Answer::Locks(tokens, held) => {
            json!({"locks": tokens.iter().map(token).collect::<Value>(), "held": held})
        }
        Answer::Instances(all) => json!({"instances": all}),
        Answer::Keys(keys) => return json!({"keys": keys}),
        Answer::Ps(all) => json!({
            "tick": all.tick, "algorithm": all.algorithm.name, "paused": all.paused,
            "esis": all.esis.iter().map(esi).collect::<Value>(),
        }),
        Answer::Why(choice) => with(json!(choice), json!({"algorithm": choice.algorithm.name})),
    };
    // An answer that can be very long gets a summary as its message.
    let message = match answer {
        Answer::Entries(instance, table) => format!("{instance} has {} in memory", table.in_memory),
        Answer::Locks(_, held) => format!("{held} held"),
        Answer::Ps(all) => format!("{} known at tick {}", all.esis.len(), all.tick),
        _ => describe::answer(answer),
    };
    with(fields, json!({"message": message}))
}

/// One held token, as `redistinto locks --json` prints it.
pub fn token(token: &TokenView) -> Value {
    with(json!({"key": token.key}), queue(Some(token)))
}

fn queue(token: Option<&TokenView>) -> Value {
    let queue = || token.iter().flat_map(|token| &token.queue);
    let waiter = |waiter: &WaiterView| {
        let waited_s = waiter.waited_for.as_secs_f64();
        json!({"who": waiter.who.to_string(), "waited_s": waited_s, "parked": waiter.parked})
    };
    json!({
        "holder": token.map(|token| token.holder.to_string()),
        "held_s": token.map(|token| token.held_for.as_secs_f64()),
        "fence": token.and_then(|token| token.fence),
        "waiting": queue().map(|waiter| waiter.who.to_string()).collect::<Value>(),
        "queue": queue().map(waiter).collect::<Value>(),
    })
}

fn esi(view: &EsiView) -> Value {
    let (state, details) = match &view.state {
        EsiState::Expected(at) => ("expected", Some(json!({"arrives": at}))),
        EsiState::Ready(entered) => ("ready", Some(json!({"entered": entered}))),
        EsiState::Running => ("running", None),
        EsiState::Blocked(on) => ("blocked", Some(wait(on))),
        EsiState::Ended(ending) => {
            ("ended", Some(with(json!({"status": ending.name()}), error(ending))))
        }
    };
    let figures = json!({
        "esi": view.esi, "name": view.name, "state": state, "estimate": view.estimate,
        "remaining": view.remaining, "waited": view.waited.map(|waited| waited.0),
        "ratio": view.waited.map(|waited| waited.1), "tokens": view.tokens,
    });
    with(figures, details)
}

fn wait(on: &Wait) -> Value {
    match on {
        Wait::Token(key) => json!({"on": "token", "key": key}),
        Wait::Parked(key) => json!({"on": "parked", "key": key}),
        Wait::Io(ticks) => json!({"on": "io", "ticks": ticks}),
    }
}

fn error(ending: &Ending) -> Option<Value> {
    let Ending::Aborted { line, failure, .. } = ending else { return None };
    Some(json!({"error": failure.kind.name(), "line": line, "message": failure.to_string()}))
}

fn ids(steps: &[WaitsFor]) -> Value {
    steps.iter().map(|step| step.esi.0).collect()
}

/// `object` with the fields of `more` added.
pub(crate) fn with(mut object: Value, more: impl Into<Option<Value>>) -> Value {
    if let (Value::Object(fields), Some(Value::Object(more))) = (&mut object, more.into()) {
        fields.extend(more);
    }
    object
}
