//! PostgreSQL: prepared statements, pipelined into two round trips a cycle.

use super::load::{Cycle, Load, Locker, Measured, Slot, measure};
use crate::scale::free_address;
use redistinto_testkit::{Process, Signal, run};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{process::Command, sync::Arc};
use tempfile::TempDir;
use tokio_postgres::{NoTls, Statement};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

#[derive(Clone, Copy, PartialEq)]
pub enum Idiom {
    Advisory,
    ForUpdate,
}

pub struct Server {
    address: SocketAddr,
    process: Process,
    _folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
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
            program("postgres").args(["-h", &host, "-p", &port, "-k", "", "-N", "300"]),
        );
        process.logs("ready to accept connections");
        Self { address, process, _folder: folder }
    }

    pub fn run(&self, load: Load, idiom: Idiom) -> impl Future<Output = Measured> + use<> {
        let address = self.address;
        async move {
            let table = "drop table if exists slots; create table slots (id bigint primary key, value text) with (fillfactor = 10);
                insert into slots select id, '' from generate_series(0, 63) id";
            connect(address).await.batch_execute(table).await.unwrap();
            measure(load, || Client::prepare(address, load.cycle, idiom)).await
        }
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

#[derive(Clone)]
struct Client {
    client: Arc<tokio_postgres::Client>,
    idiom: Idiom,
    acquire: Statement,
    write: Statement,
    unlock: Statement,
}

impl Client {
    async fn prepare(address: SocketAddr, cycle: Cycle, idiom: Idiom) -> Self {
        let client = connect(address).await;
        if cycle == Cycle::Lock {
            // A row lock is logged, and nothing here needs to be durable.
            client.batch_execute("set synchronous_commit = off").await.unwrap();
        }
        let acquire = match idiom {
            Idiom::Advisory => "select pg_advisory_lock($1)",
            Idiom::ForUpdate => "select 1 from slots where id = $1 for update",
        };
        let acquire = client.prepare(acquire).await.unwrap();
        let write = client.prepare("update slots set value = $2 where id = $1").await.unwrap();
        let unlock = client.prepare("select pg_advisory_unlock($1)").await.unwrap();
        Self { client: client.into(), idiom, acquire, write, unlock }
    }
}

impl Locker for Client {
    /// Statements that are joined go out together, in order.
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) {
        let (client, id, row_lock) = (&self.client, &slot.number, self.idiom == Idiom::ForUpdate);
        let begin = async {
            if row_lock {
                client.batch_execute("begin").await.unwrap();
            }
        };
        let acquire = async { assert_eq!(client.execute(&self.acquire, &[id]).await.unwrap(), 1) };
        tokio::join!(biased; begin, acquire);
        let write = async {
            if cycle == Cycle::Update {
                client.execute(&self.write, &[id, &slot.next_value()]).await.unwrap();
            }
        };
        let release = async {
            match row_lock {
                true => client.batch_execute("commit").await.unwrap(),
                false => {
                    assert!(client.query_one(&self.unlock, &[id]).await.unwrap().get::<_, bool>(0))
                }
            }
        };
        tokio::join!(biased; write, release);
    }

    async fn value(&mut self, slot: &Slot) -> String {
        let row =
            self.client.query_one("select value from slots where id = $1", &[&slot.number]).await;
        row.unwrap().get(0)
    }
}
