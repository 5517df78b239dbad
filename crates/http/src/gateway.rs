//! What all requests share: the sessions with the coordinator, and the room for waiters and bodies.

use crate::error::{ApiError, JSON, Result};
use crate::limits::{ANSWER, BUFFER_BYTES, SMALL_BODY_BYTES, WAITING_BYTES};
use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::future::BoxFuture;
use redistinto_client::{Client, Error, Options};
use redistinto_net::{BusyPoll, Credentials, Endpoint, Service};
use redistinto_protocol::Key;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit, watch};
use tokio::time::timeout;

const STANDBY: &str = "this coordinator is a standby; ask another";

/// The coordinator in this process.
pub struct Coordinator {
    /// Where it listens for clients.
    pub address: SocketAddr,
    pub credentials: Option<Credentials>,
    pub poll_us: u16,
    /// False while it stands by.
    pub active: watch::Receiver<bool>,
    /// Gives its metrics as Prometheus text.
    pub metrics: Box<dyn Fn() -> BoxFuture<'static, String> + Send + Sync>,
}

/// It lasts as long as the process, so handlers borrow it.
pub type Shared = &'static Gateway;

pub struct Gateway {
    pub coordinator: Coordinator,
    /// A session has a limited number of open calls, and those to a stuck instance stay open. So
    /// values have a session of their own, and can never delay a renewal or a release.
    locks: OnceCell<Client>,
    values: OnceCell<Client>,
    /// Those sessions share it, and do the polling.
    busy_poll: BusyPoll,
    waiters: Semaphore,
    buffers: Semaphore,
    waiting_bytes: Semaphore,
}

impl Gateway {
    /// To be called inside the runtime that will serve the requests.
    pub fn new(coordinator: Coordinator, waiters: usize) -> Self {
        let (locks, values) = Default::default();
        let (waiters, buffers) = (Semaphore::new(waiters), Semaphore::new(BUFFER_BYTES));
        Self {
            busy_poll: BusyPoll::new(coordinator.poll_us),
            coordinator,
            locks,
            values,
            waiters,
            buffers,
            waiting_bytes: Semaphore::new(WAITING_BYTES),
        }
    }

    pub async fn locks(&self) -> Result<&Client> {
        self.connected(&self.locks).await
    }

    pub async fn values(&self) -> Result<&Client> {
        self.connected(&self.values).await
    }

    async fn connected<'a>(&self, client: &'a OnceCell<Client>) -> Result<&'a Client> {
        // The wait for a caller is over, and the wait for the coordinator begins.
        self.busy_poll.restart_wait();
        let connect = || {
            let mut address = self.coordinator.address;
            if address.ip().is_unspecified() {
                let (v4, v6) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
                address.set_ip(if address.is_ipv4() { v4 } else { v6 });
            }
            let (address, credentials) =
                (address.to_string(), self.coordinator.credentials.clone());
            let endpoint = Endpoint { service: Service::Coordinator, address, credentials };
            Box::pin(Client::inside_coordinator(endpoint, "http", self.coordinator.poll_us))
        };
        let connected = self.within(ANSWER, client.get_or_try_init(connect)).await;
        connected.map_err(ApiError::unavailable)?.map_err(ApiError::unavailable)
    }

    /// The call's result, or why none came: the time ran out, or the coordinator is not active.
    pub async fn within<T>(
        &self,
        time: Duration,
        call: impl Future<Output = T>,
    ) -> std::result::Result<T, &'static str> {
        let mut active = self.coordinator.active.clone();
        tokio::select! {
            biased;
            _ = active.wait_for(|active| !active) => Err(STANDBY),
            result = timeout(time, call) => result.map_err(|_| "the coordinator did not answer in time"),
        }
    }

    /// Makes a call that is safe to repeat.
    pub async fn ask<T>(
        &self,
        call: impl Future<Output = std::result::Result<T, Error>>,
    ) -> Result<T> {
        Ok(self.within(ANSWER, call).await.map_err(ApiError::unavailable)??)
    }

    /// Makes a call that changes a value.
    pub async fn write(
        &self,
        call: impl Future<Output = std::result::Result<(), Error>>,
    ) -> Result<()> {
        Ok(self.within(ANSWER, call).await.map_err(ApiError::outcome_unknown)??)
    }

    /// Queues for a key's token through `request`, for at most `wait`. `body` is the permit for the
    /// memory that it keeps meanwhile.
    pub async fn queue<T, F: Future<Output = std::result::Result<T, Error>>>(
        &self,
        key: &Key,
        wait: Duration,
        body: &SemaphorePermit<'_>,
        request: impl Fn(Options) -> F,
    ) -> Result<T> {
        let attempt = |wait| self.within(wait + ANSWER, request(Options::new().timeout(wait)));
        // With no room for another waiter, a free token is still granted.
        let place = (!wait.is_zero()).then(|| {
            let bytes = self.waiting_bytes.try_acquire_many(body.num_permits() as u32);
            self.waiters.try_acquire().ok().zip(bytes.ok())
        });
        let may_wait = matches!(place, Some(Some(_)));
        let mut result = attempt(if may_wait { wait } else { Duration::ZERO }).await;
        // A very short wait can end before the coordinator has said anything.
        if may_wait && wait.as_secs() == 0 && matches!(result, Ok(Err(Error::Unreachable(_)))) {
            result = attempt(Duration::ZERO).await;
        }
        match result.map_err(ApiError::unavailable)? {
            Err(Error::Busy) if matches!(place, Some(None)) => {
                Err(ApiError::unavailable("the lock is busy, and too many requests wait already"))
            }
            Err(Error::Busy) => {
                let holder = self.ask(self.locks().await?.holder(key.as_str())).await;
                Err(ApiError::busy(holder.ok().flatten().map(|holder| holder.to_string())))
            }
            result => Ok(result?),
        }
    }

    /// Counts memory towards [`BUFFER_BYTES`] until the permit is dropped.
    pub fn reserve(&self, bytes: usize) -> Result<SemaphorePermit<'_>> {
        // An answer over the whole limit is still sent, if it is the only large one.
        let permit = self.buffers.try_acquire_many(bytes.min(BUFFER_BYTES) as u32);
        permit.map_err(|_| ApiError::unavailable("too many large requests are under way"))
    }

    /// A 200 answer. A large one counts towards the limit until the caller has taken it.
    pub fn json(&'static self, body: serde_json::Value) -> Result {
        let mut text = serde_json::to_vec(&body).expect("any JSON value can be written");
        text.push(b'\n');
        let _permit = self.reserve(text.len().saturating_sub(SMALL_BODY_BYTES))?;
        Ok(([(CONTENT_TYPE, JSON)], Bytes::from_owner(Counted { text, _permit })).into_response())
    }
}

struct Counted {
    text: Vec<u8>,
    _permit: SemaphorePermit<'static>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}
