//! Keeps a connection to the planner, and reconnects when it is lost.

use super::publisher::Publisher;
use super::session::{PageCommand, Session};
use redistinto_console::Operator;
use redistinto_net::{DialError, Endpoint};
use redistinto_protocol::Refused;
use redistinto_protocol::console::{Command, Reply};
use redistinto_protocol::lang::{Lang, tr};
use redistinto_protocol::messages::operator::Watch;
use std::{sync::Arc, time::Duration};
use tokio::sync::{mpsc, oneshot};

const RECONNECT_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Live {
    pub publisher: Arc<Publisher>,
    commands: mpsc::Sender<PageCommand>,
}

impl Live {
    /// Tries to connect once, and then starts a task that keeps the connection up.
    pub async fn start(planner: Endpoint) -> Result<Self, DialError> {
        let dialed = match Operator::connect(&planner, Watch::History).await {
            Err(error @ (DialError::Mismatch { .. } | DialError::Refused { .. })) => {
                return Err(error);
            }
            dialed => dialed,
        };
        let (publisher, (commands, inbox)) = (Arc::<Publisher>::default(), mpsc::channel(1));
        tokio::spawn(follow(planner, dialed, publisher.clone(), inbox));
        Ok(Self { publisher, commands })
    }

    /// Returns when the command has taken effect.
    pub async fn command(&self, command: Command) -> Reply {
        let (reply, replied) = oneshot::channel();
        let _ = self.commands.send((command, reply)).await;
        replied.await.unwrap_or_else(|_| {
            Err(Refused::Locally(tr!(
                "the planner was lost before it answered",
                "se perdió la conexión con el planificador antes de que respondiera"
            )))
        })
    }
}

async fn follow(
    planner: Endpoint,
    mut dialed: Result<Operator, DialError>,
    publisher: Arc<Publisher>,
    mut commands: mpsc::Receiver<PageCommand>,
) {
    let (mut connections, mut warned) = (0, false);
    loop {
        let failure = match dialed {
            Ok(operator) => {
                (connections, warned) = (connections + 1, false);
                let session = Session::new(operator, &publisher, &mut commands);
                let Err(lost) = session.run(connections).await;
                Ok(lost)
            }
            Err(error) => Err(error),
        };
        let describe = || match &failure {
            Ok(lost) => tr!(
                "lost the planner at {}: {lost}",
                "se perdió la conexión con el planificador en {}: {lost}",
                planner.address
            ),
            Err(error) => error.to_string(),
        };
        let (trouble, logged) = (describe(), Lang::English.scope(describe));
        publisher.publish(Err(&trouble));
        let reconnect = async {
            tokio::time::sleep(RECONNECT_DELAY).await;
            // Warn only after the delay: when `up` stops, its planner goes a moment before it does.
            if !std::mem::replace(&mut warned, true) {
                tracing::warn!("{logged} (the live page waits for it)");
            }
            Operator::connect(&planner, Watch::History).await
        };
        // Refuse commands meanwhile: if the planner restarts, their ids name other ESIs.
        let refuse = async {
            while let Some((_, reply)) = commands.recv().await {
                let _ = reply.send(Err(Refused::Locally(trouble.clone())));
            }
        };
        dialed = tokio::select! {
            dialed = reconnect => dialed,
            () = refuse => return,
        };
    }
}
