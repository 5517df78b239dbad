//! The closed loop that every contender runs, and the check of its result.

use hdrhistogram::Histogram;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::task::JoinSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Cycle {
    /// Acquire, write 32 bytes, make them durable, release.
    Update,
    /// The same, but it first reads the value, and writes one more.
    Increment,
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
    pub time: Duration,
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cycle = if self.cycle == Cycle::Lock { "lock" } else { "update" };
        match (self.clients, self.keys) {
            (1, _) => write!(f, "{cycle}, 1 client"),
            (clients, Keys::Own) => write!(f, "{cycle}, {clients} own keys"),
            (clients, Keys::One) => write!(f, "{cycle}, {clients} one key"),
        }
    }
}

/// A key, with the benchmark's own record of its holders.
pub struct Slot {
    pub number: i64,
    pub name: String,
    turns: AtomicU64,
    /// For a contender whose grants are numbered.
    pub last_fence: AtomicU64,
}

impl Slot {
    /// To be called while holding the lock. If two held it at once, or a write was lost, the value
    /// left at the end would not be the last one that this returned.
    pub fn next_value(&self) -> String {
        format!("{:032}", self.turns.fetch_add(1, Relaxed) + 1)
    }

    /// One more than the value that was `read`. The last must equal the number of calls.
    pub fn incremented(&self, read: Option<&str>) -> String {
        self.turns.fetch_add(1, Relaxed);
        format!("{:032}", read.map_or(0, |count| count.parse::<u64>().unwrap()) + 1)
    }
}

/// One client of one contender.
pub trait Locker: Clone + Send + 'static {
    fn cycle(&mut self, cycle: Cycle, slot: &Slot) -> impl Future<Output = ()> + Send;

    /// The key's value.
    fn value(&mut self, slot: &Slot) -> impl Future<Output = String> + Send;
}

#[derive(Clone)]
pub struct Measured {
    pub rate: f64,
    pub p50_us: u64,
    pub p99_us: u64,
    pub max_us: u64,
    /// The fewest cycles that any client made, and the most.
    pub turns: (u64, u64),
}

pub async fn measure<L: Locker, F: Future<Output = L>>(
    load: Load,
    connect: impl Fn() -> F,
) -> Measured {
    let mut lockers = vec![connect().await];
    while lockers.len() < load.clients {
        lockers.push(if load.shared { lockers[0].clone() } else { connect().await });
    }
    let keys = if load.keys == Keys::Own { load.clients as i64 } else { 1 };
    // A count starts from nothing, so each run needs new keys.
    let prefix = match load.cycle {
        Cycle::Increment => format!("count{:08x}-", fastrand::u32(..)),
        _ => "key".into(),
    };
    let slot = |number| Slot {
        number,
        name: format!("{prefix}{number}"),
        turns: 0.into(),
        last_fence: 0.into(),
    };
    let slots: Vec<_> = (0..keys).map(slot).map(Arc::new).collect();

    let start = Instant::now() + load.time / 10;
    let (end, latencies) =
        (start + load.time, Arc::new(Mutex::new(Histogram::<u64>::new(3).unwrap())));
    let mut clients = JoinSet::new();
    for (locker, slot) in lockers.iter().zip(slots.iter().cycle()) {
        let (mut locker, slot, latencies) = (locker.clone(), slot.clone(), latencies.clone());
        clients.spawn(async move {
            let (mut began, mut turns) = (Instant::now(), 0);
            while began < end {
                locker.cycle(load.cycle, &slot).await;
                let ended = Instant::now();
                // Cycles that end before `start` are the warm-up. One that ends after `end` counts
                // for the latencies, but not for the rate.
                if ended > start {
                    latencies.lock().unwrap().record((ended - began).as_micros() as u64).unwrap();
                    turns += u64::from(ended <= end);
                }
                began = ended;
            }
            turns
        });
    }
    let turns = clients.join_all().await;
    for slot in slots.iter().filter(|_| load.cycle != Cycle::Lock) {
        let last = format!("{:032}", slot.turns.load(Relaxed));
        assert_eq!(lockers[0].value(slot).await, last, "{load}: the last value of {}", slot.name);
    }
    let latencies = latencies.lock().unwrap();
    Measured {
        rate: turns.iter().sum::<u64>() as f64 / load.time.as_secs_f64(),
        p50_us: latencies.value_at_quantile(0.5),
        p99_us: latencies.value_at_quantile(0.99),
        max_us: latencies.max(),
        turns: (*turns.iter().min().unwrap(), *turns.iter().max().unwrap()),
    }
}
