//! ESI statements a second: one ESI, one instance, one order for each statement.

use crate::scale::{resident_kib, servers};
use crate::{Bench, floor, median, micros, rounded, timed};
use redistinto_testkit::{Cluster, eventually};
use serde_json::json;
use std::fmt::Write;
use std::process::Stdio;
use std::time::Duration;

const STATEMENTS: u32 = 30_000;

pub fn rows(bench: &Bench) {
    let value = |n| format!("{n:032}");
    let sets = (2..=STATEMENTS).fold("GET k\n".to_string(), |mut script, n| {
        let _ = writeln!(script, "SET k {}", value(n));
        script
    });
    let updates =
        (1..=STATEMENTS / 3).map(|n| format!("GET k\nSET k {}\nSTORE k\n", value(n))).collect();
    // The least that three statements would cost with blocking calls: nine round trips, or eight
    // and a sync.
    for (name, script, last, trips, syncs) in [
        ("script, SET", sets, STATEMENTS, 9.0, 0.0),
        ("script, GET/SET/STORE", updates, STATEMENTS / 3, 8.0, 1.0),
    ] {
        let run = |_| {
            let cluster = Cluster::complete(&[], &[]);
            let (trip, sync) = (micros(floor::round_trip()), micros(floor::sync()));
            let each = micros(run_script(&cluster, &script) / STATEMENTS);
            assert_eq!(cluster.ctl("status k")["value"], value(last));
            (each, trip, sync)
        };
        let (each, trip, sync) = median((0..bench.runs).map(run).collect(), |run| run.0);
        let figures = json!({
            "statements_per_s": rounded(1e6 / each), "round_trips_each": rounded(each / trip),
            "times_floor": rounded(3.0 * each / (trips * trip + syncs * sync)),
            "round_trip_us": rounded(trip), "sync_us": rounded(sync),
        });
        bench.row(name, figures);
    }
}

/// The time from the start of `esi` to its exit.
pub fn run_script(cluster: &Cluster, script: &str) -> Duration {
    cluster.write("script", script);
    let mut esi = cluster.command("esi", &["script"]);
    timed(|| assert!(esi.stdout(Stdio::null()).status().unwrap().success()))
}

/// Each process's memory after a hundredth of a very long script, and at its end.
pub fn long_row(bench: &Bench) {
    const LINES: usize = 10_000_000;
    let cluster = Cluster::complete(&[], &["--paused", "--blocked-keys", "end"]);
    cluster.write("script", format!("GET k\n{}GET end\n", "SET k value\n".repeat(LINES - 2)));
    let mut esi = cluster.spawn("esi", &["script"]);
    esi.prints("ESI 1");
    let memory = || {
        let all = servers(&cluster).into_iter().chain([("esi", esi.id())]);
        all.map(|(name, pid)| (format!("{name}_kib"), resident_kib(pid)))
            .collect::<serde_json::Value>()
    };
    cluster.ctl(&format!("step {}", LINES / 100));
    let early = memory();
    cluster.command("redistinto", &["ctl", "settle"]).stdout(Stdio::null()).status().unwrap();
    eventually("the script is at its last line", || {
        (cluster.ctl("ps")["tick"] == LINES).then_some(())
    });
    bench.row("script of 10,000,000 lines", json!({"early": early, "end": memory()}));
}
