//! Deadlock detection: finding the cycles of the *wait-for graph*.
//!
//! The graph has an edge from each blocked ESI to the ESI that holds the token it waits for. Each
//! key has a single token, so the ESIs on a cycle are deadlocked: each waits for the next, forever.
//! An ESI that waits for a deadlocked one is stuck too, but killing it frees no one on the cycle.
//!
//! An ESI waits for at most one token, so it has at most one edge, and no search is needed. Follow
//! the edges from an ESI: the walk either reaches one that can run, or comes back on itself.
//!
//! ```
//! # use redistinto_core::coordinator::deadlock::detect_deadlocks;
//! let waits_for = |esi| match esi { 1 => Some(2), 2 => Some(1), 3 => Some(1), _ => None };
//! let found = detect_deadlocks([1, 2, 3, 4], waits_for);
//! assert_eq!(found.cycles, [[1, 2]]); // 1 and 2 wait for each other
//! assert_eq!(found.stuck, [3]); // 3 waits behind them, and 4 can run
//! ```

use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Eq)]
pub struct Found<P> {
    /// Each begins with its lowest process, and they are sorted by that.
    pub cycles: Vec<Vec<P>>,
    /// Those that wait behind a cycle, in order.
    pub stuck: Vec<P>,
}

/// Finds every cycle, and everyone who is stuck behind one. Each edge is followed once.
pub fn detect_deadlocks<P: Copy + Ord>(
    processes: impl IntoIterator<Item = P>,
    waits_for: impl Fn(P) -> Option<P>,
) -> Found<P> {
    let mut found = Found { cycles: Vec::new(), stuck: Vec::new() };
    // For each process visited so far, whether it waits forever.
    let mut waits_forever = BTreeMap::new();
    for start in processes {
        let (mut walk, mut next) = (Vec::new(), Some(start));
        while let Some(process) = next.filter(|process| !waits_forever.contains_key(process)) {
            // True if this walk meets the process again. Otherwise it is corrected below.
            waits_forever.insert(process, true);
            walk.push(process);
            next = waits_for(process);
        }
        match next.filter(|end| waits_forever[end]) {
            None => waits_forever.extend(walk.into_iter().map(|process| (process, false))),
            Some(end) => {
                if let Some(entry) = walk.iter().position(|process| *process == end) {
                    found.cycles.push(from_lowest(walk.split_off(entry)));
                }
                found.stuck.append(&mut walk);
            }
        }
    }
    found.cycles.sort();
    found.stuck.sort();
    found
}

/// The cycle that `start` is on, if any. A cycle can form only when someone begins to wait, so
/// asking this about each new waiter notices every deadlock as it happens.
pub fn cycle_through<P: Copy + Ord>(
    start: P,
    waits_for: impl Fn(P) -> Option<P>,
) -> Option<Vec<P>> {
    let mut walk = vec![start];
    loop {
        let next = waits_for(walk[walk.len() - 1])?;
        if next == start {
            return Some(from_lowest(walk));
        }
        // A walk that goes round some other cycle soon meets its own midpoint, as in Floyd's
        // tortoise and hare.
        if next == walk[walk.len() / 2] {
            return None;
        }
        walk.push(next);
    }
}

/// For a graph in which a node may have several edges, as when a script runs two nested `lock`s at
/// once. A depth-first search finds a cycle when an edge leads back into its own path.
///
/// There may be exponentially many cycles, so this returns some that share no node, and every other
/// one that `starts` can reach shares a node with those. Each begins at its lowest node.
pub fn disjoint_cycles<N: Copy + Ord, E: Copy>(
    starts: impl IntoIterator<Item = N>,
    edges_from: impl Fn(N) -> Vec<E>,
    target: impl Fn(E) -> N,
) -> Vec<Vec<E>> {
    let mut cycles = BTreeMap::new();
    // For each node visited so far, its place on the path while it is there.
    let mut places = BTreeMap::new();
    for start in starts {
        // Each node of the path, with the edges that are left to try. The last of them is being followed.
        let mut path: Vec<(N, Vec<E>)> = Vec::new();
        let mut next = Some(start);
        while next.is_some() || !path.is_empty() {
            match next.map(|node| (node, places.get(&node).copied())) {
                Some((node, None)) => {
                    places.insert(node, Some(path.len()));
                    path.push((node, edges_from(node)));
                }
                Some((_, Some(Some(place)))) => {
                    let mut cycle = path.split_off(place);
                    places.extend(cycle.iter().map(|(node, _)| (*node, None)));
                    let lowest = (0..cycle.len()).min_by_key(|&at| cycle[at].0).unwrap_or(0);
                    cycle.rotate_left(lowest);
                    let edges = cycle.iter().filter_map(|(_, edges)| edges.last().copied());
                    cycles.insert(cycle[0].0, edges.collect());
                }
                // The edge leads to a node that has been searched.
                Some((_, Some(None))) => _ = path.last_mut().and_then(|(_, edges)| edges.pop()),
                // The path's last node has no edge left.
                None => places.extend(path.pop().map(|(node, _)| (node, None))),
            }
            next = path.last().and_then(|(_, edges)| edges.last()).map(|edge| target(*edge));
        }
    }
    cycles.into_values().collect()
}

fn from_lowest<P: Copy + Ord>(mut cycle: Vec<P>) -> Vec<P> {
    let lowest = (0..cycle.len()).min_by_key(|&at| cycle[at]).unwrap_or(0);
    cycle.rotate_left(lowest);
    cycle
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(edges: &[(u64, u64)]) -> impl Fn(u64) -> Option<u64> {
        |from| edges.iter().find(|edge| edge.0 == from).map(|edge| edge.1)
    }

    #[test]
    fn cycles_are_told_apart_from_those_stuck_behind_them() {
        let edges = [(1, 2), (2, 9), (9, 5), (5, 7), (7, 9), (4, 3), (3, 4), (6, 8), (10, 2)];
        let want = Found { cycles: vec![vec![3, 4], vec![5, 7, 9]], stuck: vec![1, 2, 10] };
        assert_eq!(detect_deadlocks(1..20, graph(&edges)), want);
    }

    /// Every graph of four nodes, loops included.
    #[test]
    fn disjoint_cycles_are_real_and_leave_no_cycle_untouched() {
        for bits in 0..=u16::MAX {
            let edges_from = |from: usize| -> Vec<_> {
                (0..4).filter(|to| bits >> (4 * from + to) & 1 == 1).map(|to| (from, to)).collect()
            };
            let mut left = vec![0, 1, 2, 3];
            for cycle in disjoint_cycles(0..4, edges_from, |(_, to)| to) {
                for (at, &(from, to)) in cycle.iter().enumerate() {
                    assert_eq!(to, cycle[(at + 1) % cycle.len()].0);
                    left.remove(left.binary_search(&from).expect("no node is on two cycles"));
                }
            }
            // A graph has no cycle if removing nodes without edges removes them all.
            while let Some(at) = left
                .iter()
                .position(|&node| edges_from(node).iter().all(|(_, to)| !left.contains(to)))
            {
                left.remove(at);
            }
            assert!(left.is_empty(), "{bits:016b}");
        }
    }

    #[test]
    fn a_walk_into_a_cycle_of_any_shape_ends() {
        for (tail, last) in (1..8).flat_map(|tail| (tail + 2..19).map(move |last| (tail, last))) {
            let edges: Vec<_> =
                (1..last).map(|id| (id, id + 1)).chain([(last, tail + 1)]).collect();
            assert_eq!(cycle_through(1, graph(&edges)), None);
            assert_eq!(cycle_through(last, graph(&edges)), Some((tail + 1..=last).collect()));
        }
    }
}
