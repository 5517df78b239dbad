//! The flags of `run`, and the loop that prints a run as it goes.

use super::screen::{EarlyExit, Screen, stdout_style};
use super::{compare, exports::Exports};
use crate::{ctl::planner_lost, scenario_flags::ScenarioFlags};
use clap::Args;
use redistinto_console::Operator;
use redistinto_launcher::{Cluster, Scenario, Site, Source, events_to, play};
use redistinto_program::{Code, Fatal, Stop};
use redistinto_protocol::console::Command;
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::messages::operator::Watch;
use redistinto_settings::Polling;
use redistinto_view::report::{Entry, Format, Report};
use std::{path::PathBuf, pin::pin, sync::mpsc, time::Duration};

/// How long events gather before they are printed.
const BATCH: Duration = Duration::from_millis(25);

/// Run a scenario or some scripts on real processes, and print what happened
#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  redistinto run writer.esi reader.esi\n  redistinto run exam.toml --set planner.algorithm=HRRN --explain\n  redistinto run exam.toml --compare --svg exam.svg\n  redistinto run --job \"A 5,2,3\" --job \"B 3 at 1\" --quantum 2 --compare FIFO,RR,VRR"
)]
pub struct Run {
    /// One scenario (.toml), or scripts to start in order
    #[arg(required_unless_present = "job", value_name = "SCENARIO | SCRIPT")]
    files: Vec<PathBuf>,
    /// Add a textbook job, such as "A 5,2,3 at 4 priority 1"; no file is needed
    #[arg(long, value_name = "JOB")]
    job: Vec<String>,
    /// Print only the chart and the table, and anything that went wrong
    #[arg(long, conflicts_with_all = ["explain", "json"])]
    brief: bool,
    /// Add each estimate's arithmetic, each choice's rivals and each victim's reason
    #[arg(long)]
    explain: bool,
    /// Run under each of these algorithms, and set the results side by side [default: FIFO,SJF-SD,SJF-CD,HRRN]
    #[arg(long, value_name = "ALGORITHM,...", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "")]
    compare: Option<String>,
    /// Leave nothing out of a long run: every event, and every ESI's row
    #[arg(long)]
    full: bool,
    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    exports: Exports,
    /// Keep the data here, with each instance in DIR/NAME [default: a temporary folder]
    #[arg(long, value_name = "DIR", conflicts_with = "compare")]
    data: Option<PathBuf>,
    /// Set aside what an earlier run left in the data folder
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    flags: ScenarioFlags,
    #[command(flatten)]
    polling: Polling,
}

impl Run {
    pub async fn run(mut self) -> Result<Code, Fatal> {
        let compared =
            self.compare.as_deref().map(|list| compare::algorithms(list, &mut self.files));
        let compared = compared.transpose()?;
        if self.files.is_empty() && self.job.is_empty() {
            return Err(Code::Usage.because(pick(
                "give a scenario, some scripts or a `--job` to run",
                "indique qué ejecutar: un escenario, scripts o un `--job`",
            )));
        }
        let scenario = self.flags.load(&self.files, &self.job)?;
        let variants = match compared {
            Some(algorithms) => compare::variants(&scenario, &algorithms)?,
            None => vec![scenario.clone()],
        };
        let mut stop = Stop::listen(false)?;
        self.exports.check()?;
        match self.report(&scenario.title, variants, &mut stop).await {
            Ok(code) => Ok(code),
            Err(EarlyExit::ReaderLeft) => Ok(Code::Done),
            Err(EarlyExit::Fatal(fatal)) => Err(fatal),
        }
    }

    async fn report(
        &self,
        title: &str,
        variants: Vec<Scenario>,
        stop: &mut Stop,
    ) -> Result<Code, EarlyExit> {
        let Self { explain, full, brief, json, .. } = *self;
        let (compare, style) = (self.compare.is_some(), stdout_style());
        let format = Format { explain, compare, full, brief, json, style };
        let (mut screen, mut reports, mut failed) = (Screen::open(), Vec::new(), false);
        for variant in variants {
            let mut report = Report::new(title, &variant.policy.info(), &variant.steps, format);
            let mut cluster = Cluster::new(variant, self.site())?;
            let ended = until_stopped(stop, follow(&mut cluster, &mut report, &mut screen)).await;
            failed |= !cluster.stop().await || report.failed();
            ended?;
            reports.push(report);
        }
        // The files first, so that they are there even if standard output has been closed.
        let written = self.exports.write(title, &reports);
        until_stopped(stop, screen.print(Report::conclusion(&reports))).await?;
        written?;
        Ok(if failed { Code::Failed } else { Code::Done })
    }

    fn site(&self) -> Site {
        let any_port = || "127.0.0.1:0".to_string();
        Site {
            http: None,
            coordinator: any_port(),
            planner: any_port(),
            data: self.data.clone(),
            fresh: self.fresh,
            credentials: None,
            polling: self.polling,
            repeatable: true,
            has_console: false,
        }
    }
}

async fn until_stopped(
    stop: &mut Stop,
    work: impl Future<Output = Result<(), EarlyExit>>,
) -> Result<(), EarlyExit> {
    tokio::select! {
        ended = work => ended,
        () = stop.requested() => Err(Code::Failed.because(pick("interrupted", "interrumpido")).into()),
    }
}

/// Runs the scenario and prints it as it goes. While the reader is slow nothing is taken from the
/// planner, which then waits too, so no backlog grows.
async fn follow(
    cluster: &mut Cluster,
    report: &mut Report,
    screen: &mut Screen,
) -> Result<(), EarlyExit> {
    let (emit, entries) = mpsc::channel();
    let mut driven = pin!(drive(cluster, move |entry| _ = emit.send(entry)));
    loop {
        let ended = tokio::select! {
            ended = &mut driven => Some(ended),
            () = tokio::time::sleep(BATCH) => None,
            () = screen.reader_left() => return Err(EarlyExit::ReaderLeft),
        };
        let mut text: String = entries.try_iter().map(|entry| report.record(&entry)).collect();
        if matches!(ended, Some(Ok(()))) {
            text += &report.end();
        }
        screen.print(text).await?;
        match ended {
            Some(ended) => return Ok(ended?),
            None => screen.progress(|| report.progress()),
        }
    }
}

async fn drive(cluster: &mut Cluster, mut emit: impl FnMut(Entry<Source>)) -> Result<(), Fatal> {
    let mut operator = Operator::connect(&cluster.start().await?, Watch::Everything).await?;
    if !play(cluster, &mut operator, &mut emit).await.map_err(planner_lost)? {
        return Ok(());
    }
    let settled =
        operator.call(Command::Settle, events_to(&mut emit)).await.map_err(planner_lost)?;
    let refused = |cause| {
        Code::Unreachable.because(tr!(
            "the run could not finish: {cause}",
            "la ejecución no pudo terminar: {cause}"
        ))
    };
    settled.map(drop).map_err(refused)
}
