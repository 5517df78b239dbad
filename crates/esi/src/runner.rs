//! The ESI's process: two connections, and one statement for each order.

use crate::{Settings, spool};
use redistinto_core::esi::{Runner, Script};
use redistinto_net::BusyPoll;
use redistinto_net::{DialError, Endpoint, Link, Service};
use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::Label;
use redistinto_protocol::event::Ending;
use redistinto_protocol::lang::{counted, pick, tr};
use redistinto_protocol::messages::esi::{Arrival, Order, Work};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator, ToPlanner, Welcome};
use redistinto_protocol::text::printable;
use redistinto_protocol::text::shown;
use redistinto_view::{describe, grammar::job_key};
use serde::{Serialize, de::DeserializeOwned};
use std::fs::File;
use std::io;
use std::{path::Path, time::Duration};
use tokio::time::{Instant, sleep};

/// How long an ESI waits for a server that may have been started a moment after it.
const START_TIMEOUT: Duration = Duration::from_secs(2);

/// Runs or checks a script, and says how it ended.
pub async fn run(settings: Settings) -> Result<Code, Fatal> {
    let path = settings.script.as_deref().unwrap_or(Path::new("-"));
    let name = match (&settings.label, &settings.job) {
        (Some(name), _) | (None, Some((name, _))) => printable(name).to_string(),
        (None, None) if path == "-" => "stdin".into(),
        (None, None) => shown(path),
    };
    let unreadable = |error| {
        Code::Usage.because(tr!(
            "cannot read the script {name}: {error}",
            "no se puede leer el script {name}: {error}"
        ))
    };
    let script = || open(path).map(Script::read).map_err(unreadable);
    if settings.check {
        return check(script()?, &name).map_err(unreadable);
    }
    let script = settings.job.is_none().then(script).transpose()?;
    let runner = script.map(Runner::new).transpose().map_err(unreadable)?;
    let work = match (&settings.job, &runner) {
        (Some((_, job)), _) => Work::Job(job.clone()),
        (None, Some(runner)) if runner.is_empty() => Work::Nothing,
        (None, _) => Work::Script { estimate: settings.estimate, priority: settings.priority },
    };

    let (coordinator, planner) =
        (settings.servers.member.coordinator()?, settings.servers.planner()?);
    let give_up = Instant::now() + START_TIMEOUT;
    let (mut coordinator, Welcome { terms: Terms { secret, .. }, .. }) =
        dial(&coordinator, &ToCoordinator::Hello(Role::Esi), give_up).await?;
    let watched = screen::is_watched();
    let arrival = ToPlanner::Esi(Arrival { secret, name: label(&name), work, watched });
    let lost = |server, cause| {
        Code::Unreachable.because(tr!(
            "{name}: lost the {server}: {cause}",
            "{name}: se perdió la conexión con el {server}: {cause}"
        ))
    };
    let (mut planner, Welcome { terms: scale, .. }) = tokio::select! {
        planner = dial(&planner, &arrival, give_up) => planner?,
        Err(cause) = coordinator.recv::<()>() => return Err(lost(Service::Coordinator, cause)),
    };
    // A job has a statement for each tick, and only the planner knows how long a tick is.
    let mut runner = match (runner, &settings.job) {
        (Some(runner), _) => runner,
        (None, Some((name, job))) => {
            let key = job_key(name).map_err(|cause| Code::Usage.because(cause))?;
            Runner::new(Script::job(key, job.cpu_ticks(scale))).map_err(unreadable)?
        }
        (None, None) => unreachable!("without a job, the script was opened above"),
    };

    let mut me = "ESI".to_string();
    let busy_poll = BusyPoll::new(settings.servers.member.common.polling.micros());
    let ending = loop {
        // The coordinator never speaks to an ESI; listening keeps the connection alive.
        let order = tokio::select! {
            biased;
            order = busy_poll.wait(planner.recv()) => order.map_err(|cause| lost(Service::Planner, cause))?,
            Err(cause) = coordinator.recv::<()>() => return Err(lost(Service::Coordinator, cause)),
        };
        match order {
            Order::Admitted(id) => {
                me = format!("ESI {id}");
                screen::print(format!("{me}: {name}"))?;
            }
            Order::Refused(reason) => {
                // A restarted coordinator does not know this ESI either, which is no fault of its settings.
                coordinator
                    .ready::<()>()
                    .await
                    .map_err(|cause| lost(Service::Coordinator, cause))?;
                return Err(Code::Usage.because(tr!(
                    "the planner refused: {reason}",
                    "el planificador lo rechazó: {reason}"
                )));
            }
            Order::Changed(event) => {
                describe::own_change(&event, scale).into_iter().for_each(screen::show);
            }
            Order::Ended(ending) => break ending,
            Order::Next | Order::Again => {
                let unexpected = || {
                    Code::Failed.because(pick(
                        "the planner gave an order past the script's end",
                        "el planificador dio una orden después del final del script",
                    ))
                };
                let instruction = runner.obey(&order).ok_or_else(unexpected)?;
                if let (true, Ok(statement)) = (watched, &instruction.statement) {
                    screen::show(format!("{:>4}  {statement}", instruction.line));
                }
                coordinator.sender().send(&ToCoordinator::Esi(instruction));
                runner.read_ahead().map_err(unreadable)?;
            }
        }
    };
    screen::drain();
    conclude(&me, &name, ending)
}

fn conclude(me: &str, name: &str, ending: Ending) -> Result<Code, Fatal> {
    match ending {
        Ending::Finished => {
            screen::print(tr!("{me} finished", "{me} finalizado")).map(|()| Code::Done)
        }
        Ending::Killed => screen::print(tr!("{me} killed", "{me} matado")).map(|()| Code::Failed),
        Ending::Aborted { line, failure, .. } => {
            screen::print(tr!("{me} aborted: {}", "{me} abortado: {}", failure.kind.name()))?;
            Err(Code::Failed.because(format!("{name}:{line}: {failure}")))
        }
        Ending::Lost => Err(Code::Unreachable.because(tr!(
            "{name}: {me} lost the coordinator",
            "{name}: {me} perdió la conexión con el coordinador"
        ))),
    }
}

/// A long path loses its start, since its end says more.
fn label(name: &str) -> Label {
    match name.char_indices().nth_back(80) {
        Some((at, _)) => Label::new(&format!("…{}", &name[at..])),
        None => Label::new(name),
    }
}

fn open(path: &Path) -> io::Result<File> {
    if path == "-" {
        return spool(io::stdin());
    }
    let file = File::open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { spool(file) }
}

fn check(script: Script, name: &str) -> io::Result<Code> {
    let (mut good, mut bad) = (0_u64, 0_u64);
    let say = |line| screen::print(line).map_err(io::Error::other);
    for line in script {
        match line? {
            (_, Ok(_)) => good += 1,
            (line, Err(failure)) => {
                bad += 1;
                say(format!("{name}:{line}: {failure}"))?;
            }
        }
    }
    let (statements, lines) = (
        counted(good, ["statement", "statements"], ["sentencia", "sentencias"]),
        counted(bad, ["bad line", "bad lines"], ["línea inválida", "líneas inválidas"]),
    );
    say(format!("{name}: {statements}, {lines}"))?;
    Ok(if bad == 0 { Code::Done } else { Code::Failed })
}

async fn dial<T: DeserializeOwned>(
    server: &Endpoint,
    hello: &impl Serialize,
    give_up: Instant,
) -> Result<(Link, Welcome<T>), DialError> {
    loop {
        match server.dial(hello).await {
            Err(DialError::Unreachable { .. }) if Instant::now() < give_up => {}
            done => return done,
        }
        sleep(Duration::from_millis(50)).await;
    }
}
