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

/// The name and text of the example scenario that `path` names, unless there is such a file.
pub fn example(path: &Path) -> Option<(String, Cow<'static, [u8]>)> {
    let is_absent = path.symlink_metadata().is_err();
    let name =
        path.to_str().filter(|name| is_absent && name.ends_with(".toml") && !name.contains('/'))?;
    let file = Templates::get(&format!("scenarios/{name}"))?;
    Some((name.into(), file.data))
}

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
