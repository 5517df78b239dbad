//! One connection to a planner: its events, the pages' commands, and the snapshots.

use super::publisher::Publisher;
use redistinto_console::Operator;
use redistinto_launcher::Remote;
use redistinto_net::LinkError;
use redistinto_protocol::console::{Command, Query, Reply};
use redistinto_protocol::lang::tr;
use redistinto_protocol::limits::UNANSWERED;
use redistinto_protocol::messages::operator::News;
use redistinto_protocol::{Refused, RequestId};
use redistinto_view::page::{self, Model};
use serde_json::json;
use std::{collections::HashMap, convert::Infallible, time::Duration};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

/// The pause after a snapshot is this many times what it took, within these bounds. So a cluster
/// that is slow to describe is asked less often.
const PAUSE_FACTOR: u32 = 50;
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(5);

/// The planner drops a connection with too many unanswered requests, so each kind has its share.
const MAX_DETAILS: usize = 32;
const MAX_COMMANDS: usize = UNANSWERED - page::OVERVIEW.len() - MAX_DETAILS;

pub struct PageCommand {
    pub command: Command,
    /// The connection whose snapshot the page was showing, if the command depends on that.
    pub connection: Option<u64>,
    pub reply: oneshot::Sender<Reply>,
}

pub struct Session<'a> {
    operator: Operator,
    /// Numbers this connection, from 1.
    connection: u64,
    publisher: &'a Publisher,
    inbox: &'a mut mpsc::Receiver<PageCommand>,
    scenario: Option<Remote>,
    model: Model,
    /// The unanswered commands of pages, and requests for details.
    commands: HashMap<RequestId, oneshot::Sender<Reply>>,
    details: HashMap<RequestId, Query>,
    /// How many questions of the overview are unanswered.
    overview: usize,
    /// Whether a page's command has finished, or the scenario has moved, since the last snapshot began.
    stale: bool,
}

impl<'a> Session<'a> {
    pub fn new(
        operator: Operator,
        connection: u64,
        publisher: &'a Publisher,
        inbox: &'a mut mpsc::Receiver<PageCommand>,
        scenario: Option<Remote>,
    ) -> Self {
        let (model, commands, details, overview, stale) = Default::default();
        Self {
            operator,
            connection,
            publisher,
            inbox,
            scenario,
            model,
            commands,
            details,
            overview,
            stale,
        }
    }

    /// Publishes snapshots until the planner is lost.
    pub async fn run(mut self) -> Result<Infallible, LinkError> {
        loop {
            if self.publisher.pages() == 0 {
                self.publisher.clear();
                self.serve_until(None, |it| it.publisher.pages() > 0).await?;
            }
            let started = Instant::now();
            // Read first, so that no step is shown as done before its effects are.
            let progress = self.scenario.as_mut().map(|it| it.progress.borrow_and_update().clone());
            (self.overview, self.stale, self.model.refusal) = (page::OVERVIEW.len(), false, None);
            page::OVERVIEW.into_iter().for_each(|question| _ = self.operator.send(question));
            self.serve_until(None, |it| it.overview == 0).await?;
            // With a timeout, so that a frozen instance does not freeze the page.
            self.serve_until(Some(started + MIN_PAUSE), |it| it.stale || it.details.is_empty())
                .await?;
            if !self.scenario.as_ref().is_some_and(|it| it.progress.borrow().restarting) {
                self.publisher.publish(self.model.snapshot(self.connection).map(|mut snapshot| {
                    snapshot["scenario"] = json!(progress);
                    snapshot
                }));
            }

            let took = if self.details.is_empty() { started.elapsed() } else { Duration::ZERO };
            let pause = (took * PAUSE_FACTOR).clamp(MIN_PAUSE, MAX_PAUSE);
            // A command ends the pause: whoever pressed the button is waiting to see its effect.
            self.serve_until(Some(Instant::now() + pause), |it| it.stale).await?;
        }
    }

    /// Handles events, replies and the pages' commands until `done`, or until the deadline.
    async fn serve_until(
        &mut self,
        deadline: Option<Instant>,
        done: fn(&Self) -> bool,
    ) -> Result<(), LinkError> {
        while !done(self) {
            tokio::select! {
                news = self.operator.next() => match news? {
                    News::Event(event) => self.model.record(event),
                    News::Reply(id, reply) => self.answered(id, reply),
                },
                Some(command) = self.inbox.recv() => self.forward(command),
                Some(()) = moved(&mut self.scenario) => self.stale = true,
                () = self.publisher.page_opened.notified() => {}
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => break,
            }
        }
        Ok(())
    }

    fn forward(&mut self, PageCommand { command, connection, reply }: PageCommand) {
        let refusal = if connection.is_some_and(|shown| shown != self.connection) {
            tr!(
                "the planner may have restarted since that was shown, so nothing was done",
                "el planificador pudo reiniciarse desde que se mostró eso, así que no se hizo nada"
            )
        } else if self.commands.len() >= MAX_COMMANDS {
            tr!(
                "{MAX_COMMANDS} commands are unanswered, which is the limit",
                "hay {MAX_COMMANDS} comandos sin respuesta, que es el límite"
            )
        } else {
            return drop(self.commands.insert(self.operator.send(command), reply));
        };
        let _ = reply.send(Err(Refused::Locally(refusal)));
    }

    fn answered(&mut self, id: RequestId, reply: Reply) {
        if let Some(page) = self.commands.remove(&id) {
            self.stale = true;
            return drop(page.send(reply));
        }
        match self.details.remove(&id) {
            // An instance that has just left refuses, and the next overview says that it is down.
            Some(_) if reply.is_err() => return,
            Some(_) => {}
            None => self.overview -= 1,
        }
        for query in self.model.update(reply) {
            if self.details.len() < MAX_DETAILS && !self.details.values().any(|it| *it == query) {
                self.details.insert(self.operator.send(Command::Ask(query.clone())), query);
            }
        }
    }
}

/// Waits for a change in the scenario's progress, if there is a scenario.
async fn moved(scenario: &mut Option<Remote>) -> Option<()> {
    scenario.as_mut()?.progress.changed().await.ok()
}
