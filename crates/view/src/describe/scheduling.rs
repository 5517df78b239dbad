//! Words for the scheduler's times, figures and reasons. Times are shown in units.

use redistinto_protocol::event::{Candidate, Choice, Standing, TieRule};
use redistinto_protocol::lang::{counted, pick, tr};
use redistinto_protocol::text::{figure, listed};
use redistinto_protocol::{
    AlgorithmInfo, Criterion, EsiId, Figure, Group, PolicyInfo, Scale, Tick,
};

/// "3 ticks", or "0.3 units" where ticks are not units.
pub fn duration(ticks: Tick, scale: Scale) -> String {
    match scale {
        Scale::Whole => counted(ticks, ["tick", "ticks"], ["unidad", "unidades"]),
        _ if ticks == scale.ticks_per_unit() => tr!("1 unit", "1 unidad"),
        _ => tr!("{} units", "{} unidades", scale.time(ticks)),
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
            tr!("{title} under {algorithm}", "{title} con {algorithm}")
        }
        0 => tr!(
            "{title} under {algorithm}, alpha {}",
            "{title} con {algorithm}, alfa {}",
            figure(*alpha)
        ),
        1 => tr!(
            "{title} under {algorithm}, quantum {times}",
            "{title} con {algorithm}, quantum {times}"
        ),
        _ => tr!(
            "{title} under {algorithm}, quanta {times}",
            "{title} con {algorithm}, quantums {times}"
        ),
    }
}

/// A list of an ESI's priority, level or queue, and its quantum.
pub fn standing(
    &Standing { priority, level, auxiliary, quantum }: &Standing,
    scale: Scale,
) -> String {
    let parts = [
        priority.map(|priority| tr!("priority {priority}", "prioridad {priority}")),
        level.map(|level| tr!("level {level}", "nivel {level}")),
        auxiliary.map(|auxiliary| {
            if auxiliary {
                pick("auxiliary queue", "cola auxiliar")
            } else {
                pick("main queue", "cola principal")
            }
            .into()
        }),
        quantum.map(|quantum| format!("quantum {}", scale.time(quantum))),
    ];
    listed(parts.into_iter().flatten())
}

/// The figure by which `algorithm` judges a candidate, with its name and its arithmetic.
pub fn score(algorithm: &AlgorithmInfo, candidate: &Candidate, scale: Scale) -> String {
    let (waited, standing) = (scale.time(candidate.waited), standing(&candidate.standing, scale));
    match algorithm.criterion.figure() {
        Figure::Waited if standing.is_empty() => tr!("waited {waited}", "esperó {waited}"),
        Figure::Waited => tr!("waited {waited}, {standing}", "esperó {waited}, {standing}"),
        Figure::Remaining => {
            tr!("remaining {}", "restante {}", estimate(candidate.remaining, scale))
        }
        Figure::Ratio => {
            let (estimate, ratio) = (estimate(candidate.estimate, scale), figure(candidate.ratio));
            tr!(
                "ratio ({waited} + {estimate}) / {estimate} = {ratio}",
                "tasa ({waited} + {estimate}) / {estimate} = {ratio}"
            )
        }
        Figure::Priority | Figure::Level | Figure::Queue => standing,
    }
}

/// What `algorithm` looks for.
pub fn criterion(algorithm: &AlgorithmInfo) -> &'static str {
    use {Criterion::*, Figure::*};
    match algorithm.criterion {
        FirstToEnter => pick("the first in the ready queue", "el primero de la cola de listos"),
        Least(Waited) => pick("the least wait", "la menor espera"),
        Highest(Waited) => pick("the highest wait", "la mayor espera"),
        Least(Remaining) => pick("the least remaining estimate", "la menor estimación restante"),
        Highest(Remaining) => {
            pick("the highest remaining estimate", "la mayor estimación restante")
        }
        Least(Ratio) => pick(
            "the least (waited + estimate) / estimate",
            "la menor tasa (espera + estimación) / estimación",
        ),
        Highest(Ratio) => pick(
            "the highest (waited + estimate) / estimate",
            "la mayor tasa (espera + estimación) / estimación",
        ),
        Least(Priority) => pick("the lowest priority number", "el menor número de prioridad"),
        Highest(Priority) => pick("the highest priority number", "el mayor número de prioridad"),
        Least(Level) => pick("the level nearest the top", "el nivel más alto"),
        Highest(Level) => pick("the level nearest the bottom", "el nivel más bajo"),
        Least(Queue) => pick(
            "the auxiliary queue before the main one",
            "la cola auxiliar antes que la principal",
        ),
        Highest(Queue) => pick(
            "the main queue before the auxiliary one",
            "la cola principal antes que la auxiliar",
        ),
    }
}

/// Who was level with the winner, and the rule that put the winner first. `name` names an ESI.
pub fn tie(choice: &Choice, name: impl Fn(EsiId) -> String) -> Option<String> {
    let (tie, next) = (choice.tie?, name(choice.rivals.first()?.esi));
    let level = listed(choice.rivals.iter().take(tie.rivals).map(|rival| name(rival.esi)));
    let winner = name(choice.winner.esi);
    Some(match tie.rule {
        TieRule::EnteredEarlier => {
            tr!(
                "{winner} ties with {level}, and entered the queue earlier",
                "{winner} empata con {level}, y entró antes a la cola"
            )
        }
        TieRule::Ties { winner: first, rival: second } => tr!(
            "{winner} ties with {level}; it entered the queue together with {next}, and `ties` puts {first} before {second}",
            "{winner} empata con {level}; entró a la cola junto con {next}, y `ties` pone {first} antes que {second}"
        ),
        TieRule::SameGroup(Group::New) => tr!(
            "{winner} ties with {level}; it and {next} are both new, and enter by time of arrival, then by number",
            "{winner} empata con {level}; es nuevo, igual que {next}, y entran por orden de llegada y luego por número"
        ),
        TieRule::SameGroup(Group::Io) => tr!(
            "{winner} ties with {level}; it and {next} came back together, and enter in the order in which they were woken, then in which their I/O began",
            "{winner} empata con {level}; volvió junto con {next}, y entran en el orden en que se desbloquearon y luego en el que comenzó su E/S"
        ),
        TieRule::SameGroup(Group::Quantum) => tr!(
            "{winner} ties with {level}; its quantum ended together with that of {next}, and they enter by CPU number",
            "{winner} empata con {level}; su quantum terminó junto con el de {next}, y entran por número de CPU"
        ),
        TieRule::DisplacedLast => {
            tr!(
                "{winner} ties with {level}; {next} was displaced, and so entered the queue last",
                "{winner} empata con {level}; {next} fue desalojado, y por eso entró último a la cola"
            )
        }
        TieRule::Boost => tr!(
            "{winner} ties with {level}; a boost comes just after the quantum group, and queues the bottom level first",
            "{winner} empata con {level}; la promoción ocurre justo después de los fines de quantum, y encola primero el nivel más bajo"
        ),
    })
}
