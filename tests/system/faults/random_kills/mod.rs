//! Real processes under load, killed and frozen at moments that a seed picks.
//!
//! [`load`] does the work, and [`checker`] checks everything that it reads. The seed fixes the
//! faults and their order; the operating system still decides where each one lands.

mod checker;
mod counter;
mod load;

use super::ClusterExt;
use load::Load;
use redistinto_testkit::{Cluster, Process, Rng, Signal, eventually};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{scope, sleep};
use std::time::Duration;

const LEASE_MS: u64 = 600;
/// Too little memory for all the keys, so that evictions and compactions are cut short too.
const SIZES: [&str; 4] = ["--entries", "300", "--entry-size", "1024"];
const SERVERS: [&str; 4] = ["coordinator", "planner", "Inst1", "Inst2"];

#[test]
fn a_short_run_loses_nothing() {
    run(1, 12);
}

#[test]
#[ignore = "takes minutes; run it with scripts/crash-test"]
fn a_long_run_loses_nothing() {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse().expect(name));
    run(setting("SEED").unwrap_or(1), setting("KILLS").unwrap_or(200));
}

fn run(seed: u64, kills: u64) {
    println!("seed {seed}, {kills} kills");
    // Start servers only to get free addresses, and kill them.
    let mut cluster = Cluster::start(&[]);
    cluster.start_planner(&[]).signal(Signal::KILL).finish();
    cluster.coordinator.signal(Signal::KILL).finish();
    let mut servers = Servers::of(&cluster);
    let (load, mut rng) = (Load::on(&cluster), Rng::with_seed(seed));
    scope(|threads| {
        let _running = load.start(threads, &mut rng);
        let mut round = Vec::new();
        while servers.killed.values().sum::<u64>() < kills {
            if round.is_empty() {
                load.await_progress();
                servers.freeze(SERVERS[rng.usize(..SERVERS.len())], &mut rng);
                round =
                    [&SERVERS[..], &["esi"], &["all"][..usize::from(rng.u8(..4) == 0)]].concat();
                rng.shuffle(&mut round);
            }
            // These sleeps wait for nothing: they spread the faults over the work.
            sleep(Duration::from_millis(rng.u64(..200)));
            match round.pop().expect("a round is not empty") {
                "all" => servers.crash(&SERVERS),
                "esi" => {
                    load.await_progress();
                    let frozen = load.kill_an_esi(&mut rng);
                    *servers.killed.entry("esi").or_default() += 1;
                    servers.freezes += u64::from(frozen);
                }
                server => {
                    servers.crash(&[server]);
                    if rng.u8(..3) == 0 {
                        sleep(Duration::from_micros(rng.u64(..40_000)));
                        servers.crash(&[server]);
                        servers.while_starting += 1;
                    }
                }
            }
        }
        load.await_progress();
    });

    servers.crash(&SERVERS);
    let mut values = Vec::new();
    for key in load.checker.keys() {
        values.push((eventually("every key can be read", || load.read(&key)), key));
    }
    for name in ["Inst1", "Inst2"] {
        let instance = servers.running.get_mut(name).expect("it was started");
        instance.prints("joined ").signal(Signal::TERM).finish().exits(0);
    }
    for (value, key) in values {
        let files = ["Inst1", "Inst2"].map(|name| format!("data/{name}/{key}"));
        let files = files.iter().filter(|file| cluster.path(file).exists());
        let files: Vec<_> = files.map(|file| cluster.read(file)).collect();
        assert!(files == Vec::from_iter(value), "the files of {key} are not its one value");
    }
    let Servers { killed, while_starting, freezes, .. } = servers;
    println!("killed {killed:?}, {while_starting} within 40 ms of a start; {freezes} freezes");
    let [writes, updates, stores] =
        [&load.writes, &load.counter.confirmed, &load.stores].map(|count| count.load(Relaxed));
    let checked = load.checker.summary();
    println!("{writes} writes, {updates} updates and {stores} STOREs confirmed; {checked}");
}

struct Servers<'a> {
    cluster: &'a Cluster,
    running: BTreeMap<&'static str, Process>,
    killed: BTreeMap<&'static str, u64>,
    while_starting: u64,
    freezes: u64,
}

impl<'a> Servers<'a> {
    fn of(cluster: &'a Cluster) -> Self {
        let (running, killed) = Default::default();
        let mut servers = Self { cluster, running, killed, while_starting: 0, freezes: 0 };
        SERVERS.into_iter().for_each(|name| servers.start(name));
        servers
    }

    fn start(&mut self, name: &'static str) {
        let (cluster, lease) = (self.cluster, (LEASE_MS as f64 / 1000.0).to_string());
        let process = match name {
            "coordinator" => {
                let flags = ["--listen", &cluster.address, "--lease-s", &lease];
                cluster.spawn(name, &[&flags[..], &SIZES].concat())
            }
            "planner" => cluster.spawn(name, &["--listen", &cluster.planner_address]),
            _ => cluster.spawn("instance", &["--name", name, "--dump-interval-s", "0.1"]),
        };
        self.running.insert(name, process);
    }

    /// Kills them together and starts them again, without waiting until they are ready.
    fn crash(&mut self, names: &[&'static str]) {
        let mut dying: Vec<_> = names.iter().filter_map(|name| self.running.remove(name)).collect();
        dying.iter_mut().for_each(|process| _ = process.signal(Signal::KILL));
        for (process, name) in dying.iter_mut().zip(names) {
            // Any other code means that it had already exited by itself.
            process.finish().exits(128 + Signal::KILL.as_raw());
            *self.killed.entry(name).or_default() += 1;
        }
        names.iter().for_each(|name| self.start(name));
    }

    fn freeze(&mut self, name: &str, rng: &mut Rng) {
        freeze(self.running.get_mut(name).expect("every server runs"), rng);
        self.freezes += 1;
    }
}

/// Stops the process for a random time of up to two leases.
fn freeze(process: &mut Process, rng: &mut Rng) {
    process.signal(Signal::STOP);
    sleep(Duration::from_millis(rng.u64(..2 * LEASE_MS)));
    process.signal(Signal::CONT);
}
