//! `run`, `check` and `generate`, each on an input and on one ten times its size.

use super::command_time;
use crate::{Bench, millis, rounded, timed};
use redistinto_core::planner::algorithms;
use redistinto_testkit::{program, root};
use serde_json::json;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

pub fn rows(bench: &Bench) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let row = |name: &str, size: usize, time: &dyn Fn(usize) -> Duration| {
        let [small, large] = [size, 10 * size].map(time);
        let growth = rounded(large.div_duration_f64(small) / 10.0);
        bench
            .row(name, json!({"ms": millis(small), "tenfold_ms": millis(large), "growth": growth}));
    };
    let run = |jobs, ticks, flags: &str| {
        write_scenario(folder, jobs, ticks);
        command_time(1, &mut redistinto(folder, &format!("run jobs.toml {flags}")))
    };

    let example = root().join("configs/scenarios/preemption.toml");
    let example = command_time(21, redistinto(folder, "run").arg(example));
    bench.row("run, small scenario", json!({"ms": millis(example)}));
    for name in algorithms::ALL.iter().map(|algorithm| algorithm.names[0]) {
        let flags = format!("--algorithm {name}");
        row(&format!("run, 1,000 ticks, {name}"), 1000, &|ticks| run(5, ticks, &flags));
    }
    row("run, 50 jobs", 50, &|jobs| run(jobs, 10 * jobs, ""));
    for (name, flags) in [
        ("--compare", "--compare"),
        ("--json", "--json"),
        ("--explain --full", "--explain --full"),
        ("three exports", "--svg out.svg --tikz out.tex --csv out.csv"),
    ] {
        row(&format!("run, 1,000 ticks, {name}"), 1000, &|ticks| run(5, ticks, flags));
    }

    // An answer that is wrong only at its end is the slowest, since other rules are tried on it.
    for (name, left_out, code) in [("right", 0, 0), ("wrong", 1, 1)] {
        row(&format!("check, 4,000 ticks, {name}"), 4000, &|ticks| {
            let jobs = ["A", "B"].map(|name| format!("job {name} {}\n", ticks / 2)).concat();
            std::fs::write(folder.join("two.toml"), format!("steps = '''\n{jobs}'''")).unwrap();
            let mut check = redistinto(folder, "check two.toml --algorithm RR --quantum 2");
            check.arg(&"AABB".repeat(ticks / 4)[..ticks - left_out]).stdout(Stdio::null());
            timed(|| assert_eq!(check.status().unwrap().code(), Some(code)))
        });
    }
    let one = algorithms::ALL.iter().map(|algorithm| {
        let line = format!("generate --seed 1 --jobs 8 --io --algorithm {}", algorithm.names[0]);
        command_time(3, &mut redistinto(folder, &line))
    });
    bench.row("generate", json!({"slowest_algorithm_ms": millis(one.max().unwrap())}));
    row("generate --count 50", 50, &|count| {
        let line = format!("generate --seed 1 --algorithm HRRN --count {count} --out set{count}");
        command_time(1, &mut redistinto(folder, &line))
    });
}

/// Jobs that have about this many ticks of CPU between them, in ten bursts each.
fn write_scenario(folder: &Path, jobs: usize, ticks: usize) {
    let (mut rng, mean) = (fastrand::Rng::with_seed(1), ticks / jobs / 10);
    let job = |number| {
        let bursts = [(); 10].map(|()| rng.usize(1..2 * mean).to_string()).join(",2,");
        format!("job J{number} {bursts} at {} priority {}\n", rng.usize(..jobs), rng.u8(..5))
    };
    let steps: String = (0..jobs).map(job).collect();
    let scenario = format!("steps = '''\n{steps}'''\n[planner]\nquantum = 3\n");
    std::fs::write(folder.join("jobs.toml"), scenario).unwrap();
}

fn redistinto(folder: &Path, line: &str) -> Command {
    let mut command = program("redistinto");
    command.current_dir(folder).args(line.split_whitespace());
    command
}
