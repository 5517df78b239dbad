//! The other features, each timed through the interface that users call.

use super::{resident_kib, servers};
use crate::locks::load::{Cycle, Keys};
use crate::locks::{self, ours};
use crate::scripts::run_script;
use crate::{Bench, block_on, median, median_time, micros, millis, rounded, timed};
use redistinto_client::blocking::Client;
use redistinto_testkit::{Cluster, Signal, root};
use serde_json::{Value, json};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub fn rows(bench: &Bench) {
    let cluster = Cluster::complete(&[], &[]);
    let idle = servers(&cluster).map(|(name, pid)| (format!("{name}_kib"), resident_kib(pid)));
    bench.row("idle", Value::from_iter(idle));

    let scenario = root().join("configs/scenarios/preemption.toml");
    let run = command_time(21, cluster.command("redistinto", &["run"]).arg(scenario));
    bench.row("run, small scenario", json!({"ms": millis(run)}));

    let ours = command_time(101, &mut cluster.command("redistinto", &["lock", "k", "--", "true"]));
    let flock =
        command_time(101, Command::new("flock").arg(cluster.write("flock", "")).arg("true"));
    bench.row("lock k -- true", json!({"ms": millis(ours), "flock_ms": millis(flock)}));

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

    cluster.write(
        "long.toml",
        "steps = '''\njob A 40000\njob B 30000,5,20000 at 7\njob C 10000 at 9\n'''",
    );
    let plain = command_time(
        1,
        &mut cluster.command("redistinto", &["run", "long.toml", "--svg", "long.svg"]),
    );
    let events =
        command_time(1, &mut cluster.command("redistinto", &["run", "long.toml", "--json"]));
    bench.row("run, 100,000 ticks", json!({"charts_ms": millis(plain), "json_ms": millis(events)}));
    full_table(bench);
    restarted(bench);
}

/// One client's updates on a new folder and on a reopened one, in turns.
fn restarted(bench: &Bench) {
    let mut clusters = [(); 2].map(|()| Cluster::with_instance(&[]));
    clusters[1].stop_instance("Inst1", Signal::TERM).exits(0);
    let start = timed(|| _ = clusters[1].start_instance("Inst1", &[]));
    let load = locks::load(bench, Cycle::Update, 1, Keys::Own);
    let rate = |cluster: &Cluster| block_on(ours::run(cluster.address.clone().into(), load)).rate;
    let runs = (0..bench.runs).map(|_| clusters.each_ref().map(rate)).collect();
    let [new, reopened] = median(runs, |[new, reopened]| reopened / new);
    let figures = json!({
        "cycles_per_s": rounded(reopened), "on_a_new_folder": rounded(new),
        "start_ms": millis(start),
    });
    bench.row("update, after a restart", figures);
}

/// A default-sized instance, full of unsaved atomic values.
fn full_table(bench: &Bench) {
    const ENTRIES: usize = 65_536;
    const COMPACTIONS: usize = 200;
    let mut cluster = Cluster::start(&[]);
    cluster.start_instance("Inst1", &["--dump-interval-s", "0", "--replacement", "BSU"]);
    cluster.start_planner(&[]);
    // The biggest values are far apart, so evicting two of them never frees a run of two.
    let size = |n: usize| if n.is_multiple_of(100) { 64 } else { 8 };
    let set = |key: String, size: usize| format!("GET {key}\nSET {key} {}\n", "v".repeat(size));
    run_script(&cluster, &(0..ENTRIES).map(|n| set(format!("k{n}"), size(n))).collect::<String>());
    let compacting = run_script(
        &cluster,
        &(0..COMPACTIONS).map(|n| set(format!("long{n}"), 100)).collect::<String>(),
    );
    let listing = command_time(5, &mut cluster.command("redistinto", &["ctl", "entries", "Inst1"]));
    let dumping = timed(|| cluster.stop_instance("Inst1", Signal::TERM).exits(0));
    assert_eq!(
        cluster.dir().join("data/Inst1").read_dir().unwrap().count(),
        ENTRIES + COMPACTIONS + 1
    );
    let figures = json!({
        "compaction_ms": millis(compacting / COMPACTIONS as u32), "entries_ms": millis(listing),
        "dump_us_a_key": rounded(micros(dumping) / ENTRIES as f64),
    });
    bench.row("65,536 values in memory", figures);
}

fn command_time(runs: usize, command: &mut Command) -> Duration {
    command.stdin(Stdio::null()).stdout(Stdio::null());
    median_time(runs, || timed(|| assert!(command.status().unwrap().success(), "{command:?}")))
}
