//! The runs: a random seed, and the fixed cases that random seeds seldom hit.

use crate::coverage::{CodePath, Coverage};
use crate::plan::{CrashKind, Fault, Plan};
use crate::simulation::Simulation;
use crate::time::percent;
use std::cell::RefCell;
use std::sync::Once;

/// Runs one seed, and panics if a promise is broken. With `trace` it prints all that happens.
pub fn simulate(seed: u64, trace: bool) -> Coverage {
    let _note =
        PanicNote::set(format!("seed {seed} failed. Replay it: scripts/simulate --trace {seed}"));
    let plan = match seed % 8 {
        0 => return compare_schedules(seed, trace),
        1 | 2 => Plan::sessions(seed),
        3 | 4 => Plan::failover(seed),
        5 => Plan::survivable(seed),
        _ => Plan::with_faults(seed),
    };
    Simulation::new(&plan, seed, trace).run().coverage
}

/// Runs a plan without faults twice, with different delays.
fn compare_schedules(seed: u64, trace: bool) -> Coverage {
    let plan = Plan::fault_free(seed);
    let [one, other] = [seed, !seed].map(|delays| Simulation::new(&plan, delays, trace).run());
    for at in 0..one.schedule.len().max(other.schedule.len()) {
        let (one, other) = (one.schedule.get(at), other.schedule.get(at));
        assert_eq!(one, other, "the schedule depends on the network's delays");
    }
    let mut coverage = one.coverage;
    coverage.count(CodePath::EqualSchedules);
    coverage
}

/// Moves a key from one instance to another, again and again, until the coordinator and both
/// instances have each crashed at every point that they pass, in every way.
pub fn crash_a_move_everywhere(seed: u64) -> Coverage {
    let mut coverage = Coverage::default();
    for node in Plan::MOVE_NODES {
        for kind in [CrashKind::Kill, CrashKind::PowerLoss, CrashKind::ClusterPowerLoss] {
            for points in 0.. {
                let fault = Fault::CrashAfter { node, points, kind, down: percent(20) };
                let _note =
                    PanicNote::set(format!("the move with seed {seed} failed at {fault:?}"));
                let run = Simulation::new(&Plan::key_move(seed, fault), seed, false).run().coverage;
                coverage += &run;
                if run[CodePath::CrashAtPoint] == 0 {
                    break;
                }
            }
        }
    }
    coverage
}

/// Checks that a cache does not adopt an old value of a key that it has dropped.
pub fn forget_a_dropped_key(seed: u64) -> Coverage {
    let _note = PanicNote::set(format!("the dropped key with seed {seed} failed"));
    Simulation::new(&Plan::dropped_key(seed), seed, false).run().coverage
}

/// Checks that a `STORE` does not confirm an older value when a crash has lost its `SET`.
pub fn lose_a_set(seed: u64) -> Coverage {
    let _note = PanicNote::set(format!("the lost SET with seed {seed} failed"));
    Simulation::new(&Plan::lost_set(seed), seed, false).run().coverage
}

/// While this value exists, a panic on its thread also prints which run failed. A panic hook does
/// that, because a release build does not unwind.
struct PanicNote;

thread_local!(static NOTE: RefCell<Option<String>> = const { RefCell::new(None) });

impl PanicNote {
    fn set(description: String) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let earlier = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                earlier(panic);
                NOTE.take().inspect(|note| eprintln!("{note}"));
            }));
        });
        NOTE.set(Some(description));
        Self
    }
}

impl Drop for PanicNote {
    fn drop(&mut self) {
        NOTE.set(None);
    }
}
