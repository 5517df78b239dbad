//! `--explain`: the arithmetic behind each estimate, choice and eviction.

use crate::describe::{criterion, figure_of, score};
use crate::style::{NAME_WIDTH, fit};
use crate::timeline::Timeline;
use redistinto_protocol::event::{Average, Candidate, Choice, ClusterEvent, Event, Reason, Victim};
use redistinto_protocol::text::{count, figure};
use redistinto_protocol::{EsiId, Replacement};
use unicode_width::UnicodeWidthStr;

#[derive(Default)]
pub struct Explainer {
    /// The ESI that was just preempted. The next dispatch event has the figures that say why.
    preempted: Option<EsiId>,
}

impl Explainer {
    /// The lines that go under an event, if any.
    pub fn explain(&mut self, event: &Event, run: &Timeline) -> Vec<String> {
        match event {
            Event::Ready { esi, reason: Reason::Preempted, .. } => {
                self.preempted = Some(*esi);
                Vec::new()
            }
            Event::Ready { estimate, averaged: Some(average), .. } => {
                arithmetic(average, *estimate)
            }
            Event::Dispatch(choice) => {
                let why = self.preempted.take().map(|loser| preemption(choice, loser, run));
                why.into_iter().chain(rivals(choice, run)).collect()
            }
            Event::Cluster(ClusterEvent::Evicted { victim, .. }) => eviction(victim),
            Event::Cluster(ClusterEvent::Compacted { .. }) => {
                vec!["enough entries were free, but not next to each other".into()]
            }
            _ => Vec::new(),
        }
    }
}

fn arithmetic(&Average { alpha, burst, previous }: &Average, estimate: f64) -> Vec<String> {
    let [alpha, rest, previous, estimate] = [alpha, 100.0 - alpha, previous, estimate].map(figure);
    vec![
        format!("its last burst was {burst}, against an estimate of {previous}"),
        format!("estimate = ({alpha} × {burst} + {rest} × {previous}) / 100 = {estimate}"),
    ]
}

fn preemption(choice: &Choice, loser: EsiId, run: &Timeline) -> String {
    let (winner, left) = (run.label(choice.winner.esi), figure(choice.winner.remaining));
    let why = match choice.rivals.iter().find(|rival| rival.esi == loser) {
        Some(loser) => format!("{left} < {} remaining", figure(loser.remaining)),
        // The event lists only the first few rivals.
        None => format!("with {left}, it has less remaining"),
    };
    format!("{winner} preempts {}: {why}", run.label(loser))
}

fn rivals(Choice { algorithm, winner, rivals, ready, .. }: &Choice, run: &Timeline) -> Vec<String> {
    if rivals.is_empty() {
        return vec!["no one else is ready".into()];
    }
    let names =
        [winner].into_iter().chain(rivals).map(|candidate| run.label(candidate.esi).width());
    let width = names.max().unwrap_or(0).min(NAME_WIDTH);
    let row = |candidate: &Candidate, note: &str| {
        format!(
            "  {}  {}{note}",
            fit(&run.label(candidate.esi), width),
            score(algorithm, candidate)
        )
    };
    let (best, next) = (figure_of(algorithm, winner), figure_of(algorithm, &rivals[0]));
    let tied = best == next || (best - next).abs() < 1e-9;
    let mut lines = vec![
        format!("of {ready} ready, {algorithm} picks {}:", criterion(algorithm)),
        row(winner, if tied { "  ← tied, and first in the queue" } else { "  ←" }),
    ];
    lines.extend(rivals.iter().map(|rival| row(rival, "")));
    if *ready > 1 + rivals.len() {
        lines.push(format!("  and {} more", ready - 1 - rivals.len()));
    }
    lines
}

fn eviction(victim: &Victim) -> Vec<String> {
    let Victim { first, pointer, replacement, .. } = victim;
    let why = match replacement {
        Replacement::Circ => format!("at entry {first}, the next from the pointer at {pointer}"),
        Replacement::Lru => {
            let uses = count(victim.unused_for, "SET or STORE", "SETs and STOREs");
            format!("the least recently used, with {uses} since")
        }
        Replacement::Bsu => {
            let bytes = count(victim.bytes, "byte", "bytes");
            format!("the biggest, with {bytes} (entry {first}, pointer at {pointer})")
        }
    };
    let among = match victim.count {
        1 => "among the values of one entry",
        _ => "among longer values, as none of one entry is left",
    };
    vec![format!("{replacement}, {among}:"), why]
}
