//! One row: the contenders take turns at a load, and their medians are compared.

use super::load::{Cycle, Load, Measured};
use crate::{Bench, floor, median, micros, rounded};
use serde_json::json;
use std::collections::BTreeMap;

/// The contender that a row calls `ours`.
pub const OURS: &str = "redistinto";
/// A peer's idiom that is this far behind the best after its first run is not run again.
const FAR_BEHIND: f64 = 0.6;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The best of these is the row's `best_peer`.
    Peer,
    /// The best of these is the row's `floor`.
    Floor,
    /// [`OURS`], or one that is only shown.
    Other,
}

pub struct Contender<'a> {
    name: &'static str,
    role: Role,
    run: Box<dyn Fn(Load) -> Measured + 'a>,
    runs: Vec<Measured>,
}

impl Role {
    pub fn named<'a>(
        self,
        name: &'static str,
        run: impl Fn(Load) -> Measured + 'a,
    ) -> Contender<'a> {
        Contender { name, role: self, run: Box::new(run), runs: Vec::new() }
    }
}

/// Prints the row, unless the options leave it out. Returns each contender's ratio to the best
/// peer. A paced row compares CPU time, and any other the rate; above 1 is always better.
pub fn compare(
    bench: &Bench,
    note: &str,
    load: Load,
    mut contenders: Vec<Contender>,
) -> BTreeMap<&'static str, f64> {
    let name = format!("{load}{note}");
    contenders.retain(|contender| bench.wants(&name, contender.name));
    if contenders.is_empty() {
        return BTreeMap::new();
    }
    let paced = load.pace.is_some();
    let figure = |run: &Measured| if paced { run.total_cpu_us() } else { run.rate };
    let merit = |run: &Measured| if paced { figure(run).recip() } else { figure(run) };

    // They take turns, so that a slow spell of the machine affects them all.
    for _ in 0..bench.runs {
        let peers = contenders.iter().filter(|contender| contender.role == Role::Peer);
        let best = peers.filter_map(|peer| peer.runs.first()).map(merit).fold(0.0, f64::max);
        for Contender { role, run, runs, .. } in &mut contenders {
            let behind = runs.first().is_some_and(|first| merit(first) < FAR_BEHIND * best);
            if !(*role == Role::Peer && behind) {
                runs.push(run(load));
            }
        }
    }
    let medians: Vec<_> = (contenders.into_iter())
        .map(|contender| (contender.name, contender.role, median(contender.runs, merit)))
        .collect();
    let best = |wanted| {
        let those = medians.iter().filter(|(_, role, _)| *role == wanted);
        those.max_by(|a, b| merit(&a.2).total_cmp(&merit(&b.2))).map(|(name, _, run)| (*name, run))
    };
    let ratios: BTreeMap<_, _> = (medians.iter())
        .filter_map(|(name, _, run)| Some((*name, merit(run) / merit(best(Role::Peer)?.1))))
        .collect();

    let mut row = json!({});
    if let Some((.., ours)) = medians.iter().find(|(name, ..)| *name == OURS) {
        row["ours"] = rounded(figure(ours));
    }
    if let Some((peer, run)) = best(Role::Peer) {
        row["best_peer"] = rounded(figure(run));
        row["ratio"] = ratios.get(OURS).copied().map(rounded).into();
        row["peer"] = peer.into();
    }
    if let Some((_, run)) = best(Role::Floor) {
        row["floor"] = rounded(figure(run));
    }
    row["unit"] = if paced { "cpu_us" } else { "cycles_per_s" }.into();
    if load.cycle == Cycle::Update && !load.slow_sync {
        row["sync_us"] = rounded(micros(floor::sync()));
    }
    for (name, _, run) in &medians {
        row[name] = json!({
            "cycles_per_s": rounded(run.rate), "p50_us": run.p50_us, "p99_us": run.p99_us,
            "max_us": run.max_us, "fewest_turns": run.turns.0, "most_turns": run.turns.1,
            "cpu_us": rounded(run.total_cpu_us()),
        });
        for (process, time) in &run.cpu_us {
            row[name][format!("{process}_cpu_us")] = rounded(*time);
        }
    }
    bench.row(&name, row);
    ratios
}
