//! A server's connections, as one stream of events for the task that owns its state.

use crate::descriptors::hub_capacity;
use crate::preamble::{self, Stream};
use crate::{Credentials, Link, LinkError, ListenAddresses, Sender, Service, accept_any};
use foldhash::HashMap;
use redistinto_protocol::ConnId;
use redistinto_protocol::messages::Greeting;
use serde::{Serialize, de::DeserializeOwned};
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{io, time::Duration};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// Messages read but not yet handled. Past this, readers wait and TCP pushes back on the senders.
const INBOX: usize = 256;
/// How many connections past the limit can be sent a refusal at once. Any more are just closed.
const REFUSALS: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error(
        "cannot listen on {address}: {cause}. Stop what uses that address, or choose another with `--listen`"
    )]
    Io { address: String, cause: io::Error },
    #[error(
        "{address} can be reached from other machines, which needs credentials. Run\n  \
         redistinto keygen cluster.pem\n  \
         {service} --listen {address} --credentials cluster.pem\n\
         and give every other program a copy of that file"
    )]
    Exposed { service: Service, address: String },
}

#[derive(Debug)]
pub enum HubEvent<T> {
    /// The first one on a connection should be a hello. No other comes until [`Hub::greet`].
    Message(ConnId, T),
    Closed(ConnId),
}

enum Arrival<T> {
    Hello(ConnId, Peer, T),
    Message(ConnId, T),
    Closed(ConnId),
}

struct Peer {
    sender: Sender,
    /// Dropped when the hello is answered, which lets the connection's task read on.
    greeted: Option<oneshot::Sender<()>>,
}

pub struct Hub<T> {
    address: SocketAddr,
    inbox: mpsc::Receiver<Arrival<T>>,
    arrivals: Vec<Arrival<T>>,
    peers: HashMap<ConnId, Peer>,
    unflushed: Vec<ConnId>,
    acceptor: JoinHandle<()>,
}

impl<T: DeserializeOwned + Send + 'static> Hub<T> {
    /// Starts accepting. A peer that has not said hello within `hello_timeout` is dropped.
    pub async fn listen(
        service: Service,
        address: &str,
        credentials: Option<Credentials>,
        hello_timeout: Duration,
    ) -> Result<Self, ListenError> {
        let failed = |cause| ListenError::Io { address: address.into(), cause };
        let found = ListenAddresses::resolve(address).await.map_err(failed)?;
        if credentials.is_none() && !found.are_loopback() {
            return Err(ListenError::Exposed { service, address: address.into() });
        }
        let listeners = found.bind().map_err(failed)?;
        let address = listeners[0].local_addr().map_err(failed)?;
        let (arrivals, inbox) = mpsc::channel(INBOX);
        let shared = Arc::new(Acceptor { service, credentials, hello_timeout, arrivals });
        let acceptor = tokio::spawn(shared.accept(listeners));
        let (arrivals, peers, unflushed) = Default::default();
        Ok(Self { address, inbox, arrivals, peers, unflushed, acceptor })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Waits for events, and appends all that are ready to `events`.
    pub fn poll_recv(&mut self, cx: &mut Context<'_>, events: &mut Vec<HubEvent<T>>) -> Poll<()> {
        ready!(self.inbox.poll_recv_many(cx, &mut self.arrivals, INBOX));
        for arrival in self.arrivals.drain(..) {
            events.push(match arrival {
                Arrival::Hello(conn, peer, hello) => {
                    self.peers.insert(conn, peer);
                    HubEvent::Message(conn, hello)
                }
                Arrival::Message(conn, message) => HubEvent::Message(conn, message),
                Arrival::Closed(conn) => {
                    self.peers.remove(&conn);
                    HubEvent::Closed(conn)
                }
            });
        }
        Poll::Ready(())
    }

    /// Answers a hello. A refusal closes the connection. See [`Sender::trust`] for `trusted`.
    pub fn greet(&mut self, conn: ConnId, greeting: &Greeting<impl Serialize>, trusted: bool) {
        self.push(conn, greeting);
        let Some(peer) = self.peers.get_mut(&conn) else { return };
        match greeting {
            Ok(welcome) => peer.sender.keep_alive(welcome.lease),
            Err(_) => peer.sender.close(),
        }
        if trusted {
            peer.sender.trust();
        }
        peer.greeted = None;
    }

    /// See [`Sender::beat_every`].
    pub fn beat_every(&mut self, conn: ConnId, interval: Duration) {
        self.peers.get(&conn).inspect(|peer| peer.sender.beat_every(interval));
    }

    /// Queues a message for the next [`flush`](Self::flush), unless the connection is gone.
    pub fn push(&mut self, conn: ConnId, message: &impl Serialize) {
        if self.peers.get(&conn).is_some_and(|peer| peer.sender.push(message)) {
            self.unflushed.push(conn);
        }
    }

    /// Writes to each connection that has something waiting, in the order of their first messages.
    pub fn flush(&mut self) {
        for conn in self.unflushed.drain(..) {
            if let Some(peer) = self.peers.get(&conn) {
                peer.sender.flush();
            }
        }
    }

    /// Closes a connection after what it has been sent. Its `Closed` event still follows.
    pub fn close(&mut self, conn: ConnId) {
        if let Some(peer) = self.peers.remove(&conn) {
            peer.sender.close();
        }
    }

    /// Closes every connection that has said hello, and goes on accepting.
    pub fn close_all(&mut self) {
        self.peers.drain().for_each(|(_, peer)| peer.sender.close());
    }
}

impl<T> Drop for Hub<T> {
    fn drop(&mut self) {
        self.acceptor.abort();
        self.peers.values().for_each(|peer| peer.sender.close());
    }
}

/// What every connection's task needs.
struct Acceptor<T> {
    service: Service,
    credentials: Option<Credentials>,
    hello_timeout: Duration,
    arrivals: mpsc::Sender<Arrival<T>>,
}

impl<T: DeserializeOwned + Send + 'static> Acceptor<T> {
    async fn accept(self: Arc<Self>, mut listeners: Vec<TcpListener>) {
        let slots = Arc::new(Semaphore::new(hub_capacity()));
        let refusals = Arc::new(Semaphore::new(REFUSALS));
        for conn in (1..).map(ConnId) {
            let (socket, from) = match accept_any(&mut listeners).await {
                Ok(accepted) => accepted,
                Err(error) => {
                    // Most likely out of descriptors: wait for a connection to close.
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let slot = slots.clone().try_acquire_owned();
            let full = slot.is_err();
            let Ok(slot) = slot.or_else(|_| refusals.clone().try_acquire_owned()) else { continue };
            let shared = self.clone();
            tokio::spawn(async move {
                match shared.serve(conn, socket, full).await {
                    LinkError::Closed => tracing::debug!("{from} left"),
                    cause => tracing::warn!("dropped the connection from {from}: {cause}"),
                }
                drop(slot);
            });
        }
    }

    /// Runs one connection, and returns what ended it.
    async fn serve(&self, conn: ConnId, socket: TcpStream, full: bool) -> LinkError {
        // Boxed so that the task does not carry a TLS handshake's state for the rest of its life.
        let opened = timeout(self.hello_timeout, Box::pin(self.open(socket, full))).await;
        let (mut link, hello) = match opened.unwrap_or(Err(LinkError::Silent(self.hello_timeout))) {
            Ok(opened) => opened,
            Err(cause) => return cause,
        };
        let (greeted, greeting) = oneshot::channel();
        let peer = Peer { sender: link.sender().clone(), greeted: Some(greeted) };
        if self.arrivals.send(Arrival::Hello(conn, peer, hello)).await.is_err() {
            return LinkError::Closed;
        }
        let _ = greeting.await;
        let cause = loop {
            let event = match link.recv().await {
                Ok(message) => Arrival::Message(conn, message),
                Err(cause) => break cause,
            };
            if self.arrivals.send(event).await.is_err() {
                return LinkError::Closed;
            }
        };
        // Queued before the socket closes: a peer that waits for the close knows that whatever it
        // does next comes after.
        let _ = self.arrivals.send(Arrival::Closed(conn)).await;
        cause
    }

    async fn open(&self, socket: TcpStream, full: bool) -> Result<(Link, T), LinkError> {
        socket.set_nodelay(true)?;
        let mut stream: Box<dyn Stream> = match &self.credentials {
            Some(credentials) => Box::new(credentials.accept(socket).await?),
            None => Box::new(socket),
        };
        preamble::exchange(&mut stream, self.service, full).await?;
        let mut link = Link::new(stream, None);
        let hello = link.recv().await?;
        Ok((link, hello))
    }
}
