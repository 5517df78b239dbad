//! What the machine itself can do: a round trip between two processes, and a sync.

use crate::{median_time, timed};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::time::Duration;

/// The mean of many 64-byte exchanges over loopback, with blocking calls.
pub fn round_trip() -> Duration {
    const TRIPS: u32 = 10_000;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flag = format!("--echo={}", listener.local_addr().unwrap());
    let mut other = Command::new(std::env::current_exe().unwrap()).arg(flag).spawn().unwrap();
    let (mut socket, mut message) = (listener.accept().unwrap().0, [0; 64]);
    socket.set_nodelay(true).unwrap();
    let time = timed(|| {
        for _ in 0..TRIPS {
            socket.write_all(&message).unwrap();
            socket.read_exact(&mut message).unwrap();
        }
    });
    drop(socket);
    other.wait().unwrap();
    time / TRIPS
}

pub fn echo(address: &str) {
    let (mut socket, mut message) = (TcpStream::connect(address).unwrap(), [0; 64]);
    socket.set_nodelay(true).unwrap();
    while socket.read_exact(&mut message).is_ok() {
        socket.write_all(&message).unwrap();
    }
}

/// The median `fdatasync` after an overwrite in a preallocated file, on the disk that the servers use.
pub fn sync() -> Duration {
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(&[1; 1 << 16], 0).unwrap();
    file.sync_all().unwrap();
    let mut offsets = (0..).step_by(64);
    median_time(301_usize, || {
        timed(|| {
            file.write_all_at(&[2; 64], offsets.next().unwrap()).unwrap();
            file.sync_data().unwrap();
        })
    })
}
