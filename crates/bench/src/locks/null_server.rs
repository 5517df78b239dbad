//! The floor of a row: the same round trips and sync, with servers that do nothing else.
//!
//! One server answers at once. The other first writes and syncs, once for all who are waiting. An
//! update is a round trip to each, and a lock is one to the first. They poll as our servers do, and
//! so does the [`Client`] here unless the load is paced.
//!
//! Our clients reach an instance only through the coordinator. So in a second floor, the first server
//! relays the update's second round trip to the other.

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
/// Every byte of a request says whether it is to be relayed.
const DIRECT: u8 = 0;
const RELAYED: u8 = 1;

/// The work of a server's process. It syncs, unless it is given the address of the one that does.
pub async fn serve(syncing: Option<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(&[1; 4096], 0).unwrap();
    file.sync_all().unwrap();
    println!("listening on {}", listener.local_addr().unwrap());
    let (ask, mut asked) = mpsc::unbounded_channel();
    let (relay, mut to_relay) = mpsc::unbounded_channel();
    if let Some(address) = &syncing {
        let (mut socket, ask, mut batch) = (connect(address, 0).await, ask.clone(), Vec::new());
        tokio::spawn(async move {
            while to_relay.recv_many(&mut batch, usize::MAX).await > 0 {
                socket.round_trip(DIRECT).await;
                batch.drain(..).for_each(|writer| ask.send(writer).unwrap());
            }
        });
    }
    tokio::spawn(async move {
        loop {
            let (socket, ask, relay) =
                (listener.accept().await.unwrap().0, ask.clone(), relay.clone());
            socket.set_nodelay(true).unwrap();
            let (mut reader, writer) = socket.into_split();
            tokio::spawn(async move {
                let (writer, mut request) = (Arc::new(writer), [0; 512]);
                while let Ok(1..) = reader.read(&mut request).await {
                    if request[0] == RELAYED { &relay } else { &ask }.send(writer.clone()).unwrap();
                }
            });
        }
    });
    let (busy_poll, mut waiting) = (BusyPoll::new(DEFAULT_POLL_US), Vec::new());
    loop {
        busy_poll.wait(asked.recv_many(&mut waiting, usize::MAX)).await;
        busy_poll.count_batch(waiting.len());
        if syncing.is_none() {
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
        let start = |arguments: &[&str]| {
            let mut command = Command::new(std::env::current_exe().unwrap());
            let mut process =
                Process::spawn(disk.apply_to(command.arg("--null-server").args(arguments)));
            (process.line_after("listening on "), process)
        };
        let syncing = start(&[]);
        let at_once = start(&[&syncing.0]);
        Self { addresses: [at_once.0, syncing.0], processes: [at_once.1, syncing.1] }
    }

    pub fn processes(&self) -> Servers {
        self.processes.iter().map(|process| ("server", process.id())).collect()
    }

    pub fn run(&self, load: Load, relayed: bool) -> Measured {
        let (addresses, servers) = (self.addresses.clone(), self.processes());
        block_on(async move {
            measure(load, servers, || Client::connect(&addresses, load, relayed)).await
        })
    }
}

#[derive(Clone)]
pub struct Client {
    sockets: Arc<Mutex<[Socket; 2]>>,
    relayed: bool,
}

impl Client {
    pub async fn connect([at_once, syncing]: &[String; 2], load: Load, relayed: bool) -> Self {
        let poll_us = if load.pace.is_some() { 0 } else { DEFAULT_POLL_US };
        let sockets = [connect(at_once, poll_us).await, connect(syncing, poll_us).await];
        Self { sockets: Arc::new(sockets.into()), relayed }
    }

    /// The round trips of an update, with no sync.
    pub async fn ask_twice(&mut self, slot: &Slot) {
        self.cycle(Cycle::Lock, slot).await;
        self.sockets.lock().await[0].round_trip(DIRECT).await;
    }
}

impl Locker for Client {
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) -> Option<Release> {
        let [at_once, syncing] = &mut *self.sockets.lock().await;
        // The clients of one key get it one after another, but may share a sync.
        let turn = slot.turn.lock().await;
        at_once.round_trip(DIRECT).await;
        drop(turn);
        match cycle {
            Cycle::Lock => {}
            Cycle::Update if self.relayed => at_once.round_trip(RELAYED).await,
            Cycle::Update => syncing.round_trip(DIRECT).await,
        }
        None
    }
}

struct Socket(TcpStream, BusyPoll);

async fn connect(address: &str, poll_us: u16) -> Socket {
    let socket = TcpStream::connect(address).await.unwrap();
    socket.set_nodelay(true).unwrap();
    Socket(socket, BusyPoll::new(poll_us))
}

impl Socket {
    async fn round_trip(&mut self, request: u8) {
        let Self(socket, busy_poll) = self;
        socket.write_all(&[request; 32]).await.unwrap();
        // A read that does not fill its buffer tells tokio that no more is there, and saves a system call.
        assert_eq!(busy_poll.wait(socket.read(&mut [0; 64])).await.unwrap(), ANSWER.len());
    }
}
