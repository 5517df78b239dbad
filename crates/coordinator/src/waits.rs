//! Deadlock, read straight from the token table.
//!
//! An ESI waits for at most one token, and a token has one holder. So in the wait-for graph each
//! ESI has at most one way to go, and following it either ends or comes round in a cycle.

use crate::tokens::{Party, Tokens};
use redistinto_protocol::EsiId;
use redistinto_protocol::console::{Deadlocks, WaitsFor};
use std::collections::HashMap;

/// Whom `esi` waits for, if that is another ESI.
fn edge(tokens: &Tokens, esi: EsiId) -> Option<WaitsFor> {
    let key = tokens.awaited_by(Party::Esi(esi))?;
    match tokens.holder(key)? {
        Party::Esi(holder) if holder != esi => Some(WaitsFor { esi, key: key.clone(), holder }),
        _ => None,
    }
}

/// The cycle that `esi` is on, from its lowest id. A cycle can only form when someone starts to
/// wait, so asking about that ESI is enough to notice every new one.
pub fn cycle_through(tokens: &Tokens, esi: EsiId) -> Option<Vec<WaitsFor>> {
    tokens.held_by(esi).next()?;
    let mut path = vec![edge(tokens, esi)?];
    loop {
        let next = path[path.len() - 1].holder;
        if next == esi {
            let lowest = (0..path.len()).min_by_key(|&at| path[at].esi)?;
            path.rotate_left(lowest);
            return Some(path);
        }
        // A walk that enters another cycle meets its own midpoint in time (Floyd's argument).
        if next == path[path.len() / 2].esi {
            return None;
        }
        path.push(edge(tokens, next)?);
    }
}

/// Every cycle among `esis`, and everyone stuck behind one. Each edge is followed once.
pub fn deadlocks(tokens: &Tokens, esis: impl Iterator<Item = EsiId>) -> Deadlocks {
    #[derive(Clone, Copy, PartialEq)]
    enum Fate {
        OnThisWalk(usize),
        Doomed,
        Free,
    }
    let mut found = Deadlocks::default();
    let mut fates = HashMap::new();
    for start in esis {
        let (mut path, mut at) = (Vec::new(), start);
        while !fates.contains_key(&at)
            && let Some(step) = edge(tokens, at)
        {
            fates.insert(at, Fate::OnThisWalk(path.len()));
            at = step.holder;
            path.push(step);
        }
        let end = fates.get(&at).copied().unwrap_or(Fate::Free);
        let fate = if end == Fate::Free { Fate::Free } else { Fate::Doomed };
        fates.extend(path.iter().map(|step| (step.esi, fate)));
        if let Fate::OnThisWalk(entered) = end {
            path.truncate(entered);
            found.cycles.extend(cycle_through(tokens, at));
        }
        if fate == Fate::Doomed {
            found.stuck.append(&mut path);
        }
    }
    found.cycles.sort_by_key(|cycle| cycle[0].esi);
    found.stuck.sort_by_key(|step| step.esi);
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    /// Each ESI holds the key named after it, and waits for the one it points at.
    fn graph(edges: &[(u64, u64)]) -> Tokens {
        let mut tokens = Tokens::default();
        for (esi, key) in (1..20).map(|id| (id, id)).chain(edges.iter().copied()) {
            tokens.request(
                &key.to_string().parse().unwrap(),
                Party::Esi(EsiId(esi)),
                Duration::ZERO,
            );
        }
        tokens
    }

    fn ids(steps: &[WaitsFor]) -> Vec<u64> {
        steps.iter().map(|step| step.esi.0).collect()
    }

    #[test]
    fn cycles_are_told_apart_from_those_stuck_behind_them() {
        let tokens =
            graph(&[(1, 2), (2, 9), (9, 5), (5, 7), (7, 9), (4, 3), (3, 4), (6, 8), (10, 2)]);
        let found = deadlocks(&tokens, (1..20).map(EsiId));
        assert_eq!(
            found.cycles.iter().map(|c| ids(c)).collect::<Vec<_>>(),
            [vec![3, 4], vec![5, 7, 9]]
        );
        assert_eq!(ids(&found.stuck), [1, 2, 10]);
    }

    #[test]
    fn a_walk_into_a_cycle_of_any_shape_ends() {
        for (tail, last) in (1..8).flat_map(|tail| (tail + 2..19).map(move |last| (tail, last))) {
            let edges: Vec<_> =
                (1..last).map(|id| (id, id + 1)).chain([(last, tail + 1)]).collect();
            assert_eq!(cycle_through(&graph(&edges), EsiId(1)), None);
            let cycle = cycle_through(&graph(&edges), EsiId(last)).unwrap();
            assert_eq!(ids(&cycle), (tail + 1..=last).collect::<Vec<_>>());
        }
    }
}
