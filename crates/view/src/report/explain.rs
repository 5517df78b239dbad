//! `--explain`: the figures that an event carries, put into words.

use super::style::{NAME_WIDTH, fit};
use super::timeline::Timeline;
use redistinto_planner::console::words::{criterion, merit};
use redistinto_protocol::event::{Average, Candidate, Choice, ClusterEvent, Event, Reason, Victim};
use redistinto_protocol::text::{count, figure};
use redistinto_protocol::{Algorithm, EsiId, Replacement};
use unicode_width::UnicodeWidthStr;

#[derive(Default)]
pub struct Explainer {
    /// Why it had to give way shows only in the choice that follows.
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
    let (winner, left) = (run.who(choice.winner.esi), figure(choice.winner.remaining));
    let why = match choice.rivals.iter().find(|rival| rival.esi == loser) {
        Some(loser) => format!("{left} < {} remaining", figure(loser.remaining)),
        // Only the first few rivals are named.
        None => format!("with {left}, it has less remaining"),
    };
    format!("{winner} preempts {}: {why}", run.who(loser))
}

fn rivals(Choice { algorithm, winner, rivals, ready, .. }: &Choice, run: &Timeline) -> Vec<String> {
    if rivals.is_empty() {
        return vec!["no one else is ready".into()];
    }
    let names = [winner].into_iter().chain(rivals).map(|candidate| run.who(candidate.esi).width());
    let width = names.max().unwrap_or(0).min(NAME_WIDTH);
    let row = |candidate: &Candidate, note: &str| {
        format!("  {}  {}{note}", fit(&run.who(candidate.esi), width), merit(*algorithm, candidate))
    };
    let judged = |candidate: &Candidate| match algorithm {
        Algorithm::Fifo => candidate.waited as f64,
        Algorithm::SjfSd | Algorithm::SjfCd => candidate.remaining,
        Algorithm::Hrrn => candidate.ratio,
    };
    let (best, next) = (judged(winner), judged(&rivals[0]));
    let tied = best == next || (best - next).abs() < 1e-9;
    let mut lines = vec![
        format!("of {ready} ready, {algorithm} picks {}:", criterion(*algorithm)),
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
