//! What busy polling adds to the servers' CPU time at a modest rate.

use super::servers;
use crate::scripts::run_script;
use crate::{Bench, cpu, median, micros, rounded};
use redistinto_client::blocking::Client;
use redistinto_testkit::Cluster;
use serde_json::json;
use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

const OPERATIONS: usize = 2000;
/// How long the CPU time is counted. The operations last longer.
const COUNTED: Duration = Duration::from_millis(1500);

pub fn rows(bench: &Bench) {
    row(bench, "paced reads", &[], |cluster| {
        let (client, start) = (Client::connect(&cluster.address).unwrap(), Instant::now());
        client.put("k", "value").unwrap();
        for due in (0..OPERATIONS as u64).map(|number| start + Duration::from_millis(number)) {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            assert!(client.get("k").unwrap().is_some());
        }
    });
    row(bench, "paced statements", &["--delay-ms", "1"], |cluster| {
        run_script(cluster, &format!("GET k\n{}", "SET k value\n".repeat(OPERATIONS)));
    });
}

/// Each server's share of a core, with polling and without.
fn row(bench: &Bench, name: &str, flags: &[&str], work: impl Fn(&Cluster)) {
    let used = |polling: &[&str]| {
        let mut cluster = Cluster::start(&[flags, polling].concat());
        cluster.start_instance("Inst1", polling);
        cluster.start_planner(polling);
        let (servers, until) = (servers(&cluster).into(), Instant::now() + COUNTED);
        let used = thread::spawn(move || cpu::used(&servers, until));
        work(&cluster);
        used.join().unwrap()
    };
    let runs: Vec<_> = (0..bench.runs).map(|_| [used(&[]), used(&["--poll-us", "0"])]).collect();
    let mut figures = json!({});
    for server in runs[0][0].keys() {
        let percents = |run: &[_; 2]| {
            run.each_ref()
                .map(|used: &BTreeMap<_, _>| 100.0 * micros(used[server]) / micros(COUNTED))
        };
        let [with, without] =
            median(runs.iter().map(percents).collect(), |[with, without]| with / without);
        figures[server] = json!({"percent": rounded(with), "with_polling_off": rounded(without)});
    }
    bench.row(name, figures);
}
