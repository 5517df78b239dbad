//! Lock cycles a second, beside Redis, PostgreSQL and etcd.

mod etcd;
mod http;
pub mod load;
pub mod ours;
mod postgres;
mod redis;

use crate::{Bench, block_on, floor, median, micros, rounded};
use load::{Cycle, Keys, Load, Measured};
use redistinto_testkit::{Cluster, Etcd};
use serde_json::json;
use std::path::Path;
use std::time::Duration;

/// A name, and a way to make one run.
type Contender<'a> = (&'a str, &'a dyn Fn(Load) -> Measured);

const SHAPES: [(usize, Keys); 3] = [(1, Keys::Own), (64, Keys::Own), (64, Keys::One)];

pub fn six_rows(bench: &Bench) {
    let (cluster, postgres) = (Cluster::with_instance(&[]), postgres::Server::start());
    let mut ratios = Vec::new();
    for cycle in [Cycle::Update, Cycle::Lock] {
        let redis = redis::Server::start(cycle, None);
        for (clients, keys) in SHAPES {
            let contenders: [Contender; _] = [
                ("redistinto", &|load| block_on(ours::run(cluster.address.clone().into(), load))),
                ("redis", &|load| block_on(redis.run(load))),
                ("postgres_advisory", &|load| {
                    block_on(postgres.run(load, postgres::Idiom::Advisory))
                }),
                ("postgres_for_update", &|load| {
                    block_on(postgres.run(load, postgres::Idiom::ForUpdate))
                }),
            ];
            ratios.push(compare(bench, "", load(bench, cycle, clients, keys), &contenders));
        }
    }
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    bench.row("geometric mean of the six", json!({"ratio": rounded(mean)}));
}

/// Both contenders use the same etcd, and call its leader, which saves each a hop.
pub fn etcd_rows(bench: &Bench) {
    let etcd = Etcd::start(3, &[]);
    let mut urls = etcd.urls.clone();
    urls.swap(0, etcd.leader());
    let flags = ["--etcd", &urls.join(",")];
    let mut cluster = Cluster::start(&flags);
    cluster.start_instance("Inst1", &flags);
    let contenders: [Contender; _] = [
        ("redistinto", &|load| block_on(ours::run(cluster.address.clone().into(), load))),
        ("etcd", &|load| block_on(etcd::run(urls[0].clone(), load))),
    ];
    for cycle in [Cycle::Increment, Cycle::Lock] {
        for (clients, keys) in SHAPES {
            compare(bench, ", etcd", load(bench, cycle, clients, keys), &contenders);
        }
    }
}

pub fn shared_rows(bench: &Bench) {
    against_redis(bench, ", shared", &Cluster::with_instance(&[]), None, &SHAPES[1..2]);
}

pub fn tls_rows(bench: &Bench) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cluster.pem");
    redistinto_net::Credentials::generate(&file, &[]).unwrap();
    let flags = ["--credentials", file.to_str().unwrap()];
    let mut cluster = Cluster::start(&flags);
    cluster.start_instance("Inst1", &flags);
    against_redis(bench, ", TLS", &cluster, Some(&file), &SHAPES[..2]);
}

/// Both sides have each grant on disk before they answer.
pub fn http_rows(bench: &Bench) {
    if !Etcd::is_installed() {
        return bench
            .row("lock, HTTP", json!({"skipped": "`etcd` and `etcdctl` are not on the PATH"}));
    }
    let (mut cluster, etcd) = (Cluster::start(&["--http", "127.0.0.1:0"]), Etcd::start(1, &[]));
    let api = cluster.coordinator.line_after("serving the HTTP API on http://");
    let gateway = etcd.urls[0].trim_start_matches("http://");
    for (clients, keys) in SHAPES {
        let contenders: [Contender; _] = [
            ("redistinto", &|load| block_on(http::ours(api.clone(), load))),
            ("etcd_json_gateway", &|load| block_on(http::etcd(gateway.into(), load))),
        ];
        compare(bench, ", HTTP", load(bench, Cycle::Lock, clients, keys), &contenders);
    }
}

/// With credentials, each client has its own TLS connection; without, they all share a plain one.
fn against_redis(
    bench: &Bench,
    note: &str,
    cluster: &Cluster,
    credentials: Option<&Path>,
    shapes: &[(usize, Keys)],
) {
    let config = redistinto_client::Config::new(&cluster.address);
    let config = credentials.map_or(config.clone(), |file| config.credentials(file));
    for cycle in [Cycle::Update, Cycle::Lock] {
        let redis = redis::Server::start(cycle, credentials);
        for &(clients, keys) in shapes {
            let contenders: [Contender; _] = [
                ("redistinto", &|load| block_on(ours::run(config.clone(), load))),
                ("redis", &|load| block_on(redis.run(load))),
            ];
            let load = Load { shared: credentials.is_none(), ..load(bench, cycle, clients, keys) };
            compare(bench, note, load, &contenders);
        }
    }
}

pub fn load(bench: &Bench, cycle: Cycle, clients: usize, keys: Keys) -> Load {
    Load { cycle, clients, keys, shared: false, time: Duration::from_secs_f64(bench.seconds) }
}

/// Prints one row and returns its ratio. The first contender is ours. They take turns, so that a
/// slow spell of the machine affects them all.
fn compare(bench: &Bench, note: &str, load: Load, contenders: &[Contender]) -> f64 {
    let mut runs = vec![Vec::new(); contenders.len()];
    for _ in 0..bench.runs {
        runs.iter_mut().zip(contenders).for_each(|(runs, (_, run))| runs.push(run(load)));
    }
    let medians: Vec<_> = runs.into_iter().map(|runs| median(runs, |run| run.rate)).collect();
    let best =
        (1..medians.len()).max_by(|&a, &b| medians[a].rate.total_cmp(&medians[b].rate)).unwrap();
    let ratio = medians[0].rate / medians[best].rate;
    let mut row = json!({
        "ours": rounded(medians[0].rate), "best_peer": rounded(medians[best].rate),
        "ratio": rounded(ratio), "peer": contenders[best].0,
    });
    if load.cycle != Cycle::Lock {
        row["sync_us"] = rounded(micros(floor::sync()));
    }
    for ((name, _), run) in contenders.iter().zip(medians) {
        row[name] = json!({
            "cycles_per_s": rounded(run.rate), "p50_us": run.p50_us, "p99_us": run.p99_us,
            "max_us": run.max_us, "fewest_turns": run.turns.0, "most_turns": run.turns.1,
        });
    }
    bench.row(&format!("{load}{note}"), row);
    ratio
}
