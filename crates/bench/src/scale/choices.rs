//! What one choice of each scheduling algorithm costs, among 10 ready jobs and among 1,000.
//!
//! It times the planner's own scheduler with no sockets, which would hide the choice.

use super::growth;
use crate::{Bench, median_time, micros, timed};
use redistinto_core::planner::{Policy, algorithms, solve};
use redistinto_protocol::event::Event;
use redistinto_protocol::{IoMode, Job, Prediction, Time};

pub fn rows(bench: &Bench) {
    for &algorithm in algorithms::ALL {
        let quantum = vec![Time::whole(2)];
        let policy = Policy { quantum, io: IoMode::Parallel, ..Policy::new(algorithm) };
        let growth = growth([10, 1000].map(|jobs| choice_us(bench, &policy, jobs)));
        bench.row(&format!("a choice, {}", algorithm.names[0]), growth);
    }
}

/// Every job is back from its I/O after one tick, so nearly all that are left are ready.
fn choice_us(bench: &Bench, policy: &Policy, count: usize) -> f64 {
    let mut rng = fastrand::Rng::with_seed(1);
    let job = |number| {
        let bursts = (0..101).map(|at| Time::whole(if at % 2 == 0 { rng.u64(1..5) } else { 1 }));
        let (bursts, prediction) = (bursts.collect(), Prediction::First(1.0 + 9.0 * rng.f64()));
        (
            format!("J{number}"),
            Job { bursts, arrival: None, priority: rng.i8(0..8).into(), prediction },
        )
    };
    let jobs: Vec<_> = (0..count).map(job).collect();
    let choices =
        || solve(policy, &jobs).filter(|event| matches!(event, Event::Dispatch { .. })).count();
    let run = || (0..1000 / count).map(|_| choices()).sum::<usize>();
    micros(median_time(bench.runs, || timed(run))) / run() as f64
}
