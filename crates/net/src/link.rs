//! One connection: framed messages both ways, with heartbeats.
//!
//! Sending only appends to a buffer, so no one ever waits for a slow peer, and all that is ready
//! goes out in one write. Whoever waits in [`Link::recv`] finishes partial writes, sends the
//! heartbeats and notices silence.

use crate::Alarm;
use crate::error::LinkError;
use crate::frame::{self, Decoder, HEARTBEAT, HELLO_BYTES};
use crate::preamble::Stream;
use bytes::BytesMut;
use redistinto_protocol::limits::{FRAME_BYTES, LISTING_BYTES, UNANSWERED};
use serde::{Serialize, de::DeserializeOwned};
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;
use tokio::io::AsyncWrite;
use tokio::time::Instant;

/// Unsent bytes that a server keeps for an ordinary peer: enough for its most unanswered requests.
const BACKLOG_BYTES: usize = 2 * UNANSWERED * FRAME_BYTES;
/// A buffer that has grown past this is given back once it is empty.
const IDLE_BUFFER_BYTES: usize = 64 << 10;
const BEATS_PER_LEASE: u32 = 4;

/// What the receiving task and the senders share.
struct Wire {
    stream: Box<dyn Stream>,
    out: Vec<u8>,
    /// How much of `out` the stream has taken.
    taken: usize,
    /// Whether `out` or the stream's own buffer holds anything.
    unflushed: bool,
    /// When writes began to block, if none has made progress since.
    stalled_since: Option<Instant>,
    wrote_since_beat: bool,
    receiver: Waker,
    lease: Option<Duration>,
    /// Heartbeats are at most this far apart, however long the lease.
    longest_beat: Duration,
    trusted: bool,
    closing: bool,
    failure: Option<LinkError>,
}

impl Wire {
    fn push(&mut self, message: &impl Serialize) -> bool {
        if !self.trusted && self.out.len() - self.taken > BACKLOG_BYTES {
            // This message is dropped, so no later one may be sent.
            self.closing = true;
            self.fail(LinkError::NotReading);
        } else if !self.closing {
            frame::encode(message, &mut self.out);
        }
        !std::mem::replace(&mut self.unflushed, true)
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let result = self.poll_write_all(cx);
        if result.is_pending() {
            self.stalled_since.get_or_insert_with(Instant::now);
            if self.taken > self.out.len() / 2 {
                self.out.drain(..std::mem::take(&mut self.taken));
            }
        } else {
            self.out.clear();
            self.out.shrink_to(IDLE_BUFFER_BYTES);
            (self.taken, self.unflushed, self.stalled_since) = (0, false, None);
        }
        result
    }

    fn poll_write_all(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.taken < self.out.len() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.out[self.taken..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.taken += written,
            }
            (self.wrote_since_beat, self.stalled_since) = (true, None);
        }
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    /// Writes what the socket takes now. The receiver is woken for the rest.
    fn flush(&mut self) {
        if !self.unflushed {
            return;
        }
        let receiver = self.receiver.clone();
        if let Poll::Ready(Err(error)) = self.poll_flush(&mut Context::from_waker(&receiver)) {
            // If the peer has closed, keep reading: its last message may say why.
            if !matches!(LinkError::from(error), LinkError::Closed) {
                self.fail(LinkError::Closed);
            }
        }
    }

    fn beat(&mut self) {
        if !self.wrote_since_beat && !self.unflushed && !self.closing {
            self.out.extend(HEARTBEAT);
            self.unflushed = true;
        }
        self.flush();
        self.wrote_since_beat = false;
    }

    fn fail(&mut self, failure: LinkError) {
        self.failure.get_or_insert(failure);
        self.receiver.wake_by_ref();
    }
}

/// The sending side of a [`Link`]. It never blocks and never fails: trouble shows in [`Link::recv`].
#[derive(Clone)]
pub struct Sender(Arc<Mutex<Wire>>);

impl Sender {
    fn wire(&self) -> MutexGuard<'_, Wire> {
        self.0.lock().expect("no one panics while writing")
    }

    /// Adds a message to the buffer. Returns whether it is the first since the last flush.
    pub fn push(&self, message: &impl Serialize) -> bool {
        self.wire().push(message)
    }

    /// Writes the buffer now, as far as the socket takes it.
    pub fn flush(&self) {
        self.wire().flush();
    }

    /// [`push`](Self::push) and [`flush`](Self::flush).
    pub fn send(&self, message: &impl Serialize) {
        let mut wire = self.wire();
        wire.push(message);
        wire.flush();
    }

    /// Has the receiving task flush when it next runs, so that whatever is sent before then shares
    /// the packet.
    pub fn send_soon(&self, message: &impl Serialize) {
        let mut wire = self.wire();
        if wire.push(message) {
            wire.receiver.wake_by_ref();
        }
    }

    /// Starts heartbeats, and the watch for a silence as long as `lease`.
    pub fn keep_alive(&self, lease: Duration) {
        let mut wire = self.wire();
        wire.lease = Some(lease);
        wire.receiver.wake_by_ref();
    }

    /// Sends heartbeats at least this often.
    pub fn beat_every(&self, interval: Duration) {
        self.wire().longest_beat = interval;
    }

    /// Lifts the bounds on one message and on the backlog, for a peer whose traffic is the sum of
    /// many others'.
    pub fn trust(&self) {
        self.wire().trusted = true;
    }

    /// Ends the connection once the buffer is written.
    pub fn close(&self) {
        let mut wire = self.wire();
        wire.closing = true;
        wire.receiver.wake_by_ref();
    }

    /// Sends heartbeats from a thread of their own until the result is dropped, for an owner whose
    /// long work keeps it from calling [`Link::recv`].
    pub fn heartbeat_thread(&self) -> HeartbeatThread {
        let (alive, dropped) = mpsc::channel();
        let wire = Arc::downgrade(&self.0);
        let every = self.wire().lease.map_or(Duration::MAX, |lease| lease / BEATS_PER_LEASE);
        std::thread::spawn(move || {
            while dropped.recv_timeout(every) == Err(mpsc::RecvTimeoutError::Timeout) {
                let Some(wire) = wire.upgrade() else { return };
                Sender(wire).wire().beat();
            }
        });
        HeartbeatThread { _alive: alive }
    }
}

/// See [`Sender::heartbeat_thread`].
pub struct HeartbeatThread {
    _alive: mpsc::Sender<()>,
}

/// A connection that has exchanged preambles.
pub struct Link {
    sender: Sender,
    reader: Reader,
}

/// What only the receiving task uses.
struct Reader {
    bytes: BytesMut,
    decoder: Decoder,
    heard: Instant,
    next_beat: Option<Alarm>,
    /// The address, on the side that dialed it. That side reads on after closing, until the server
    /// has closed too.
    dialed: Option<String>,
}

impl Link {
    pub(crate) fn new(stream: Box<dyn Stream>, dialed: Option<String>) -> Self {
        let wire = Wire {
            stream,
            out: Vec::new(),
            taken: 0,
            unflushed: false,
            stalled_since: None,
            wrote_since_beat: false,
            receiver: Waker::noop().clone(),
            lease: None,
            longest_beat: Duration::MAX,
            trusted: dialed.is_some(),
            closing: false,
            failure: None,
        };
        let reader = Reader {
            bytes: BytesMut::new(),
            decoder: Decoder::new(HELLO_BYTES),
            heard: Instant::now(),
            next_beat: None,
            dialed,
        };
        Self { sender: Sender(Arc::new(Mutex::new(wire))), reader }
    }

    pub fn sender(&self) -> &Sender {
        &self.sender
    }

    /// Which of the endpoint's addresses answered. It is empty on the server's side.
    pub fn address(&self) -> &str {
        self.reader.dialed.as_deref().unwrap_or_default()
    }

    /// When anything last came, even a heartbeat.
    pub(crate) fn heard(&self) -> Instant {
        self.reader.heard
    }

    /// The next message. Cancelling the wait loses nothing. After an error the link is dead.
    pub async fn recv<T: DeserializeOwned>(&mut self) -> Result<T, LinkError> {
        poll_fn(|cx| self.poll_recv(cx)).await
    }

    /// The next message if it can be had without waiting.
    pub async fn ready<T: DeserializeOwned>(&mut self) -> Result<Option<T>, LinkError> {
        match poll_fn(|cx| Poll::Ready(self.poll_recv(cx))).await {
            Poll::Ready(received) => received.map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// Like [`recv`](Self::recv), for a hand-written future.
    pub fn poll_recv<T: DeserializeOwned>(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<T, LinkError>> {
        loop {
            if let Some(message) = self.reader.decoder.decode(&mut self.reader.bytes)? {
                return Poll::Ready(Ok(message));
            }
            let wire = &mut *self.sender.wire();
            if self.reader.poll_read(wire, cx)?.is_pending() {
                ready!(self.reader.poll_beat(wire, cx))?;
            }
        }
    }
}

impl Reader {
    /// Finishes writes, then reads more bytes.
    fn poll_read(&mut self, wire: &mut Wire, cx: &mut Context<'_>) -> Poll<Result<(), LinkError>> {
        wire.receiver.clone_from(cx.waker());
        wire.flush();
        if let Some(failure) = wire.failure.take() {
            return Poll::Ready(Err(failure));
        }
        if wire.closing && !wire.unflushed {
            let shut = Pin::new(&mut wire.stream).poll_shutdown(cx);
            if shut.is_ready() && self.dialed.is_none() {
                return Poll::Ready(Err(LinkError::Closed));
            }
        }
        if wire.lease.is_some() {
            self.decoder.set_limit(if wire.trusted { LISTING_BYTES } else { FRAME_BYTES });
        }
        // Start small, since a server may have thousands of quiet peers, and grow with the traffic.
        self.bytes.reserve(512);
        let room = self.bytes.capacity() - self.bytes.len();
        let stream = Pin::new(&mut wire.stream);
        match ready!(tokio_util::io::poll_read_buf(stream, cx, &mut self.bytes))? {
            0 => return Poll::Ready(Err(LinkError::Closed)),
            read if read == room && room < IDLE_BUFFER_BYTES => self.bytes.reserve(2 * room),
            _ => {}
        }
        self.heard = Instant::now();
        Poll::Ready(Ok(()))
    }

    /// Ready each time a heartbeat was due, with an error if the peer has timed out.
    fn poll_beat(&mut self, wire: &mut Wire, cx: &mut Context<'_>) -> Poll<Result<(), LinkError>> {
        let Some(lease) = wire.lease else { return Poll::Pending };
        let every = (lease / BEATS_PER_LEASE).min(wire.longest_beat);
        let timer = self.next_beat.get_or_insert_with(|| Alarm::new(Instant::now() + every));
        ready!(timer.poll(cx));
        let now = Instant::now();
        // If this process was stalled itself, it must first read what the peer sent meanwhile.
        let held_up = now > timer.deadline() + every;
        if !held_up && now >= self.heard + lease {
            return Poll::Ready(Err(LinkError::Silent(lease)));
        }
        if !wire.trusted && !held_up && wire.stalled_since.is_some_and(|at| now >= at + lease) {
            return Poll::Ready(Err(LinkError::NotReading));
        }
        wire.beat();
        if self.bytes.is_empty() && self.bytes.try_reclaim(2 * IDLE_BUFFER_BYTES) {
            self.bytes = BytesMut::new();
        }
        let next = if held_up { now + every } else { (now + every).min(self.heard + lease) };
        timer.reset(next);
        Poll::Ready(Ok(()))
    }
}

/// What was pushed last, such as a release, still goes out if the socket takes it at once.
impl Drop for Link {
    fn drop(&mut self) {
        let wire = &mut *self.sender.wire();
        wire.flush();
        (wire.closing, wire.out, wire.taken) = (true, Vec::new(), 0);
        wire.stream = Box::new(tokio::io::empty());
    }
}
