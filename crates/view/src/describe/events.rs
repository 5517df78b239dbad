//! One sentence for each event.

use redistinto_protocol::event::{
    Candidate, Choice, ClusterEvent, Ending, Event, Outcome, Wait, WaitsFor,
};
use redistinto_protocol::text::{count, figure, listed};
use redistinto_protocol::{AlgorithmInfo, Criterion, EsiId, Figure, Label, Tick};

/// The console's line for an event. Joining or losing the coordinator has none: it is logged.
pub fn event(event: &Event) -> Option<String> {
    let Sentence { tick, esi, text } = sentence(event)?;
    let when = tick.map_or_else(String::new, |tick| format!("t={tick}"));
    let who = esi.map_or_else(String::new, |esi| format!("ESI {esi} "));
    Some(format!("{when:>6}  {who}{text}"))
}

/// An event in parts, for a caller with a layout of its own.
pub struct Sentence {
    pub tick: Option<Tick>,
    pub esi: Option<EsiId>,
    pub text: String,
}

pub fn sentence(event: &Event) -> Option<Sentence> {
    let of = |tick: &Tick, esi: &EsiId, text| Sentence { tick: Some(*tick), esi: Some(*esi), text };
    Some(match event {
        Event::Admitted { tick, esi, name, .. } => of(tick, esi, format!("is {name}")),
        Event::Ready { tick, esi, reason, estimate, .. } => {
            of(tick, esi, format!("ready ({reason}, estimate {})", figure(*estimate)))
        }
        Event::Dispatch(Choice { tick, algorithm, winner, .. }) => {
            of(tick, &winner.esi, format!("running ({})", score(algorithm, winner)))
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
            let text = format!("idle for {}", count(*ticks, "tick", "ticks"));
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

/// The figure by which `algorithm` judges a candidate.
pub fn figure_of(algorithm: &AlgorithmInfo, candidate: &Candidate) -> f64 {
    match algorithm.criterion.figure() {
        Figure::Waited => candidate.waited as f64,
        Figure::Remaining => candidate.remaining,
        Figure::Ratio => candidate.ratio,
    }
}

/// That figure, with its name and its arithmetic.
pub fn score(algorithm: &AlgorithmInfo, candidate: &Candidate) -> String {
    let (shown, estimate) = (figure(figure_of(algorithm, candidate)), figure(candidate.estimate));
    match algorithm.criterion.figure() {
        Figure::Waited => format!("waited {shown}"),
        Figure::Remaining => format!("remaining {shown}"),
        Figure::Ratio => {
            format!("ratio ({} + {estimate}) / {estimate} = {shown}", candidate.waited)
        }
    }
}

/// What `algorithm` looks for.
pub fn criterion(algorithm: &AlgorithmInfo) -> String {
    let name = match algorithm.criterion.figure() {
        Figure::Waited => "wait",
        Figure::Remaining => "remaining estimate",
        Figure::Ratio => "(waited + estimate) / estimate",
    };
    match algorithm.criterion {
        Criterion::FirstToEnter => "the first in the ready queue".into(),
        Criterion::Least(_) => format!("the least {name}"),
        Criterion::Highest(_) => format!("the highest {name}"),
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

pub fn wait(on: &Wait) -> String {
    match on {
        Wait::Token(key) => format!("blocked on {key}"),
        Wait::Parked(key) => format!("parked on {key}"),
        Wait::Io(ticks) => format!("blocked on I/O of {}", count(*ticks, "tick", "ticks")),
    }
}

pub fn edge(step: &WaitsFor) -> String {
    format!("ESI {} waits for {} (held by ESI {})", step.esi, step.key, step.holder)
}
