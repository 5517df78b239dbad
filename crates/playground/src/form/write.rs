//! From the form to a scenario file, with a record of the field that each line came from.

use super::{Form, Mistake, Settings};
use redistinto_protocol::lang::tr;
use std::collections::HashSet;
use toml::{Table, Value};

/// The settings that take a list.
const LISTS: [&str; 3] = ["quantum", "ties", "blocked_keys"];

#[derive(Default)]
pub struct Written {
    pub text: String,
    /// The fields that are wrong by themselves. If there are any, the text is not to be run.
    pub mistakes: Vec<Mistake>,
    /// For each line of the text, its field and its line in that field.
    origins: Vec<(String, Option<usize>)>,
}

impl Form {
    pub fn write(&self) -> Written {
        let mut file = Written::default();
        for line in self.notes.trim_end().lines() {
            // TOML allows no control character in a comment.
            file.add(format!("# {}", line.replace(char::is_control, " ")).trim_end(), "notes");
        }
        file.gap();
        file.steps(self);
        file.scripts(self);
        file.section("[planner]", "planner", &self.planner);
        file.section("[coordinator]", "coordinator", &self.coordinator);
        for (at, settings) in self.instances.iter().enumerate() {
            file.section("[[instance]]", &format!("instances.{at}"), settings);
        }
        file
    }
}

impl Written {
    /// A mistake in this line of the text, placed in the form.
    pub fn place(&self, line: usize, message: String) -> Mistake {
        match self.origins.get(line.wrapping_sub(1)) {
            Some((field, line)) => Mistake::new(field.clone(), *line, message),
            None => Mistake::new("file".into(), Some(line), message),
        }
    }

    fn steps(&mut self, form: &Form) {
        let (mut lines, mut origins, mut names) = (String::new(), Vec::new(), HashSet::new());
        for (at, row) in form.jobs.iter().enumerate().filter(|(_, row)| !row.is_blank()) {
            let (step, mut wrong) = row.to_step();
            if !names.insert(row.name.trim()) && wrong.is_empty() {
                wrong.push((
                    "name".into(),
                    tr!("another job has this name", "otro trabajo tiene este nombre"),
                ));
            }
            let mistake = |(cell, cause)| Mistake::new(format!("jobs.{at}.{cell}"), None, cause);
            self.mistakes.extend(wrong.into_iter().map(mistake));
            lines += &(step.replace(['\r', '\n'], " ") + "\n");
            origins.push((format!("jobs.{at}"), None));
        }
        for (number, line) in (1..).zip(form.steps.trim_end().lines()) {
            lines += &format!("{line}\n");
            origins.push(("steps".into(), Some(number)));
        }
        // The string opens on a line of its own.
        let first = self.origins.len() + 1;
        self.add(&entry("steps", lines.into()), "steps");
        self.origins.iter_mut().skip(first).zip(origins).for_each(|(it, origin)| *it = origin);
    }

    fn scripts(&mut self, form: &Form) {
        if !form.scripts.is_empty() {
            self.gap();
            self.add("[scripts]", "scripts");
        }
        let mut names = HashSet::new();
        for (at, script) in form.scripts.iter().enumerate() {
            let name = script.name.trim();
            if name.is_empty() || !names.insert(name) {
                let cause =
                    tr!("give each script its own name", "cada script necesita su propio nombre");
                self.mistakes.push(Mistake::new(format!("scripts.{at}.name"), None, cause));
            }
            self.add(&entry(name, script.text.as_str().into()), &format!("scripts.{at}.text"));
        }
    }

    fn section(&mut self, heading: &str, field: &str, settings: &Settings) {
        let given: Vec<_> = settings.iter().filter(|(_, text)| !text.trim().is_empty()).collect();
        // An instance with no settings is still an instance.
        if !given.is_empty() || heading.starts_with("[[") {
            self.gap();
            self.add(heading, field);
        }
        for (name, text) in given {
            // In a list, a comma separates the items. In the planner's other settings it is a decimal one.
            let with_point = text.trim().replace(',', ".");
            let is_decimal = field == "planner"
                && !LISTS.contains(&name.as_str())
                && with_point.parse::<f64>().is_ok();
            let text = if is_decimal { &with_point } else { text.trim() };
            self.add(&entry(name, value(name, text)), &format!("{field}.{name}"));
        }
    }

    fn gap(&mut self) {
        if !self.text.is_empty() {
            self.add("\n", "file");
        }
    }

    fn add(&mut self, text: &str, field: &str) {
        for line in text.lines() {
            self.text += &format!("{line}\n");
            self.origins.push((field.into(), None));
        }
    }
}

fn entry(name: &str, value: Value) -> String {
    Table::from_iter([(name.to_string(), value)]).to_string()
}

/// The TOML value for what was typed. Text becomes a number only if it would read back the same.
fn value(name: &str, text: &str) -> Value {
    match text.parse::<Value>() {
        Ok(list @ Value::Array(_)) if LISTS.contains(&name) => list,
        Ok(plain @ (Value::Integer(_) | Value::Float(_) | Value::Boolean(_)))
            if plain.to_string() == text =>
        {
            plain
        }
        _ if LISTS.contains(&name) && text.contains(',') => {
            let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
            Value::Array(items.map(|item| value("", item)).collect())
        }
        _ => text.into(),
    }
}
