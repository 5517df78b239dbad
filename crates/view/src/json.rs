//! Answers and events as JSON. Users rely on these names: add to them, and rename none.
//!
//! They also rely on its messages being English, which `--json` sees to by setting the language.

use crate::describe;
use redistinto_protocol::Figure;
use redistinto_protocol::console::{
    Answer, EsiState, EsiView, NestedWait, Reply, TokenView, WaiterView,
};
use redistinto_protocol::event::{
    Candidate, Choice, ClusterEvent, Ending, Event, Preempted, Standing, Tie, TieRule, Wait,
    WaitsFor,
};
use serde_json::{Value, json};

pub fn event(event: &Event) -> Value {
    match event {
        Event::Admitted { tick, esi, name, .. } => {
            json!({"event": "admitted", "tick": tick, "esi": esi, "name": name})
        }
        Event::Held { tick, esi } => json!({"event": "held", "tick": tick, "esi": esi}),
        Event::Ready { tick, esi, reason, estimate, averaged, standing } => with(
            json!({"event": "ready", "tick": tick, "esi": esi, "reason": reason, "estimate": estimate}),
            with(self::standing(standing), averaged.map(|averaged| json!({"averaged": averaged}))),
        ),
        Event::Dispatch(choice) => dispatch(choice),
        Event::Loaded { tick, esi } => json!({"event": "loaded", "tick": tick, "esi": esi}),
        Event::Boost { tick } => json!({"event": "boost", "tick": tick}),
        Event::IoStarted { tick, esi, ticks, queued } => {
            json!({"event": "io_started", "tick": tick, "esi": esi, "ticks": ticks, "queued": queued})
        }
        Event::Statement { tick, esi, line, what, outcome } => with(
            json!({"event": "statement", "tick": tick, "esi": esi, "line": line, "outcome": outcome}),
            what.as_ref().map(|(op, key)| json!({"op": op, "key": key})),
        ),
        Event::Blocked { tick, esi, on } => {
            with(json!({"event": "blocked", "tick": tick, "esi": esi}), wait(on))
        }
        Event::End { tick, esi, ending, figures, .. } => with(
            json!({
                "event": "end", "tick": tick, "esi": esi, "status": ending.name(),
                "turnaround": figures.turnaround, "waiting": figures.waiting,
                "response": figures.response, "normalized": figures.normalized(),
                "running": figures.running, "admission": figures.admission,
            }),
            error(ending),
        ),
        Event::Idle { tick, ticks, switching } => with(
            json!({"event": "idle", "tick": tick, "ticks": ticks}),
            switching.then(|| json!({"switching": true})),
        ),
        Event::Coordinator { connected } => json!({"event": "coordinator", "connected": connected}),
        Event::Cluster(event) => cluster(event),
    }
}

fn dispatch(choice: &Choice) -> Value {
    let Choice { tick, algorithm, winner, .. } = choice;
    let figures = json!({
        "event": "dispatch", "tick": tick, "esi": winner.esi,
        "remaining": winner.remaining, "waited": winner.waited,
    });
    // JSON has no infinity, so it becomes null.
    let ratio =
        (algorithm.criterion.figure() == Figure::Ratio).then(|| json!({"ratio": winner.ratio}));
    with(with(figures, ratio), with(standing(&winner.standing), circumstances(choice)))
}

/// What `dispatch` and `why` both say of a choice, besides its candidates.
fn circumstances(choice: &Choice) -> Value {
    let preempted = choice.preempted.map(|preempted| match preempted {
        Preempted::Quantum(esi) | Preempted::Displaced(Candidate { esi, .. }) => esi,
    });
    let tie = choice.tie.map(|Tie { rivals, rule }| {
        let level: Value = choice.rivals.iter().take(rivals).map(|rival| rival.esi.0).collect();
        let groups = match rule {
            TieRule::Ties { winner, rival } => Some(json!({"groups": [winner, rival]})),
            TieRule::SameGroup(group) => Some(json!({"groups": [group, group]})),
            TieRule::EnteredEarlier | TieRule::DisplacedLast | TieRule::Boost => None,
        };
        with(json!({"with": level, "rule": <&str>::from(rule)}), groups)
    });
    let cpu = choice.cpu.unwrap_or(1);
    without_nulls(json!({"cpu": cpu, "switch": choice.switch, "preempted": preempted, "tie": tie}))
}

fn candidate(it: &Candidate) -> Value {
    let figures = json!({
        "esi": it.esi, "estimate": it.estimate, "remaining": it.remaining, "waited": it.waited,
        "ratio": it.ratio,
    });
    with(figures, standing(&it.standing))
}

fn standing(Standing { priority, level, auxiliary, quantum }: &Standing) -> Value {
    without_nulls(
        json!({"priority": priority, "level": level, "auxiliary": auxiliary, "quantum": quantum}),
    )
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
            "nested": found.nested.iter().map(|cycle| cycle.iter().map(nested_wait).collect::<Value>()).collect::<Value>(),
        }),
        Answer::Entries(instance, table) => json!({
            "instance": instance, "entries": table.layout.entries, "entry_size": table.layout.entry_size,
            "replacement": table.replacement, "pointer": table.pointer, "free": table.free,
            "free_runs": table.free_runs, "in_memory": table.in_memory, "values": table.values,
        }),
        Answer::Locks(tokens, held, awaited) => {
            let awaited: Vec<_> = awaited.iter().map(|session| &session.label).collect();
            json!({"locks": tokens.iter().map(token).collect::<Value>(), "held": held, "awaited": awaited})
        }
        Answer::Instances(all) => json!({"instances": all}),
        Answer::Holds(latest, total) => json!({"holds": latest, "total": total}),
        Answer::Keys(keys) => return json!({"keys": keys}),
        Answer::Ps(all) => json!({
            "tick": all.tick, "algorithm": all.algorithm.name, "paused": all.paused,
            "cpus": all.cpus, "ticks_per_unit": all.scale.ticks_per_unit(),
            "esis": all.esis.iter().map(esi).collect::<Value>(),
        }),
        Answer::Why(choice, _) => with(
            json!({
                "tick": choice.tick, "algorithm": choice.algorithm.name, "ready": choice.ready,
                "winner": candidate(&choice.winner),
                "rivals": choice.rivals.iter().map(candidate).collect::<Value>(),
            }),
            circumstances(choice),
        ),
    };
    // An answer that can be very long gets a summary as its message.
    let message = match answer {
        Answer::Entries(instance, table) => format!("{instance} has {} in memory", table.in_memory),
        Answer::Locks(_, held, _) => format!("{held} held"),
        Answer::Ps(all) => format!("{} known at {}", all.esis.len(), all.scale.moment(all.tick)),
        _ => describe::answer(answer),
    };
    with(fields, json!({"message": message}))
}

/// One held token, as `redistinto locks --json` prints it.
pub fn token(token: &TokenView) -> Value {
    with(json!({"key": token.key}), queue(Some(token)))
}

/// The same fields for a token that no one holds.
pub fn free_token(key: &str) -> Value {
    with(json!({"key": key}), queue(None))
}

fn queue(token: Option<&TokenView>) -> Value {
    let queue = || token.iter().flat_map(|token| &token.queue);
    let waiter = |waiter: &WaiterView| {
        let waited_s = waiter.waited_for.as_secs_f64();
        with(
            json!({"who": waiter.who.to_string(), "waited_s": waited_s, "parked": waiter.parked}),
            waiter.deadlocked_under.as_ref().map(|key| json!({"deadlocked_under": key})),
        )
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
        EsiState::Held => ("held", None),
        EsiState::Switching => ("switching", Some(json!({"cpu": view.cpu.unwrap_or(1)}))),
        EsiState::Running => ("running", Some(json!({"cpu": view.cpu.unwrap_or(1)}))),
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
    let until = view.until.map(|until| json!({"until": until}));
    with(with(figures, details), with(standing(&view.standing), until))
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

pub(crate) fn nested_wait(NestedWait { waiter, under, key, holder }: &NestedWait) -> Value {
    json!({"waiter": waiter.to_string(), "under": under, "key": key, "holder": holder.to_string()})
}

fn ids(steps: &[WaitsFor]) -> Value {
    steps.iter().map(|step| step.esi.0).collect()
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, it| !it.is_null()));
    object
}

/// `object` with the fields of `more` added.
pub(crate) fn with(mut object: Value, more: impl Into<Option<Value>>) -> Value {
    if let (Value::Object(fields), Some(Value::Object(more))) = (&mut object, more.into()) {
        fields.extend(more);
    }
    object
}
