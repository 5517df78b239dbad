//! The replies to console commands.

use super::events::edge;
use super::nested::{deadlock_mark, nested_cycles};
use super::processes::{ps, why};
use super::table::table;
use redistinto_protocol::console::{
    Answer, Awaited, Deadlocks, Done, EntryTable, HoldChange, HoldChangeKind, InstanceView,
    KeyStatus, Reply, TokenView, WaiterView,
};
use redistinto_protocol::lang::{counted, pick, tr};
use redistinto_protocol::text::listed;
use redistinto_protocol::{InstanceName, Who};
use std::time::Duration;

pub fn reply(reply: &Reply) -> String {
    reply.as_ref().map_or_else(|refusal| tr!("refused: {refusal}", "rechazado: {refusal}"), answer)
}

pub fn answer(answer: &Answer) -> String {
    match answer {
        Answer::Done(what) => done(what),
        Answer::Status(status) => self::status(status),
        Answer::List(key, None) => {
            tr!("{key} is free, and no one waits", "{key} está libre, y nadie la espera")
        }
        Answer::List(key, Some(token)) => {
            let head = tr!("{key} is held by {}", "{key} está tomada por {}", holder(token));
            let queue =
                (1..).zip(&token.queue).map(|(place, w)| format!("\n{place:>3}. {}", waiter(w)));
            let none =
                token.queue.is_empty().then(|| tr!(", and no one waits", ", y nadie la espera"));
            [head].into_iter().chain(queue).chain(none).collect()
        }
        Answer::Deadlock(found) => deadlocks(found),
        Answer::Entries(name, table) => entries(name, table),
        Answer::Locks(tokens, _, awaited) => locks(tokens, awaited),
        Answer::Instances(all) => instances(all),
        Answer::Keys(keys) => listed(keys),
        Answer::Holds(latest, _) => listed(latest.iter().map(hold_change)),
        Answer::Ps(processes) => ps(processes),
        Answer::Why(choice, scale) => why(choice, *scale),
    }
}

fn done(what: &Done) -> String {
    match what {
        Done::Quietly => String::new(),
        Done::Paused(now) => tr!("paused at {now}", "en pausa en el {now}"),
        Done::Resumed(now) => tr!("running from {now}", "en marcha desde el {now}"),
        Done::Settled(now) => tr!("settled at {now}", "no queda nadie listo; en pausa en el {now}"),
        Done::NoChoiceYet => tr!("no ESI has been chosen yet", "aún no se eligió ningún ESI"),
        Done::Stopping => tr!("stopping", "terminando"),
        Done::Killed { esi, was_live, released, console_keeps } => {
            let verb = if *was_live {
                pick("killed", "se mató al")
            } else {
                pick("cleared up after", "se limpió lo que dejó el")
            };
            let tokens = match released[..] {
                [] => tr!("it held no token", "no tenía claves tomadas"),
                _ => tr!("released {}", "se liberó {}", listed(released)),
            };
            let kept = |key| {
                tr!(
                    "; {key} stays with the console until `unblock {key}`",
                    "; la consola se queda con {key} hasta `desbloquear {key}`"
                )
            };
            format!(
                "{verb} ESI {esi}; {tokens}{}",
                console_keeps.as_ref().map_or(String::new(), kept)
            )
        }
        Done::Parked(esi, key, Some(holder)) => {
            tr!(
                "ESI {esi} is parked on {key}, which {holder} holds",
                "ESI {esi} queda bloqueado en la cola de {key}, tomada por {holder}"
            )
        }
        Done::Parked(esi, key, None) => {
            tr!(
                "ESI {esi} is parked on {key}, whose token the console took",
                "ESI {esi} queda bloqueado en la cola de {key}, que tomó la consola"
            )
        }
        Done::Woke(esi, key, Some(holder)) => tr!(
            "woke ESI {esi}; {key} stays with {holder}",
            "se desbloqueó al ESI {esi}; {key} sigue tomada por {holder}"
        ),
        Done::Woke(esi, key, None) => {
            tr!("woke ESI {esi}; {key} is free", "se desbloqueó al ESI {esi}; {key} está libre")
        }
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
    let held = || {
        table(
            [
                pick("KEY", "CLAVE"),
                pick("HOLDER", "DUEÑO"),
                pick("AGE", "TIEMPO"),
                "FENCE",
                pick("QUEUE", "COLA"),
            ],
            tokens.iter().map(row),
        )
    };
    match (tokens, sessions) {
        ([], []) => tr!("no token is held", "no hay claves tomadas"),
        ([], _) => awaited(sessions),
        (_, []) => held(),
        _ => format!("{}\n{}", held(), awaited(sessions)),
    }
}

pub fn hold_change(HoldChange { key, client, kind }: &HoldChange) -> String {
    match kind {
        HoldChangeKind::Granted => tr!("{client} was granted {key}", "{client} obtuvo {key}"),
        HoldChangeKind::Released => tr!("{client} released {key}", "{client} liberó {key}"),
        HoldChangeKind::Lost => tr!("{client} lost {key}", "{client} perdió {key}"),
    }
}

pub fn awaited(sessions: &[Awaited]) -> String {
    let each = |session: &Awaited| {
        tr!("{} ({} left)", "{} (quedan {})", session.label, age(session.time_left))
    };
    tr!(
        "awaited since the restart, and holding up all grants: {}",
        "no se concede ninguna clave mientras se espera, desde el reinicio, a: {}",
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
        Who::Client(_) => tr!("{who} (for {})", "{who} (desde hace {})", age(since)),
        _ => who.to_string(),
    }
}

fn holder(token: &TokenView) -> String {
    with_age(&token.holder, token.held_for)
}

fn waiter(waiter: &WaiterView) -> String {
    with_age(&waiter.who, waiter.waited_for)
        + &deadlock_mark(waiter)
        + if waiter.parked { pick(" (parked)", " (bloqueado desde la consola)") } else { "" }
}

fn status(status: &KeyStatus) -> String {
    let or =
        |name: Option<&InstanceName>, none: &str| name.map_or(none.into(), ToString::to_string);
    let value = match &status.value {
        Some(value) => value.to_string(),
        None if status.reachable => tr!("(none)", "(ninguno)"),
        None if status.instance.is_none() => {
            tr!(
                "(unknown: an instance that may have it is down)",
                "(desconocido: una instancia que puede tenerlo está desconectada)"
            )
        }
        None => {
            tr!("(unknown: its instance is down)", "(desconocido: su instancia está desconectada)")
        }
    };
    let down = if status.reachable || status.instance.is_none() {
        ""
    } else {
        pick(" (down)", " (desconectada)")
    };
    let queue = status.token.iter().flat_map(|token| &token.queue).map(waiter);
    let queue = Some(listed(queue)).filter(|queue| !queue.is_empty());
    tr!(
        "{}\n  value        {value}\n  instance     {}{down}\n  would go to  {}\n  holder       {}\n  waiting      {}",
        "{}\n  valor        {value}\n  instancia    {}{down}\n  iría a       {}\n  tomada por   {}\n  en espera    {}",
        status.key,
        or(status.instance.as_ref(), pick("(none)", "(ninguna)")),
        or(
            status.would_place.as_ref(),
            pick("(no instance is connected)", "(no hay instancias conectadas)")
        ),
        status.token.as_ref().map_or(tr!("(free)", "(nadie)"), holder),
        queue.as_deref().unwrap_or(pick("(no one)", "(nadie)")),
    )
}

fn deadlocks(found: &Deadlocks) -> String {
    let mut lines = Vec::new();
    let cycles =
        (1..).zip(&found.cycles).map(|(n, cycle)| (tr!("cycle {n}:", "ciclo {n}:"), cycle));
    let groups = cycles
        .chain([(tr!("stuck behind a cycle:", "bloqueados detrás de un ciclo:"), &found.stuck)]);
    for (title, edges) in groups.filter(|(_, edges)| !edges.is_empty()) {
        lines.push(title);
        lines.extend(edges.iter().map(|it| format!("  {}", edge(it))));
    }
    lines.extend(nested_cycles(&found.nested, found.cycles.len() + 1));
    if lines.is_empty() { tr!("no deadlock", "no hay deadlock") } else { lines.join("\n") }
}

fn entries(name: &InstanceName, view: &EntryTable) -> String {
    let EntryTable { layout, replacement, pointer, free, .. } = view;
    let head = tr!(
        "{name}: {} entries of {} bytes, {free} free in {}; {replacement}, pointer at {pointer}",
        "{name}: {} entradas de {} bytes; libres: {free}, en {}; {replacement}, puntero en {pointer}",
        layout.entries,
        layout.entry_size,
        counted(view.free_runs, ["run", "runs"], ["hueco", "huecos"]),
    );
    if view.values.is_empty() {
        return head;
    }
    let rows = view.values.iter();
    let rows = rows.map(|v| {
        [v.first.to_string(), v.count.to_string(), v.bytes.to_string(), v.key.to_string()]
    });
    format!(
        "{head}\n{}",
        table(
            [pick("FIRST", "INICIO"), pick("ENTRIES", "ENTRADAS"), "BYTES", pick("KEY", "CLAVE")],
            rows
        )
    )
}

fn instances(all: &[InstanceView]) -> String {
    let row = |instance: &InstanceView| {
        let (state, free) = match instance.connected {
            true => (pick("up", "conectada"), instance.free_entries.to_string()),
            false => (pick("down", "desconectada"), "-".into()),
        };
        [instance.name.to_string(), state.into(), instance.keys.to_string(), free]
    };
    match all {
        [] => tr!("no instance has joined", "no se ha conectado ninguna instancia"),
        _ => table(
            [
                pick("NAME", "NOMBRE"),
                pick("STATE", "ESTADO"),
                pick("KEYS", "CLAVES"),
                pick("FREE ENTRIES", "ENTRADAS LIBRES"),
            ],
            all.iter().map(row),
        ),
    }
}
