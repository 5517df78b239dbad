//! Keeps a connection to the planner, and reconnects when it is lost.

use super::publisher::Publisher;
use super::session::{PageCommand, Session};
use redistinto_console::Operator;
use redistinto_launcher::Remote;
use redistinto_net::{DialError, Endpoint};
use redistinto_protocol::Refused;
use redistinto_protocol::console::{Command, Reply};
use redistinto_protocol::lang::{Lang, tr};
use redistinto_protocol::messages::operator::Watch;
use std::{sync::Arc, time::Duration};
use tokio::sync::{Mutex, mpsc, oneshot};

const RECONNECT_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Live {
    pub publisher: Arc<Publisher>,
    pub scenario: Option<Remote>,
    commands: mpsc::Sender<PageCommand>,
    /// Held during a `step`, because the planner would cut it short for the next one.
    stepping: Arc<Mutex<()>>,
}

impl Live {
    /// Tries to connect once, and then starts a task that keeps the connection up.
    pub async fn start(planner: Endpoint, scenario: Option<Remote>) -> Result<Self, DialError> {
        let dialed = match Operator::connect(&planner, Watch::History).await {
            Err(error @ (DialError::Mismatch { .. } | DialError::Refused { .. })) => {
                return Err(error);
            }
            dialed => dialed,
        };
        let (publisher, (commands, inbox)) = (Arc::<Publisher>::default(), mpsc::channel(1));
        tokio::spawn(follow(planner, dialed, publisher.clone(), inbox, scenario.clone()));
        Ok(Self { publisher, scenario, commands, stepping: Arc::default() })
    }

    /// Returns when the command has taken effect. It is refused if it names a `connection` to the
    /// planner that is not the present one.
    pub async fn command(&self, command: Command, connection: Option<u64>) -> Reply {
        let _turn = match command {
            Command::Step(_) => Some(self.stepping.lock().await),
            _ => None,
        };
        let (reply, replied) = oneshot::channel();
        let _ = self.commands.send(PageCommand { command, connection, reply }).await;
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
    mut scenario: Option<Remote>,
) {
    let (mut connections, mut warned) = (0, false);
    loop {
        let failure = match dialed {
            Ok(operator) => {
                (connections, warned) = (connections + 1, false);
                let session = Session::new(
                    operator,
                    connections,
                    &publisher,
                    &mut commands,
                    scenario.clone(),
                );
                let Err(lost) = session.run().await;
                Ok(lost)
            }
            Err(error) => Err(error),
        };
        if let Some(Remote { progress, .. }) = &mut scenario
            && progress.borrow().restarting
            && progress.wait_for(|progress| !progress.restarting).await.is_ok()
        {
            dialed = Operator::connect(&planner, Watch::History).await;
            continue;
        }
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
            while let Some(PageCommand { reply, .. }) = commands.recv().await {
                let _ = reply.send(Err(Refused::Locally(trouble.clone())));
            }
        };
        dialed = tokio::select! {
            dialed = reconnect => dialed,
            () = refuse => return,
        };
    }
}
