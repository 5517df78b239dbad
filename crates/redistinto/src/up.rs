//! `redistinto up`: a whole cluster behind one console.

use crate::ctl::planner_lost;
use crate::init::example;
use clap::Args;
use redistinto_console::{Console, Operator, SavedTerminal, is_interactive, show};
use redistinto_launcher::{
    Cluster, Control, NODE_COMMANDS, Options, Player, Remote, Site, Trial, play,
};
use redistinto_net::{Endpoint, LinkError, check_address};
use redistinto_program::{Code, Fatal, Stop, screen};
use redistinto_protocol::Refused;
use redistinto_protocol::console::{Answer, Command, Done, Query};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::messages::operator::Watch;
use redistinto_protocol::text::shown;
use redistinto_settings::ServerArgs;
use redistinto_view::describe;
use redistinto_view::grammar::{self, Action, STEPS};
use redistinto_view::report::Entry;
use redistinto_web::{Listener, Pages};
use std::path::{Path, PathBuf};

/// Start a coordinator, a planner and an instance, and give a console
#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  redistinto up\n  redistinto up deadlock.toml --web\n  redistinto up --set coordinator.delay_ms=500\n  redistinto up --failover"
)]
pub struct Up {
    /// A scenario, or the name of an example; its steps run first, but with --web they wait at tick 0
    scenario: Option<PathBuf>,
    /// Keep the data here [default: data, or a temporary folder with a scenario]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Set aside what an earlier run left in the data folder
    #[arg(long)]
    fresh: bool,
    /// Start three nodes on a temporary etcd, to try failover; needs the program `etcd`
    #[arg(long, conflicts_with_all = ["scenario", "data", "fresh"])]
    failover: bool,
    /// Also serve the live page and the token demonstration; loopback only [default: 127.0.0.1:8002]
    #[arg(long, value_name = "HOST:PORT", num_args = 0..=1)]
    #[arg(default_missing_value = redistinto_web::DEFAULT_ADDRESS)]
    web: Option<String>,
    /// Also serve the HTTP API for locks and values; beyond loopback only with credentials
    #[arg(long, env = "REDISTINTO_HTTP", value_name = "HOST:PORT", value_parser = check_address)]
    http: Option<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    servers: ServerArgs,
}

impl Up {
    pub async fn run(mut self) -> Result<Code, Fatal> {
        let web = match self.web_address()? {
            Some(address) => Some(Listener::bind(&address, "--web").await?),
            None => None,
        };
        let scenario = match self.scenario.as_deref().and_then(example) {
            Some((name, text)) => {
                screen::print(tr!(
                    "there is no {name} here, so this is the example of that name; `redistinto init DIR` writes them all",
                    "aquí no hay ningún {name}, así que se usa el ejemplo de ese nombre; `redistinto init DIR` los escribe todos"
                ))?;
                self.options.load_text(name, &text)?
            }
            None => self.options.load(self.scenario.as_slice(), &[])?,
        };
        let mut stop = Stop::listen(false)?;
        let site = Site {
            coordinator: self.servers.member.coordinator,
            planner: self.servers.planner,
            http: self.http,
            data: self.data.or_else(|| self.scenario.is_none().then(|| "data".into())),
            fresh: self.fresh,
            credentials: self.servers.member.common.credentials,
            polling: self.servers.member.common.polling,
            repeatable: self.scenario.is_some(),
            has_console: true,
        };
        let terminal = SavedTerminal::of_stdin();
        if self.failover {
            let mut trial = Trial::new(scenario, site)?;
            let ended = tokio::select! {
                ended = serve_trial(&mut trial, web) => ended,
                () = stop.requested() => Ok(()),
            };
            drop(terminal);
            trial.stop().await;
            return ended.map(|()| Code::Done);
        }
        let mut cluster = Cluster::new(scenario, site)?;
        let ended = tokio::select! {
            ended = serve(&mut cluster, web) => ended,
            () = stop.requested() => Ok(()),
        };
        drop(terminal);
        let saved = cluster.stop().await;
        ended.map(|()| if saved { Code::Done } else { Code::Failed })
    }

    fn web_address(&mut self) -> Result<Option<String>, Fatal> {
        let Some(mut address) = self.web.take() else { return Ok(None) };
        if let Err(cause) = check_address(&address) {
            // In `up --web deadlock.toml`, the word after the flag is the scenario.
            let path = Path::new(&address);
            if self.scenario.is_some() || !(path.is_file() || example(path).is_some()) {
                let given = shown(path);
                let refusal = tr!(
                    "`--web {given}` names no address and no scenario: {cause}",
                    "`--web {given}` no es una dirección ni un escenario: {cause}"
                );
                return Err(Code::Usage.because(refusal));
            }
            let scenario = std::mem::replace(&mut address, redistinto_web::DEFAULT_ADDRESS.into());
            self.scenario = Some(scenario.into());
        }
        Ok(Some(address))
    }
}

async fn serve(cluster: &mut Cluster, web: Option<Listener>) -> Result<(), Fatal> {
    let planner = cluster.start().await?;
    let web = match web {
        Some(listener) if cluster.site.repeatable => {
            return serve_scenario(cluster, planner, listener).await;
        }
        Some(listener) => Some(listener.start(planner.clone(), None).await?),
        None => None,
    };
    if !prepare(cluster, &planner, web).await? {
        return Ok(());
    }
    let mut operator = Operator::connect(&planner, Console::watch()).await?;
    match run_console(cluster, &mut operator).await {
        Err(cause) if !cluster.planner_quit().await => Err(planner_lost(cause)),
        _ => Ok(()),
    }
}

/// A scenario that waits at tick 0, for the page or the console to move it.
async fn serve_scenario(
    cluster: &mut Cluster,
    mut planner: Endpoint,
    web: Listener,
) -> Result<(), Fatal> {
    let (mut player, remote) = Player::new(&cluster.scenario);
    let mut watcher = open(&mut player, cluster, &planner).await?;
    announce(
        &cluster.site,
        &cluster.api,
        Some(web.start(planner.clone(), Some(remote.clone())).await?),
    )?;
    let mut console = Console::open(STEPS);
    console.leaves_pace_to_caller = true;
    loop {
        // The player prints the events, in order with the steps that cause them.
        let mut operator = Operator::connect(&planner, Watch::Nothing).await?;
        let restarts = tokio::select! {
            served = player.serve(cluster, &mut watcher) => served.map(|()| true),
            quit = relay_console(&mut console, &mut operator, &remote) => quit.map(|()| false),
        };
        match restarts {
            Ok(true) => screen::show(tr!("starting over", "volviendo a empezar")),
            Err(cause) if !cluster.planner_quit().await => return Err(planner_lost(cause)),
            _ => return Ok(()),
        }
        planner = cluster.restart().await?;
        watcher = open(&mut player, cluster, &planner).await?;
    }
}

/// Takes a new cluster to the scenario's beginning, and returns the player's connection.
async fn open(
    player: &mut Player,
    cluster: &mut Cluster,
    planner: &Endpoint,
) -> Result<Operator, Fatal> {
    let mut operator = Operator::connect(planner, Console::watch()).await?;
    start_earlier_instances(cluster, &mut operator).await.map_err(planner_lost)?;
    player.open(cluster, &mut operator).await.map_err(planner_lost)?;
    Ok(operator)
}

/// The planner's console. Steps, and the commands that move time, go to the player.
async fn relay_console(
    console: &mut Console,
    operator: &mut Operator,
    player: &Remote,
) -> Result<(), LinkError> {
    while let Some(line) = console.run(operator).await? {
        let pace = grammar::parse(&line, STEPS).ok().flatten();
        // These can take long, and the user must be able to type `pause` meanwhile.
        let is_slow = matches!(pace, Some(Command::Step(_) | Command::Settle));
        let reply = player.send(pace.map_or(Control::Typed(line), Control::Pace)).await;
        if is_slow && is_interactive() {
            tokio::spawn(async { screen::show(describe::reply(&reply.await)) });
        } else {
            console.print(&reply.await);
        }
    }
    Ok(())
}

/// The planner's console, with the commands that stop and start nodes.
async fn serve_trial(trial: &mut Trial, web: Option<Listener>) -> Result<(), Fatal> {
    let planner = trial.start().await?;
    let web = match web {
        Some(listener) => Some(listener.start(planner.clone(), None).await?),
        None => None,
    };
    announce(&trial.site, trial.apis(), web)?;
    screen::print(pick(
        "Try `crash-node 1`. To reach this cluster from another terminal, run",
        "Pruebe `crash-node 1`. Para usar este clúster desde otra terminal, ejecute",
    ))?;
    screen::print(format!("  export REDISTINTO_COORDINATOR={}", trial.site.coordinator))?;
    let mut operator = Operator::connect(&planner, Console::watch()).await?;
    let mut console = Console::open(NODE_COMMANDS);
    while let Some(line) = console.run(&mut operator).await.map_err(planner_lost)? {
        let done = trial.perform(&line).await;
        console
            .print(&done.map(|text| Answer::Done(Done::Locally(text))).map_err(Refused::Locally));
    }
    Ok(())
}

fn announce<'a>(
    Site { coordinator, planner, .. }: &Site,
    apis: impl IntoIterator<Item = &'a String>,
    web: Option<Pages>,
) -> Result<(), Fatal> {
    screen::drain();
    screen::print(format!("listening on {coordinator}"))?;
    screen::print(tr!(
        "the planner is on {planner}; `help` lists the commands",
        "el planificador está en {planner}; `ayuda` muestra los comandos"
    ))?;
    apis.into_iter().try_for_each(|url| screen::print(format!("serving the HTTP API on {url}")))?;
    web.map_or(Ok(()), |web| {
        screen::print(tr!("the live page is on {}", "la página en vivo está en {}", web.url()))
    })
}

/// Brings back the instances of earlier runs and takes the scenario's steps. Returns false if
/// those end in `quit`.
async fn prepare(
    cluster: &mut Cluster,
    planner: &Endpoint,
    web: Option<Pages>,
) -> Result<bool, Fatal> {
    let watch = if cluster.site.repeatable { Watch::Everything } else { Watch::Nothing };
    let mut operator = Operator::connect(planner, watch).await?;
    start_earlier_instances(cluster, &mut operator).await.map_err(planner_lost)?;
    announce(&cluster.site, &cluster.api, web)?;
    let scale = operator.scale;
    let print = |entry: Entry<_>| _ = entry.describe(scale).map(screen::print);
    play(cluster, &mut operator, print).await.map_err(planner_lost)
}

async fn start_earlier_instances(
    cluster: &mut Cluster,
    operator: &mut Operator,
) -> Result<(), LinkError> {
    let known = operator.call(Command::Ask(Query::Instances), drop).await?;
    if let Ok(Answer::Instances(known)) = known {
        for instance in known.into_iter().filter(|instance| !instance.connected) {
            if cluster.has_folder(&instance.name) {
                cluster.perform(&Action::StartInstance(instance.name), operator, drop).await?.ok();
            }
        }
    }
    Ok(())
}

/// The planner's console, with a scenario's steps as extra commands.
async fn run_console(cluster: &mut Cluster, operator: &mut Operator) -> Result<(), LinkError> {
    let (mut console, show) = (Console::open(STEPS), show(operator.scale));
    while let Some(line) = console.run(operator).await? {
        match cluster.scenario.parse_step(&line) {
            Ok(Some(step)) => console.print(&cluster.perform(&step.action, operator, show).await?),
            Ok(None) => {}
            Err(cause) => console.print(&Err(Refused::Locally(cause))),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::{Command, FromArgMatches};

    #[test]
    fn the_web_flag_may_come_before_the_scenario() {
        let read = |words: &[&str]| {
            let matches = Up::augment_args(Command::new("up")).no_binary_name(true);
            let mut up = Up::from_arg_matches(&matches.get_matches_from(words)).unwrap();
            (up.web_address().unwrap(), up.scenario)
        };
        let default = Some(redistinto_web::DEFAULT_ADDRESS.to_string());
        assert_eq!(read(&["--web"]), (default.clone(), None));
        assert_eq!(read(&["--web", "Cargo.toml"]), (default, Some("Cargo.toml".into())));
        assert_eq!(read(&["--web", "[::1]:9", "a"]), (Some("[::1]:9".into()), Some("a".into())));
    }
}
