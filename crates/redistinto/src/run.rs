//! `redistinto run`: a scenario on real processes, from start to end.

use crate::ctl::planner_lost;
use crate::launch::{Cluster, Happening, Site, play};
use crate::report::{self, Summary};
use crate::scenario::{Options, Scenario};
use clap::Args;
use redistinto_host::{Code, Fatal, Stop};
use redistinto_planner::console::Operator;
use redistinto_protocol::console::{Answer, Command, EsiState};
use redistinto_protocol::event::{Ending, Event};
use redistinto_protocol::messages::operator::{News, Watch};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use tokio::sync::mpsc;

/// Run a scenario or some scripts on real processes, and print what happened
#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  redistinto run writer.esi reader.esi\n  redistinto run exam.toml --set planner.algorithm=HRRN"
)]
pub struct Run {
    /// One scenario (.toml), or scripts to start in order
    #[arg(required = true, value_name = "SCENARIO | SCRIPT")]
    files: Vec<PathBuf>,
    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,
    /// Keep the data here, with each instance in DIR/NAME [default: a temporary folder]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Set aside what an earlier run left in the data folder
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    options: Options,
}

impl Run {
    pub async fn run(self) -> Result<Code, Fatal> {
        let scenario = Scenario::load(&self.files, &self.options)?;
        let mut stop = Stop::listen(false)?;
        let any_port = || "127.0.0.1:0".to_string();
        let site = Site {
            coordinator: any_port(),
            planner: any_port(),
            data: self.data,
            fresh: self.fresh,
            credentials: None,
            repeatable: true,
        };
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
        let tell = |happening: &Happening| {
            let write = if self.json { report::write_json } else { report::write_words };
            write(&mut out, happening)?;
            if matches!(happening, Happening::Event(_)) { Ok(()) } else { out.flush() }
        };
        let (summary, code) = execute(scenario, site, &mut stop, tell).await?;
        let last = if self.json { summary.json().to_string() } else { summary.words() };
        writeln!(out, "{last}").and_then(|()| out.flush()).map_err(cannot_print)?;
        Ok(code)
    }
}

/// Runs a scenario on a cluster of its own, which is gone when this returns. An error from `tell`
/// ends the run.
async fn execute(
    scenario: Scenario,
    site: Site,
    stop: &mut Stop,
    mut tell: impl FnMut(&Happening) -> io::Result<()>,
) -> Result<(Summary, Code), Fatal> {
    let mut cluster = Cluster::new(scenario, site)?;
    let (mut failed, (unprintable, mut errors)) = (false, mpsc::channel(1));
    let tell = |happening: Happening| {
        failed |= matches!(
            happening,
            Happening::Reply(_, Err(_))
                | Happening::Event(Event::End {
                    ending: Ending::Aborted { .. } | Ending::Lost,
                    ..
                })
        );
        if let Err(error) = tell(&happening) {
            let _ = unprintable.try_send(error);
        }
    };
    let ended = tokio::select! {
        summary = drive(&mut cluster, tell) => summary,
        () = stop.requested() => Err(Code::Failed.because("interrupted")),
        Some(error) = errors.recv() => Err(cannot_print(error)),
    };
    failed |= !cluster.stop().await;
    let summary = ended?;
    let code = if failed || !summary.blocked.is_empty() { Code::Failed } else { Code::Done };
    Ok((summary, code))
}

async fn drive(cluster: &mut Cluster, mut tell: impl FnMut(Happening)) -> Result<Summary, Fatal> {
    let mut operator = Operator::connect(&cluster.start().await?, Watch::Everything).await?;
    let goes_on = play(cluster, &mut operator, &mut tell).await.map_err(planner_lost)?;
    let mut events = |news| {
        if let News::Event(event) = news {
            tell(Happening::Event(event));
        }
    };
    let refused =
        |refusal| Code::Unreachable.because(format!("the run could not finish: {refusal}"));
    if goes_on {
        operator
            .call(Command::Settle, &mut events)
            .await
            .map_err(planner_lost)?
            .map_err(refused)?;
    }
    match operator.call(Command::Ps, events).await.map_err(planner_lost)? {
        Ok(Answer::Ps(all)) => {
            let blocked = all.esis.iter().filter(|esi| matches!(esi.state, EsiState::Blocked(_)));
            Ok(Summary { ticks: all.tick, blocked: blocked.map(|esi| esi.esi).collect() })
        }
        other => Err(refused(format!("{other:?}"))),
    }
}

fn cannot_print(error: io::Error) -> Fatal {
    Code::Failed.because(format!("cannot write to standard output: {error}"))
}
