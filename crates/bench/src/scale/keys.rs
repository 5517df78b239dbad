//! A million keys, against a thousand: loading and saving them, statements among them, and a start.

use super::{growth, resident_kib, status_kib};
use crate::scripts::run_script;
use crate::{Bench, median, micros, millis, rounded, timed};
use redistinto_testkit::{Cluster, Etcd, Signal};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::process::Stdio;
use std::time::Duration;

const SMALL: u32 = 1000;
const RULES: [&str; 3] = ["CIRC", "LRU", "BSU"];
/// How many new keys are set under each rule.
const NEW_KEYS: u32 = 5000;

pub fn rows(bench: &Bench) {
    let [small, large] = [SMALL, bench.keys].map(|keys| measure(bench, keys));
    let names = [format!("SET among {} keys", bench.keys)]
        .into_iter()
        .chain(RULES.map(|rule| format!("SET when full, {rule}")));
    for (name, times) in names.zip(small.into_iter().zip(large)) {
        bench.row(&name, growth(times.into()));
    }
    if Etcd::is_installed() {
        on_etcd(bench, bench.keys / 20);
    }
}

/// Microseconds for a statement on an existing key, and then on a new key under each rule.
fn measure(bench: &Bench, keys: u32) -> Vec<f64> {
    let flags = ["--entries", &keys.to_string()];
    let row = |name: &str, figures| {
        if keys > SMALL {
            bench.row(&format!("{name}, {keys} keys"), figures);
        }
    };
    let mut cluster = Cluster::complete(&flags, &[]);
    let idle = resident_kib(cluster.coordinator.id());
    bulk_commands(&cluster, keys, row);
    let grown = resident_kib(cluster.coordinator.id()).saturating_sub(idle);

    // 1,000 GETs and 20,000 SETs, spread over all the keys.
    let used = || (0..1000).map(|n| name(n * (keys / 1000)));
    let gets = used().map(|key| format!("GET {key}\n"));
    let script: String =
        gets.chain((0..20).flat_map(|_| used()).map(|key| format!("SET {key} again\n"))).collect();
    let mut times = vec![micros(run_script(&cluster, &script)) / 21_000.0];

    let (mut stops, mut starts) = (Vec::new(), Vec::new());
    for rule in RULES {
        stops.push(timed(|| cluster.stop_instance("Inst1", Signal::TERM).exits(0)));
        starts.push(timed(|| _ = cluster.start_instance("Inst1", &["--replacement", rule])));
        let script: String =
            (0..NEW_KEYS).map(|n| format!("GET {rule}{n}\nSET {rule}{n} evicts\n")).collect();
        times.push(micros(run_script(&cluster, &script) / (2 * NEW_KEYS)));
    }
    let instance_kib = resident_kib(cluster.instances["Inst1"].id());
    cluster.stop_instance("Inst1", Signal::KILL);
    let coordinator = timed(|| _ = cluster.restart_coordinator(&flags));
    let recovering = timed(|| _ = cluster.start_instance("Inst1", &[]));
    assert_eq!(cluster.redistinto(&["get", &name(0)]).stdout, "again\n");
    assert_eq!(cluster.redistinto(&["keys", "LRU"]).stdout.lines().count(), NEW_KEYS as usize);
    let bytes_a_key = |kib| kib * 1024 / u64::from(keys);
    row("coordinator", json!({"start_ms": millis(coordinator), "bytes_a_key": bytes_a_key(grown)}));
    let [stop, start] = [stops, starts].map(|times| millis(median(times, Duration::as_secs_f64)));
    let figures = json!({
        "stop_ms": stop, "start_ms": start, "after_a_crash_ms": millis(recovering),
        "bytes_a_key": bytes_a_key(instance_kib),
    });
    row("instance", figures);
    times
}

/// The instance has little memory, so that `backup` reads nearly every value from etcd.
fn on_etcd(bench: &Bench, keys: u32) {
    let etcd = Etcd::start(3, &[]);
    let mut cluster = Cluster::start(&["--etcd", &etcd.list(), "--entries", "1000"]);
    cluster.start_instance("Inst1", &["--etcd", &etcd.list()]);
    bulk_commands(&cluster, keys, |name, figures| {
        bench.row(&format!("{name}, {keys} keys on etcd"), figures);
    });
}

/// Fills an empty cluster with `restore`, lists it with `keys`, and checks that `backup` gives it back.
fn bulk_commands(cluster: &Cluster, keys: u32, row: impl Fn(&str, serde_json::Value)) {
    let entry = |n| format!("{{\"key\":\"{}\",\"value\":\"{n:032}\"}}\n", name(n));
    let header = "{\"format\":\"redistinto-backup\",\"version\":1}\n".to_owned();
    let entries: String = [header].into_iter().chain((0..keys).map(entry)).collect();
    let body = format!("{entries}{}\n", json!({"keys": keys, "fence": 1}));
    let sha256: String = Sha256::digest(&body).iter().map(|byte| format!("{byte:02x}")).collect();
    cluster.write("in", format!("{body}{}\n", json!({"sha256": sha256})));
    for arguments in [&["restore", "in"][..], &["keys"], &["backup", "out"]] {
        let (mut command, mut peak_kib) = (cluster.command("redistinto", arguments), 0);
        let time = timed(|| {
            let mut child = command.stdout(Stdio::null()).spawn().unwrap();
            while let Some(kib) = status_kib(child.id(), "VmHWM") {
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
        row(arguments[0], figures);
    }
    assert!(std::fs::read_to_string(cluster.dir().join("out")).unwrap().starts_with(&entries));
}

fn name(number: u32) -> String {
    format!("customer:{number:08}")
}
