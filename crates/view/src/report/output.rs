//! What `redistinto run` prints. All of it is drawn from the planner's events; nothing here
//! schedules, places or evicts.

mod explain;
mod gantt;
mod screen;
mod story;
mod style;
mod svg;
mod svg_file;
mod tables;
mod timeline;

pub use screen::{Cut, Screen};
pub use svg_file::SvgFile;

use crate::launch::Happening;
use crate::scenario::{Action, Scenario};
use clap::Args;
use explain::Explainer;
use gantt::Gantt;
use redistinto_planner::Policy;
use redistinto_planner::console::{json, words};
use redistinto_protocol::text::{count, figure, listed};
use serde_json::{Value, json};
use std::io::{self, Write};
use story::Story;
use style::{Ink, Style};
use timeline::Timeline;

/// The flags that shape the output.
#[derive(Args, Clone, Copy, Debug)]
pub struct Format {
    /// Add each estimate's arithmetic, each choice's rivals and each victim's reason
    #[arg(long)]
    explain: bool,
    /// Run under FIFO, SJF-SD, SJF-CD and HRRN, and set the results side by side
    #[arg(long)]
    pub compare: bool,
    /// Leave nothing out of a long run: every event, and every ESI's row
    #[arg(long)]
    full: bool,
    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,
}

/// One run, as it is told and as it is summed up.
pub struct Report {
    title: String,
    policy: Policy,
    format: Format,
    style: Style,
    timeline: Timeline,
    explainer: Explainer,
    story: Story,
    /// Not printed yet.
    text: String,
    failure: bool,
}

impl Report {
    pub fn new(scenario: &Scenario, format: Format, style: Style) -> Self {
        let (title, policy) = (scenario.title.clone(), scenario.policy);
        let story = Story::new(scenario, format, style);
        let (timeline, explainer, text, failure) = Default::default();
        Self { title, policy, format, style, timeline, explainer, story, text, failure }
    }

    pub fn hear(&mut self, happening: &Happening) {
        self.failure |= happening.is_failure();
        self.timeline.hear(happening);
        let reasons = match happening {
            Happening::Event(event) if self.format.explain => {
                self.explainer.explain(event, &self.timeline)
            }
            _ => Vec::new(),
        };
        if !self.format.json {
            return self.story.tell(happening, reasons, &self.timeline, &mut self.text);
        }
        let mut object = match happening {
            Happening::Event(event) => json::event(event),
            Happening::Reply(step, reply) if has_reply(happening) => {
                json::reply(step.action.name(), reply)
            }
            Happening::Step(_) | Happening::Reply(..) => return,
        };
        if !reasons.is_empty() {
            object["explanation"] = reasons.join("\n").into();
        }
        self.put(object);
    }

    /// The last event has been heard.
    pub fn end(&mut self) {
        self.timeline.close();
        if self.format.json {
            self.put(self.summary());
        } else {
            self.story.end(&self.timeline, &mut self.text);
        }
    }

    /// What there is to print since the last call.
    pub fn take_text(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    pub fn failed(&self) -> bool {
        self.failure || !self.timeline.blocked().is_empty()
    }

    pub fn progress(&self) -> String {
        let Timeline { clock, lanes, .. } = &self.timeline;
        let ended = lanes.values().filter(|lane| lane.end.is_some()).count();
        let all = count(lanes.len(), "ESI", "ESIs");
        format!("{}: tick {clock}, {ended} of {all} ended", self.policy.algorithm)
    }

    /// The charts and the table of one run, or of several to compare.
    pub fn conclusion(reports: &[Self]) -> String {
        let [first @ Self { format, style, .. }, ..] = reports else { return String::new() };
        if format.json {
            let result = |report: &Self| {
                let mut result = report.summary();
                result.as_object_mut().map(|fields| fields.shift_remove("event"));
                result
            };
            let results: Value = reports.iter().map(result).collect();
            let comparison = json!({"event": "comparison", "results": results});
            return if format.compare { format!("{comparison}\n") } else { String::new() };
        }
        if first.timeline.lanes.is_empty() {
            return format!("{}; no ESI was started\n", first.outcome());
        }
        let timelines: Vec<_> = reports.iter().map(|report| &report.timeline).collect();
        let gantt = Gantt::new(&timelines, *style, format.full);
        let chart = |report: &Self| {
            let heading = format!("{}: {}", report.policy.algorithm, report.outcome());
            format!("{}\n{}\n", style.paint(Ink::Strong, &heading), gantt.draw(&report.timeline))
        };
        let table = match format.compare {
            true => tables::comparison(reports),
            false => tables::exam(first),
        };
        format!("{}{}\n{table}", reports.iter().map(chart).collect::<String>(), gantt.legend())
    }

    fn put(&mut self, mut object: Value) {
        if self.format.compare {
            object["algorithm"] = json!(self.policy.algorithm);
        }
        self.text += &format!("{object}\n");
    }

    fn summary(&self) -> Value {
        let (timeline, means) = (&self.timeline, self.timeline.means());
        json!({
            "event": "summary", "ticks": timeline.clock, "blocked": timeline.blocked(),
            "algorithm": self.policy.algorithm, "finished": timeline.finished().count(),
            "preemptions": timeline.preemptions,
            "mean_turnaround": means.map(|means| means.turnaround),
            "mean_waiting": means.map(|means| means.waiting),
        })
    }

    /// How the run went, in a few words.
    fn outcome(&self) -> String {
        let Timeline { clock, idle, preemptions, .. } = self.timeline;
        let mut words = count(clock, "tick", "ticks");
        if idle > 0 {
            words += &format!(" ({idle} idle)");
        }
        if preemptions > 0 {
            words += &format!(", {}", count(preemptions, "preemption", "preemptions"));
        }
        match self.timeline.blocked()[..] {
            [] => words,
            ref blocked => format!("{words}; left blocked: ESI {}", listed(blocked)),
        }
    }
}

fn heading(scenario: &Scenario) -> String {
    let Policy { algorithm, alpha, .. } = scenario.policy;
    format!("{} under {algorithm}, alpha {}", scenario.title, figure(alpha))
}

/// A console command has a reply to show. Any other step has one only if it was refused.
fn has_reply(happening: &Happening) -> bool {
    matches!(happening, Happening::Reply(step, reply)
        if reply.is_err() || matches!(step.action, Action::Console(_)))
}

/// A happening in the console's own words, for steps that run before a console opens.
pub fn write_words(out: &mut impl Write, happening: &Happening) -> io::Result<()> {
    let line = match happening {
        Happening::Step(step) => Some(format!("> {}", step.text)),
        Happening::Event(event) => words::event(event),
        Happening::Reply(_, reply) => has_reply(happening).then(|| words::reply(reply)),
    };
    line.map_or(Ok(()), |line| writeln!(out, "{line}"))
}
