//! A TCP proxy that delays messages, or drops all from a chosen one on, so that a test can kill a
//! process at an exact stage. It does not understand TLS.

use crate::{Cluster, TIMEOUT};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::time::{Duration, Instant};

pub struct Relay {
    /// The address to connect to instead of the server's.
    pub address: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    /// Messages that may still pass, in both directions together. Heartbeats do not count.
    allowance: Option<usize>,
    has_dropped: bool,
    delay: Duration,
    sockets: Vec<TcpStream>,
    /// How many connections it has accepted, and how many of the first ones pass nothing any more.
    accepted: usize,
    silenced: usize,
}

impl Relay {
    pub fn to(server: &str) -> Self {
        let listener = TcpListener::bind(Cluster::any_port()).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let relay = Self { address, shared: Arc::default() };
        let (server, shared) = (server.to_owned(), Arc::downgrade(&relay.shared));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(shared) = shared.upgrade() else { return };
                let Ok(upstream) = TcpStream::connect(&server) else { continue };
                shared.0.lock().unwrap().accepted += 1;
                let number = shared.0.lock().unwrap().accepted;
                for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                    let [from, to, kept] = [from, to, to].map(|socket| socket.try_clone().unwrap());
                    shared.0.lock().unwrap().sockets.push(kept);
                    let (shared, ending) = (shared.clone(), shared.clone());
                    let (frames, due) = mpsc::channel();
                    std::thread::spawn(move || receive(&from, &frames, &shared, number));
                    std::thread::spawn(move || {
                        let _ = deliver(&due, &to);
                        if number > ending.0.lock().unwrap().silenced {
                            let _ = to.shutdown(Shutdown::Both);
                        }
                    });
                }
            }
        });
        relay
    }

    /// Lets this many more messages through, and drops all later ones.
    pub fn allow(&self, messages: usize) {
        self.shared.0.lock().unwrap().allowance = Some(messages);
    }

    /// Makes each later message take this long, in either direction.
    pub fn delay(&self, one_way: Duration) {
        self.shared.0.lock().unwrap().delay = one_way;
    }

    /// The open connections pass nothing more, not even a heartbeat or their end, as when a firewall
    /// forgets them. New ones work.
    pub fn silence(&self) {
        let mut state = self.shared.0.lock().unwrap();
        state.silenced = state.accepted;
    }

    /// Waits until a message has been dropped.
    pub fn wait_for_dropped_message(&self) {
        let (state, changed) = &*self.shared;
        let waited = changed.wait_timeout_while(state.lock().unwrap(), TIMEOUT, |s| !s.has_dropped);
        assert!(!waited.unwrap().1.timed_out(), "no message was dropped");
    }

    /// Closes the open connections, and ends the delaying and dropping.
    pub fn reset(&self) {
        let mut state = self.shared.0.lock().unwrap();
        for socket in std::mem::take(&mut *state).sockets {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

/// Bytes, and when to pass them on.
type Due = (Instant, Vec<u8>);

fn deliver(frames: &mpsc::Receiver<Due>, mut to: &TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    frames.iter().try_for_each(|(due, bytes)| {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        to.write_all(&bytes)
    })
}

fn receive(
    mut from: &TcpStream,
    frames: &mpsc::Sender<Due>,
    (state, changed): &(Mutex<State>, Condvar),
    connection: usize,
) -> io::Result<()> {
    let pass_on =
        |delay, bytes| frames.send((Instant::now() + delay, bytes)).map_err(io::Error::other);
    let mut opening = [0; 8];
    from.read_exact(&mut opening)?;
    pass_on(state.lock().unwrap().delay, opening.to_vec())?;
    loop {
        let mut length = [0; 4];
        from.read_exact(&mut length)?;
        let mut frame = length.to_vec();
        let body = from.take(u32::from_be_bytes(length).into()).read_to_end(&mut frame)?;
        let mut state = state.lock().unwrap();
        if connection <= state.silenced {
            continue;
        }
        match &mut state.allowance {
            Some(0) if body > 0 => {
                state.has_dropped = true;
                changed.notify_all();
                continue;
            }
            Some(left) if body > 0 => *left -= 1,
            _ => {}
        }
        pass_on(state.delay, frame)?;
    }
}
