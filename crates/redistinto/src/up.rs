//! `redistinto up`: a whole cluster behind one console.

use crate::ctl::planner_lost;
use crate::launch::{Cluster, Happening, Site, play};
use crate::report;
use crate::scenario::{Action, GRAMMAR, Options, Scenario, Step};
use clap::Args;
use redistinto_host::settings::Reach;
use redistinto_host::{Code, Fatal, Stop, screen};
use redistinto_planner::console::{Console, Extras, Grammar, Operator, SavedTerminal};
use redistinto_protocol::console::{Answer, Command, Query, Reply};
use redistinto_protocol::messages::operator::{News, Watch};
use redistinto_protocol::net::{Endpoint, LinkError};
use std::path::PathBuf;

/// Start a coordinator, a planner and an instance, and give a console
#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  redistinto up\n  redistinto up deadlock.toml\n  redistinto up --set coordinator.delay_ms=500"
)]
pub struct Up {
    /// A scenario whose steps run first, in a temporary folder; the console then starts paused
    scenario: Option<PathBuf>,
    /// Keep the data here [default: data, or a temporary folder with a scenario]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Set aside what an earlier run left in the data folder
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    reach: Reach,
}

impl Up {
    pub async fn run(self) -> Result<Code, Fatal> {
        let scenario = Scenario::load(self.scenario.as_slice(), &self.options)?;
        let mut stop = Stop::listen(false)?;
        let site = Site {
            coordinator: self.reach.member.coordinator,
            planner: self.reach.planner,
            data: self.data.or_else(|| self.scenario.is_none().then(|| "data".into())),
            fresh: self.fresh,
            credentials: self.reach.member.common.credentials,
            repeatable: self.scenario.is_some(),
        };
        let mut cluster = Cluster::new(scenario, site)?;
        let terminal = SavedTerminal::of_stdin();
        let ended = tokio::select! {
            ended = attend(&mut cluster) => ended,
            () = stop.requested() => Ok(()),
        };
        drop(terminal);
        let saved = cluster.stop().await;
        ended.map(|()| if saved { Code::Done } else { Code::Failed })
    }
}

async fn attend(cluster: &mut Cluster) -> Result<(), Fatal> {
    let planner = cluster.start().await?;
    if !prepare(cluster, &planner).await? {
        return Ok(());
    }
    let mut operator = Operator::connect(&planner, Console::<()>::watch()).await?;
    let attended = Console::open(Steps(cluster)).attend(&mut operator).await;
    match attended {
        Err(cause) if !cluster.planner_quit().await => Err(planner_lost(cause)),
        _ => Ok(()),
    }
}

/// Brings back the instances of earlier runs and takes the scenario's steps. Returns false if
/// those end in `quit`.
async fn prepare(cluster: &mut Cluster, planner: &Endpoint) -> Result<bool, Fatal> {
    let watch = if cluster.site().repeatable { Watch::Everything } else { Watch::Nothing };
    let mut operator = Operator::connect(planner, watch).await?;
    let known = operator.call(Command::Ask(Query::Instances), drop).await.map_err(planner_lost)?;
    if let Ok(Answer::Instances(known)) = known {
        for instance in known.into_iter().filter(|instance| !instance.connected) {
            if cluster.has_folder(&instance.name) {
                let start = Action::StartInstance(instance.name);
                cluster.perform(&start, &mut operator, drop).await.map_err(planner_lost)?.ok();
            }
        }
    }
    screen::drain();
    let Site { coordinator, planner, .. } = cluster.site();
    screen::print(format!("listening on {coordinator}"))?;
    screen::print(format!("the planner is on {planner}; `help` lists the commands"))?;
    let tell = |happening: Happening| _ = report::write_words(&mut std::io::stdout(), &happening);
    play(cluster, &mut operator, tell).await.map_err(planner_lost)
}

/// A scenario's own steps, at the console.
struct Steps<'a>(&'a mut Cluster);

impl Extras for Steps<'_> {
    const GRAMMAR: &'static [Grammar] = GRAMMAR;

    async fn run(
        &mut self,
        line: &str,
        operator: &mut Operator,
        show: fn(News),
    ) -> Result<Reply, LinkError> {
        match Step::parse(line, &self.0.scenario().scripts) {
            Ok(Some(step)) => self.0.perform(&step.action, operator, show).await,
            Ok(None) => Ok(Ok(Answer::Done(String::new()))),
            Err(cause) => Ok(Err(cause)),
        }
    }
}
