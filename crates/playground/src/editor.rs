//! Keeps the form and the file in step, and says where each mistake is.

use crate::form::{Form, Mistake};
use redistinto_config::{CoordinatorRules, from_table};
use redistinto_core::esi::Script;
use redistinto_exercise::scenario::{Inline, Overrides};
use redistinto_protocol::lang::tr;
use serde::Serialize;
use std::io::Cursor;

pub type Scenario = redistinto_exercise::scenario::Scenario<Inline>;

/// The scenario's name in its reader's messages.
const FILE: &str = "file";
/// For the entries of all instances together. WebAssembly never gives memory back.
const MEMORY_MIB: u64 = 256;

#[derive(Serialize)]
pub struct Edited {
    pub text: String,
    /// Absent if the text cannot be shown as a form.
    pub form: Option<Form>,
    /// The scenario can run only if there are none.
    pub mistakes: Vec<Mistake>,
    /// Bad lines in scripts. They run, and abort their ESI.
    pub warnings: Vec<Mistake>,
}

pub fn load(text: &str) -> Result<Scenario, String> {
    let scenario = Scenario::from_text(FILE, text, Overrides::default())?;
    let layout = from_table::<CoordinatorRules>(&scenario.coordinator)?.layout()?;
    if layout.entries * layout.entry_size * scenario.instances.len() as u64 > MEMORY_MIB << 20 {
        return Err(tr!(
            "in a browser, the instances may have {MEMORY_MIB} MiB together. Lower `entries` or `entry_size`",
            "en un navegador, las instancias pueden sumar {MEMORY_MIB} MiB. Reduzca `entries` o `entry_size`"
        ));
    }
    Ok(scenario)
}

pub fn of_text(text: String) -> Edited {
    let mistake = refusal(&text).map(|(line, cause)| Mistake::new("file".into(), line, cause));
    let form = Form::read(&text);
    let warnings = form.as_ref().map(warnings).unwrap_or_default();
    Edited { text, form, mistakes: mistake.into_iter().collect(), warnings }
}

pub fn of_form(form: Form) -> Edited {
    let mut written = form.write();
    if written.mistakes.is_empty() {
        let mistake = refusal(&written.text).map(|(line, cause)| match line {
            Some(line) => written.place(line, cause),
            None => Mistake::new("file".into(), None, cause),
        });
        written.mistakes.extend(mistake);
    }
    let warnings = warnings(&form);
    Edited { text: written.text, form: Some(form), mistakes: written.mistakes, warnings }
}

/// Why the text cannot be loaded, and the line that the reader names.
fn refusal(text: &str) -> Option<(Option<usize>, String)> {
    let message = load(text).err()?;
    let placed = message.strip_prefix(FILE).and_then(|rest| {
        let (line, cause) = rest.strip_prefix(':')?.split_once(": ")?;
        Some((Some(line.parse().ok()?), cause.to_string()))
    });
    placed.or(Some((None, message)))
}

/// The first bad line of each script.
fn warnings(form: &Form) -> Vec<Mistake> {
    let scripts = form.scripts.iter().enumerate();
    scripts
        .filter_map(|(at, script)| {
            let mut lines = Script::read(Cursor::new(script.text.clone())).flatten();
            let (line, failure) = lines.find_map(|(line, it)| Some((line, it.err()?)))?;
            Some(Mistake::new(format!("scripts.{at}.text"), Some(line as usize), failure))
        })
        .collect()
}
