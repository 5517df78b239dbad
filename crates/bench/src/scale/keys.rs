//! A million keys, against a thousand.

use super::{growth, resident_kib};
use crate::scripts::run_script;
use crate::{Bench, block_on, micros, millis, rounded, timed};
use redistinto_client::Client;
use redistinto_testkit::{Cluster, Signal};
use serde_json::json;
use std::process::Stdio;
use std::time::Duration;
use tokio::task::JoinSet;

const SIZES: [u32; 2] = [1000, 1_000_000];
const RULES: [&str; 3] = ["CIRC", "LRU", "BSU"];

pub fn rows(bench: &Bench) {
    let [small, large] = SIZES.map(|keys| measure(bench, keys));
    let names = ["SET among 1,000,000 keys".into()]
        .into_iter()
        .chain(RULES.map(|rule| format!("SET when full, {rule}")));
    for (name, times) in names.zip(small.into_iter().zip(large)) {
        bench.row(&name, growth(times.into()));
    }
}

/// Microseconds for a statement on an existing key, and then on a new key under each rule.
fn measure(bench: &Bench, keys: u32) -> Vec<f64> {
    let flags = ["--entries", &keys.to_string()].map(String::from);
    let flags = flags.each_ref().map(String::as_str);
    let mut cluster = Cluster::complete(&flags, &[]);
    let idle = resident_kib(cluster.coordinator.id());
    let address = cluster.address.clone();
    let filling = timed(|| block_on(fill(address, keys)));
    let grown = resident_kib(cluster.coordinator.id()) - idle;

    if keys == SIZES[1] {
        bulk_rows(bench, &cluster, &flags, keys);
    }

    // 1,000 GETs and 20,000 SETs, spread over all the keys.
    let used = || (0..1000).map(|n| name(n * (keys / 1000)));
    let gets = used().map(|key| format!("GET {key}\n"));
    let script: String =
        gets.chain((0..20).flat_map(|_| used()).map(|key| format!("SET {key} again\n"))).collect();
    let mut times = vec![micros(run_script(&cluster, &script)) / 21_000.0];

    let mut reloading = Vec::new();
    for rule in RULES {
        cluster.stop_instance("Inst1", Signal::TERM).exits(0);
        reloading.push(timed(|| _ = cluster.start_instance("Inst1", &["--replacement", rule])));
        let script: String =
            (0..10_000).map(|n| format!("GET {rule}{n}\nSET {rule}{n} evicts another\n")).collect();
        times.push(micros(run_script(&cluster, &script)) / 20_000.0);
    }
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.start_instance("Inst1", &[]);
    cluster.stop_instance("Inst1", Signal::KILL);
    let coordinator = timed(|| _ = cluster.restart_coordinator(&flags));
    let recovering = timed(|| _ = cluster.start_instance("Inst1", &[]));
    assert_eq!(cluster.redistinto(&["get", &name(0)]).stdout, "again\n");
    cluster.start_planner(&[]);
    assert_eq!(cluster.ctl("instances")["instances"][0]["keys"], keys + 30_000);
    if keys == SIZES[1] {
        let figures = json!({
            "puts_per_s": rounded(f64::from(keys) / filling.as_secs_f64()),
            "coordinator_bytes_a_key": grown * 1024 / u64::from(keys),
            "coordinator_start_ms": millis(coordinator),
            "instance_start_ms": millis(crate::median(reloading, |time| time.as_secs_f64())),
            "after_a_crash_ms": millis(recovering),
        });
        bench.row("1,000,000 keys", figures);
    }
    times
}

/// `keys` and `backup` on this cluster, and `restore` on a new one with these flags.
fn bulk_rows(bench: &Bench, cluster: &Cluster, flags: &[&str], keys: u32) {
    let (file, empty) = (cluster.dir().join("backup"), Cluster::with_instance(flags));
    let file = file.to_str().unwrap();
    for (cluster, arguments) in
        [(cluster, &["keys"][..]), (cluster, &["backup", file]), (&empty, &["restore", file])]
    {
        let (mut command, mut peak_kib) = (cluster.command("redistinto", arguments), 0);
        let time = timed(|| {
            let mut child = command.stdout(Stdio::null()).spawn().unwrap();
            while let Some(kib) = peak_resident_kib(child.id()) {
                peak_kib = kib;
                std::thread::sleep(Duration::from_millis(5));
            }
            assert!(child.wait().unwrap().success());
        });
        let figures = json!({
            "ms": millis(time),
            "keys_per_s": rounded(f64::from(keys) / time.as_secs_f64()),
            "command_peak_kib": peak_kib,
        });
        bench.row(&format!("{}, 1,000,000 keys", arguments[0]), figures);
    }
}

/// `None` once the process has ended.
fn peak_resident_kib(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.trim().trim_end_matches(" kB").parse().ok()
}

fn name(number: u32) -> String {
    format!("customer:{number:08}")
}

async fn fill(address: String, keys: u32) {
    const TASKS: u32 = 256;
    let mut tasks = JoinSet::new();
    for first in (0..TASKS).step_by(64) {
        let client = Client::connect(&address).await.unwrap();
        for task in first..first + 64 {
            let client = client.clone();
            tasks.spawn(async move {
                for number in (task..keys).step_by(TASKS as usize) {
                    client.put(&name(number), format!("{number:032}")).await.unwrap();
                }
            });
        }
    }
    tasks.join_all().await;
}
