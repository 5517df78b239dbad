//! `redistinto init`: the checkout's `configs/`, embedded in the program.

use crate::new_files;
use redistinto_program::Fatal;
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::shown;
use std::{borrow::Cow, path::Path};

/// `templates` is a link to `configs/`, which `cargo package` follows.
#[derive(rust_embed::Embed)]
#[folder = "templates"]
struct Templates;

/// Writes nothing if it would replace a file that someone has changed.
pub fn init(folder: &Path) -> Result<String, Fatal> {
    // The expected events are only for the tests.
    let names = Templates::iter().filter(|name| !name.ends_with(".jsonl"));
    let file =
        |name: Cow<str>| (folder.join(&*name), Templates::get(&name).expect("it is listed").data);
    new_files::write(names.map(file))?;
    let example = shown(&folder.join("scenarios/preemption.toml"));
    Ok(tr!(
        "wrote settings, scripts and scenarios to {}. Try\n  redistinto run {example}",
        "se escribieron configuraciones, scripts y escenarios en {}. Pruebe\n  redistinto run {example}",
        shown(folder)
    ))
}
