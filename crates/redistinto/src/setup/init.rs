//! `redistinto init`: the checkout's `configs/`, carried inside the program.

use redistinto_host::text::shown;
use redistinto_host::{Code, Fatal};
use std::{fs, io::Write, path::Path};

/// `templates` is a link to `configs/`, which `cargo package` follows.
macro_rules! templates {
    ($($name:literal,)+) => {
        &[$(($name, include_str!(concat!("../../templates/", $name))),)+]
    };
}

const FILES: &[(&str, &str)] = templates![
    "coordinator.toml",
    "planner.toml",
    "instance.toml",
    "instance2.toml",
    "esi.toml",
    "writer.esi",
    "reader.esi",
    "pantry.esi",
    "careless.esi",
    "scenarios/preemption.toml",
    "scenarios/deadlock.toml",
    "scenarios/replacement.toml",
    "scenarios/instance-returns.toml",
    "scenarios/exam.toml",
];

/// Writes nothing if it would replace a file that someone has changed.
pub fn init(folder: &Path) -> Result<String, Fatal> {
    let mut missing = Vec::new();
    for (name, text) in FILES {
        let path = folder.join(name);
        if path.symlink_metadata().is_err() {
            missing.push((path, text));
        } else if !fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes()) {
            let cause =
                format!("{} is there already, and differs. Choose a new folder", shown(&path));
            return Err(Code::Usage.because(cause));
        }
    }
    for (path, text) in missing {
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::File::create_new(&path)?.write_all(text.as_bytes()))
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
