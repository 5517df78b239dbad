//! PostgreSQL: prepared statements, pipelined into two round trips for an update and one for a lock.

use super::disk::Disk;
use super::load::{Cycle, Load, Locker, Measured, Release, Slot};
use super::load::{back_off, count_in, incremented, measure};
use crate::block_on;
use crate::scale::free_address;
use redistinto_testkit::{Process, Signal, run};
use std::future::poll_fn;
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{process::Command, sync::Arc, task::Poll};
use tempfile::TempDir;
use tokio_postgres::{NoTls, Statement};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

#[derive(Clone, Copy, PartialEq)]
pub enum Idiom {
    /// A session's advisory lock, whose release is not awaited.
    Advisory,
    /// A row lock. `COMMIT AND CHAIN` saves the next `BEGIN`.
    ForUpdate,
    /// `SELECT`, and an `UPDATE` that writes only if the value is still the same.
    CompareAndSet,
    /// A row lock that an asynchronous commit releases, and then a synchronous commit that waits for
    /// the log. Updates of one key share a sync, but any reader can see a value that a crash undoes.
    AsyncCommit,
}

pub struct Server {
    address: SocketAddr,
    process: Process,
    _folder: TempDir,
}

impl Server {
    pub fn start(disk: &Disk) -> Self {
        let (folder, address) = (tempfile::tempdir().unwrap(), free_address());
        let as_root = rustix::process::geteuid().is_root();
        if as_root {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let program = |name: &str| {
            let mut command = Command::new(installed(name));
            command.current_dir(&folder).env("LC_ALL", "C").args(["-D", "data"]);
            if as_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        run(program("initdb").args(["--auth=trust", "--username=bench", "--no-sync"])).exits(0);
        let (host, port) = (address.ip().to_string(), address.port().to_string());
        let mut process = Process::spawn(
            disk.apply_to(&mut program("postgres"))
                .args(["-h", &host, "-p", &port, "-k", "", "-N", "300"]),
        );
        process.logs("ready to accept connections");
        Self { address, process, _folder: folder }
    }

    pub fn run(&self, load: Load, idiom: Idiom) -> Measured {
        let (address, servers) = (self.address, vec![("server", self.process.id())]);
        block_on(async move {
            let table = "drop table if exists slots; create table slots (id bigint primary key, value text) with (fillfactor = 10);
                insert into slots select id, repeat('0', 32) from generate_series(0, 63) id";
            connect(address).await.batch_execute(table).await.unwrap();
            measure(load, servers, || Client::prepare(address, idiom)).await
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.signal(Signal::INT).finish();
    }
}

/// Debian keeps the server's programs off the PATH.
fn installed(name: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let programs = versions.map(|version| version.path().join("bin").join(name));
    programs.filter(|path| path.exists()).max().unwrap_or_else(|| name.into())
}

async fn connect(address: SocketAddr) -> tokio_postgres::Client {
    let settings =
        format!("host={} port={} user=bench dbname=postgres", address.ip(), address.port());
    let (client, driver) = tokio_postgres::connect(&settings, NoTls).await.unwrap();
    tokio::spawn(driver);
    client
}

/// Statements that are joined go out together, in order.
struct Client {
    client: tokio_postgres::Client,
    idiom: Idiom,
    lock: Statement,
    unlock: Statement,
    read: Statement,
    read_for_update: Statement,
    write: Statement,
    write_if_same: Statement,
    commit: Statement,
    /// Makes its transaction write to the log, and wait for the sync when it commits.
    await_log: Statement,
}

impl Client {
    async fn prepare(address: SocketAddr, idiom: Idiom) -> Arc<Self> {
        let client = connect(address).await;
        if idiom == Idiom::AsyncCommit {
            client.batch_execute("set synchronous_commit = off").await.unwrap();
        }
        if matches!(idiom, Idiom::ForUpdate | Idiom::AsyncCommit) {
            client.batch_execute("begin").await.unwrap();
        }
        let prepare = |text: &'static str| async { client.prepare(text).await.unwrap() };
        Arc::new(Self {
            idiom,
            lock: prepare("select pg_advisory_lock($1)").await,
            unlock: prepare("select pg_advisory_unlock($1)").await,
            read: prepare("select value from slots where id = $1").await,
            read_for_update: prepare("select value from slots where id = $1 for update").await,
            write: prepare("update slots set value = $2 where id = $1").await,
            write_if_same: prepare("update slots set value = $2 where id = $1 and value = $3").await,
            commit: prepare("commit and chain").await,
            await_log: prepare("select set_config('synchronous_commit', 'on', true), pg_logical_emit_message(true, '', '')").await,
            client,
        })
    }

    async fn read(&self, statement: &Statement, id: i64) -> String {
        self.client.query_one(statement, &[&id]).await.unwrap().get(0)
    }

    async fn write_next(&self, id: i64, old: &str) {
        self.client.execute(&self.write, &[&id, &incremented(Some(old))]).await.unwrap();
    }

    async fn run(&self, statement: &Statement) {
        self.client.execute(statement, &[]).await.unwrap();
    }

    async fn under_advisory_lock(self: Arc<Self>, cycle: Cycle, id: i64) -> Release {
        let this = self.clone();
        let mut release: Release = Box::pin(async move {
            let was_held = this.client.query_one(&this.unlock, &[&id]).await.unwrap();
            assert!(was_held.get::<_, bool>(0), "the lock was lost");
        });
        let lock = async { _ = self.client.execute(&self.lock, &[&id]).await.unwrap() };
        if cycle == Cycle::Lock {
            lock.await;
        } else {
            let ((), old) = tokio::join!(biased; lock, self.read(&self.read, id));
            // The first poll sends the release, in the write's packet.
            let send = poll_fn(|cx| Poll::Ready(release.as_mut().poll(cx)));
            let ((), sent) = tokio::join!(biased; self.write_next(id, &old), send);
            assert!(sent.is_pending());
        }
        release
    }

    async fn under_row_lock(&self, id: i64) {
        let old = self.read(&self.read_for_update, id).await;
        let await_log = async {
            if self.idiom == Idiom::AsyncCommit {
                tokio::join!(biased; self.run(&self.await_log), self.run(&self.commit));
            }
        };
        tokio::join!(biased; self.write_next(id, &old), self.run(&self.commit), await_log);
    }

    async fn compare_and_set(&self, id: i64) {
        for failures in 0.. {
            let old = self.read(&self.read, id).await;
            let new = incremented(Some(&old));
            if self.client.execute(&self.write_if_same, &[&id, &new, &old]).await.unwrap() == 1 {
                return;
            }
            back_off(failures).await;
        }
    }
}

impl Locker for Arc<Client> {
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) -> Option<Release> {
        match self.idiom {
            Idiom::Advisory => {
                return Some(self.clone().under_advisory_lock(cycle, slot.number).await);
            }
            Idiom::ForUpdate | Idiom::AsyncCommit => self.under_row_lock(slot.number).await,
            Idiom::CompareAndSet => self.compare_and_set(slot.number).await,
        }
        None
    }

    async fn count(&mut self, slot: &Slot) -> Option<u64> {
        Some(count_in(Some(&self.read(&self.read, slot.number).await)))
    }
}
