//! `--explain`: the arithmetic behind each estimate, choice and eviction.

use crate::describe::{self, criterion, score};
use crate::style::{NAME_WIDTH, fit};
use crate::timeline::Timeline;
use redistinto_protocol::Scale;
use redistinto_protocol::event::{Average, Candidate, Choice, ClusterEvent, Event, Preempted};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::text::figure;
use unicode_width::UnicodeWidthStr;

/// The lines that go under an event, if any.
pub fn explain(event: &Event, run: &Timeline) -> Vec<String> {
    match event {
        Event::Ready { estimate, averaged: Some(average), standing, .. } if standing.is_empty() => {
            arithmetic(average, *estimate, run.scale)
        }
        Event::Dispatch(choice) => {
            let tie = describe::tie(choice, |esi| run.label(esi));
            preemption(choice, run).into_iter().chain(rivals(choice, run)).chain(tie).collect()
        }
        Event::Cluster(ClusterEvent::Evicted { victim, .. }) => describe::eviction(victim),
        Event::Cluster(ClusterEvent::Compacted { .. }) => {
            vec![describe::compaction().into()]
        }
        _ => Vec::new(),
    }
}

fn arithmetic(
    &Average { alpha, burst, previous }: &Average,
    estimate: f64,
    scale: Scale,
) -> Vec<String> {
    let ([alpha, rest], burst) = ([alpha, 100.0 - alpha].map(figure), scale.time(burst));
    let [previous, estimate] = [previous, estimate].map(|ticks| describe::estimate(ticks, scale));
    vec![
        tr!(
            "its last burst was {burst}, against an estimate of {previous}",
            "su última ráfaga fue de {burst}, y su estimación era {previous}"
        ),
        tr!(
            "estimate = ({alpha} × {burst} + {rest} × {previous}) / 100 = {estimate}",
            "estimación = ({alpha} × {burst} + {rest} × {previous}) / 100 = {estimate}"
        ),
    ]
}

fn preemption(choice: &Choice, run: &Timeline) -> Option<String> {
    let (winner, name) = (choice.winner, run.label(choice.winner.esi));
    let loser = match choice.preempted? {
        Preempted::Displaced(loser) => loser,
        Preempted::Quantum(esi) => {
            return Some(tr!(
                "{name} preempts {}, whose quantum has ended",
                "{name} desaloja a {}, cuyo quantum terminó",
                run.label(esi)
            ));
        }
    };
    let (other, ours, theirs) = (run.label(loser.esi), winner.standing, loser.standing);
    Some(match (ours.priority.zip(theirs.priority), ours.level.zip(theirs.level)) {
        (Some((ours, theirs)), _) => {
            tr!(
                "{name} preempts {other}: priority {ours} is more urgent than {theirs}",
                "{name} desaloja a {other}: la prioridad {ours} es más urgente que la {theirs}"
            )
        }
        (_, Some((ours, theirs))) if ours == theirs => {
            tr!(
                "{name} preempts {other}: it is ahead in the queue of level {ours}",
                "{name} desaloja a {other}: está antes en la cola del nivel {ours}"
            )
        }
        (_, Some((ours, theirs))) => {
            tr!(
                "{name} preempts {other}: level {ours} is above level {theirs}",
                "{name} desaloja a {other}: el nivel {ours} está por encima del nivel {theirs}"
            )
        }
        (None, None) => {
            let [ours, theirs] =
                [winner, loser].map(|it| describe::estimate(it.remaining, run.scale));
            tr!(
                "{name} preempts {other}: {ours} < {theirs} remaining",
                "{name} desaloja a {other}: restante {ours} < {theirs}"
            )
        }
    })
}

fn rivals(choice: &Choice, run: &Timeline) -> Vec<String> {
    let Choice { algorithm, winner, rivals, ready, tie, .. } = choice;
    if rivals.is_empty() {
        return vec![tr!("no one else is ready", "no hay nadie más en la cola de listos")];
    }
    let names =
        [winner].into_iter().chain(rivals).map(|candidate| run.label(candidate.esi).width());
    let width = names.max().unwrap_or(0).min(NAME_WIDTH);
    let row = |candidate: &Candidate, note: &str| {
        let (name, score) = (run.label(candidate.esi), score(algorithm, candidate, run.scale));
        format!("  {}  {score}{note}", fit(&name, width))
    };
    let mut lines = vec![
        tr!(
            "of {ready} ready, {algorithm} picks {}:",
            "de {ready} listos, {algorithm} elige {}:",
            criterion(algorithm)
        ),
        row(
            winner,
            if tie.is_some() {
                pick("  ← tied, and first in the queue", "  ← empata, y está primero en la cola")
            } else {
                "  ←"
            },
        ),
    ];
    lines.extend(rivals.iter().map(|rival| row(rival, "")));
    if *ready > 1 + rivals.len() {
        lines.push(tr!("  and {} more", "  y {} más", ready - 1 - rivals.len()));
    }
    lines
}
