//! Reading the coordinator's requests, a turn's worth at a time.

use redistinto_net::{Link, LinkError, StandbyProbe};
use redistinto_protocol::messages::instance::{Hello, Request};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator, Welcome};
use std::future::poll_fn;
use std::io;
use std::task::Poll;

/// The most requests in one turn.
pub const TURN_REQUESTS: usize = 1024;

pub enum Disconnect {
    Link(LinkError),
    Disk(io::Error),
    /// The coordinator was silent, and the one that has taken over has welcomed this instance.
    Replaced(Box<(Link, Welcome<Terms>)>),
}

/// A connection to the coordinator, and the watch for its successor.
pub struct Connection {
    pub link: Link,
    pub probe: StandbyProbe,
    /// What to say to that successor.
    pub hello: Hello,
}

impl Connection {
    async fn recv(&mut self) -> Result<Request, Disconnect> {
        let Self { link, probe, hello } = self;
        poll_fn(|cx| match link.poll_recv(cx) {
            Poll::Ready(request) => Poll::Ready(request.map_err(Disconnect::Link)),
            Poll::Pending => probe
                .poll(cx, link, || ToCoordinator::Hello(Role::Instance(hello.clone())))
                .map(|joined| Err(Disconnect::Replaced(joined.into()))),
        })
        .await
    }

    /// Waits for a request unless there is one already, and adds all that have come.
    pub async fn at_least_one(&mut self, requests: &mut Vec<Request>) -> Result<(), Disconnect> {
        if requests.is_empty() {
            requests.push(self.recv().await?);
        }
        self.take_ready(requests).await
    }

    /// Adds the requests that have come, after the runtime has looked at the socket.
    pub async fn look_for_more(&mut self, requests: &mut Vec<Request>) -> Result<(), Disconnect> {
        tokio::task::yield_now().await;
        self.take_ready(requests).await
    }

    async fn take_ready(&mut self, requests: &mut Vec<Request>) -> Result<(), Disconnect> {
        while requests.len() < TURN_REQUESTS
            && let Some(request) = self.link.ready().await.map_err(Disconnect::Link)?
        {
            requests.push(request);
        }
        Ok(())
    }
}
