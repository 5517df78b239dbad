//! Lock clients and ESIs that keep working through every error.

use super::checker::Checker;
use super::counter::{COUNTER, Counter, number};
use redistinto_client::blocking::{Client, Guard};
use redistinto_client::{Error, Who};
use redistinto_testkit::{Cluster, Process, Rng, Signal, eventually};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{Scope, sleep};
use std::time::Duration;

/// Keeps a loop that is failing from taking the processor from the servers.
const BACKOFF: Duration = Duration::from_millis(10);

pub struct Load<'a> {
    cluster: &'a Cluster,
    pub checker: Checker,
    pub counter: Counter,
    pub writes: AtomicU64,
    pub stores: AtomicU64,
    stopped: AtomicBool,
}

/// Stops the load when it is dropped, as it is when a check fails.
pub struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl<'a> Load<'a> {
    pub fn on(cluster: &'a Cluster) -> Self {
        let (checker, counter, writes, stores, stopped) = Default::default();
        Self { cluster, checker, counter, writes, stores, stopped }
    }

    pub fn start<'s>(&'s self, threads: &'s Scope<'s, '_>, rng: &mut Rng) -> StopOnDrop<'s> {
        type Job = fn(&Load, &Client, &mut Rng) -> Result<(), Error>;
        let jobs: [Job; 9] = [
            |load, client, rng| load.write(client, rng),
            |load, client, rng| load.write(client, rng),
            |load, client, rng| load.write(client, rng),
            |load, client, rng| load.count(client, rng),
            |load, client, rng| load.count(client, rng),
            |load, client, rng| load.count(client, rng),
            |load, client, rng| load.run_esi("x", client, rng),
            |load, client, rng| load.run_esi("y", client, rng),
            |_, client, _| unlock_console_tokens(client),
        ];
        for job in jobs {
            let mut rng = rng.fork();
            threads.spawn(move || {
                let _running = StopOnDrop(&self.stopped);
                let client = eventually("a client connects", || self.connect());
                while !self.stopped.load(Relaxed) {
                    match job(self, &client, &mut rng) {
                        Ok(()) => {}
                        Err(Error::Invalid(bug)) => panic!("{bug}"),
                        Err(_) => sleep(BACKOFF),
                    }
                }
            });
        }
        StopOnDrop(&self.stopped)
    }

    /// Waits for ten more client writes, `STORE`s and updates, which shows that nothing is hung.
    pub fn await_progress(&self) {
        for (what, count) in [
            ("writes go on", &self.writes),
            ("STOREs go on", &self.stores),
            ("updates go on", &self.counter.confirmed),
        ] {
            let wanted = count.load(Relaxed) + 10;
            eventually(what, || {
                assert!(!self.stopped.load(Relaxed), "a check failed");
                sleep(BACKOFF);
                (count.load(Relaxed) >= wanted).then_some(())
            });
        }
    }

    /// Reads a key and checks its value. `None` if it cannot be read now.
    pub fn read(&self, key: &str) -> Option<Option<String>> {
        let client = self.connect()?;
        self.checker.read(key, || client.get(key)).ok().map(|(_, value)| value)
    }

    /// Kills an ESI that holds the token that all ESIs need. Returns whether it was frozen first.
    pub fn kill_an_esi(&self, rng: &mut Rng) -> bool {
        let frozen = rng.u8(..3) == 0;
        eventually("an ESI lives long enough to be killed", || {
            let mut esi = self.spawn_esi("z", 200, rng).0;
            sleep(Duration::from_millis(rng.u64(..150)));
            if frozen {
                super::freeze(&mut esi, rng);
            }
            (esi.signal(Signal::KILL).finish().code == 128 + Signal::KILL.as_raw()).then_some(())
        });
        frozen
    }

    fn connect(&self) -> Option<Client> {
        Client::connect(&self.cluster.address).inspect_err(|_| sleep(BACKOFF)).ok()
    }

    /// All clients contend for the same few keys.
    fn write(&self, client: &Client, rng: &mut Rng) -> Result<(), Error> {
        let key = &format!("client{}", rng.u8(..4));
        let options = redistinto_client::Options::new().timeout(Duration::from_secs(5));
        let guard = self.checker.grant(|| client.lock_with(key, options), Guard::fence)?;
        // A client's write is never seen before it is durable, so a read confirms it too.
        self.checker.confirm(key, self.checker.read(key, || guard.get())?.0);
        let (number, value) = self.checker.issue(key);
        guard.write(value)?;
        self.checker.confirm(key, number);
        self.writes.fetch_add(1, Relaxed);
        let latest = self.checker.read(key, || guard.get())?.0;
        assert_eq!(latest, number, "{key} was written by someone without its token");
        Ok(())
    }

    /// Adds one to the counter, mostly through `update`.
    fn count(&self, client: &Client, rng: &mut Rng) -> Result<(), Error> {
        let options = redistinto_client::Options::new().timeout(Duration::from_secs(5));
        let add_one = |old: Option<&str>| (number(old) + 1).to_string();
        self.counter.add(|| {
            if rng.u8(..8) > 0 {
                return client.update_with(COUNTER, options, |old| Some(add_one(old)));
            }
            let guard = client.lock_with(COUNTER, options)?;
            let new = add_one(guard.get()?.as_deref());
            guard.write_and_release(&new).map(|()| Some(new))
        })
    }

    fn run_esi(&self, prefix: &str, client: &Client, rng: &mut Rng) -> Result<(), Error> {
        let (mut esi, updates) = self.spawn_esi(prefix, 12, rng);
        let finished = esi.finish();
        let stored = match finished.code {
            0 => updates.len(),
            // The lines before the one that failed did run. The first is the common `GET`.
            1 => {
                let line = finished.stderr.split(':').nth(2).and_then(|n| n.parse::<usize>().ok());
                line.unwrap_or_else(|| panic!("{finished:#?}")).saturating_sub(2) / 3
            }
            69 => 0,
            // The coordinator that had welcomed it died before the planner could ask.
            _ => {
                finished.exits(2).says("does not know this ESI");
                0
            }
        };
        updates[..stored].iter().for_each(|(key, number)| self.checker.confirm(key, *number));
        self.stores.fetch_add(stored as u64, Relaxed);
        updates.iter().try_for_each(|(key, _)| self.checker.read(key, || client.get(key)).map(drop))
    }

    /// Starts an ESI that updates keys with this prefix. Only one ESI at a time uses a prefix.
    fn spawn_esi(
        &self,
        prefix: &str,
        length: usize,
        rng: &mut Rng,
    ) -> (Process, Vec<(String, u64)>) {
        let (mut script, mut updates) = ("GET common\n".to_string(), Vec::new());
        for _ in 0..length {
            let key = format!("{prefix}{}", rng.u8(..6));
            let (number, value) = self.checker.issue(&key);
            script += &format!("GET {key}\nSET {key} {value}\nSTORE {key}\n");
            updates.push((key, number));
        }
        self.cluster.write(prefix, script);
        (self.cluster.spawn("esi", &[prefix]), updates)
    }
}

/// Unlocks the tokens that aborted ESIs left with the console, as an operator would.
fn unlock_console_tokens(client: &Client) -> Result<(), Error> {
    sleep(BACKOFF);
    let left = client.locks()?.into_iter().filter(|token| token.holder == Who::Console);
    left.into_iter().try_for_each(|token| client.unlock(token.key.as_str()).map(drop))
}
