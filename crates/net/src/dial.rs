//! Reaching a server.

use crate::preamble::{self, Stream};
use crate::{Credentials, Link, LinkError, Service};
use redistinto_protocol::messages::{Greeting, Refusal, Welcome};
use serde::{Serialize, de::DeserializeOwned};
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

/// How long a server gets to accept a connection and answer its hello.
const HELLO_TIMEOUT: Duration = Duration::from_secs(5);

/// A server's address, and the credentials for it.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub service: Service,
    /// A host name or an address, with a port.
    pub address: String,
    pub credentials: Option<Credentials>,
}

#[derive(Debug, thiserror::Error)]
pub enum DialError {
    /// Trying again later may work.
    #[error("cannot reach the {service} at {address}: {cause}. Is it running there?")]
    Unreachable { service: Service, address: String, cause: LinkError },
    /// One side's settings or release must change.
    #[error("cannot use the {service} at {address}: {cause}")]
    Mismatch { service: Service, address: String, cause: LinkError },
    #[error("the {service} at {address} refused: {refusal}")]
    Refused { service: Service, address: String, refusal: Refusal },
}

/// Accepts `HOST:PORT`, without looking the host up.
pub fn check_address(text: &str) -> Result<String, String> {
    let plain = !text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '/');
    match text.rsplit_once(':') {
        Some((host, port)) if plain && !host.is_empty() && port.parse::<u16>().is_ok() => {
            Ok(text.into())
        }
        _ => Err("write a host and a port, such as 127.0.0.1:8000".into()),
    }
}

impl Endpoint {
    /// Connects, says `hello` and waits for the welcome. Heartbeats run from then on.
    pub async fn dial<T: DeserializeOwned>(
        &self,
        hello: &impl Serialize,
    ) -> Result<(Link, Welcome<T>), DialError> {
        let greeted = timeout(HELLO_TIMEOUT, self.greet(hello)).await;
        let (service, address) = (self.service, self.address.clone());
        match greeted.unwrap_or(Err(LinkError::Silent(HELLO_TIMEOUT))) {
            Ok((link, Ok(welcome))) => {
                link.sender().keep_alive(welcome.lease);
                Ok((link, welcome))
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

    /// Dials until the server is there, and logs once that it is waiting. A process that is
    /// `rejoining` also waits for the server to drop its earlier connection.
    pub async fn join<T: DeserializeOwned>(
        &self,
        hello: &impl Serialize,
        rejoining: bool,
    ) -> Result<(Link, Welcome<T>), DialError> {
        let (mut pause, mut refused_since) = (Duration::from_millis(2), None);
        let (mut warned, mut warned_of_refusal) = (false, false);
        loop {
            let error = match self.dial(hello).await {
                Ok(joined) => return Ok(joined),
                Err(error) => error,
            };
            match &error {
                DialError::Unreachable { service, address, cause } if !warned => {
                    warned = true;
                    tracing::warn!("waiting for the {service} at {address} ({cause})");
                }
                DialError::Unreachable { .. } => {}
                DialError::Refused {
                    refusal: Refusal { retry_for: Some(retry_for), .. }, ..
                } => {
                    let waited = refused_since.get_or_insert_with(Instant::now).elapsed();
                    if waited > *retry_for && !rejoining {
                        return Err(error);
                    }
                    if waited > Refusal::MOMENT && !std::mem::replace(&mut warned_of_refusal, true)
                    {
                        tracing::warn!("waiting, because {error}");
                    }
                }
                _ => return Err(error),
            }
            sleep(pause).await;
            pause = (2 * pause).min(Duration::from_millis(200));
        }
    }

    async fn greet<T: DeserializeOwned>(
        &self,
        hello: &impl Serialize,
    ) -> Result<(Link, Greeting<T>), LinkError> {
        let socket = TcpStream::connect(&self.address).await?;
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
        let mut link = Link::new(stream, true);
        link.sender().send(hello);
        let greeting = link.recv().await?;
        Ok((link, greeting))
    }
}
