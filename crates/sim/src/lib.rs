//! A deterministic simulation of a whole cluster.
//!
//! The coordinator, the planner, the instances, the ESIs' runners and the clients' leases are the
//! product's own state machines. Time, the network, the disks and the loops around the machines are
//! simulated, and a seed decides everything. A broken promise is a panic, which names its seed.
//!
//! | Module | Job |
//! |---|---|
//! | `plan` | what a seed stands for: settings, work and faults |
//! | `world` | the clock, and the programs' lives and deaths |
//! | `net`, `disk` | connections and disks, and how they fail |
//! | `programs` | each program's loop |
//! | `oracle` | the promises, checked against the messages alone |
//! | `reach` | counts of the rare paths taken |

mod disk;
mod net;
mod oracle;
mod plan;
mod programs;
mod reach;
mod world;

pub use reach::{Path, Reach};

use plan::{Fault, How, Plan};
use std::cell::RefCell;
use std::sync::Once;
use world::World;

/// One seed in this many has no faults, and compares schedules instead.
const QUIET: u64 = 8;

/// Runs one seed, and panics if a promise is broken. With `trace` it prints all that happens.
pub fn simulate(seed: u64, trace: bool) -> Reach {
    let _case =
        Case::begin(format!("seed {seed} failed. Replay it: scripts/simulate --trace {seed}"));
    if !seed.is_multiple_of(QUIET) {
        return World::new(&Plan::stormy(seed), seed, trace).run().reach;
    }
    let plan = Plan::quiet(seed);
    let [one, other] = [seed, !seed].map(|delays| World::new(&plan, delays, trace).run());
    for at in 0..one.schedule.len().max(other.schedule.len()) {
        let (one, other) = (one.schedule.get(at), other.schedule.get(at));
        assert_eq!(one, other, "the schedule depends on the network's delays");
    }
    let mut reach = one.reach;
    reach.note(Path::EqualSchedules);
    reach
}

/// Moves a key from one instance to another, again and again, until the coordinator and both
/// instances have each crashed at every point that they pass, in every way.
pub fn crash_a_move_everywhere(seed: u64) -> Reach {
    let mut reach = Reach::default();
    for node in Plan::MOVERS {
        for how in [How::Kill, How::PowerLoss, How::Blackout] {
            for points in 0.. {
                let fault = Fault::CrashAfter { node, points, how, down: plan::ms(20) };
                let _case = Case::begin(format!("the move with seed {seed} failed at {fault:?}"));
                let run = World::new(&Plan::moving(seed, fault), seed, false).run().reach;
                reach += &run;
                if run[Path::CrashAtPoint] == 0 {
                    break;
                }
            }
        }
    }
    reach
}

/// Tempts a cache to adopt an old value of a key that it has dropped.
pub fn forget_a_dropped_key(seed: u64) -> Reach {
    let _case = Case::begin(format!("the dropped key with seed {seed} failed"));
    World::new(&Plan::forgetting(seed), seed, false).run().reach
}

/// Tempts a `STORE` to confirm an older value than its `SET`.
pub fn lose_a_set(seed: u64) -> Reach {
    let _case = Case::begin(format!("the lost SET with seed {seed} failed"));
    World::new(&Plan::losing(seed), seed, false).run().reach
}

/// While it lives, a panic on this thread is followed by the case's description. A hook does that,
/// since a release build does not unwind.
struct Case;

thread_local!(static CASE: RefCell<Option<String>> = const { RefCell::new(None) });

impl Case {
    fn begin(description: String) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let earlier = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                earlier(panic);
                CASE.take().inspect(|case| eprintln!("{case}"));
            }));
        });
        CASE.set(Some(description));
        Self
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        CASE.set(None);
    }
}
