//! A scenario's steps: the console's commands, and five more that start and stop processes.

use redistinto_esi::spool;
use redistinto_host::text::{shown, suggestion};
use redistinto_planner::console::{self, Grammar, Slot, words_of};
use redistinto_protocol::console::Command;
use redistinto_protocol::text::{listed, printable};
use redistinto_protocol::{InstanceName, Prediction};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const GRAMMAR: &[Grammar] = &[
    Grammar::new(
        &["start"],
        &[Slot::Other("SCRIPT [EST]")],
        "start an ESI, perhaps with its own estimate",
    ),
    Grammar::new(
        &["job"],
        &[Slot::Other("NAME BURSTS")],
        "start a textbook job: `job A 5` or `job A 5,2,3 at 4`",
    ),
    Grammar::new(&["stop-instance"], &[Slot::Instance], "stop an instance cleanly"),
    Grammar::new(&["crash-instance"], &[Slot::Instance], "kill an instance"),
    Grammar::new(&["start-instance"], &[Slot::Instance], "start an instance"),
];

#[derive(Clone, Debug)]
pub struct Step {
    /// As written, without its comment; safe to print.
    pub text: String,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Console(Command),
    Start(Script, Option<f64>),
    Job(Job),
    StopInstance(InstanceName),
    CrashInstance(InstanceName),
    StartInstance(InstanceName),
}

#[derive(Clone, Debug)]
pub struct Job {
    pub name: String,
    /// The argument of `esi --job`.
    pub text: String,
    pub has_estimate: bool,
}

#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Source {
    Inline(Arc<[u8]>),
    File(PathBuf),
    /// What came down a pipe, which can be read only once, in a nameless file.
    Spooled(Arc<File>),
}

/// Where scripts are looked up.
#[derive(Clone, Debug)]
pub struct Scripts {
    pub(super) inline: BTreeMap<String, Arc<[u8]>>,
    pub(super) folders: Vec<PathBuf>,
}

impl Action {
    /// The English name of its command.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Console(command) => command.name(),
            Self::Start(..) => "start",
            Self::Job(_) => "job",
            Self::StopInstance(_) => "stop-instance",
            Self::CrashInstance(_) => "crash-instance",
            Self::StartInstance(_) => "start-instance",
        }
    }

    /// What to call the ESI that this starts, where room is short.
    pub fn short_name(&self) -> Option<String> {
        let name = match self {
            Self::Start(script, _) => script.name.rsplit('/').next(),
            Self::Job(job) => Some(job.name.as_str()),
            _ => None,
        };
        name.map(|name| printable(name).to_string())
    }
}

impl Step {
    /// `None` for a blank line or a comment.
    pub fn parse(line: &str, scripts: &Scripts) -> Result<Option<Self>, String> {
        let words = words_of(line);
        let own =
            words.first().and_then(|word| GRAMMAR.iter().find(|grammar| grammar.is_called(word)));
        let action = match own {
            Some(grammar) => Some(action(grammar, &words[1..], scripts)?),
            None => {
                console::parse(line, GRAMMAR).map_err(|error| error.message)?.map(Action::Console)
            }
        };
        Ok(action.map(|action| Self { text: printable(&words.join(" ")).to_string(), action }))
    }
}

fn action(grammar: &Grammar, arguments: &[&str], scripts: &Scripts) -> Result<Action, String> {
    let instance = |name: &str| name.parse::<InstanceName>().map_err(|error| error.to_string());
    // A file's name may have spaces in it, with or without quotes around it.
    let script =
        |words: &[&str]| scripts.find(Path::new(words.join(" ").trim_matches(['"', '\''])));
    Ok(match (grammar.names[0], arguments) {
        ("start", [name @ .., last]) if !name.is_empty() && last.parse::<f64>().is_ok() => {
            Action::Start(script(name)?, Some(Prediction::parse_estimate(last)?))
        }
        ("start", [_, ..]) => Action::Start(script(arguments)?, None),
        ("job", _) => {
            let text = arguments.join(" ");
            let (name, job) = redistinto_esi::parse_job(&text)?;
            Action::Job(Job { name, text, has_estimate: job.prediction != Prediction::Known })
        }
        ("stop-instance", [name]) => Action::StopInstance(instance(name)?),
        ("crash-instance", [name]) => Action::CrashInstance(instance(name)?),
        ("start-instance", [name]) => Action::StartInstance(instance(name)?),
        _ => return Err(format!("write `{}`", grammar.usage())),
    })
}

impl Scripts {
    /// A script named on the command line, where `-` is standard input.
    pub(super) fn given(&self, path: &Path) -> Result<Script, String> {
        let spooled = |name: String, copy: io::Result<File>| {
            let copy =
                copy.map_err(|e| format!("cannot read the script {}: {e}", printable(&name)))?;
            Ok(Script { name, source: Source::Spooled(copy.into()) })
        };
        if path == "-" {
            return spooled("stdin".into(), spool(io::stdin()));
        }
        match self.find(path)? {
            Script { name, source: Source::File(path) } if !path.is_file() => {
                spooled(name, File::open(path).and_then(spool))
            }
            script => Ok(script),
        }
    }

    fn find(&self, path: &Path) -> Result<Script, String> {
        let name = path.to_string_lossy().into_owned();
        if let Some(text) = self.inline.get(&name) {
            return Ok(Script { name, source: Source::Inline(text.clone()) });
        }
        let mut paths = self.folders.iter().map(|folder| folder.join(path));
        let Some(found) = paths.find(|path| path.exists() && !path.is_dir()) else {
            let places = self.folders.iter().map(|folder| shown(&Path::new(".").join(folder)));
            let places = Some("[scripts]".into())
                .filter(|_| !self.inline.is_empty())
                .into_iter()
                .chain(places);
            return Err(format!(
                "there is no script `{}` in {}.{} Check its name, or give its folder with `--scripts DIR`",
                shown(path),
                listed(places),
                suggestion(&name, self.inline.keys().map(String::as_str)),
            ));
        };
        // Opening a pipe to try it would use it up.
        if found.is_file() {
            File::open(&found)
                .map_err(|e| format!("cannot read the script {}: {e}", shown(&found)))?;
        }
        Ok(Script { name, source: Source::File(found) })
    }
}
