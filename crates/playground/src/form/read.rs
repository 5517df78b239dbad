//! From a scenario file to the form. Wrong steps and settings are kept, to be mended there.

use super::{Form, MOST_BURSTS, MOST_ITEMS, Row, Script, Settings};
use redistinto_core::planner::algorithms::named;
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::{Spanned, Table, Value};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    steps: String,
    scripts: BTreeMap<String, Spanned<String>>,
    planner: Table,
    coordinator: Table,
    instance: Vec<Table>,
}

impl Form {
    /// `None` if the text is not TOML with a scenario's sections, or would need too many fields.
    pub fn read(text: &str) -> Option<Self> {
        let file: File = toml::from_str(text).ok()?;
        let sections = file.instance.iter().chain([&file.planner, &file.coordinator]);
        let settings_in_all = sections.map(Table::len).sum();
        if file.scripts.len().max(file.instance.len()).max(settings_in_all) > MOST_ITEMS {
            return None;
        }
        let comment = text.trim_start().lines().map_while(|line| line.strip_prefix('#'));
        let notes: Vec<_> = comment.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        let (mut jobs, mut lines) = (Vec::new(), file.steps.lines().peekable());
        while let Some(line) = lines.peek().filter(|_| jobs.len() < MOST_ITEMS) {
            match Row::of_step(line).filter(|row| row.bursts.len() <= MOST_BURSTS) {
                None if !line.trim().is_empty() => break,
                row => jobs.extend(row),
            }
            lines.next();
        }
        let mut scripts = Vec::from_iter(file.scripts);
        scripts.sort_by_key(|(_, text)| text.span().start);
        let script = |(name, text): (_, Spanned<_>)| Script { name, text: text.into_inner() };
        let mut planner = settings(&file.planner);
        if let Some(name) = planner.get_mut("algorithm")
            && let Ok(algorithm) = named(name)
        {
            *name = algorithm.names[0].into();
        }
        Some(Self {
            notes: notes.join("\n"),
            jobs,
            steps: lines.collect::<Vec<_>>().join("\n"),
            scripts: scripts.into_iter().map(script).collect(),
            planner,
            coordinator: settings(&file.coordinator),
            instances: file.instance.iter().map(settings).collect(),
        })
    }
}

fn settings(table: &Table) -> Settings {
    table.iter().map(|(name, value)| (name.clone(), typed(value))).collect()
}

/// A value as a person would type it: with no quotes, and a list with no brackets.
fn typed(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(|item| !typed(item).contains(',')) => {
            items.iter().map(typed).collect::<Vec<_>>().join(",")
        }
        other => other.to_string(),
    }
}
