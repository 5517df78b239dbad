//! `redistinto init`: the checkout's `configs/`, embedded in the program.

use redistinto_program::{Code, Fatal};
use redistinto_protocol::text::shown;
use std::{fs, io::Write, path::Path};

/// `templates` is a link to `configs/`, which `cargo package` follows.
#[derive(rust_embed::Embed)]
#[folder = "templates"]
struct Templates;

/// Writes nothing if it would replace a file that someone has changed.
pub fn init(folder: &Path) -> Result<String, Fatal> {
    let mut missing = Vec::new();
    // The course's scenarios need its scripts, and the expected events are for the tests.
    for name in
        Templates::iter().filter(|name| !name.contains("course/") && !name.ends_with(".jsonl"))
    {
        let (path, text) = (folder.join(&*name), Templates::get(&name).expect("it is listed").data);
        if path.symlink_metadata().is_err() {
            missing.push((path, text));
        } else if !fs::read(&path).is_ok_and(|bytes| bytes == *text) {
            let cause =
                format!("{} is there already, and differs. Choose a new folder", shown(&path));
            return Err(Code::Usage.because(cause));
        }
    }
    for (path, text) in missing {
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::File::create_new(&path)?.write_all(&text))
            .map_err(|error| {
                Code::Usage.because(format!("cannot write {}: {error}", shown(&path)))
            })?;
    }
    let example = shown(&folder.join("scenarios/preemption.toml"));
    Ok(format!(
        "wrote settings, scripts and scenarios to {}. Try\n  redistinto run {example}",
        shown(folder)
    ))
}
