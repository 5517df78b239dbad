//! Answers and events as a person reads them. Users' text is escaped on the way.

use comfy_table::{Table, presets};
use redistinto_protocol::console::{
    Answer, Deadlocks, EntryTable, EsiState, EsiView, InstanceView, KeyStatus, Processes, Reply,
    TokenView, WaiterView, WaitsFor, Who,
};
use redistinto_protocol::event::{
    Candidate, Choice, ClusterEvent, Ending, Event, Outcome, Reason, Wait,
};
use redistinto_protocol::text::{count, figure, listed};
use redistinto_protocol::{Algorithm, EsiId, InstanceName, Label, Tick};
use std::time::Duration;

pub fn reply(reply: &Reply) -> String {
    reply.as_ref().map_or_else(|refusal| format!("refused: {refusal}"), answer)
}

pub fn answer(answer: &Answer) -> String {
    match answer {
        Answer::Done(words) => words.clone(),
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
        Answer::Locks(tokens, _) => locks(tokens),
        Answer::Instances(all) => instances(all),
        Answer::Keys(keys) => listed(keys),
        Answer::Ps(processes) => ps(processes),
        Answer::Why(choice) => why(choice),
    }
}

/// One line for an event, unless it is only bookkeeping.
pub fn event(event: &Event) -> Option<String> {
    let Sentence { tick, esi, words } = sentence(event)?;
    let when = tick.map_or_else(String::new, |tick| format!("t={tick}"));
    let who = esi.map_or_else(String::new, |esi| format!("ESI {esi} "));
    Some(format!("{when:>6}  {who}{words}"))
}

/// An event in parts, for a caller with a layout of its own.
pub struct Sentence {
    pub tick: Option<Tick>,
    pub esi: Option<EsiId>,
    pub words: String,
}

pub fn sentence(event: &Event) -> Option<Sentence> {
    let of =
        |tick: &Tick, esi: &EsiId, words| Sentence { tick: Some(*tick), esi: Some(*esi), words };
    Some(match event {
        Event::Admitted { tick, esi, name, .. } => of(tick, esi, format!("is {name}")),
        Event::Ready { tick, esi, reason, estimate, .. } => {
            let why = match reason {
                Reason::New => "new",
                Reason::Woken => "woken",
                Reason::Preempted => "preempted",
            };
            of(tick, esi, format!("ready ({why}, estimate {})", figure(*estimate)))
        }
        Event::Dispatch(Choice { tick, algorithm, winner, .. }) => {
            of(tick, &winner.esi, format!("running ({})", merit(*algorithm, winner)))
        }
        Event::Statement { tick, esi, line, what, outcome } => {
            let what = what.as_ref().map_or("a bad line".into(), |(op, key)| format!("{op} {key}"));
            let how = match outcome {
                Outcome::Ok => "",
                Outcome::Blocked => " must wait",
                Outcome::Error => " failed",
            };
            of(tick, esi, format!("  line {line}: {what}{how}"))
        }
        Event::Blocked { tick, esi, on } => of(tick, esi, wait(on)),
        Event::End { tick, esi, name, ending, .. } => of(tick, esi, end(*esi, name, ending)),
        Event::Idle { tick, ticks } => {
            let words = format!("idle for {}", count(*ticks, "tick", "ticks"));
            Sentence { tick: Some(*tick), esi: None, words }
        }
        Event::Cluster(event) => Sentence { tick: None, esi: None, words: cluster(event) },
        Event::Coordinator { .. } => return None,
    })
}

pub fn cluster(event: &ClusterEvent) -> String {
    match event {
        ClusterEvent::Placed { key, instance } => format!("{key} placed on {instance}"),
        ClusterEvent::Evicted { victim, instance } => {
            let fate = if victim.kept { "to disk" } else { "and dropped" };
            format!("{} evicted from {instance} {fate}", victim.key)
        }
        ClusterEvent::Compacted { instance } => format!("every instance compacted, for {instance}"),
        ClusterEvent::Instance { instance, connected: true } => format!("{instance} joined"),
        ClusterEvent::Instance { instance, connected: false } => format!("{instance} left"),
        ClusterEvent::Deadlock(steps) => {
            format!("deadlock: {}. `kill` one of them", listed(steps.iter().map(edge)))
        }
    }
}

/// The figure by which `algorithm` judges a candidate.
pub fn merit(algorithm: Algorithm, candidate: &Candidate) -> String {
    match algorithm {
        Algorithm::Fifo => format!("waited {}", candidate.waited),
        Algorithm::SjfSd | Algorithm::SjfCd => format!("remaining {}", figure(candidate.remaining)),
        Algorithm::Hrrn => {
            let (estimate, ratio) = (figure(candidate.estimate), figure(candidate.ratio));
            format!("ratio ({} + {estimate}) / {estimate} = {ratio}", candidate.waited)
        }
    }
}

/// What `algorithm` looks for.
pub fn criterion(algorithm: Algorithm) -> &'static str {
    match algorithm {
        Algorithm::Fifo => "the first in the ready queue",
        Algorithm::SjfSd | Algorithm::SjfCd => "the least remaining estimate",
        Algorithm::Hrrn => "the highest (waited + estimate) / estimate",
    }
}

/// Columns with a heading and no rules.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(heading).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

pub fn locks(tokens: &[TokenView]) -> String {
    let row = |token: &TokenView| {
        let queue = listed(token.queue.iter().map(waiter));
        let fence = token.fence.map_or_else(|| "-".into(), |fence| fence.to_string());
        [token.key.to_string(), token.holder.to_string(), age(token.held_for), fence, queue]
    };
    match tokens {
        [] => "no token is held".into(),
        _ => table(["KEY", "HOLDER", "AGE", "FENCE", "QUEUE"], tokens.iter().map(row)),
    }
}

fn end(esi: EsiId, name: &Label, ending: &Ending) -> String {
    let Ending::Aborted { line, failure, tokens } = ending else {
        return ending.name().into();
    };
    let mut words = format!("aborted at {name}:{line}: {failure}");
    if *tokens > 0 {
        let tokens = count(*tokens, "token", "tokens");
        words += &format!(
            " The console keeps its {tokens}: `unblock KEY` frees one, `kill {esi}` frees all."
        );
    }
    words
}

pub fn wait(on: &Wait) -> String {
    match on {
        Wait::Token(key) => format!("blocked on {key}"),
        Wait::Parked(key) => format!("parked on {key}"),
        Wait::Io(ticks) => format!("blocked on I/O of {}", count(*ticks, "tick", "ticks")),
    }
}

fn age(age: Duration) -> String {
    match age.as_secs() {
        0..60 => format!("{:.1}s", age.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Only clients live by the wall clock, so only they are shown with an age.
fn timed(who: &Who, since: Duration) -> String {
    match who {
        Who::Client(_) => format!("{who} (for {})", age(since)),
        _ => who.to_string(),
    }
}

fn holder(token: &TokenView) -> String {
    timed(&token.holder, token.held_for)
}

fn waiter(waiter: &WaiterView) -> String {
    timed(&waiter.who, waiter.waited_for) + if waiter.parked { " (parked)" } else { "" }
}

fn status(status: &KeyStatus) -> String {
    let or =
        |name: Option<&InstanceName>, none: &str| name.map_or(none.into(), ToString::to_string);
    let value = match &status.value {
        Some(value) => value.to_string(),
        None if status.reachable => "(none)".into(),
        None => "(unknown: its instance is down)".into(),
    };
    let down = if status.reachable { "" } else { " (down)" };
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

fn edge(step: &WaitsFor) -> String {
    format!("ESI {} waits for {} (held by ESI {})", step.esi, step.key, step.holder)
}

fn deadlocks(found: &Deadlocks) -> String {
    let cycles =
        (1..).zip(&found.cycles).map(|(number, cycle)| (format!("cycle {number}:"), cycle));
    let stuck =
        Some(("stuck behind a cycle:".to_string(), &found.stuck)).filter(|s| !s.1.is_empty());
    let lines: Vec<_> = cycles
        .chain(stuck)
        .flat_map(|(title, steps)| {
            [title].into_iter().chain(steps.iter().map(|s| format!("  {}", edge(s))))
        })
        .collect();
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

fn ps(Processes { tick, algorithm, paused, esis }: &Processes) -> String {
    let head = format!("tick {tick}, {algorithm}, {}", if *paused { "paused" } else { "running" });
    let row = |view: &EsiView| {
        let state = match &view.state {
            EsiState::Expected(at) => format!("arrives at {at}"),
            EsiState::Ready(_) => "ready".into(),
            EsiState::Running => "running".into(),
            EsiState::Blocked(on) => wait(on),
            EsiState::Ended(Ending::Aborted { failure, .. }) => {
                format!("aborted ({})", failure.kind.name())
            }
            EsiState::Ended(ending) => ending.name().into(),
        };
        let waited = view.waited.map(|(waited, ratio)| [waited.to_string(), figure(ratio)]);
        let [waited, ratio] = waited.unwrap_or(["-".into(), "-".into()]);
        let [estimate, remaining] = [view.estimate, view.remaining].map(figure);
        let (id, name) = (view.esi.to_string(), view.name.to_string());
        [id, name, state, estimate, remaining, waited, ratio, listed(&view.tokens)]
    };
    let heading = ["ESI", "SCRIPT", "STATE", "ESTIMATE", "REMAINING", "WAIT", "RATIO", "TOKENS"];
    match esis[..] {
        [] => format!("{head}; no ESI yet"),
        _ => format!("{head}\n{}", table(heading, esis.iter().map(row))),
    }
}

fn why(Choice { tick, algorithm, winner, rivals, ready }: &Choice) -> String {
    let row = |c: &Candidate| {
        [
            c.esi.to_string(),
            figure(c.estimate),
            figure(c.remaining),
            c.waited.to_string(),
            figure(c.ratio),
        ]
    };
    format!(
        "at tick {tick} {algorithm} chose ESI {} of {ready} ready: {}; a tie goes to the first to enter\n{}",
        winner.esi,
        criterion(*algorithm),
        table(
            ["ESI", "ESTIMATE", "REMAINING", "WAIT", "RATIO"],
            [winner].into_iter().chain(rivals).map(row)
        ),
    )
}
