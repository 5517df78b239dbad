//! A thousand ESIs and ten thousand clients, against ten of each.

use super::growth;
use crate::locks::load::{Cycle, Keys};
use crate::locks::{load, ours};
use crate::{Bench, block_on, median_time, micros, millis, timed};
use redistinto_core::planner::algorithms;
use redistinto_testkit::Cluster;
use serde_json::json;
use std::process::{Child, Stdio};

pub fn rows(bench: &Bench) {
    for algorithm in algorithms::ALL.iter().map(|algorithm| algorithm.names[0]) {
        let times = [10, 1000].map(|jobs| among_ready_us(bench, algorithm, jobs));
        bench.row(&format!("1,000 ready, {algorithm}"), growth(times));
    }
    bench.row("1,000 ESIs, one key", growth([10, 1000].map(on_one_key_us)));
    let grant_us = |clients| {
        let cluster = Cluster::start(&[]);
        let load = load(bench, Cycle::Lock, clients, Keys::One);
        let load = crate::locks::load::Load { time: 3 * load.time, ..load };
        1e6 / block_on(ours::run(cluster.address.clone().into(), load)).rate
    };
    bench.row("10,000 clients, one key", growth([10, 10_000].map(grant_us)));
    one_long_cycle(bench);
}

/// Starts an ESI and waits until the planner has it, with no pipe or thread left for it.
fn start(cluster: &Cluster, arguments: &[&str]) -> Child {
    let mut command = cluster.command("esi", arguments);
    let mut esi = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    std::io::Read::read_exact(&mut esi.stdout.take().unwrap(), &mut [0]).unwrap();
    esi
}

fn start_scripts(cluster: &Cluster, scripts: impl Iterator<Item = String>) -> Vec<Child> {
    let start = |(number, script): (usize, String)| {
        let name = format!("script{number}");
        cluster.write(&name, script);
        start(cluster, &[&name])
    };
    scripts.enumerate().map(start).collect()
}

/// Every job is back from its I/O after one tick, so there is a choice among nearly all of them every
/// two or three statements.
fn among_ready_us(bench: &Bench, algorithm: &str, jobs: usize) -> f64 {
    const TICKS: u32 = 2500;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut start_all = || {
        let flags = ["--paused", "--algorithm", algorithm, "--quantum", "2", "--io", "parallel"];
        let cluster = Cluster::complete(&[], &flags);
        let start = |number| {
            let bursts = [(); 128].map(|()| rng.u8(1..5).to_string()).join(",1,");
            start(&cluster, &["--job", &format!("J{number} {bursts} priority {}", rng.u8(..8))])
        };
        let esis: Vec<_> = (0..jobs).map(start).collect();
        (cluster, esis)
    };
    // Ten jobs last for only one run, so they are started anew for each.
    let (clusters, runs) = if jobs > 10 { (1, bench.runs) } else { (bench.runs, 1) };
    let time = median_time(clusters, || {
        let (cluster, esis) = start_all();
        let time = median_time(runs, || timed(|| cluster.ctl(&format!("step {TICKS}"))));
        esis.into_iter().for_each(|mut esi| _ = esi.kill().and_then(|()| esi.wait()));
        time
    });
    micros(time / TICKS)
}

/// Every ESI queues for one key again and again, so the CPU changes hands every few statements.
fn on_one_key_us(esis: usize) -> f64 {
    let flags = ["--paused", "--algorithm", "SJF-CD", "--blocked-keys", "hot"];
    let cluster = Cluster::complete(&[], &flags);
    let script = |number| format!("GET hot\nGET own{number}\nSTORE hot\n").repeat(15_000 / esis);
    let esis = start_scripts(&cluster, (0..esis).map(script));
    cluster.ctl("settle");
    cluster.ctl("unblock hot");
    let before = cluster.ctl("ps")["tick"].as_f64().unwrap();
    let time = timed(|| cluster.ctl("settle"));
    esis.into_iter().for_each(|mut esi| assert!(esi.wait().unwrap().success()));
    micros(time) / (cluster.ctl("ps")["tick"].as_f64().unwrap() - before)
}

fn one_long_cycle(bench: &Bench) {
    const ESIS: usize = 1000;
    let cluster = Cluster::complete(&[], &["--paused", "--blocked-keys", "gate"]);
    let script = |n| format!("GET k{n}\nGET gate\nSTORE gate\nGET k{}\n", (n + 1) % ESIS);
    let esis = start_scripts(&cluster, (0..ESIS).map(script));
    for command in ["settle", "unblock gate", "settle"] {
        cluster.ctl(command);
    }
    assert_eq!(cluster.ctl("deadlock")["cycles"][0].as_array().unwrap().len(), ESIS);
    let ctl = |command| {
        millis(median_time(9_usize, || timed(|| cluster.redistinto(&["ctl", command]).exits(0))))
    };
    bench.row("a cycle of 1,000 ESIs", json!({"deadlock_ms": ctl("deadlock"), "ps_ms": ctl("ps")}));
    drop(cluster);
    esis.into_iter().for_each(|mut esi| _ = esi.wait());
}
