//! Words for the scheduler's times, figures and reasons. Times are shown in units.

use redistinto_protocol::event::{Candidate, Choice, Standing, TieRule};
use redistinto_protocol::text::{count, figure, listed};
use redistinto_protocol::{
    AlgorithmInfo, Criterion, EsiId, Figure, Group, PolicyInfo, Scale, Tick,
};

/// "3 ticks", or "0.3 units" where ticks are not units.
pub fn duration(ticks: Tick, scale: Scale) -> String {
    match scale {
        Scale::Whole => count(ticks, "tick", "ticks"),
        _ if ticks == scale.ticks_per_unit() => "1 unit".into(),
        _ => format!("{} units", scale.time(ticks)),
    }
}

/// An estimate, which the planner gives in ticks.
pub fn estimate(ticks: f64, scale: Scale) -> String {
    figure(scale.units(ticks))
}

/// The title of a run, with the settings that its algorithm depends on most.
pub fn heading(title: &str, policy: &PolicyInfo) -> String {
    let PolicyInfo { algorithm, alpha, quanta, scale, .. } = policy;
    let times = listed(quanta.iter().map(|quantum| scale.time(*quantum)));
    match quanta.len() {
        0 if algorithm.criterion.figure() == Figure::Priority => {
            format!("{title} under {algorithm}")
        }
        0 => format!("{title} under {algorithm}, alpha {}", figure(*alpha)),
        1 => format!("{title} under {algorithm}, quantum {times}"),
        _ => format!("{title} under {algorithm}, quanta {times}"),
    }
}

/// A list of an ESI's priority, level or queue, and its quantum.
pub fn standing(
    &Standing { priority, level, auxiliary, quantum }: &Standing,
    scale: Scale,
) -> String {
    let parts = [
        priority.map(|priority| format!("priority {priority}")),
        level.map(|level| format!("level {level}")),
        auxiliary.map(|auxiliary| if auxiliary { "auxiliary queue" } else { "main queue" }.into()),
        quantum.map(|quantum| format!("quantum {}", scale.time(quantum))),
    ];
    listed(parts.into_iter().flatten())
}

/// The figure by which `algorithm` judges a candidate, with its name and its arithmetic.
pub fn score(algorithm: &AlgorithmInfo, candidate: &Candidate, scale: Scale) -> String {
    let (waited, standing) = (scale.time(candidate.waited), standing(&candidate.standing, scale));
    match algorithm.criterion.figure() {
        Figure::Waited if standing.is_empty() => format!("waited {waited}"),
        Figure::Waited => format!("waited {waited}, {standing}"),
        Figure::Remaining => format!("remaining {}", estimate(candidate.remaining, scale)),
        Figure::Ratio => {
            let (estimate, ratio) = (estimate(candidate.estimate, scale), figure(candidate.ratio));
            format!("ratio ({waited} + {estimate}) / {estimate} = {ratio}")
        }
        Figure::Priority | Figure::Level | Figure::Queue => standing,
    }
}

/// What `algorithm` looks for.
pub fn criterion(algorithm: &AlgorithmInfo) -> &'static str {
    use {Criterion::*, Figure::*};
    match algorithm.criterion {
        FirstToEnter => "the first in the ready queue",
        Least(Waited) => "the least wait",
        Highest(Waited) => "the highest wait",
        Least(Remaining) => "the least remaining estimate",
        Highest(Remaining) => "the highest remaining estimate",
        Least(Ratio) => "the least (waited + estimate) / estimate",
        Highest(Ratio) => "the highest (waited + estimate) / estimate",
        Least(Priority) => "the lowest priority number",
        Highest(Priority) => "the highest priority number",
        Least(Level) => "the level nearest the top",
        Highest(Level) => "the level nearest the bottom",
        Least(Queue) => "the auxiliary queue before the main one",
        Highest(Queue) => "the main queue before the auxiliary one",
    }
}

/// Who was level with the winner, and the rule that put the winner first. `name` names an ESI.
pub fn tie(choice: &Choice, name: impl Fn(EsiId) -> String) -> Option<String> {
    let (tie, next) = (choice.tie?, name(choice.rivals.first()?.esi));
    let level = listed(choice.rivals.iter().take(tie.rivals).map(|rival| name(rival.esi)));
    let winner = name(choice.winner.esi);
    Some(match tie.rule {
        TieRule::EnteredEarlier => {
            format!("{winner} ties with {level}, and entered the queue earlier")
        }
        TieRule::Ties { winner: first, rival: second } => format!(
            "{winner} ties with {level}; it entered the queue together with {next}, and `ties` puts {first} before {second}"
        ),
        TieRule::SameGroup(Group::New) => format!(
            "{winner} ties with {level}; it and {next} are both new, and enter by time of arrival, then by number"
        ),
        TieRule::SameGroup(Group::Io) => format!(
            "{winner} ties with {level}; it and {next} came back together, and enter in the order in which they were woken, then in which their I/O began"
        ),
        TieRule::SameGroup(Group::Quantum) => format!(
            "{winner} ties with {level}; its quantum ended together with that of {next}, and they enter by CPU number"
        ),
        TieRule::DisplacedLast => {
            format!(
                "{winner} ties with {level}; {next} was displaced, and so entered the queue last"
            )
        }
        TieRule::Boost => format!(
            "{winner} ties with {level}; a boost comes just after the quantum group, and queues the bottom level first"
        ),
    })
}
