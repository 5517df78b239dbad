//! Taking a scenario's steps on the in-process cluster. The transcript is the one that real
//! processes give.

use super::host::Host;
use super::read::Scenario;
use redistinto_core::cluster::{Cluster, EsiNode, Output, Settings};
use redistinto_core::planner::{Config, Policy};
use redistinto_protocol::console::{Answer, Command, Done, Reply};
use redistinto_protocol::lang::tr;
use redistinto_protocol::{Job, Label, Refused};
use redistinto_view::grammar::{Action, Step};
use redistinto_view::report::{Entry, Format, Report};
use std::ops::ControlFlow;
use std::time::Duration;

/// The most steps, events and replies in a run in process. Each tick of CPU is one event.
pub const ENTRIES: usize = 200_000;
/// The most ESIs in such a run.
pub const ESIS: usize = 1000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlayError {
    #[error("{}", tr!(
        "the scenario is too long for an exercise: it has over {ENTRIES} ticks and events, or over {ESIS} ESIs",
        "el escenario es demasiado largo para un ejercicio: tiene más de {ENTRIES} ticks y eventos, o más de {ESIS} ESI"
    ))]
    TooLong,
    #[error("{0}")]
    Script(String),
}

/// What a scenario does with a step, on real processes and in process alike.
pub enum Handling {
    /// The cluster carries it out.
    Perform,
    /// The cluster is not told, and this is the reply.
    Answer(Reply),
    /// The same, and the run ends here, without the last `settle`.
    Quit(Reply),
}

impl<H: Host> Scenario<H> {
    pub fn handling(&self, action: &Action<H::Script>) -> Handling {
        match action {
            Action::Console(Command::Quit) => Handling::Quit(Ok(Answer::Done(Done::Stopping))),
            Action::Console(Command::Resume) => Handling::Answer(done(tr!(
                "in a scenario, time passes only in `step` and `settle`",
                "en un escenario, el tiempo solo avanza con `step` y `settle`"
            ))),
            Action::StartInstance(name) if self.instances.iter().all(|(it, _)| it != name) => {
                Handling::Answer(refused(tr!(
                    "the scenario has no [[instance]] called {name}",
                    "el escenario no tiene ninguna [[instance]] llamada {name}"
                )))
            }
            _ => Handling::Perform,
        }
    }

    /// What `redistinto run` prints before its conclusion, and the report that has the charts.
    pub fn report(&self, format: Format) -> Result<(String, Report), PlayError> {
        let mut report = Report::new(&self.title, &self.policy.info(), &self.steps, format);
        let mut text = String::new();
        self.play(&self.policy, |entry| {
            text += &report.record(&entry);
            ControlFlow::Continue(())
        })?;
        Ok((text + &report.end(), report))
    }

    /// The servers with this scenario's settings, before its first step.
    pub fn cluster(&self) -> Cluster {
        self.cluster_under(&self.policy)
    }

    /// Runs to the end, or until `emit` breaks. The `policy` must have passed its check.
    pub(crate) fn play(
        &self,
        policy: &Policy,
        mut emit: impl FnMut(Entry<H::Script>) -> ControlFlow<()>,
    ) -> Result<(), PlayError> {
        self.refuse_if_long()?;
        let mut entries = 0..ENTRIES;
        let mut counted = |entry| match entries.next() {
            Some(_) => emit(entry).map_break(Ok),
            None => ControlFlow::Break(Err(PlayError::TooLong)),
        };
        self.play_on(&mut self.cluster_under(policy), &mut counted).break_value().unwrap_or(Ok(()))
    }

    /// Refuses at once what would reach the limit anyway. A `kill` or `quit` may cut a long job short.
    fn refuse_if_long(&self) -> Result<(), PlayError> {
        let esis = self.steps.iter().filter_map(|step| step.action.short_name()).count();
        let ticks = self.jobs().map(|step| step.job.cpu_ticks(self.policy.scale));
        let only_jobs = self.jobs().count() == self.steps.len();
        match esis > ESIS || (only_jobs && ticks.sum::<u64>() > ENTRIES as u64) {
            true => Err(PlayError::TooLong),
            false => Ok(()),
        }
    }

    /// Takes all the steps and the last `settle`, until `emit` breaks. It has no limit of its own.
    pub fn play_on(
        &self,
        cluster: &mut Cluster,
        emit: &mut impl FnMut(Entry<H::Script>) -> Flow,
    ) -> Flow {
        self.take_steps(&self.steps, cluster, emit)?;
        cluster.command(Command::Settle);
        drain(cluster, emit).map_continue(drop)
    }

    /// Takes these steps alone, with no `settle` after them. A `quit` breaks.
    pub fn take_steps(
        &self,
        steps: &[Step<H::Script>],
        cluster: &mut Cluster,
        emit: &mut impl FnMut(Entry<H::Script>) -> Flow,
    ) -> Flow {
        for step in steps {
            emit(Entry::Step(step.clone()))?;
            let reply = match self.handling(&step.action) {
                Handling::Quit(reply) => {
                    emit(Entry::Reply(step.clone(), reply))?;
                    return ControlFlow::Break(Ok(()));
                }
                Handling::Answer(reply) => reply,
                Handling::Perform => match self.perform(step, cluster) {
                    Ok(own) => match drain(cluster, emit)? {
                        // These are the words with which a real ESI exits.
                        Some(Err(cause)) if !step.is_console_command() => refused(tr!(
                            "the planner refused: {cause}",
                            "el planificador lo rechazó: {cause}"
                        )),
                        reply => reply.unwrap_or(own),
                    },
                    Err(error) => return ControlFlow::Break(Err(error)),
                },
            };
            emit(Entry::Reply(step.clone(), reply))?;
        }
        ControlFlow::Continue(())
    }

    /// Begins a step. Returns the reply that holds if the planner gives none.
    fn perform(&self, step: &Step<H::Script>, cluster: &mut Cluster) -> Result<Reply, PlayError> {
        match &step.action {
            Action::Console(command) => cluster.command(command.clone()),
            Action::Start { name, source, estimate, priority } => {
                let text = H::contents(name, source).map_err(PlayError::Script)?;
                cluster.start_esi(EsiNode::script(Label::new(name), text, *estimate, *priority));
            }
            Action::Job(job) => {
                let key = Job::key(&job.name).expect("the name was checked when it was read");
                let (name, scale) = (Label::new(&job.name), self.policy.scale);
                cluster.start_esi(EsiNode::job(name, key, self.job(job), scale));
            }
            Action::StartInstance(name) => {
                if !cluster.start_instance(name) {
                    return Ok(refused(tr!(
                        "{name} is running already",
                        "{name} ya está en ejecución"
                    )));
                }
            }
            Action::StopInstance(name) | Action::CrashInstance(name) => {
                if !cluster.stop_instance(name, matches!(step.action, Action::StopInstance(_))) {
                    return Ok(refused(tr!(
                        "no instance called {name} is running here",
                        "aquí no se ejecuta ninguna instancia llamada {name}"
                    )));
                }
            }
        }
        Ok(done(String::new()))
    }

    fn cluster_under(&self, policy: &Policy) -> Cluster {
        let checked = "the settings were checked when they were read";
        let coordinator = H::coordinator(&self.coordinator).expect(checked);
        let blocked_keys = H::planner(&self.planner).expect(checked).blocked_keys();
        let instances = self.instances.iter().map(|(_, table)| H::instance(table).expect(checked));
        Cluster::new(Settings {
            distribution: coordinator.distribution,
            layout: coordinator.layout().expect(checked),
            // Any length will do, because only ticks pass here and no seconds.
            lease: Duration::from_secs(10),
            planner: Config { policy: policy.clone(), blocked_keys, paused: true },
            instances: instances.map(|rules| (rules.name, rules.replacement)).collect(),
        })
    }
}

/// Breaks with the result of a run that ends early.
pub type Flow<T = ()> = ControlFlow<Result<(), PlayError>, T>;

/// Runs until nothing more happens. Returns the planner's reply, if it gave one.
fn drain<S>(cluster: &mut Cluster, emit: &mut impl FnMut(Entry<S>) -> Flow) -> Flow<Option<Reply>> {
    let mut last = None;
    for output in cluster.run() {
        match output {
            Output::Event(event) => emit(Entry::Event(event))?,
            Output::Reply(reply) => last = Some(reply),
            Output::Client(..) => unreachable!("a scenario has no lock clients"),
        }
    }
    ControlFlow::Continue(last)
}

fn done(text: String) -> Reply {
    Ok(Answer::Done(Done::Locally(text)))
}

fn refused(cause: String) -> Reply {
    Err(Refused::Locally(cause))
}
