//! Takes a scenario's steps at the pace that a person sets, for `up SCENARIO --web`.

use crate::cluster::Cluster;
use crate::remote::{Control, Progress, Remote, Request};
use crate::scenario::{Scenario, Source};
use redistinto_console::{Operator, show};
use redistinto_exercise::scenario::{Handling, Move, Playback, Stride};
use redistinto_net::LinkError;
use redistinto_program::screen;
use redistinto_protocol::console::{Answer, Command, Done, Reply};
use redistinto_protocol::lang::tr;
use redistinto_protocol::messages::operator::News;
use redistinto_protocol::{Moment, Refused, Time};
use redistinto_view::describe;
use redistinto_view::grammar::{Action, Step};
use std::{collections::VecDeque, time::Duration};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until};

/// The time between two moves while it plays.
const MOVE_INTERVAL: Duration = Duration::from_millis(700);
const MAX_QUEUED: usize = 256;
/// How many steps a page is shown on each side of the current one.
const STEPS_AROUND: usize = 50;

/// It outlives a restart of the cluster, and so do its remotes.
pub struct Player {
    playback: Playback<Source>,
    inbox: mpsc::Receiver<Request>,
    /// Requests that came while another was being served.
    queue: VecDeque<Request>,
    progress: watch::Sender<Progress>,
    /// When the next move is due, if it is playing.
    next_move: Option<Instant>,
    /// Whoever waits for the restart that is under way.
    restarter: Option<oneshot::Sender<Reply>>,
}

impl Player {
    pub fn new(scenario: &Scenario) -> (Self, Remote) {
        let (requests, inbox) = mpsc::channel(1);
        let (progress, watched) =
            watch::channel(Progress { title: scenario.title.clone(), ..Progress::default() });
        let playback = Playback::new(&scenario.steps);
        let (queue, next_move, restarter) = Default::default();
        let player = Self { playback, inbox, queue, progress, next_move, restarter };
        (player, Remote { requests, progress: watched })
    }

    /// Brings a new cluster to the scenario's beginning: its first ESIs are there, at tick 0.
    pub async fn open(
        &mut self,
        cluster: &mut Cluster,
        operator: &mut Operator,
    ) -> Result<(), LinkError> {
        self.playback = Playback::new(&cluster.scenario.steps);
        self.progress.send_modify(|progress| progress.reply = None);
        while self.playback.current().is_some_and(starts_esi) {
            let now = self.now(operator).await?;
            self.make_move(cluster, operator, now, Stride::Unit).await?;
        }
        if let Some(restarter) = self.restarter.take() {
            let text = tr!("the scenario has started over", "el escenario volvió a empezar");
            let _ = restarter.send(Ok(Answer::Done(Done::Locally(text))));
        }
        self.publish();
        Ok(())
    }

    /// Serves the remotes, until one asks for a restart.
    pub async fn serve(
        &mut self,
        cluster: &mut Cluster,
        operator: &mut Operator,
    ) -> Result<(), LinkError> {
        while self.restarter.is_none() {
            if let Some(request) = self.queue.pop_front() {
                self.obey(request, cluster, operator).await?;
            } else {
                let due = self.next_move;
                tokio::select! {
                    news = operator.next() => show_event(operator, news?),
                    Some(request) = self.inbox.recv() => self.accept(request),
                    () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                        let goes_on = self.step(cluster, operator).await?;
                        self.next_move = self.next_move.filter(|_| goes_on).map(|_| Instant::now() + MOVE_INTERVAL);
                        self.publish();
                    }
                }
            }
        }
        Ok(())
    }

    async fn obey(
        &mut self,
        (control, asker): Request,
        cluster: &mut Cluster,
        operator: &mut Operator,
    ) -> Result<(), LinkError> {
        if !matches!(control, Control::Typed(_)) {
            self.next_move = None;
        }
        let has_steps = self.playback.current().is_some();
        let reply = match control {
            Control::Restart => {
                self.restarter = Some(asker);
                self.publish();
                return Ok(());
            }
            Control::Typed(line) => match cluster.scenario.parse_step(&line) {
                Ok(Some(step)) => {
                    cluster.perform(&step.action, operator, show(operator.scale)).await?
                }
                Ok(None) => Ok(Answer::Done(Done::Quietly)),
                Err(cause) => Err(Refused::Locally(cause)),
            },
            Control::Pace(Command::Resume) if has_steps => {
                self.next_move = Some(Instant::now());
                Ok(Answer::Done(Done::Resumed(self.now(operator).await?)))
            }
            Control::Pace(Command::Step(time)) if has_steps => {
                let mut moves = (0..).take_while(|made| Time::whole(*made) < time);
                while moves.next().is_some() && self.step(cluster, operator).await? {}
                self.call(operator, Command::Pause).await?
            }
            Control::Pace(Command::Settle) if has_steps => {
                self.run_to(usize::MAX, cluster, operator).await?
            }
            Control::RunTo(done) => self.run_to(done, cluster, operator).await?,
            Control::Pace(command) => self.call(operator, command).await?,
        };
        self.publish();
        // Ignore the error: the asker did not wait for the reply.
        let _ = asker.send(reply);
        Ok(())
    }

    /// One press of Step: a unit of time, or one other step, or a run of steps that start ESIs.
    /// Says whether it may go on.
    async fn step(
        &mut self,
        cluster: &mut Cluster,
        operator: &mut Operator,
    ) -> Result<bool, LinkError> {
        let before = self.now(operator).await?;
        while let Some(step) = self.playback.current().filter(|_| !self.is_interrupted()).cloned() {
            if !self.make_move(cluster, operator, before, Stride::Unit).await? {
                return Ok(false);
            }
            let shows_nothing_yet = match passes_time(&step) {
                true => self.now(operator).await? == before,
                false => starts_esi(&step) && self.playback.current().is_some_and(starts_esi),
            };
            if !shows_nothing_yet {
                return Ok(self.playback.current().is_some());
            }
        }
        Ok(false)
    }

    async fn run_to(
        &mut self,
        done: usize,
        cluster: &mut Cluster,
        operator: &mut Operator,
    ) -> Result<Reply, LinkError> {
        loop {
            let now = self.now(operator).await?;
            let stops = self.playback.done() >= done || self.is_interrupted();
            if stops || !self.make_move(cluster, operator, now, Stride::Whole).await? {
                return self.call(operator, Command::Pause).await;
            }
        }
    }

    /// Returns false if there was no move to make, or a `pause` cut it short.
    async fn make_move(
        &mut self,
        cluster: &mut Cluster,
        operator: &mut Operator,
        now: Moment,
        stride: Stride,
    ) -> Result<bool, LinkError> {
        let step = self.playback.current().cloned();
        let Some((step, Move { action, begins })) = step.zip(self.playback.next_move(now, stride))
        else {
            return Ok(false);
        };
        if begins {
            screen::show(format!("> {}", step.text));
            self.progress.send_modify(|progress| progress.reply = None);
        }
        let reply = match (cluster.scenario.handling(&action), action) {
            (Handling::Answer(reply) | Handling::Quit(reply), _) => reply,
            (_, Action::Console(command)) => self.call(operator, command).await?,
            (_, action) => cluster.perform(&action, operator, show(operator.scale)).await?,
        };
        let says_something = reply.is_err() || !(passes_time(&step) || starts_esi(&step));
        if self.playback.answered(&reply) && says_something {
            let text = describe::reply(&reply);
            screen::show(text.clone());
            self.progress.send_modify(|progress| progress.reply = Some((step.text, text)));
        }
        self.publish();
        Ok(!matches!(reply, Err(Refused::Interrupted(..))))
    }

    /// Pauses the planner, which someone may have resumed with `ctl`, and reads its clock.
    async fn now(&mut self, operator: &mut Operator) -> Result<Moment, LinkError> {
        match self.call(operator, Command::Pause).await? {
            Ok(Answer::Done(Done::Paused(now))) => Ok(now),
            other => unreachable!("`pause` was answered with {other:?}"),
        }
    }

    /// Runs a command. A request to pause or restart cuts it short.
    async fn call(
        &mut self,
        operator: &mut Operator,
        command: Command,
    ) -> Result<Reply, LinkError> {
        let id = operator.send(command);
        loop {
            tokio::select! {
                // Requests first, so that a pause is never overtaken by the next move.
                biased;
                Some(request) = self.inbox.recv() => {
                    if interrupts(&request) {
                        operator.send(Command::Pause);
                    }
                    self.accept(request);
                }
                news = operator.next() => match news? {
                    News::Reply(answered, reply) if answered == id => return Ok(reply),
                    news => show_event(operator, news),
                },
            }
        }
    }

    /// Queues a request. One that interrupts first cancels the moves that are waiting.
    fn accept(&mut self, request: Request) {
        if interrupts(&request) {
            for waiting in std::mem::take(&mut self.queue) {
                match interrupts(&waiting) || matches!(waiting.0, Control::Typed(_)) {
                    true => self.queue.push_back(waiting),
                    false => _ = waiting.1.send(Ok(Answer::Done(Done::Quietly))),
                }
            }
        }
        if self.queue.len() < MAX_QUEUED {
            return self.queue.push_back(request);
        }
        let _ = request.1.send(Err(Refused::Locally(tr!(
            "{MAX_QUEUED} commands are unanswered, which is the limit",
            "hay {MAX_QUEUED} comandos sin respuesta, que es el límite"
        ))));
    }

    fn is_interrupted(&self) -> bool {
        self.queue.iter().any(interrupts)
    }

    /// Wakes the remotes even if the progress is the same, because the cluster may have changed.
    fn publish(&self) {
        let (steps, done) = (self.playback.steps(), self.playback.done());
        let first = done.saturating_sub(STEPS_AROUND);
        let around = steps[first..].iter().take(2 * STEPS_AROUND);
        self.progress.send_modify(|progress| {
            progress.steps = around.map(|step| step.text.clone()).collect();
            (progress.first, progress.done, progress.total) = (first, done, steps.len());
            progress.playing = self.next_move.is_some();
            progress.restarting = self.restarter.is_some();
        });
    }
}

fn interrupts((control, _): &Request) -> bool {
    matches!(control, Control::Restart | Control::Pace(Command::Pause))
}

fn starts_esi(step: &Step<Source>) -> bool {
    matches!(step.action, Action::Start { .. } | Action::Job(_))
}

fn passes_time(step: &Step<Source>) -> bool {
    matches!(step.action, Action::Console(Command::Step(_) | Command::Settle))
}

/// A reply that no one waits for is to a `pause` of the player's own.
fn show_event(operator: &Operator, news: News) {
    if matches!(news, News::Event(_)) {
        show(operator.scale)(news);
    }
}
