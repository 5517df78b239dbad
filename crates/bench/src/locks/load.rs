//! The loop that every contender runs, and the check of its result.

use super::{disk, pace};
use crate::cpu::{self, Servers};
use crate::micros;
use hdrhistogram::Histogram;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Cycle {
    /// Read a counter, add one in the client, and wait until the new value is durable.
    Update,
    /// Acquire, release.
    Lock,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    Own,
    One,
}

#[derive(Clone, Copy)]
pub struct Load {
    pub cycle: Cycle,
    pub clients: usize,
    pub keys: Keys,
    /// Whether all clients use one connection.
    pub shared: bool,
    /// Cycles a second, among all clients. Without it, each begins a cycle as its last one ends.
    pub pace: Option<u32>,
    /// Whether the servers run on [`Disk::slow`](disk::Disk::slow).
    pub slow_sync: bool,
    pub time: Duration,
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cycle = if self.cycle == Cycle::Lock { "lock" } else { "update" };
        match (self.pace, self.clients, self.keys) {
            (Some(pace), ..) => write!(f, "{cycle}, paced at {pace}/s"),
            (_, 1, _) => write!(f, "{cycle}, 1 client"),
            (_, clients, Keys::Own) => write!(f, "{cycle}, {clients} own keys"),
            (_, clients, Keys::One) => write!(f, "{cycle}, {clients} one key"),
        }?;
        if self.slow_sync { write!(f, ", slow sync") } else { Ok(()) }
    }
}

/// A key, with the benchmark's own record of it.
pub struct Slot {
    pub number: i64,
    pub name: String,
    /// How many cycles have ended.
    pub cycles: AtomicU64,
    /// For a contender whose grants are numbered.
    pub last_fence: AtomicU64,
    /// For a floor, whose server keeps no locks.
    pub turn: tokio::sync::Mutex<()>,
}

/// The count in a stored value. A key with no value counts as 0.
pub fn count_in(value: Option<&str>) -> u64 {
    value.map_or(0, |count| count.parse().unwrap())
}

/// The value of 32 bytes whose count is one more.
pub fn incremented(value: Option<&str>) -> String {
    format!("{:032}", count_in(value) + 1)
}

/// Sleeps before another try at a busy key, for a random time whose limit doubles up to 64 ms.
pub async fn back_off(failures: u32) {
    tokio::time::sleep(Duration::from_micros(fastrand::u64(..1000 << failures.min(6)))).await;
}

/// A release that its cycle does not wait for. It is sent just ahead of the client's next request,
/// so the two can share a packet.
pub type Release = Pin<Box<dyn Future<Output = ()> + Send>>;

/// One client of one contender.
pub trait Locker: Clone + Send + 'static {
    fn cycle(&mut self, cycle: Cycle, slot: &Slot) -> impl Future<Output = Option<Release>> + Send;

    /// The key's count, or `None` from a contender that stores nothing.
    fn count(&mut self, _: &Slot) -> impl Future<Output = Option<u64>> + Send {
        async { None }
    }
}

#[derive(Clone)]
pub struct Measured {
    pub rate: f64,
    pub p50_us: u64,
    pub p99_us: u64,
    pub max_us: u64,
    /// The fewest cycles that any client made, and the most.
    pub turns: (u64, u64),
    /// The CPU time of a cycle, in the load generator and in each server.
    pub cpu_us: BTreeMap<&'static str, f64>,
}

impl Measured {
    pub fn total_cpu_us(&self) -> f64 {
        self.cpu_us.values().sum()
    }
}

pub async fn measure<L: Locker, F: Future<Output = L>>(
    load: Load,
    servers: Servers,
    connect: impl Fn() -> F,
) -> Measured {
    let mut lockers = vec![connect().await];
    while lockers.len() < load.clients {
        lockers.push(if load.shared { lockers[0].clone() } else { connect().await });
    }
    let keys = if load.keys == Keys::Own { load.clients as i64 } else { 1 };
    let slot = |number| Slot {
        number,
        name: format!("key{number}"),
        cycles: 0.into(),
        last_fence: 0.into(),
        turn: ().into(),
    };
    let slots: Vec<_> = (0..keys).map(slot).map(Arc::new).collect();
    let mut first_counts = Vec::new();
    for slot in slots.iter().filter(|_| load.cycle == Cycle::Update) {
        first_counts.push(lockers[0].count(slot).await);
    }

    let run = Arc::new(Run {
        cycle: load.cycle,
        timed: OnceLock::new(),
        starts: load.pace.map(|_| Semaphore::new(0).into()),
        latencies: Histogram::new(3).unwrap().into(),
    });
    let pacer = load.pace.zip(run.starts.clone());
    let pacer = pacer.map(|(pace, starts)| tokio::spawn(pace::give_starts(pace, starts)));
    let clients = lockers.iter().zip(slots.iter().cycle());
    let clients = clients.map(|(locker, slot)| run.clone().client(locker.clone(), slot.clone()));
    let mut clients: JoinSet<_> = clients.collect();
    // The warm-up lasts until a slow contender, too, has made as many cycles as it has clients.
    loop {
        tokio::time::sleep(load.time / 5).await;
        assert!(clients.try_join_next().is_none(), "{load}: a client failed");
        if slots.iter().map(|slot| slot.cycles.load(Relaxed)).sum::<u64>() >= load.clients as u64 {
            break;
        }
    }
    let start = Instant::now();
    run.timed.set(start..start + load.time).unwrap();
    let cpu = tokio::task::spawn_blocking(move || cpu::used(&servers, start + load.time));
    let turns = clients.join_all().await;
    pacer.inspect(|pacer| pacer.abort());

    for (slot, first) in slots.iter().zip(first_counts) {
        let expected = first.map(|first| first + slot.cycles.load(Relaxed));
        assert_eq!(lockers[0].count(slot).await, expected, "{load}: the count of {}", slot.name);
    }
    let (cpu, latencies) = (cpu.await.unwrap(), run.latencies.lock().unwrap());
    assert!(
        !load.slow_sync || latencies.min() >= disk::DELAY.as_micros() as u64,
        "{load}: an update took {} µs, so it did not wait for a delayed sync",
        latencies.min()
    );
    let cycles = turns.iter().sum::<u64>() as f64;
    Measured {
        rate: cycles / load.time.as_secs_f64(),
        p50_us: latencies.value_at_quantile(0.5),
        p99_us: latencies.value_at_quantile(0.99),
        max_us: latencies.max(),
        turns: (*turns.iter().min().unwrap(), *turns.iter().max().unwrap()),
        cpu_us: cpu.into_iter().map(|(name, time)| (name, micros(time) / cycles)).collect(),
    }
}

/// What the clients of one run share.
struct Run {
    cycle: Cycle,
    /// When the cycles count. It is set when the warm-up ends.
    timed: OnceLock<Range<Instant>>,
    /// In a paced run, a cycle needs one of these permits.
    starts: Option<Arc<Semaphore>>,
    latencies: Mutex<Histogram<u64>>,
}

impl Run {
    /// Makes cycles until the end, and returns how many of them count for the rate.
    async fn client(self: Arc<Self>, mut locker: impl Locker, slot: Arc<Slot>) -> u64 {
        let (mut turns, mut release, mut ended) = (0, None, Instant::now());
        while self.timed.get().is_none_or(|timed| ended < timed.end) {
            let cycle = async {
                let mut began = ended;
                if let Some(starts) = &self.starts {
                    starts.acquire().await.unwrap().forget();
                    began = Instant::now();
                }
                (began, locker.cycle(self.cycle, &slot).await)
            };
            let ((), (began, next_release)) = tokio::join!(biased; finish(release), cycle);
            (release, ended) = (next_release, Instant::now());
            slot.cycles.fetch_add(1, Relaxed);
            // A cycle that ends too late counts for the latencies, but not for the rate.
            if let Some(timed) = self.timed.get() {
                self.latencies.lock().unwrap().record((ended - began).as_micros() as u64).unwrap();
                turns += u64::from(timed.contains(&ended));
            }
        }
        finish(release).await;
        turns
    }
}

async fn finish(release: Option<Release>) {
    if let Some(release) = release {
        release.await;
    }
}
