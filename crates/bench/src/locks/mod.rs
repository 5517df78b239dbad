//! Lock and update cycles, beside Redis, PostgreSQL, etcd and a server that does nothing.

mod compare;
mod disk;
mod etcd;
mod http;
pub mod load;
pub mod null_server;
pub mod ours;
mod pace;
mod postgres;
mod redis;

use crate::{Bench, block_on, rounded};
use compare::Role::{Floor, Other, Peer};
use compare::{Contender, OURS, compare};
use disk::Disk;
use load::{Cycle, Keys, Load};
use ours::Idiom::{Best, UnderLock};
use redistinto_testkit::{Cluster, Etcd};
use serde_json::json;
use std::cell::OnceCell;
use std::path::Path;
use std::time::Duration;

const CYCLES: [Cycle; 2] = [Cycle::Update, Cycle::Lock];
pub const SHAPES: [(usize, Keys); 3] = [(1, Keys::Own), (64, Keys::Own), (64, Keys::One)];
const UNDER_LOCK: &str = "redistinto_under_lock";
const SLEEPING_CLIENTS: &str = "redistinto_sleeping_clients";
const NO_POLLING: &str = "redistinto_no_polling";

/// The six rows and their mean, then the updates with slow syncs, then the paced rows.
pub fn rows(bench: &Bench) {
    let (plain, slow) = (Field::on(Disk::Plain), Field::on(Disk::slow()));
    let row = |field: &Field, load| compare(bench, "", load, field.contenders(load));
    let six = CYCLES.map(|cycle| SHAPES.map(|(clients, keys)| load(bench, cycle, clients, keys)));
    let six: Vec<_> = six.as_flattened().iter().map(|&load| row(&plain, load)).collect();
    let mean = |name| {
        // A single client has a thread to itself in any case.
        let alone = |row: usize| name == SLEEPING_CLIENTS && SHAPES[row % 3].0 == 1;
        let ratios = six.iter().enumerate();
        let ratios = ratios.map(|(row, ratios)| ratios.get(if alone(row) { OURS } else { name }));
        ratios.product::<Option<f64>>().map(|product| rounded(product.powf(1.0 / 6.0)))
    };
    if let Some(ratio) = mean(OURS) {
        let figures = json!({
            "ratio": ratio,
            "ratio_with_sleeping_clients": mean(SLEEPING_CLIENTS),
            "ratio_with_polling_off": mean(NO_POLLING),
        });
        bench.row("geometric mean of the six", figures);
    }
    for (clients, keys) in SHAPES {
        row(&slow, Load { slow_sync: true, ..load(bench, Cycle::Update, clients, keys) });
    }
    drop(slow);
    for cycle in CYCLES {
        for pace in [1_000, 10_000] {
            row(&plain, Load { pace: Some(pace), ..load(bench, cycle, 64, Keys::Own) });
        }
    }
}

/// Every contender's servers, on one kind of disk.
struct Field {
    ours: ours::Server,
    ours_without_polling: ours::Server,
    redis: redis::Server,
    /// It takes a while to start, so that waits until a row needs it.
    postgres: OnceCell<postgres::Server>,
    null: null_server::Server,
    disk: Disk,
}

impl Field {
    fn on(disk: Disk) -> Self {
        Self {
            ours: ours::Server::start(&disk, &[]),
            ours_without_polling: ours::Server::start(&disk, &["--poll-us", "0"])
                .with_client(|config| config.poll_us(0)),
            redis: redis::Server::start(&disk, None),
            postgres: OnceCell::new(),
            null: null_server::Server::start(&disk),
            disk,
        }
    }

    fn contenders(&self, load: Load) -> Vec<Contender<'_>> {
        use postgres::Idiom::{Advisory, AsyncCommit, CompareAndSet, ForUpdate};
        let postgres = |idiom| {
            move |load| {
                self.postgres.get_or_init(|| postgres::Server::start(&self.disk)).run(load, idiom)
            }
        };
        let mut all = our_idioms(&self.ours, load.cycle);
        if !load.slow_sync {
            all.push(Other.named(NO_POLLING, |load| self.ours_without_polling.run(load, Best)));
        }
        if load.clients > 1 && load.pace.is_none() {
            all.push(Other.named(SLEEPING_CLIENTS, |load| self.ours.run_sleeping_clients(load)));
        }
        all.extend(redis_idioms(&self.redis, load.cycle));
        all.push(Peer.named("postgres_advisory", postgres(Advisory)));
        if load.cycle == Cycle::Update {
            all.push(Peer.named("postgres_for_update", postgres(ForUpdate)));
            all.push(Peer.named("postgres_cas", postgres(CompareAndSet)));
            if load.keys == Keys::One {
                all.push(Other.named("postgres_async_commit", postgres(AsyncCommit)));
            }
        }
        all.push(Floor.named("null_server", |load| self.null.run(load, false)));
        if load.cycle == Cycle::Update {
            all.push(Other.named("null_relay", |load| self.null.run(load, true)));
        }
        all
    }
}

fn our_idioms(server: &ours::Server, cycle: Cycle) -> Vec<Contender<'_>> {
    let mut idioms = vec![Other.named(OURS, |load| server.run(load, Best))];
    if cycle == Cycle::Update {
        idioms.push(Other.named(UNDER_LOCK, |load| server.run(load, UnderLock)));
    }
    idioms
}

fn redis_idioms(server: &redis::Server, cycle: Cycle) -> Vec<Contender<'_>> {
    let mut idioms = vec![Peer.named("redis_lock", |load| server.run(load, redis::Idiom::Lock))];
    if cycle == Cycle::Update {
        idioms.push(Peer.named("redis_cas", |load| server.run(load, redis::Idiom::CompareAndSet)));
    }
    idioms
}

/// All contenders use the same etcd, and call its leader, which saves each a hop.
pub fn etcd_rows(bench: &Bench) {
    let (etcd, null) = (Etcd::start(3, &[]), null_server::Server::start(&Disk::Plain));
    let mut urls = etcd.urls.clone();
    urls.swap(0, etcd.leader());
    let members: Vec<_> = etcd.members.iter().map(|member| ("etcd", member.id())).collect();
    let mut server = ours::Server::start(&Disk::Plain, &["--etcd", &urls.join(",")]);
    server.helpers = members.clone();
    let (url, members) = (&urls[0], &members);
    let lock = |pipelined| {
        move |load| block_on(etcd::own_lock(url.clone(), members.clone(), load, pipelined))
    };
    let bare = |load| {
        let servers = [members.clone(), null.processes()].concat();
        block_on(etcd::bare(url.clone(), null.addresses.clone(), servers, load))
    };
    for cycle in CYCLES {
        for (clients, keys) in SHAPES {
            let mut all = our_idioms(&server, cycle);
            all.push(Peer.named("etcd", lock(false)));
            if cycle == Cycle::Update {
                all.push(Floor.named("null_server_on_etcd", bare));
            } else {
                all.push(Peer.named("etcd_pipelined", lock(true)));
                all.push(Floor.named("null_server", |load| null.run(load, false)));
            }
            compare(bench, ", etcd", load(bench, cycle, clients, keys), all);
        }
    }
}

pub fn shared_rows(bench: &Bench) {
    against_redis(bench, ", shared", &ours::Server::start(&Disk::Plain, &[]), None, &SHAPES[1..2]);
}

pub fn tls_rows(bench: &Bench) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cluster.pem");
    redistinto_net::Credentials::generate(&file, &[]).unwrap();
    let server = ours::Server::start(&Disk::Plain, &["--credentials", file.to_str().unwrap()]);
    let server = server.with_client(|config| config.credentials(&file));
    against_redis(bench, ", TLS", &server, Some(&file), &SHAPES[..2]);
}

/// All contenders have each grant on disk before they answer.
pub fn http_rows(bench: &Bench) {
    if !Etcd::is_installed() {
        return bench
            .row("lock, HTTP", json!({"skipped": "`etcd` and `etcdctl` are not on the PATH"}));
    }
    let (mut cluster, etcd) = (Cluster::start(&["--http", "127.0.0.1:0"]), Etcd::start(1, &[]));
    let api = cluster.coordinator.line_after("serving the HTTP API on http://");
    let gateway = etcd.urls[0].trim_start_matches("http://");
    let (coordinator, member) = (cluster.coordinator.id(), etcd.members[0].id());
    let null = null_server::Server::start(&Disk::Plain);
    for (clients, keys) in SHAPES {
        let all = vec![
            Other.named(OURS, |load| block_on(http::ours(api.clone(), coordinator, load))),
            Peer.named("etcd_json_gateway", |load| {
                block_on(http::etcd(gateway.into(), member, load))
            }),
            Floor.named("null_server", |load| {
                block_on(http::null(null.addresses[1].clone(), null.processes(), load))
            }),
        ];
        compare(bench, ", HTTP", load(bench, Cycle::Lock, clients, keys), all);
    }
}

/// With credentials, each client has its own TLS connection; without, they all share a plain one.
fn against_redis(
    bench: &Bench,
    note: &str,
    server: &ours::Server,
    credentials: Option<&Path>,
    shapes: &[(usize, Keys)],
) {
    let redis = redis::Server::start(&Disk::Plain, credentials);
    for cycle in CYCLES {
        for &(clients, keys) in shapes {
            let mut all = our_idioms(server, cycle);
            all.extend(redis_idioms(&redis, cycle));
            let load = Load { shared: credentials.is_none(), ..load(bench, cycle, clients, keys) };
            compare(bench, note, load, all);
        }
    }
}

pub fn load(bench: &Bench, cycle: Cycle, clients: usize, keys: Keys) -> Load {
    let time = Duration::from_secs_f64(bench.seconds);
    Load { cycle, clients, keys, shared: false, pace: None, slow_sync: false, time }
}
