//! `redistinto run`: a scenario on real processes, from start to end.

use crate::ctl::planner_lost;
use crate::launch::{Cluster, Happening, Site, play};
use crate::report::{Cut, Format, Report, Screen, SvgFile};
use crate::scenario::{Options, Scenario};
use clap::Args;
use redistinto_host::{Code, Fatal, Stop};
use redistinto_planner::console::Operator;
use redistinto_protocol::Algorithm;
use redistinto_protocol::console::Command;
use redistinto_protocol::messages::operator::{News, Watch};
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
    #[command(flatten)]
    format: Format,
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
        let svg = self.svg.as_deref().map(SvgFile::reserve).transpose()?;
        match self.report(&scenario, svg, &mut stop).await {
            Ok(code) => Ok(code),
            Err(Cut::ReaderLeft) => Ok(Code::Done),
            Err(Cut::Fatal(fatal)) => Err(fatal),
        }
    }

    async fn report(
        &self,
        scenario: &Scenario,
        svg: Option<SvgFile>,
        stop: &mut Stop,
    ) -> Result<Code, Cut> {
        let variants = match self.format.compare {
            true => Algorithm::ALL.iter().map(|algorithm| scenario.under(*algorithm)).collect(),
            false => vec![scenario.clone()],
        };
        let (mut screen, mut reports, mut failed) = (Screen::open(), Vec::new(), false);
        for variant in variants {
            let mut report = Report::new(&variant, self.format, screen.style());
            let mut cluster = Cluster::new(variant, self.site())?;
            let ended = unless(stop, follow(&mut cluster, &mut report, &mut screen)).await;
            failed |= !cluster.stop().await || report.failed();
            ended?;
            reports.push(report);
        }
        // The file first, so that it is there even if the reader has had enough.
        let drawn = svg.map(|file| file.draw(&reports)).transpose();
        unless(stop, screen.print(Report::conclusion(&reports))).await?;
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

async fn unless(stop: &mut Stop, work: impl Future<Output = Result<(), Cut>>) -> Result<(), Cut> {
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
) -> Result<(), Cut> {
    let (tell, heard) = mpsc::channel();
    let mut driven = pin!(drive(cluster, move |happening| _ = tell.send(happening)));
    loop {
        let ended = tokio::select! {
            ended = &mut driven => Some(ended),
            () = tokio::time::sleep(BATCH) => None,
            () = screen.reader_left() => return Err(Cut::ReaderLeft),
        };
        heard.try_iter().for_each(|happening| report.hear(&happening));
        if matches!(ended, Some(Ok(()))) {
            report.end();
        }
        screen.print(report.take_text()).await?;
        match ended {
            Some(ended) => return Ok(ended?),
            None => screen.progress(|| report.progress()),
        }
    }
}

async fn drive(cluster: &mut Cluster, mut tell: impl FnMut(Happening)) -> Result<(), Fatal> {
    let mut operator = Operator::connect(&cluster.start().await?, Watch::Everything).await?;
    if !play(cluster, &mut operator, &mut tell).await.map_err(planner_lost)? {
        return Ok(());
    }
    let events = |news| {
        if let News::Event(event) = news {
            tell(Happening::Event(event));
        }
    };
    let settled = operator.call(Command::Settle, events).await.map_err(planner_lost)?;
    let refused = |cause| Code::Unreachable.because(format!("the run could not finish: {cause}"));
    settled.map(drop).map_err(refused)
}
