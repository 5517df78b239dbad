//! What a whole run comes to: its chart, figures and story, a comparison, and the files to save.

use crate::editor::Scenario;
use crate::replay::snapshot;
use crate::run::{Entry, Run, play};
use crate::stops::Stops;
use redistinto_core::planner::algorithms::named;
use redistinto_protocol::Scale;
use redistinto_protocol::lang::{counted, pick, tr};
use redistinto_protocol::text::printable;
use redistinto_view::page::Model;
use redistinto_view::report::{Format, Line, Report, Tone};
use redistinto_view::tables;
use redistinto_view::timeline::Column;
use serde::Deserialize;
use serde_json::{Value, json};

/// A long story is cut short by itself, but still has every reply. The page gets this much of it.
const MOST_LINES: usize = 1500;
const MOST_REPLY_BYTES: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Svg,
    Csv,
    Tikz,
    /// What `redistinto run --json` prints.
    Events,
}

struct Solved {
    report: Report,
    story: Vec<Line>,
    /// The chart, and what goes above and below it.
    picture: Value,
}

impl Solved {
    fn of(scenario: &Scenario) -> Result<Self, String> {
        let mut report = report(scenario, Format { explain: true, ..Format::default() });
        let (mut model, mut story) = (Model::default(), Vec::new());
        let Run { mut cluster, cut } = play(scenario, |entry| {
            story.extend(report.tell(entry));
            if let Entry::Event(event) = entry {
                model.record(event.clone());
            }
        });
        story.extend(report.tell_end());
        let (algorithm, run) = report.schedule();
        let picture = json!({
            "heading": format!("{algorithm}: {}", tables::outcome(run)), "totals": tables::totals(run),
            "chart": snapshot(&mut cluster, &mut model)?["chart"].take(), "cut": cut,
        });
        Ok(Self { report, story, picture })
    }
}

pub fn solve(scenario: &Scenario) -> Result<Value, String> {
    let Solved { report, mut story, picture } = Solved::of(scenario)?;
    let mut bytes = 0;
    let fitting = story.iter().take(MOST_LINES).take_while(|line| {
        bytes += if let Line::Reply(text, _) = line { text.len() } else { 0 };
        bytes <= MOST_REPLY_BYTES
    });
    let fitting = fitting.count();
    if fitting < story.len() {
        let count = |line: Line| if let Line::LeftOut(lines) = line { lines } else { 1 };
        let left_out = story.drain(fitting..).map(count).sum();
        story.push(Line::LeftOut(left_out));
    }
    let (_, run) = report.schedule();
    Ok(json!({
        "picture": picture,
        "table": tables::table_of(&Column::of([run]), run, true), "notes": tables::notes(run, true),
        "story": story.into_iter().filter_map(|it| line(it, run.scale)).collect::<Value>(),
    }))
}

/// An algorithm that the settings do not suit is left out, with the reason.
pub fn compare(scenario: &Scenario, algorithms: &[String]) -> Result<Value, String> {
    let (mut solved, mut refusals) = (Vec::new(), Vec::new());
    for variant in variants(scenario, algorithms) {
        match variant {
            Ok(variant) => solved.push(Solved::of(&variant)?),
            Err(cause) => refusals.push(cause),
        }
    }
    let schedules: Vec<_> = solved.iter().map(|it| it.report.schedule()).collect();
    let tables = (!solved.is_empty()).then(|| tables::comparison_tables(&schedules, false));
    Ok(json!({
        "pictures": solved.iter().map(|it| &it.picture).collect::<Vec<_>>(),
        "tables": tables.unwrap_or_default(), "refusals": refusals,
        "verdict": (solved.len() > 1).then(|| tables::verdict(&schedules)),
    }))
}

/// With no `algorithms`, the file is about the scenario's own. A run that is cut off gives no file,
/// because the file would not say so.
pub fn export(
    scenario: &Scenario,
    title: &str,
    algorithms: &[String],
    kind: FileKind,
) -> Result<String, String> {
    let compare = !algorithms.is_empty();
    let format = Format { json: kind == FileKind::Events, compare, ..Format::default() };
    let scenarios = match compare {
        true => variants(scenario, algorithms).collect::<Result<_, _>>()?,
        false => vec![scenario.clone()],
    };
    let (mut printed, mut reports) = (String::new(), Vec::new());
    for scenario in &scenarios {
        let mut report = report(scenario, format);
        if let Some(cut) = play(scenario, |entry| printed += &report.record(entry)).cut {
            return Err(cut);
        }
        printed += &report.end();
        reports.push(report);
    }
    let title = printable(title).to_string();
    Ok(match kind {
        FileKind::Svg => Report::svg(&title, &reports),
        FileKind::Tikz => Report::tikz(&title, &reports),
        FileKind::Csv => Report::csv(&reports),
        FileKind::Events => printed + &Report::conclusion(&reports),
    })
}

pub fn stops(scenario: &Scenario) -> Value {
    let mut stops = Stops::new(scenario.policy.cpus, scenario.policy.scale);
    let cut = play(scenario, |entry| stops.record(entry)).cut;
    let uses_keys = |name: &str| ["start", "block"].contains(&name) || name.ends_with("-instance");
    let only_jobs = !scenario.steps.iter().any(|step| uses_keys(step.action.name()));
    let steps: Vec<_> = scenario.steps.iter().map(|step| &step.text).collect();
    json!({"stops": stops.end(), "steps": steps, "cut": cut, "only_jobs": only_jobs})
}

fn report(scenario: &Scenario, format: Format) -> Report {
    Report::new(&scenario.title, &scenario.policy.info(), &scenario.steps, format)
}

fn variants(
    scenario: &Scenario,
    algorithms: &[String],
) -> impl Iterator<Item = Result<Scenario, String>> {
    algorithms.iter().map(|name| {
        let algorithm = named(name).map_err(|error| error.to_string())?;
        scenario.under(algorithm).map_err(|error| error.to_string())
    })
}

fn line(line: Line, scale: Scale) -> Option<Value> {
    let class = |tone: Tone| -> &str {
        if let Tone::Entering(state) = tone { state.into() } else { tone.into() }
    };
    Some(match line {
        // The table of jobs shows these already.
        Line::Step(text) if text.starts_with("job ") => return None,
        Line::ImpliedSettle => return None,
        Line::Step(text) => json!({"kind": "step", "text": text}),
        Line::Reply(text, tone) => json!({"kind": "reply", "text": text, "tone": class(tone)}),
        Line::Event { tick, who, text, tone, reasons } => json!({
            "kind": "event", "tick": tick, "time": tick.map(|it| scale.time(it).to_string()),
            "who": who, "text": text.trim(), "tone": class(tone), "reasons": reasons,
        }),
        Line::CutShort => {
            let text = pick(
                "From here on, only replies, aborts and deadlocks are listed.",
                "Desde aquí solo se muestran respuestas, abortos y deadlocks.",
            );
            json!({"kind": "note", "text": text})
        }
        Line::LeftOut(lines) => {
            let lines = counted(lines, ["line", "lines"], ["línea", "líneas"]);
            json!({"kind": "note", "text": tr!("{lines} left out.", "Sin mostrar: {lines}.")})
        }
    })
}
