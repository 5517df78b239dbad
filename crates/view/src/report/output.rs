//! One run's output, as text or as JSON lines.

use super::story::{Line, Story};
use super::{explain::explain, printer::Printer, transcript::Entry};
use crate::gantt::{svg, terminal::Gantt, tikz};
use crate::grammar::{Action, Step};
use crate::style::{BOLD, Style};
use crate::timeline::{Column, Schedule, Timeline};
use crate::{csv, describe, json, tables};
use redistinto_protocol::PolicyInfo;
use redistinto_protocol::event::Event;
use redistinto_protocol::lang::{counted, tr};
use serde_json::{Value, json};

/// The flags of `redistinto run` with these names, and what its output device can show.
#[derive(Clone, Copy, Default)]
pub struct Format {
    pub explain: bool,
    pub compare: bool,
    pub full: bool,
    pub brief: bool,
    pub json: bool,
    pub style: Style,
}

pub struct Report {
    algorithm: String,
    format: Format,
    timeline: Timeline,
    story: Story,
    printer: Printer,
    /// The name of the ESI that the current step starts, and whether it is a job.
    starting: Option<(String, bool)>,
    failed: bool,
}

impl Report {
    /// How the text from [`tikz`](Self::tikz) begins.
    pub const TIKZ_MARK: &str = tikz::MARK;

    pub fn new<S>(title: &str, policy: &PolicyInfo, steps: &[Step<S>], format: Format) -> Self {
        let heading = describe::heading(title, policy);
        let quiet = format.brief || (format.compare && !format.explain && !format.full);
        let story = Story::new(format.full, quiet);
        let printer = Printer::new(heading, steps, format.style, policy.scale);
        let (algorithm, timeline) =
            (policy.algorithm.to_string(), Timeline::new(policy.cpus, policy.scale));
        Self { algorithm, format, timeline, story, printer, starting: None, failed: false }
    }

    /// Takes the transcript's next entry, and returns the text to print for it.
    pub fn record<S>(&mut self, entry: &Entry<S>) -> String {
        if !self.format.json {
            let lines = self.tell(entry);
            return self.printer.print(lines);
        }
        let reasons = self.take_in(entry);
        let mut object = match entry {
            Entry::Event(event) => json::event(event),
            Entry::Reply(step, reply) if entry.is_shown() => json::reply(step.action.name(), reply),
            Entry::Step(_) | Entry::Reply(..) => return String::new(),
        };
        if !reasons.is_empty() {
            object["explanation"] = reasons.join("\n").into();
        }
        self.json_line(object)
    }

    /// The text to print after the last entry.
    pub fn end(&mut self) -> String {
        match self.format.json {
            true => self.json_line(json::with(json!({"event": "summary"}), self.summary())),
            false => self.printer.end(self.story.end(&self.timeline)),
        }
    }

    /// Like [`record`](Self::record), for a caller that lays the story out itself.
    pub fn tell<S>(&mut self, entry: &Entry<S>) -> Vec<Line> {
        let reasons = self.take_in(entry);
        self.story.record(entry, reasons, &self.timeline)
    }

    /// Like [`end`](Self::end), for such a caller.
    pub fn tell_end(&mut self) -> Vec<Line> {
        self.story.end(&self.timeline)
    }

    pub fn schedule(&self) -> Schedule<'_> {
        (&self.algorithm, &self.timeline)
    }

    pub fn failed(&self) -> bool {
        self.failed || !self.timeline.blocked().is_empty() || !self.timeline.unadmitted().is_empty()
    }

    pub fn progress(&self) -> String {
        let Timeline { clock, lanes, scale, .. } = &self.timeline;
        let ended = lanes.values().filter(|lane| lane.end.is_some()).count();
        let all = counted(lanes.len(), ["ESI", "ESIs"], ["ESI", "ESI"]);
        tr!(
            "{}: {}, {ended} of {all} ended",
            "{}: {}, terminaron {ended} de {all}",
            self.algorithm,
            scale.moment(*clock)
        )
    }

    /// The charts and the table of one run, or of several to compare.
    pub fn conclusion(reports: &[Self]) -> String {
        let [Self { format, timeline: first, .. }, ..] = reports else { return String::new() };
        let Format { compare, full, style, .. } = *format;
        if format.json {
            let results: Value = reports.iter().map(Self::summary).collect();
            let comparison = json!({"event": "comparison", "results": results});
            return if compare { format!("{comparison}\n") } else { String::new() };
        }
        if first.lanes.is_empty() {
            return tr!(
                "{}; no ESI was started\n",
                "{}; no se inició ningún ESI\n",
                tables::outcome(first)
            );
        }
        let schedules = schedules(reports);
        let gantt = Gantt::new(&schedules, style, full);
        let chart = |(algorithm, run): &Schedule| {
            let heading = format!("{algorithm}: {}", tables::outcome(run));
            format!("{}\n{}\n", style.paint(BOLD, &heading), gantt.draw(run))
        };
        let table = match compare {
            true => tables::comparison(&schedules, style, full),
            false => tables::exam(first, style, full),
        };
        format!("{}{}\n{table}", schedules.iter().map(chart).collect::<String>(), gantt.legend())
    }

    /// The same charts and figures as a picture.
    pub fn svg(title: &str, reports: &[Self]) -> String {
        svg::draw(title, &schedules(reports))
    }

    /// The same charts and figures for a LaTeX document.
    pub fn tikz(title: &str, reports: &[Self]) -> String {
        tikz::draw(title, &schedules(reports))
    }

    /// Each ESI's figures, for a spreadsheet.
    pub fn csv(reports: &[Self]) -> String {
        csv::table(&schedules(reports))
    }

    /// Brings the timeline up to date. Returns the reasons for an event, if they are wanted.
    fn take_in<S>(&mut self, entry: &Entry<S>) -> Vec<String> {
        self.failed |= entry.is_failure();
        let mut reasons = Vec::new();
        match entry {
            Entry::Step(Step { action, .. }) => {
                self.starting =
                    action.short_name().map(|it| (it, matches!(action, Action::Job(_))));
            }
            Entry::Reply(..) => self.starting = None,
            Entry::Event(event) => {
                self.timeline.record(event);
                if let (Event::Admitted { esi, .. }, Some(starting)) = (event, &self.starting) {
                    let lane = self.timeline.lane(*esi);
                    (lane.name, lane.is_job) = starting.clone();
                }
                if self.format.explain {
                    reasons = explain(event, &self.timeline);
                }
            }
        }
        reasons
    }

    fn json_line(&self, mut object: Value) -> String {
        if self.format.compare {
            object["algorithm"] = json!(self.algorithm);
        }
        format!("{object}\n")
    }

    fn summary(&self) -> Value {
        let run = &self.timeline;
        json!({
            "ticks": run.clock, "blocked": run.blocked(), "algorithm": self.algorithm,
            "finished": run.finished().count(), "preemptions": run.preemptions,
            "mean_turnaround": Column::Turnaround.mean(run), "mean_waiting": Column::Waiting.mean(run),
            "mean_response": Column::Response.mean(run), "mean_normalized": Column::Normalized.mean(run),
            "utilization": run.utilization(), "throughput": run.throughput(), "switches": run.switches,
            "unadmitted": run.unadmitted(), "cpus": run.cpus, "ticks_per_unit": run.scale.ticks_per_unit(),
        })
    }
}

fn schedules(reports: &[Report]) -> Vec<Schedule<'_>> {
    reports.iter().map(Report::schedule).collect()
}
