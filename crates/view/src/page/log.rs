//! The latest events, each with the reasons that `--explain` gives for it.

use crate::describe::{self, Sentence};
use crate::report::explain;
use crate::timeline::Timeline;
use redistinto_protocol::console::HoldChange;
use redistinto_protocol::event::{Event, Outcome};
use redistinto_protocol::lang::tr;
use redistinto_protocol::{Job, Tick};
use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};

const MAX_LINES: usize = 100;

enum Line {
    Event(Event),
    Hold(HoldChange),
    /// This many grants and releases came too fast to be listed.
    Missed(u64),
}

#[derive(Default)]
pub(super) struct Log {
    /// Newest first.
    lines: VecDeque<Line>,
    /// How many lines there have been, and how many of lock clients' grants and releases.
    total: usize,
    holds: u64,
    /// The statements of the last tick that had any, and that tick.
    statements: (Tick, Vec<Event>),
    /// The last choice for each CPU.
    choices: BTreeMap<Option<usize>, Event>,
}

impl Log {
    pub fn record(&mut self, event: Event, run: &Timeline) {
        match &event {
            Event::Dispatch(choice) => _ = self.choices.insert(choice.cpu, event.clone()),
            Event::Statement { tick, .. } => {
                if self.statements.0 != *tick {
                    self.statements = (*tick, Vec::new());
                }
                self.statements.1.push(event.clone());
            }
            _ => {}
        }
        if !is_tick_of_job(&event, run) {
            self.push(Line::Event(event));
        }
    }

    /// Takes the coordinator's latest changes, which may overlap those that it gave before.
    pub fn record_holds(&mut self, latest: Vec<HoldChange>, total: u64) {
        // A lower total is from a coordinator that has restarted.
        let new = total.checked_sub(self.holds).unwrap_or(total);
        self.holds = total;
        let listed = latest.len() as u64;
        if new > listed {
            self.push(Line::Missed(new - listed));
        }
        for change in latest.into_iter().skip(listed.saturating_sub(new) as usize) {
            self.push(Line::Hold(change));
        }
    }

    pub fn lines(&self, run: &Timeline) -> Value {
        let line = |(age, line): (usize, &Line)| {
            let mut shown = match line {
                Line::Event(event) => explained(event, run)?,
                Line::Hold(change) => plain(describe::hold_change(change)),
                Line::Missed(count) => plain(tr!(
                    "… {count} more grants and releases",
                    "… {count} concesiones y liberaciones más"
                )),
            };
            shown["number"] = (self.total - age).into();
            Some(shown)
        };
        self.lines.iter().enumerate().filter_map(line).collect()
    }

    pub fn statements(&self, run: &Timeline) -> Value {
        self.statements.1.iter().filter_map(|event| explained(event, run)).collect()
    }

    pub fn choices(&self, run: &Timeline) -> Value {
        self.choices.values().filter_map(|event| explained(event, run)).collect()
    }

    fn push(&mut self, line: Line) {
        self.lines.truncate(MAX_LINES - 1);
        self.lines.push_front(line);
        self.total += 1;
    }
}

fn explained(event: &Event, run: &Timeline) -> Option<Value> {
    let Sentence { tick, esi, text } = describe::sentence(event, run.scale)?;
    let text = match is_tick_of_job(event, run) {
        true => tr!("one tick of its CPU burst", "un tick de su ráfaga de CPU"),
        false => text,
    };
    Some(json!({
        "time": tick.map(|tick| run.scale.time(tick).to_string()), "esi": esi,
        "text": text.trim_start(), "reasons": explain(event, run),
    }))
}

fn plain(text: String) -> Value {
    json!({"time": null, "esi": null, "text": text, "reasons": []})
}

/// A job's statements are placeholders, one for each tick of CPU.
fn is_tick_of_job(event: &Event, run: &Timeline) -> bool {
    let Event::Statement { esi, what: Some((_, key)), outcome: Outcome::Ok, .. } = event else {
        return false;
    };
    run.lanes.get(esi).is_some_and(|lane| Job::key(&lane.name).is_ok_and(|own| own == *key))
}
