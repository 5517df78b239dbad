//! The other features, each timed through the interface that users call.

use super::{
    command_time, commands, exercises, mixed_sizes, polling, resident_kib, servers, status_kib,
};
use crate::locks::load::{Cycle, Keys, Load};
use crate::locks::{self, ours};
use crate::scripts::run_script;
use crate::{Bench, block_on, median, median_time, micros, millis, rounded, timed};
use redistinto_client::blocking::Client;
use redistinto_testkit::{Cluster, Signal};
use serde_json::json;
use std::time::{Duration, Instant};

pub fn rows(bench: &Bench) {
    let cluster = Cluster::complete(&[], &[]);
    idle(bench, &cluster);

    let client = Client::connect(&cluster.address).unwrap();
    let cycles = timed(|| (0..20_000).for_each(|_| drop(client.lock("k").unwrap())));
    bench.row(
        "lock, blocking client",
        json!({"cycles_per_s": rounded(20_000.0 / cycles.as_secs_f64())}),
    );

    let from_main = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = redistinto_client::Client::connect(&cluster.address).await.unwrap();
        let start = Instant::now();
        for _ in 0..20_000 {
            drop(client.lock("k").await.unwrap());
        }
        start.elapsed()
    });
    bench.row(
        "lock, #[tokio::main]",
        json!({"cycles_per_s": rounded(20_000.0 / from_main.as_secs_f64())}),
    );

    let value = "v".repeat(1 << 20);
    let put = median_time(51_usize, || timed(|| client.put("big", value.as_str()).unwrap()));
    let get =
        median_time(51_usize, || timed(|| assert!(client.get("big").unwrap().unwrap() == value)));
    let set =
        run_script(&cluster, &format!("GET big\n{}", format!("SET big {value}\n").repeat(50))) / 50;
    bench.row(
        "1 MiB value",
        json!({"put_ms": millis(put), "get_ms": millis(get), "esi_set_ms": millis(set)}),
    );

    full_table(bench);
    mixed_sizes::rows(bench);
    restarted(bench);
    audited(bench);
    polling::rows(bench);
    commands::rows(bench);
    exercises::rows(bench);
}

/// Each server's memory, and how often its threads wake up, which they need do only for heartbeats.
fn idle(bench: &Bench, cluster: &Cluster) {
    const SECONDS: u64 = 3;
    let time_slices = |pid| -> u64 {
        let of_thread = |thread: std::fs::DirEntry| -> Option<u64> {
            let figures = std::fs::read_to_string(thread.path().join("schedstat")).ok()?;
            figures.split_whitespace().nth(2)?.parse().ok()
        };
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
        threads.flatten().filter_map(of_thread).sum()
    };
    let before = servers(cluster).map(|(name, pid)| (name, pid, time_slices(pid)));
    std::thread::sleep(Duration::from_secs(SECONDS));
    for (name, pid, before) in before {
        let wakeups = time_slices(pid).saturating_sub(before) as f64 / SECONDS as f64;
        let figures = json!({
            "kib": resident_kib(pid), "not_from_files_kib": status_kib(pid, "RssAnon"),
            "wakeups_per_s": rounded(wakeups),
        });
        bench.row(&format!("idle {name}"), figures);
    }
}

/// One client's updates on a new folder and on a reopened one, in turns.
fn restarted(bench: &Bench) {
    let mut clusters = [(); 2].map(|()| Cluster::with_instance(&[]));
    clusters[1].stop_instance("Inst1", Signal::TERM).exits(0);
    let start = timed(|| _ = clusters[1].start_instance("Inst1", &[]));
    let [new, reopened] = rates(bench, &clusters, locks::load(bench, Cycle::Update, 1, Keys::Own));
    let figures = json!({
        "cycles_per_s": rounded(reopened), "on_a_new_folder": rounded(new),
        "start_ms": millis(start),
    });
    bench.row("update, after a restart", figures);
}

/// The lock rows with every hold in the audit trail and with the default, in turns.
fn audited(bench: &Bench) {
    let clusters = [&[][..], &["--audit", "all"]].map(Cluster::start);
    for (clients, keys) in locks::SHAPES {
        let load = locks::load(bench, Cycle::Lock, clients, keys);
        let [default, all] = rates(bench, &clusters, load);
        let figures = json!({"cycles_per_s": rounded(all), "by_default": rounded(default)});
        bench.row(&format!("{load}, audited"), figures);
    }
}

/// Runs the load on two clusters in turn, and returns the pair of rates with the median ratio.
fn rates(bench: &Bench, clusters: &[Cluster; 2], load: Load) -> [f64; 2] {
    let rate = |cluster: &Cluster| block_on(ours::run(cluster.address.clone().into(), load)).rate;
    let runs = (0..bench.runs).map(|_| clusters.each_ref().map(rate)).collect();
    median(runs, |[first, second]| second / first)
}

/// A default-sized instance, full of unsaved atomic values.
fn full_table(bench: &Bench) {
    const ENTRIES: usize = 65_536;
    let mut cluster = Cluster::start(&[]);
    cluster.start_instance("Inst1", &["--dump-interval-s", "0"]);
    cluster.start_planner(&[]);
    let script: String = (0..ENTRIES).map(|n| format!("GET k{n}\nSET k{n} value\n")).collect();
    run_script(&cluster, &script);
    let listing = command_time(5, &mut cluster.command("redistinto", &["ctl", "entries", "Inst1"]));
    let dumping = timed(|| cluster.stop_instance("Inst1", Signal::TERM).exits(0));
    assert_eq!(cluster.dir().join("data/Inst1").read_dir().unwrap().count(), ENTRIES + 1);
    let figures = json!({
        "entries_ms": millis(listing),
        "dump_us_a_key": rounded(micros(dumping) / ENTRIES as f64),
    });
    bench.row("65,536 values in memory", figures);
}
