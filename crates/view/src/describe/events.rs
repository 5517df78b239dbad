//! One sentence for each event.

use super::scheduling::{self, duration, score};
use redistinto_protocol::event::{
    Choice, ClusterEvent, Ending, Event, Outcome, Reason, Wait, WaitsFor,
};
use redistinto_protocol::text::{count, listed};
use redistinto_protocol::{EsiId, Label, Scale, Tick};

/// The console's line for an event. Some have none: joining or losing the coordinator is logged,
/// and the line for a block or a switch already says what follows it.
pub fn event(event: &Event, scale: Scale) -> Option<String> {
    let Sentence { tick, esi, text } = sentence(event, scale)?;
    let when = tick.map_or_else(String::new, |tick| format!("t={}", scale.time(tick)));
    let who = esi.map_or_else(String::new, |esi| format!("ESI {esi} "));
    Some(format!("{when:>6}  {who}{text}"))
}

/// The line for an event on the terminal of the ESI that it is about, between its statements.
pub fn own_change(event: &Event, scale: Scale) -> Option<String> {
    let Sentence { tick, text, .. } = sentence(event, scale)?;
    Some(format!("        t={}  {text}", scale.time(tick?)))
}

/// An event in parts, for a caller with a layout of its own.
pub struct Sentence {
    pub tick: Option<Tick>,
    pub esi: Option<EsiId>,
    pub text: String,
}

pub fn sentence(event: &Event, scale: Scale) -> Option<Sentence> {
    let of = |tick: &Tick, esi: &EsiId, text| Sentence { tick: Some(*tick), esi: Some(*esi), text };
    Some(match event {
        Event::Admitted { tick, esi, name, .. } => of(tick, esi, format!("is {name}")),
        Event::Ready { tick, esi, reason, estimate, standing, .. } => {
            let figures = match standing.is_empty() {
                true => format!("estimate {}", scheduling::estimate(*estimate, scale)),
                false => scheduling::standing(standing, scale),
            };
            let text = match reason {
                Reason::Quantum => format!("ready (quantum used up, {figures})"),
                reason => format!("ready ({reason}, {figures})"),
            };
            of(tick, esi, text)
        }
        Event::Held { tick, esi } => of(tick, esi, "waits for admission".into()),
        Event::Dispatch(choice) => of(&choice.tick, &choice.winner.esi, dispatch(choice, scale)),
        Event::Loaded { tick, esi } => of(tick, esi, "running, now that it is loaded".into()),
        Event::Boost { tick } => {
            let text = "boost: everyone returns to the top level".into();
            Sentence { tick: Some(*tick), esi: None, text }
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
        Event::Blocked { tick, esi, on } => of(tick, esi, wait(on, scale)),
        Event::IoStarted { queued: 0, .. } | Event::Idle { switching: true, .. } => return None,
        Event::IoStarted { tick, esi, queued, .. } => of(
            tick,
            esi,
            format!("begins its I/O, after {} in the queue", duration(*queued, scale)),
        ),
        Event::End { tick, esi, name, ending, .. } => of(tick, esi, end(*esi, name, ending)),
        Event::Idle { tick, ticks, .. } => {
            let text = format!("idle for {}", duration(*ticks, scale));
            Sentence { tick: Some(*tick), esi: None, text }
        }
        Event::Cluster(event) => Sentence { tick: None, esi: None, text: cluster(event) },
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

fn dispatch(Choice { algorithm, winner, cpu, switch, .. }: &Choice, scale: Scale) -> String {
    let score = score(algorithm, winner, scale);
    match (cpu, switch.filter(|ticks| *ticks > 0).map(|ticks| duration(ticks, scale))) {
        (None, None) => format!("running ({score})"),
        (Some(cpu), None) => format!("running on CPU {cpu} ({score})"),
        (None, Some(time)) => format!("switching in for {time} ({score})"),
        (Some(cpu), Some(time)) => format!("switching in on CPU {cpu} for {time} ({score})"),
    }
}

fn end(esi: EsiId, name: &Label, ending: &Ending) -> String {
    let Ending::Aborted { line, failure, tokens } = ending else {
        return ending.name().into();
    };
    let mut text = format!("aborted at {name}:{line}: {failure}");
    if *tokens > 0 {
        let tokens = count(*tokens, "token", "tokens");
        text += &format!(
            " The console keeps its {tokens}: `unblock KEY` frees one, `kill {esi}` frees all."
        );
    }
    text
}

pub fn wait(on: &Wait, scale: Scale) -> String {
    match on {
        Wait::Token(key) => format!("blocked on {key}"),
        Wait::Parked(key) => format!("parked on {key}"),
        Wait::Io(ticks) => format!("blocked on I/O of {}", duration(*ticks, scale)),
    }
}

pub fn edge(step: &WaitsFor) -> String {
    format!("ESI {} waits for {} (held by ESI {})", step.esi, step.key, step.holder)
}
