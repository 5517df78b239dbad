//! Re Distinto, through the public client with its defaults.

use super::disk::Disk;
use super::load::{Cycle, Load, Locker, Measured, Release, Slot, count_in, incremented, measure};
use crate::block_on;
use crate::cpu::Servers;
use redistinto_client::{Client, Config, Guard};
use redistinto_testkit::{Cluster, Process, Signal};
use std::sync::atomic::Ordering::Relaxed;

/// How an update is made.
#[derive(Clone, Copy)]
pub enum Idiom {
    Best,
    /// `lock`, `get`, `write_and_release`.
    UnderLock,
}

/// A coordinator and an instance.
pub struct Server {
    cluster: Cluster,
    config: Config,
    /// Other processes that work for them.
    pub helpers: Servers,
}

impl Server {
    /// Both programs get the `flags`.
    pub fn start(disk: &Disk, flags: &[&str]) -> Self {
        let mut cluster = Cluster::start(flags);
        let spawn = |cluster: &Cluster, name, own: [&str; 2]| {
            Process::spawn(disk.apply_to(cluster.command(name, &own).args(flags)))
        };
        if let Disk::Slow(_) = disk {
            cluster.coordinator.signal(Signal::TERM).finish();
            cluster.coordinator = spawn(&cluster, "coordinator", ["--listen", &cluster.address]);
            cluster.coordinator.prints("listening on ");
        }
        let instance = spawn(&cluster, "instance", ["--name", "Inst1"]);
        cluster.instances.entry("Inst1".into()).or_insert(instance).prints("joined ");
        Self { config: Config::new(&cluster.address), cluster, helpers: Vec::new() }
    }

    pub fn with_client(self, configure: impl FnOnce(Config) -> Config) -> Self {
        Self { config: configure(self.config), ..self }
    }

    pub fn run(&self, load: Load, idiom: Idiom) -> Measured {
        self.run_clients(self.config.clone(), load, idiom)
    }

    /// Only the servers poll, as when each client is a process of its own, whose waits are too long to poll.
    pub fn run_sleeping_clients(&self, load: Load) -> Measured {
        self.run_clients(self.config.clone().poll_us(0), load, Idiom::Best)
    }

    fn run_clients(&self, config: Config, load: Load, idiom: Idiom) -> Measured {
        let mut servers = self.helpers.clone();
        servers.push(("coordinator", self.cluster.coordinator.id()));
        servers.push(("instance", self.cluster.instances["Inst1"].id()));
        block_on(run_with(config, load, idiom, servers))
    }
}

/// One run against any cluster, without its servers' CPU time.
pub async fn run(config: Config, load: Load) -> Measured {
    run_with(config, load, Idiom::Best, Vec::new()).await
}

async fn run_with(config: Config, load: Load, idiom: Idiom, servers: Servers) -> Measured {
    let connect = || async { Ours(Client::connect(config.clone()).await.unwrap(), idiom) };
    measure(load, servers, connect).await
}

#[derive(Clone)]
struct Ours(Client, Idiom);

impl Locker for Ours {
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) -> Option<Release> {
        match (cycle, self.1) {
            // Dropping a guard sends its release, and does not wait.
            (Cycle::Lock, _) => drop(lock(&self.0, slot).await),
            (Cycle::Update, Idiom::Best) => update(&self.0, slot).await,
            (Cycle::Update, Idiom::UnderLock) => update_under_lock(&self.0, slot).await,
        }
        None
    }

    async fn count(&mut self, slot: &Slot) -> Option<u64> {
        Some(count_in(self.0.get(&slot.name).await.unwrap().as_deref()))
    }
}

async fn lock(client: &Client, slot: &Slot) -> Guard {
    let guard = client.lock(&slot.name).await.unwrap();
    assert!(slot.last_fence.swap(guard.fence(), Relaxed) < guard.fence(), "fences must rise");
    guard
}

async fn update(client: &Client, slot: &Slot) {
    client.update(&slot.name, |old| Some(incremented(old))).await.unwrap();
}

async fn update_under_lock(client: &Client, slot: &Slot) {
    let guard = lock(client, slot).await;
    let value = incremented(guard.get().await.unwrap().as_deref());
    guard.write_and_release(value).await.unwrap();
}
