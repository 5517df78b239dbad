//! A thousand ESIs and ten thousand clients, against ten of each.

use super::growth;
use crate::locks::load::{Cycle, Keys};
use crate::locks::{load, ours};
use crate::{Bench, block_on, median_time, micros, millis, timed};
use redistinto_testkit::Cluster;
use serde_json::json;
use std::process::{Child, Stdio};

pub fn rows(bench: &Bench) {
    for algorithm in ["SJF-CD", "HRRN"] {
        bench.row(
            &format!("1,000 ESIs, {algorithm}"),
            growth([10, 1000].map(|esis| statement_us(algorithm, esis))),
        );
    }
    let grant_us = |clients| {
        let cluster = Cluster::start(&[]);
        let load = load(bench, Cycle::Lock, clients, Keys::One);
        let load = crate::locks::load::Load { time: 3 * load.time, ..load };
        1e6 / block_on(ours::run(cluster.address.clone().into(), load)).rate
    };
    bench.row("10,000 clients, one key", growth([10, 10_000].map(grant_us)));
    one_long_cycle(bench);
}

/// Starts ESIs one after another, with no pipe or thread for each.
fn start(cluster: &Cluster, scripts: impl Iterator<Item = String>) -> Vec<Child> {
    let start = |(number, script): (usize, String)| {
        let name = format!("script{number}");
        cluster.write(&name, script);
        let mut esi = cluster
            .command("esi", &[&name])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::io::Read::read_exact(&mut esi.stdout.take().unwrap(), &mut [0]).unwrap();
        esi
    };
    scripts.enumerate().map(start).collect()
}

/// Every ESI queues for one key again and again, so the CPU changes hands every few statements.
fn statement_us(algorithm: &str, esis: usize) -> f64 {
    let cluster =
        Cluster::complete(&[], &["--paused", "--algorithm", algorithm, "--blocked-keys", "hot"]);
    let script = |number| format!("GET hot\nGET own{number}\nSTORE hot\n").repeat(30_000 / esis);
    let esis = start(&cluster, (0..esis).map(script));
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
    let esis = start(&cluster, (0..ESIS).map(script));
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
