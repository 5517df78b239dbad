//! A scenario's steps: the console's commands, and five more that start and stop processes.

use super::commands::{Argument, Syntax, parse, split};
use super::job::{parse_estimate, parse_job, parse_priority};
use redistinto_protocol::console::Command;
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::printable;
use redistinto_protocol::{InstanceName, Job, Priority};

pub const STEPS: &[Syntax] = &[
    Syntax::new(
        [&["start"], &[]],
        &[Argument::Other("SCRIPT [EST]", "SCRIPT [EST]")],
        [
            "start an ESI, perhaps with its own estimate, and then `priority P`",
            "iniciar un ESI; pueden seguir su estimación y `priority P`",
        ],
    ),
    Syntax::new(
        [&["job"], &[]],
        &[Argument::Other("NAME BURSTS", "NOMBRE RÁFAGAS")],
        [
            "start a textbook job: `job A 5` or `job A 5,2,3 at 4 priority 1`",
            "iniciar un trabajo: `job A 5` o `job A 5,2,3 at 4 priority 1`",
        ],
    ),
    Syntax::new(
        [&["stop-instance"], &[]],
        &[Argument::Instance],
        ["stop an instance cleanly", "detener una instancia ordenadamente"],
    ),
    Syntax::new(
        [&["crash-instance"], &[]],
        &[Argument::Instance],
        ["kill an instance", "matar una instancia"],
    ),
    Syntax::new(
        [&["start-instance"], &[]],
        &[Argument::Instance],
        ["start an instance", "iniciar una instancia"],
    ),
];

/// `S` is the caller's handle to a script's contents, such as a file.
#[derive(Clone, Debug)]
pub struct Step<S> {
    /// As written, without its comment; safe to print.
    pub text: String,
    pub action: Action<S>,
}

#[derive(Clone, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Action<S> {
    Console(Command),
    Start { name: String, source: S, estimate: Option<f64>, priority: Priority },
    Job(JobStep),
    StopInstance(InstanceName),
    CrashInstance(InstanceName),
    StartInstance(InstanceName),
}

#[derive(Clone, Debug)]
pub struct JobStep {
    pub name: String,
    /// The argument of `esi --job`.
    pub text: String,
    pub job: Job,
}

impl<S> Action<S> {
    /// The English name of its command.
    pub fn name(&self) -> &'static str {
        if let Self::Console(command) = self { command.name() } else { self.into() }
    }

    /// The name, in charts and tables, of the ESI that this starts.
    pub fn short_name(&self) -> Option<String> {
        let name = match self {
            Self::Start { name, .. } => name.rsplit('/').next(),
            Self::Job(job) => Some(job.name.as_str()),
            _ => None,
        };
        name.map(|name| printable(name).to_string())
    }
}

impl<S> Step<S> {
    /// `None` for a blank line or a comment. `find` looks up a script by its name.
    pub fn parse(
        line: &str,
        find: impl Fn(&str) -> Result<S, String>,
    ) -> Result<Option<Self>, String> {
        let words = split(line);
        let action = match Syntax::of(line, STEPS) {
            Some(syntax) => Some(action(syntax, &words[1..], find)?),
            None => parse(line, STEPS)?.map(Action::Console),
        };
        Ok(action.map(|action| Self { text: printable(&words.join(" ")).to_string(), action }))
    }

    pub fn is_console_command(&self) -> bool {
        matches!(self.action, Action::Console(_))
    }
}

fn action<S>(
    syntax: &Syntax,
    arguments: &[&str],
    find: impl Fn(&str) -> Result<S, String>,
) -> Result<Action<S>, String> {
    let instance = |name: &str| name.parse::<InstanceName>().map_err(|error| error.to_string());
    let (arguments, priority) = match (syntax.name(), arguments) {
        ("start", [rest @ .., word, number])
            if !rest.is_empty() && word.eq_ignore_ascii_case("priority") =>
        {
            (rest, parse_priority(number)?)
        }
        _ => (arguments, 0),
    };
    let start = |name: &[&str], estimate: Option<&str>| {
        // A file's name may have spaces in it, with or without quotes around it.
        let name = name.join(" ").trim_matches(['"', '\'']).to_string();
        let source = find(&name)?;
        let estimate = estimate.map(parse_estimate).transpose()?;
        Ok(Action::Start { name, source, estimate, priority })
    };
    match (syntax.name(), arguments) {
        ("start", [name @ .., last]) if !name.is_empty() && last.parse::<f64>().is_ok() => {
            start(name, Some(last))
        }
        ("start", [_, ..]) => start(arguments, None),
        ("job", _) => {
            let text = arguments.join(" ");
            let (name, job) = parse_job(&text)?;
            Ok(Action::Job(JobStep { name, text, job }))
        }
        ("stop-instance", [name]) => instance(name).map(Action::StopInstance),
        ("crash-instance", [name]) => instance(name).map(Action::CrashInstance),
        ("start-instance", [name]) => instance(name).map(Action::StartInstance),
        _ => Err(tr!("write `{}`", "escriba `{}`", syntax.usage())),
    }
}
