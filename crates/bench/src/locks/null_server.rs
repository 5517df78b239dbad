//! The floor of a row: the same round trips and sync, with servers that do nothing else.
//!
//! One server answers at once. The other first writes and syncs, once for all who are waiting. An
//! update is a round trip to each, and a lock is one to the first. Both poll as our servers do.

use super::disk::Disk;
use super::load::{Cycle, Load, Locker, Measured, Release, Slot, measure};
use crate::block_on;
use crate::cpu::Servers;
use redistinto_net::{BusyPoll, DEFAULT_POLL_US};
use redistinto_testkit::Process;
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, mpsc};

/// The answer to whatever one read brings. It is HTTP, so that it serves those rows too.
const ANSWER: &[u8] = b"HTTP/1.1 204 No Content\r\n\r\n";

/// The work of a server's process.
pub async fn serve(syncs: bool) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(&[1; 4096], 0).unwrap();
    file.sync_all().unwrap();
    println!("listening on {}", listener.local_addr().unwrap());
    let (ask, mut asked) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        loop {
            let (socket, ask) = (listener.accept().await.unwrap().0, ask.clone());
            socket.set_nodelay(true).unwrap();
            let (mut reader, writer) = socket.into_split();
            tokio::spawn(async move {
                let (writer, mut request) = (Arc::new(writer), [0; 512]);
                while let Ok(1..) = reader.read(&mut request).await {
                    ask.send(writer.clone()).unwrap();
                }
            });
        }
    });
    let (mut busy_poll, mut waiting) = (BusyPoll::new(DEFAULT_POLL_US), Vec::new());
    loop {
        busy_poll.wait(asked.recv_many(&mut waiting, usize::MAX)).await;
        busy_poll.count_batch(waiting.len());
        if syncs {
            file.write_all_at(&[2; 64], 0).unwrap();
            file.sync_data().unwrap();
        }
        for writer in waiting.drain(..) {
            assert_eq!(writer.try_write(ANSWER).unwrap(), ANSWER.len());
        }
    }
}

pub struct Server {
    /// Of the one that answers at once, and of the one that syncs.
    pub addresses: [String; 2],
    processes: [Process; 2],
}

impl Server {
    pub fn start(disk: &Disk) -> Self {
        let mut processes = ["--null-server=false", "--null-server=true"].map(|flag| {
            Process::spawn(disk.apply_to(Command::new(std::env::current_exe().unwrap()).arg(flag)))
        });
        let addresses = processes.each_mut().map(|process| process.line_after("listening on "));
        Self { addresses, processes }
    }

    pub fn processes(&self) -> Servers {
        self.processes.iter().map(|process| ("server", process.id())).collect()
    }

    pub fn run(&self, load: Load) -> Measured {
        let (addresses, servers) = (self.addresses.clone(), self.processes());
        let connect = async |address: &str| {
            let socket = TcpStream::connect(address).await.unwrap();
            socket.set_nodelay(true).unwrap();
            socket
        };
        block_on(async move {
            let client = || async {
                let sockets = [connect(&addresses[0]).await, connect(&addresses[1]).await];
                Client(Arc::new(sockets.into()))
            };
            measure(load, servers, client).await
        })
    }
}

#[derive(Clone)]
struct Client(Arc<Mutex<[TcpStream; 2]>>);

impl Locker for Client {
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) -> Option<Release> {
        let [at_once, syncing] = &mut *self.0.lock().await;
        // The clients of one key get it one after another, but may share a sync.
        let turn = slot.turn.lock().await;
        round_trip(at_once).await;
        drop(turn);
        if cycle == Cycle::Update {
            round_trip(syncing).await;
        }
        None
    }
}

async fn round_trip(socket: &mut TcpStream) {
    socket.write_all(&[0; 32]).await.unwrap();
    // A read that does not fill its buffer tells tokio that no more is there, and saves a system call.
    assert_eq!(socket.read(&mut [0; 64]).await.unwrap(), ANSWER.len());
}
