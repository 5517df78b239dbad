//! A connection to a planner, for commands and events.

use redistinto_net::{DialError, Endpoint, HeartbeatThread, Link, LinkError};
use redistinto_protocol::console::{Command, Reply};
use redistinto_protocol::limits::UNSEEN_EVENTS;
use redistinto_protocol::messages::ToPlanner;
use redistinto_protocol::messages::operator::{News, Watch};
use redistinto_protocol::{RequestId, Scale};

pub struct Operator {
    /// How the planner's ticks become the units that people are shown.
    pub scale: Scale,
    link: Link,
    last_request: u64,
    events: u64,
    /// Sends heartbeats from another thread, so that the planner does not drop a watcher that is
    /// blocked on its own output.
    _heartbeat: Option<HeartbeatThread>,
}

impl Operator {
    pub async fn connect(planner: &Endpoint, watch: Watch) -> Result<Self, DialError> {
        let (link, welcome) = planner.dial::<Scale>(&ToPlanner::Operator(watch)).await?;
        let _heartbeat = (watch != Watch::Nothing).then(|| link.sender().heartbeat_thread());
        Ok(Self { scale: welcome.terms, link, last_request: 0, events: 0, _heartbeat })
    }

    /// Sends a command. Its reply comes from [`next`](Self::next), under the returned id.
    pub fn send(&mut self, command: Command) -> RequestId {
        self.last_request += 1;
        let id = RequestId(self.last_request);
        self.link.sender().send(&ToPlanner::Command(id, command));
        id
    }

    /// The next event or reply. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Result<News, LinkError> {
        let news = self.link.recv().await?;
        if matches!(news, News::Event(_)) {
            self.events += 1;
            if self.events.is_multiple_of(UNSEEN_EVENTS / 4) {
                self.link.sender().send(&ToPlanner::Seen(self.events));
            }
        }
        Ok(news)
    }

    /// Runs a command. Events and other replies that come before its own go to `meanwhile`.
    pub async fn call(
        &mut self,
        command: Command,
        mut meanwhile: impl FnMut(News),
    ) -> Result<Reply, LinkError> {
        let id = self.send(command);
        loop {
            match self.next().await? {
                News::Reply(answered, reply) if answered == id => return Ok(reply),
                other => meanwhile(other),
            }
        }
    }
}
