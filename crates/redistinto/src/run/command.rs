//! The flags of `run`, and the loop that prints a run as it goes.

use super::screen::{EarlyExit, Screen, stdout_style};
use super::svg_file;
use crate::ctl::planner_lost;
use clap::Args;
use redistinto_console::Operator;
use redistinto_core::planner::algorithms;
use redistinto_launcher::{Cluster, Options, Scenario, Site, Source, events_to, play};
use redistinto_program::{Code, Fatal, Stop};
use redistinto_protocol::console::Command;
use redistinto_protocol::messages::operator::Watch;
use redistinto_view::report::{Entry, Format, Report};
use std::{path::PathBuf, pin::pin, sync::mpsc, time::Duration};

/// How long events gather before they are printed.
const BATCH: Duration = Duration::from_millis(25);

/// Run a scenario or some scripts on real processes, and print what happened
#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  redistinto run writer.esi reader.esi\n  redistinto run exam.toml --set planner.algorithm=HRRN --explain\n  redistinto run exam.toml --compare --svg exam.svg"
)]
pub struct Run {
    /// One scenario (.toml), or scripts to start in order
    #[arg(required = true, value_name = "SCENARIO | SCRIPT")]
    files: Vec<PathBuf>,
    /// Add each estimate's arithmetic, each choice's rivals and each victim's reason
    #[arg(long)]
    explain: bool,
    /// Run under FIFO, SJF-SD, SJF-CD and HRRN, and set the results side by side
    #[arg(long)]
    compare: bool,
    /// Leave nothing out of a long run: every event, and every ESI's row
    #[arg(long)]
    full: bool,
    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,
    /// Draw the Gantt chart in this file too
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Keep the data here, with each instance in DIR/NAME [default: a temporary folder]
    #[arg(long, value_name = "DIR", conflicts_with = "compare")]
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
        self.svg.as_deref().map(svg_file::check).transpose()?;
        match self.report(&scenario, &mut stop).await {
            Ok(code) => Ok(code),
            Err(EarlyExit::ReaderLeft) => Ok(Code::Done),
            Err(EarlyExit::Fatal(fatal)) => Err(fatal),
        }
    }

    async fn report(&self, scenario: &Scenario, stop: &mut Stop) -> Result<Code, EarlyExit> {
        let Self { explain, compare, full, json, .. } = *self;
        let format = Format { explain, compare, full, json, style: stdout_style() };
        let variants = match compare {
            true => algorithms::ALL.iter().map(|algorithm| scenario.under(algorithm)).collect(),
            false => vec![scenario.clone()],
        };
        let (mut screen, mut reports, mut failed) = (Screen::open(), Vec::new(), false);
        for variant in variants {
            let Scenario { title, policy, steps, .. } = &variant;
            let mut report =
                Report::new(title, policy.algorithm.names[0], policy.alpha, steps, format);
            let mut cluster = Cluster::new(variant, self.site())?;
            let ended = until_stopped(stop, follow(&mut cluster, &mut report, &mut screen)).await;
            failed |= !cluster.stop().await || report.failed();
            ended?;
            reports.push(report);
        }
        // The file first, so that it is there even if standard output has been closed.
        let draw = |path| svg_file::write(path, &Report::svg(&scenario.title, &reports));
        let drawn = self.svg.as_deref().map(draw).transpose();
        until_stopped(stop, screen.print(Report::conclusion(&reports))).await?;
        drawn?;
        Ok(if failed { Code::Failed } else { Code::Done })
    }

    fn site(&self) -> Site {
        let any_port = || "127.0.0.1:0".to_string();
        Site {
            coordinator: any_port(),
            planner: any_port(),
            data: self.data.clone(),
            fresh: self.fresh,
            credentials: None,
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
        () = stop.requested() => Err(Code::Failed.because("interrupted").into()),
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
    let refused = |cause| Code::Unreachable.because(format!("the run could not finish: {cause}"));
    settled.map(drop).map_err(refused)
}
