//! The replies to console commands.

use super::events::edge;
use super::nested::{deadlock_mark, nested_cycles};
use super::processes::{ps, why};
use super::table::table;
use redistinto_protocol::console::{
    Answer, Awaited, Deadlocks, Done, EntryTable, InstanceView, KeyStatus, Reply, TokenView,
    WaiterView,
};
use redistinto_protocol::text::{count, listed};
use redistinto_protocol::{InstanceName, Who};
use std::time::Duration;

pub fn reply(reply: &Reply) -> String {
    reply.as_ref().map_or_else(|refusal| format!("refused: {refusal}"), answer)
}

pub fn answer(answer: &Answer) -> String {
    match answer {
        Answer::Done(what) => done(what),
        Answer::Status(status) => self::status(status),
        Answer::List(key, None) => format!("{key} is free, and no one waits"),
        Answer::List(key, Some(token)) => {
            let head = format!("{key} is held by {}", holder(token));
            let queue =
                (1..).zip(&token.queue).map(|(place, w)| format!("\n{place:>3}. {}", waiter(w)));
            let none = token.queue.is_empty().then(|| ", and no one waits".to_string());
            [head].into_iter().chain(queue).chain(none).collect()
        }
        Answer::Deadlock(found) => deadlocks(found),
        Answer::Entries(name, table) => entries(name, table),
        Answer::Locks(tokens, _, awaited) => locks(tokens, awaited),
        Answer::Instances(all) => instances(all),
        Answer::Keys(keys) => listed(keys),
        Answer::Ps(processes) => ps(processes),
        Answer::Why(choice, scale) => why(choice, *scale),
    }
}

fn done(what: &Done) -> String {
    match what {
        Done::Quietly => String::new(),
        Done::Paused(now) => format!("paused at {now}"),
        Done::Resumed(now) => format!("running from {now}"),
        Done::Settled(now) => format!("settled at {now}"),
        Done::NoChoiceYet => "no ESI has been chosen yet".into(),
        Done::Stopping => "stopping".into(),
        Done::Killed { esi, was_live, released, console_keeps } => {
            let verb = if *was_live { "killed" } else { "cleared up after" };
            let tokens = match released[..] {
                [] => "it held no token".into(),
                _ => format!("released {}", listed(released)),
            };
            let kept = |key| format!("; {key} stays with the console until `unblock {key}`");
            format!(
                "{verb} ESI {esi}; {tokens}{}",
                console_keeps.as_ref().map_or(String::new(), kept)
            )
        }
        Done::Parked(esi, key, Some(holder)) => {
            format!("ESI {esi} is parked on {key}, which {holder} holds")
        }
        Done::Parked(esi, key, None) => {
            format!("ESI {esi} is parked on {key}, whose token the console took")
        }
        Done::Woke(esi, key, Some(holder)) => format!("woke ESI {esi}; {key} stays with {holder}"),
        Done::Woke(esi, key, None) => format!("woke ESI {esi}; {key} is free"),
        Done::Moved(moved) => moved.to_string(),
        Done::Locally(text) => text.clone(),
    }
}

pub fn locks(tokens: &[TokenView], sessions: &[Awaited]) -> String {
    let row = |token: &TokenView| {
        let queue = listed(token.queue.iter().map(waiter));
        let fence = token.fence.map_or_else(|| "-".into(), |fence| fence.to_string());
        [token.key.to_string(), token.holder.to_string(), age(token.held_for), fence, queue]
    };
    let held = || table(["KEY", "HOLDER", "AGE", "FENCE", "QUEUE"], tokens.iter().map(row));
    match (tokens, sessions) {
        ([], []) => "no token is held".into(),
        ([], _) => awaited(sessions),
        (_, []) => held(),
        _ => format!("{}\n{}", held(), awaited(sessions)),
    }
}

pub fn awaited(sessions: &[Awaited]) -> String {
    let each = |session: &Awaited| format!("{} ({} left)", session.label, age(session.time_left));
    format!(
        "awaited since the restart, and holding up all grants: {}",
        listed(sessions.iter().map(each))
    )
}

fn age(age: Duration) -> String {
    match age.as_secs() {
        0..60 => format!("{:.1}s", age.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Only lock clients are shown with an age: an ESI's time is measured in ticks.
fn with_age(who: &Who, since: Duration) -> String {
    match who {
        Who::Client(_) => format!("{who} (for {})", age(since)),
        _ => who.to_string(),
    }
}

fn holder(token: &TokenView) -> String {
    with_age(&token.holder, token.held_for)
}

fn waiter(waiter: &WaiterView) -> String {
    with_age(&waiter.who, waiter.waited_for)
        + &deadlock_mark(waiter)
        + if waiter.parked { " (parked)" } else { "" }
}

fn status(status: &KeyStatus) -> String {
    let or =
        |name: Option<&InstanceName>, none: &str| name.map_or(none.into(), ToString::to_string);
    let value = match &status.value {
        Some(value) => value.to_string(),
        None if status.reachable => "(none)".into(),
        None if status.instance.is_none() => {
            "(unknown: an instance that may have it is down)".into()
        }
        None => "(unknown: its instance is down)".into(),
    };
    let down = if status.reachable || status.instance.is_none() { "" } else { " (down)" };
    let queue = status.token.iter().flat_map(|token| &token.queue).map(waiter);
    let queue = Some(listed(queue)).filter(|queue| !queue.is_empty());
    format!(
        "{}\n  value        {value}\n  instance     {}{down}\n  would go to  {}\n  holder       {}\n  waiting      {}",
        status.key,
        or(status.instance.as_ref(), "(none)"),
        or(status.would_place.as_ref(), "(no instance is connected)"),
        status.token.as_ref().map_or("(free)".into(), holder),
        queue.as_deref().unwrap_or("(no one)"),
    )
}

fn deadlocks(found: &Deadlocks) -> String {
    let mut lines = Vec::new();
    let cycles = (1..).zip(&found.cycles).map(|(n, cycle)| (format!("cycle {n}:"), cycle));
    let groups = cycles.chain([("stuck behind a cycle:".into(), &found.stuck)]);
    for (title, edges) in groups.filter(|(_, edges)| !edges.is_empty()) {
        lines.push(title);
        lines.extend(edges.iter().map(|it| format!("  {}", edge(it))));
    }
    lines.extend(nested_cycles(&found.nested, found.cycles.len() + 1));
    if lines.is_empty() { "no deadlock".into() } else { lines.join("\n") }
}

fn entries(name: &InstanceName, view: &EntryTable) -> String {
    let EntryTable { layout, replacement, pointer, free, .. } = view;
    let head = format!(
        "{name}: {} entries of {} bytes, {free} free in {}; {replacement}, pointer at {pointer}",
        layout.entries,
        layout.entry_size,
        count(view.free_runs, "run", "runs"),
    );
    if view.values.is_empty() {
        return head;
    }
    let rows = view.values.iter();
    let rows = rows.map(|v| {
        [v.first.to_string(), v.count.to_string(), v.bytes.to_string(), v.key.to_string()]
    });
    format!("{head}\n{}", table(["FIRST", "ENTRIES", "BYTES", "KEY"], rows))
}

fn instances(all: &[InstanceView]) -> String {
    let row = |instance: &InstanceView| {
        let (state, free) = match instance.connected {
            true => ("up", instance.free_entries.to_string()),
            false => ("down", "-".into()),
        };
        [instance.name.to_string(), state.into(), instance.keys.to_string(), free]
    };
    match all {
        [] => "no instance has joined".into(),
        _ => table(["NAME", "STATE", "KEYS", "FREE ENTRIES"], all.iter().map(row)),
    }
}
