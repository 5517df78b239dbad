//! Deadlocks among nested lock commands.

use redistinto_protocol::console::{NestedWait, WaiterView};
use redistinto_protocol::lang::tr;

pub fn nested_wait(NestedWait { waiter, under, key, holder }: &NestedWait) -> String {
    tr!(
        "{waiter}, under {under}, waits for {key} (held by {holder})",
        "{waiter}, dentro de {under}, espera {key} (tomada por {holder})"
    )
}

/// A title for each cycle, numbered from `first`, and a line for each of its waiters.
pub fn nested_cycles(cycles: &[Vec<NestedWait>], first: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (n, cycle) in (first..).zip(cycles) {
        lines.push(tr!("cycle {n}:", "ciclo {n}:"));
        lines.extend(cycle.iter().map(|wait| format!("  {}", nested_wait(wait))));
    }
    lines
}

/// What follows a waiter's name if it is on a cycle.
pub fn deadlock_mark(waiter: &WaiterView) -> String {
    let mark = |key| tr!(" (deadlocked under {key})", " (en deadlock dentro de {key})");
    waiter.deadlocked_under.as_ref().map(mark).unwrap_or_default()
}
