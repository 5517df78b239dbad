//! Reaching a server, which may have several addresses of which one is active.

use crate::Service;
use crate::preamble::{self, Stream};
use crate::{Credentials, Link, LinkError};
use futures_util::future::select_ok;
use redistinto_protocol::Refused;
use redistinto_protocol::lang::tr;
use redistinto_protocol::messages::{Greeting, Refusal, Welcome};
use serde::{Serialize, de::DeserializeOwned};
use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once, OnceLock};
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep, timeout};

/// How long a server gets to accept a connection and answer its hello.
const HELLO_TIMEOUT: Duration = Duration::from_secs(5);
/// The other addresses wait this long for an answer from the first. Each attempt costs a handshake.
const HEAD_START: Duration = Duration::from_millis(150);
const FIRST_BACKOFF: Duration = Duration::from_millis(4);
const LONGEST_BACKOFF: Duration = Duration::from_millis(200);
/// The same while nothing listens, as during a restart. Such an attempt costs no handshake.
const RESTART_BACKOFF: Duration = Duration::from_millis(32);
/// After this long without a server, it is no restart.
const RESTART_TIME: Duration = Duration::from_secs(5);

/// A server's address, and the credentials for it.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub service: Service,
    /// A host name or an address, with a port. Or several, with commas between them.
    pub address: String,
    pub credentials: Option<Credentials>,
}

#[derive(Debug, thiserror::Error)]
pub enum DialError {
    /// Trying again later may work.
    #[error("{}", tr!(
        "cannot reach the {service} at {address}: {cause}. Is it running there?",
        "no se puede conectar con el {service} en {address}: {cause}. ¿Está en ejecución?"
    ))]
    Unreachable { service: Service, address: String, cause: LinkError },
    /// One side's settings or release must change.
    #[error("{}", tr!(
        "cannot use the {service} at {address}: {cause}",
        "no se puede usar el {service} en {address}: {cause}"
    ))]
    Mismatch { service: Service, address: String, cause: LinkError },
    #[error("{}", tr!(
        "the {service} at {address} refused: {refusal}",
        "el {service} en {address} rechazó la conexión: {refusal}"
    ))]
    Refused { service: Service, address: String, refusal: Refusal },
}

impl DialError {
    fn longest_backoff(&self, dialing_for: Duration) -> Duration {
        let nothing_listens = matches!(self, Self::Unreachable { cause: LinkError::Io(cause), .. }
            if cause.kind() == ErrorKind::ConnectionRefused);
        if nothing_listens && dialing_for < RESTART_TIME {
            RESTART_BACKOFF
        } else {
            LONGEST_BACKOFF
        }
    }
}

/// Accepts `HOST:PORT`, without looking the host up.
pub fn check_address(text: &str) -> Result<String, String> {
    let plain = !text.contains(|c: char| c.is_whitespace() || c.is_control() || "/,".contains(c));
    match text.rsplit_once(':') {
        Some((host, port)) if plain && !host.is_empty() && port.parse::<u16>().is_ok() => {
            Ok(text.into())
        }
        _ => Err(tr!(
            "write a host and a port, such as 127.0.0.1:8000",
            "escriba un host y un puerto, como 127.0.0.1:8000"
        )),
    }
}

/// Accepts one or more `HOST:PORT`, with commas between them.
pub fn check_addresses(text: &str) -> Result<String, String> {
    let each: Result<Vec<_>, _> = text.split(',').map(|one| check_address(one.trim())).collect();
    Ok(each?.join(","))
}

impl Endpoint {
    pub fn has_several_addresses(&self) -> bool {
        self.address.contains(',')
    }

    /// The same server at its other addresses, if it has any.
    pub fn without(&self, address: &str) -> Option<Self> {
        let others: Vec<_> = self.address.split(',').filter(|other| *other != address).collect();
        (!others.is_empty()).then(|| Self { address: others.join(","), ..self.clone() })
    }

    /// The same server, with this address first.
    pub fn preferring(&self, address: &str) -> Self {
        let mut all: Vec<_> = self.address.split(',').collect();
        all.sort_by_key(|other| *other != address);
        Self { address: all.join(","), ..self.clone() }
    }

    /// Says `hello` at the first address and then at all the others, and takes the first welcome. Heartbeats run from then on.
    pub async fn dial<T: DeserializeOwned>(
        &self,
        hello: &impl Serialize,
    ) -> Result<(Link, Welcome<T>), DialError> {
        self.dial_while(|| hello, |_| false).await
    }

    /// Dials again after each failure for which `retry` is true, with a jittered back-off. Each
    /// address has its own turn of attempts, so a frozen server delays no other.
    pub async fn dial_while<T: DeserializeOwned, H: Serialize>(
        &self,
        hello: impl Fn() -> H,
        retry: impl Fn(&DialError) -> bool,
    ) -> Result<(Link, Welcome<T>), DialError> {
        let (given_up, reported) = (AtomicBool::new(false), Mutex::new(None));
        let first_has_failed = SetOnce::new();
        let keep_dialing = async |place, address| {
            if place > 0 {
                let _ = timeout(HEAD_START, first_has_failed.wait()).await;
            }
            let (started, mut backoff) = (Instant::now(), FIRST_BACKOFF);
            loop {
                let error = match self.dial_one(address, &hello()).await {
                    Ok(welcomed) => return Ok(welcomed),
                    Err(error) => error,
                };
                let _ = first_has_failed.set(());
                backoff = backoff.min(error.longest_backoff(started.elapsed()));
                if given_up.load(Relaxed) || !retry(&error) {
                    given_up.store(true, Relaxed);
                    // What the active server said matters more than that the others are away.
                    let mut reported = reported.lock().expect("no one panics while holding it");
                    if matches!(*reported, None | Some(DialError::Unreachable { .. })) {
                        *reported = Some(error);
                    }
                    return Err(());
                }
                sleep(backoff.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
                backoff *= 2;
            }
        };
        let mut attempts = Vec::new();
        for (place, address) in self.address.split(',').enumerate() {
            attempts.push(Box::pin(keep_dialing(place, address)));
        }
        let welcomed = select_ok(attempts).await.map(|(welcomed, _)| welcomed);
        welcomed
            .map_err(|()| reported.lock().ok().and_then(|mut e| e.take()).expect("each reports"))
    }

    /// Dials until the server is there, and says once that it waits. A process that is `rejoining`
    /// also waits for its own earlier connection to be given up.
    pub async fn join<T: DeserializeOwned>(
        &self,
        hello: &impl Serialize,
        rejoining: bool,
    ) -> Result<(Link, Welcome<T>), DialError> {
        let (started, refused_since) = (Instant::now(), OnceLock::new());
        let (say_absent, say_refused) = (Once::new(), Once::new());
        let retry = |error: &DialError| match error {
            DialError::Unreachable { cause, .. } => {
                // In a list, some addresses are always away or standing by.
                if !self.has_several_addresses() || started.elapsed() > Refusal::MOMENT {
                    let (service, address) = (self.service, &self.address);
                    say_absent.call_once(|| {
                        tracing::warn!("waiting for the {service} at {address} ({cause})");
                    });
                }
                true
            }
            DialError::Refused { refusal: Refusal { retry_for: Some(retry_for), .. }, .. } => {
                let waited = refused_since.get_or_init(Instant::now).elapsed();
                let again = waited <= *retry_for || rejoining;
                if again && waited > Refusal::MOMENT {
                    say_refused.call_once(|| tracing::warn!("waiting, because {error}"));
                }
                again
            }
            _ => false,
        };
        self.dial_while(|| hello, retry).await
    }

    async fn dial_one<T: DeserializeOwned>(
        &self,
        address: &str,
        hello: &impl Serialize,
    ) -> Result<(Link, Welcome<T>), DialError> {
        let greeted = timeout(HELLO_TIMEOUT, self.greet(address, hello)).await;
        let (service, address) = (self.service, address.into());
        match greeted.unwrap_or(Err(LinkError::Silent(HELLO_TIMEOUT))) {
            Ok((link, Ok(welcome))) => {
                link.sender().keep_alive(welcome.lease);
                Ok((link, welcome))
            }
            Ok((_, Err(Refusal { reason: Refused::Standby, .. }))) => {
                Err(DialError::Unreachable { service, address, cause: LinkError::Standby })
            }
            Ok((_, Err(refusal))) => Err(DialError::Refused { service, address, refusal }),
            Err(
                cause @ (LinkError::Closed
                | LinkError::Silent(_)
                | LinkError::Full
                | LinkError::Io(_)),
            ) => Err(DialError::Unreachable { service, address, cause }),
            Err(cause) => Err(DialError::Mismatch { service, address, cause }),
        }
    }

    async fn greet<T: DeserializeOwned>(
        &self,
        address: &str,
        hello: &impl Serialize,
    ) -> Result<(Link, Greeting<T>), LinkError> {
        let socket = TcpStream::connect(address).await?;
        // Dialing a free local port can, by chance, connect a socket to itself and occupy the port.
        if socket.local_addr()? == socket.peer_addr()? {
            return Err(LinkError::Closed);
        }
        socket.set_nodelay(true)?;
        let mut stream: Box<dyn Stream> = match &self.credentials {
            Some(credentials) => Box::new(credentials.connect(socket).await?),
            None => Box::new(socket),
        };
        preamble::exchange(&mut stream, self.service, false).await?;
        let mut link = Link::new(stream, Some(address.into()));
        link.sender().send(hello);
        let greeting = link.recv().await?;
        Ok((link, greeting))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_port_that_has_just_closed_is_dialed_often() {
        // Bound, so that no one else takes the port, and not listening.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let (service, address) = (Service::Coordinator, socket.local_addr().unwrap().to_string());
        let endpoint = Endpoint { service, address: address.clone(), credentials: None };
        let Err(closed) = endpoint.dial::<()>(&()).await else { panic!("nothing listens") };
        let standby = DialError::Unreachable { service, address, cause: LinkError::Standby };
        assert_eq!(closed.longest_backoff(Duration::ZERO), RESTART_BACKOFF);
        assert_eq!(closed.longest_backoff(RESTART_TIME), LONGEST_BACKOFF);
        assert_eq!(standby.longest_backoff(Duration::ZERO), LONGEST_BACKOFF);
    }
}
