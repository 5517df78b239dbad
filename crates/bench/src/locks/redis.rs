//! Redis: `SET NX PX` with a jittered back-off, then one script that checks the token, writes and
//! deletes. Updates run with `appendfsync always`, and plain locks with no persistence at all.

use super::load::{Cycle, Load, Locker, Measured, Slot, measure};
use crate::scale::free_address;
use redis::aio::MultiplexedConnection;
use redistinto_net::Credentials;
use redistinto_testkit::Process;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::{fs, sync::Arc, time::Duration};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

const RELEASE: &str = "if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
    if ARGV[2] then redis.call('set', KEYS[2], ARGV[2]) end
    return redis.call('del', KEYS[1])";

pub struct Server {
    address: SocketAddr,
    credentials: Option<Credentials>,
    _process: Process,
    _folder: TempDir,
}

impl Server {
    pub fn start(cycle: Cycle, credentials: Option<&Path>) -> Self {
        let (folder, address) = (tempfile::tempdir().unwrap(), free_address());
        let mut command = Command::new("redis-server");
        command.current_dir(&folder).args(["--save", "", "--bind", &address.ip().to_string()]);
        if cycle == Cycle::Update {
            command.args(["--appendonly", "yes", "--appendfsync", "always"]);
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
        let mut process = Process::spawn(&mut command);
        process.prints("Ready to accept connections");
        let credentials = credentials.map(|file| Credentials::load(file).unwrap());
        Self { address, credentials, _process: process, _folder: folder }
    }

    pub fn run(&self, load: Load) -> impl Future<Output = Measured> + use<> {
        let (address, credentials) = (self.address, self.credentials.clone());
        let connect = move || {
            let credentials = credentials.clone();
            async move {
                let socket = TcpStream::connect(address).await.unwrap();
                socket.set_nodelay(true).unwrap();
                match credentials {
                    Some(credentials) => {
                        Client::over(credentials.connect(socket).await.unwrap()).await
                    }
                    None => Client::over(socket).await,
                }
            }
        };
        measure(load, connect)
    }
}

#[derive(Clone)]
struct Client {
    connection: MultiplexedConnection,
    release: Arc<str>,
}

impl Client {
    async fn over(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Self {
        let (mut connection, driver) =
            MultiplexedConnection::new(&Default::default(), stream).await.unwrap();
        tokio::spawn(driver);
        let release: String = redis::cmd("SCRIPT")
            .arg("LOAD")
            .arg(RELEASE)
            .query_async(&mut connection)
            .await
            .unwrap();
        Self { connection, release: release.into() }
    }
}

impl Locker for Client {
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) {
        let token = fastrand::u64(..);
        let mut acquire = redis::cmd("SET");
        acquire.arg(slot.number).arg(token).arg("NX").arg("PX").arg(10_000);
        while !acquire.query_async::<bool>(&mut self.connection).await.unwrap() {
            tokio::time::sleep(Duration::from_micros(fastrand::u64(500..1500))).await;
        }
        let mut release = redis::cmd("EVALSHA");
        release.arg(&*self.release).arg(2).arg(slot.number).arg(&slot.name).arg(token);
        release.arg((cycle == Cycle::Update).then(|| slot.next_value()));
        assert!(
            release.query_async::<bool>(&mut self.connection).await.unwrap(),
            "the lock was still ours"
        );
    }

    async fn value(&mut self, slot: &Slot) -> String {
        redis::cmd("GET").arg(&slot.name).query_async(&mut self.connection).await.unwrap()
    }
}
