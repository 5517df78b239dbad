//! Redis, with `appendfsync always` for updates and no persistence at all for plain locks.
//!
//! Each idiom makes an update in two round trips and one sync, and a lock cycle in one round trip.

use super::disk::Disk;
use super::load::{Cycle, Load, Locker, Measured, Release, Slot};
use super::load::{back_off, count_in, incremented, measure};
use crate::block_on;
use crate::scale::free_address;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue};
use redistinto_net::Credentials;
use redistinto_testkit::Process;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::{fs, sync::Arc};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

#[derive(Clone, Copy)]
pub enum Idiom {
    /// `SET NX PX`, and a release that checks the token. A plain release is pipelined.
    Lock,
    /// `GET`, and a script that writes only if the value is still the same.
    CompareAndSet,
}

/// In an update the lock stays out of the append-only file, which saves a sync. That is safe,
/// because the write checks the token.
const LOCK_AND_READ: &str = "redis.set_repl(redis.REPL_NONE)
    if not redis.call('set', KEYS[1], ARGV[1], 'NX', 'PX', 10000) then return false end
    return redis.call('get', KEYS[2]) or '0'";
const WRITE_AND_RELEASE: &str = "if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
    redis.call('set', KEYS[2], ARGV[2])
    redis.set_repl(redis.REPL_NONE)
    return redis.call('del', KEYS[1])";
const RELEASE: &str = "if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
    return redis.call('del', KEYS[1])";
const COMPARE_AND_SET: &str = "if (redis.call('get', KEYS[1]) or '') ~= ARGV[1] then return 0 end
    redis.call('set', KEYS[1], ARGV[2])
    return 1";

pub struct Server {
    for_updates: Node,
    for_locks: Node,
}

impl Server {
    pub fn start(disk: &Disk, credentials: Option<&Path>) -> Self {
        let node = |cycle| Node::start(cycle, disk, credentials);
        Self { for_updates: node(Cycle::Update), for_locks: node(Cycle::Lock) }
    }

    pub fn run(&self, load: Load, idiom: Idiom) -> Measured {
        let node = if load.cycle == Cycle::Update { &self.for_updates } else { &self.for_locks };
        block_on(node.run(load, idiom))
    }
}

struct Node {
    address: SocketAddr,
    credentials: Option<Credentials>,
    process: Process,
    _folder: TempDir,
}

impl Node {
    fn start(cycle: Cycle, disk: &Disk, credentials: Option<&Path>) -> Self {
        let (folder, address) = (tempfile::tempdir().unwrap(), free_address());
        let mut command = Command::new("redis-server");
        command.current_dir(&folder).args(["--save", "", "--bind", &address.ip().to_string()]);
        if cycle == Cycle::Update {
            command.args(["--appendonly", "yes", "--appendfsync", "always"]);
            command.args(["--auto-aof-rewrite-percentage", "0"]);
        }
        let port = address.port().to_string();
        if let Some(file) = credentials {
            // The same certificates as ours, in the three files that Redis wants.
            let pem = fs::read_to_string(file).unwrap();
            let blocks = pem.split("-----BEGIN").skip(1);
            for (flag, block) in
                ["tls-cert-file", "tls-ca-cert-file", "tls-key-file"].into_iter().zip(blocks)
            {
                fs::write(folder.path().join(flag), format!("-----BEGIN{block}")).unwrap();
                command.args([&format!("--{flag}"), flag]);
            }
            command.args(["--port", "0", "--tls-port", &port]);
        } else {
            command.args(["--port", &port]);
        }
        let mut process = Process::spawn(disk.apply_to(&mut command));
        process.prints("Ready to accept connections");
        let credentials = credentials.map(|file| Credentials::load(file).unwrap());
        Self { address, credentials, process, _folder: folder }
    }

    fn run(&self, load: Load, idiom: Idiom) -> impl Future<Output = Measured> + use<> {
        let (address, credentials) = (self.address, self.credentials.clone());
        let connect = move || {
            let credentials = credentials.clone();
            async move {
                let socket = TcpStream::connect(address).await.unwrap();
                socket.set_nodelay(true).unwrap();
                match credentials {
                    Some(credentials) => {
                        Client::over(credentials.connect(socket).await.unwrap(), idiom).await
                    }
                    None => Client::over(socket, idiom).await,
                }
            }
        };
        measure(load, vec![("server", self.process.id())], connect)
    }
}

#[derive(Clone)]
struct Client {
    connection: MultiplexedConnection,
    idiom: Idiom,
    scripts: Arc<Scripts>,
}

/// The hash of each loaded script.
struct Scripts {
    lock_and_read: String,
    write_and_release: String,
    release: String,
    compare_and_set: String,
}

fn evalsha(hash: &str, keys: u8) -> Cmd {
    let mut command = redis::cmd("EVALSHA");
    command.arg(hash).arg(keys);
    command
}

impl Client {
    async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        idiom: Idiom,
    ) -> Self {
        let (connection, driver) =
            MultiplexedConnection::new(&Default::default(), stream).await.unwrap();
        tokio::spawn(driver);
        let load = |script: &'static str| {
            let (mut connection, mut load) = (connection.clone(), redis::cmd("SCRIPT"));
            async move { load.arg("LOAD").arg(script).query_async(&mut connection).await.unwrap() }
        };
        let scripts = Scripts {
            lock_and_read: load(LOCK_AND_READ).await,
            write_and_release: load(WRITE_AND_RELEASE).await,
            release: load(RELEASE).await,
            compare_and_set: load(COMPARE_AND_SET).await,
        };
        Self { connection, idiom, scripts: scripts.into() }
    }

    async fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> T {
        command.query_async(&mut self.connection).await.unwrap()
    }

    /// Sends the command until its answer is not nil.
    async fn acquire(&mut self, command: &Cmd) -> String {
        let mut failures = 0;
        loop {
            if let Some(answer) = self.ask(command).await {
                return answer;
            }
            back_off(failures).await;
            failures += 1;
        }
    }

    async fn lock(&mut self, slot: &Slot) -> Release {
        let token = fastrand::u64(..);
        self.acquire(redis::cmd("SET").arg(slot.number).arg(token).arg("NX").arg("PX").arg(10_000))
            .await;
        let (mut client, mut release) = (self.clone(), evalsha(&self.scripts.release, 1));
        release.arg(slot.number).arg(token);
        Box::pin(async move { assert!(client.ask::<bool>(&release).await, "the lock was lost") })
    }

    async fn update_under_lock(&mut self, slot: &Slot) {
        let lock = (slot.number, &slot.name, fastrand::u64(..));
        let value = self.acquire(evalsha(&self.scripts.lock_and_read, 2).arg(lock)).await;
        let mut write = evalsha(&self.scripts.write_and_release, 2);
        write.arg(lock).arg(incremented(Some(&value)));
        assert!(self.ask::<bool>(&write).await, "the lock was lost");
    }

    async fn compare_and_set(&mut self, slot: &Slot) {
        for failures in 0.. {
            let (old, mut write) =
                (self.read(slot).await, evalsha(&self.scripts.compare_and_set, 1));
            write
                .arg(&slot.name)
                .arg(old.as_deref().unwrap_or(""))
                .arg(incremented(old.as_deref()));
            if self.ask(&write).await {
                return;
            }
            back_off(failures).await;
        }
    }

    async fn read(&mut self, slot: &Slot) -> Option<String> {
        self.ask(redis::cmd("GET").arg(&slot.name)).await
    }
}

impl Locker for Client {
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) -> Option<Release> {
        match (cycle, self.idiom) {
            (Cycle::Lock, _) => return Some(self.lock(slot).await),
            (Cycle::Update, Idiom::Lock) => self.update_under_lock(slot).await,
            (Cycle::Update, Idiom::CompareAndSet) => self.compare_and_set(slot).await,
        }
        None
    }

    async fn count(&mut self, slot: &Slot) -> Option<u64> {
        Some(count_in(self.read(slot).await.as_deref()))
    }
}
