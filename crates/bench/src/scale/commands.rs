//! The lock commands, each from its start to its exit: on an empty cluster, and on a crowded one.

use super::command_time;
use crate::{Bench, median_time, millis, timed};
use redistinto_client::blocking::Client;
use redistinto_testkit::Cluster;
use serde_json::json;
use std::process::Command;
use std::time::Duration;

const RUNS: usize = 31;
const TOKENS: usize = 50_000;
const VALUES: usize = 2_000;

pub fn rows(bench: &Bench) {
    let [empty, crowded] = [(); 2].map(|()| Cluster::with_instance(&[]));
    let client = Client::connect(&crowded.address).unwrap();
    (0..VALUES).for_each(|n| client.put(&format!("value{n}"), "v").unwrap());
    let (mut guards, mut listings) = (Vec::new(), Vec::new());
    for tokens in [TOKENS / 10, TOKENS] {
        guards.extend((guards.len()..tokens).map(|n| client.lock(&format!("held{n}")).unwrap()));
        listings.push(millis(command_time(3, &mut crowded.command("redistinto", &["locks"]))));
    }
    for ((name, empty), (_, crowded)) in each_command(&empty).zip(each_command(&crowded)) {
        bench.row(name, json!({"ms": millis(empty), "crowded_ms": millis(crowded)}));
    }
    let none = millis(command_time(RUNS, &mut empty.command("redistinto", &["locks"])));
    bench.row("locks", json!({"ms": none, "of_5000_ms": listings[0], "of_50000_ms": listings[1]}));
    let flock = command_time(RUNS, Command::new("flock").arg(empty.write("flock", "")).arg("true"));
    bench.row("flock FILE true", json!({"ms": millis(flock)}));
}

fn each_command(cluster: &Cluster) -> impl Iterator<Item = (&'static str, Duration)> {
    let command = |line: &str| cluster.command("redistinto", &line.split(' ').collect::<Vec<_>>());
    let plain = ["lock k -- true", "put k v", "get k", "keys k"]
        .map(|line| (line, command_time(RUNS, &mut command(line))));
    let delete = median_time(RUNS, || {
        command_time(1, &mut command("put k v"));
        command_time(1, &mut command("delete k"))
    });
    let rounds = [(); RUNS].map(|()| {
        let mut grant = Vec::new();
        let acquire = timed(|| grant = command("acquire k --ttl 60").output().unwrap().stdout);
        let grant = String::from_utf8(grant).unwrap();
        let under = |line| command_time(1, command(line).env("REDISTINTO_GRANTS", grant.trim()));
        [acquire, under("renew k"), under("release k")]
    });
    let detached = ["acquire k", "renew k", "release k"].into_iter().enumerate();
    let detached = detached.map(move |(at, name)| {
        (name, crate::median(rounds.map(|round| round[at]).into(), Duration::as_secs_f64))
    });
    plain.into_iter().chain([("delete k", delete)]).chain(detached)
}
