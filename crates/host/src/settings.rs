//! Settings: a flag beats the environment, which beats the `--config` file.
//!
//! A program declares each setting once, as a clap argument with an `env` name. A file's entries
//! become those arguments' defaults, so all three sources pass the same checks.

use crate::text::{NOT_UTF8, TextFile, has_extension, suggestion};
use crate::{Code, Fatal};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, Parser};
use redistinto_protocol::net::{Credentials, Endpoint, Service, check_address};
use redistinto_protocol::text::{excerpt, printable};
use redistinto_protocol::{DEFAULT_COORDINATOR, DEFAULT_PLANNER};
use std::collections::HashMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;
use toml::{Spanned, Table, Value};

/// What every program takes.
#[derive(Args, Clone, Debug)]
pub struct Common {
    /// A TOML file of settings, named as the flags are but with underscores
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The cluster's file from `redistinto keygen`; turns on mutual TLS
    #[arg(long, env = "REDISTINTO_CREDENTIALS", value_name = "FILE")]
    pub credentials: Option<PathBuf>,
}

impl Common {
    pub fn load_credentials(&self) -> Result<Option<Credentials>, Fatal> {
        Ok(self.credentials.as_deref().map(Credentials::load).transpose()?)
    }

    pub fn endpoint(&self, service: Service, address: &str) -> Result<Endpoint, Fatal> {
        Ok(Endpoint { service, address: address.into(), credentials: self.load_credentials()? })
    }
}

/// How to reach the coordinator.
#[derive(Args, Clone, Debug)]
pub struct Member {
    /// The coordinator's host and port
    #[arg(long, env = "REDISTINTO_COORDINATOR", value_name = "HOST:PORT")]
    #[arg(default_value = DEFAULT_COORDINATOR, value_parser = check_address)]
    pub coordinator: String,
    #[command(flatten)]
    pub common: Common,
}

impl Member {
    pub fn coordinator(&self) -> Result<Endpoint, Fatal> {
        self.common.endpoint(Service::Coordinator, &self.coordinator)
    }
}

/// How to reach both servers. Every tool takes all of it, so that one file serves them all.
#[derive(Args, Clone, Debug)]
pub struct Reach {
    /// The planner's host and port
    #[arg(long, env = "REDISTINTO_PLANNER", value_name = "HOST:PORT")]
    #[arg(default_value = DEFAULT_PLANNER, value_parser = check_address)]
    pub planner: String,
    #[command(flatten)]
    pub member: Member,
}

impl Reach {
    pub fn planner(&self) -> Result<Endpoint, Fatal> {
        self.member.common.endpoint(Service::Planner, &self.planner)
    }
}

/// Reads a possibly fractional number of seconds, of at most ten years.
pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.parse::<f64>() {
        Ok(seconds) if (0.0..=315_360_000.0).contains(&seconds) => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err("write a number of seconds from 0 to 315360000, such as 10 or 0.5".into()),
    }
}

/// This process's settings. Bad flags, `--help` and `--version` end the process as clap does.
pub fn load<T: Parser>() -> Result<T, Fatal> {
    let mut matches = T::command().get_matches();
    let (name, given) = matches.subcommand().map_or((None, &matches), |(n, m)| (Some(n), m));
    if let Ok(Some(path)) = given.try_get_one::<PathBuf>("config") {
        let own = name.and_then(|name| T::command().find_subcommand(name).cloned());
        let own = with_file(own.unwrap_or_else(T::command), path, given)?;
        matches = match name {
            Some(name) => T::command().mut_subcommand(name, |_| own).get_matches(),
            None => own.get_matches(),
        };
    }
    T::from_arg_matches(&matches).map_err(|error| Code::Usage.because(error))
}

/// The settings that `table` alone gives, whatever this process's flags and environment are.
pub fn from_table<T: Parser>(table: &Table) -> Result<T, String> {
    let with = |command, (name, value): (&String, _)| with_setting(command, name, value, |_| false);
    let command = table.iter().try_fold(T::command(), with)?.mut_args(|arg| arg.env(None));
    let matches = command.try_get_matches_from(["settings"]).map_err(|error| cause(&error))?;
    T::from_arg_matches(&matches).map_err(|error| cause(&error))
}

fn with_file(command: Command, path: &Path, given: &ArgMatches) -> Result<Command, Fatal> {
    let overridden = |name: &str| given.value_source(name) > Some(ValueSource::DefaultValue);
    let file = TextFile::read(path)?;
    let is_setting = |name: &str| command.get_arguments().any(|arg| arg.get_id() == name);
    if is_course_config(path, &file.text, is_setting) {
        return Err(Code::Usage.because(format!(
            "{} looks like a NAME=value file from the course, and settings here are TOML with other names. \
             `redistinto init DIR` writes files to start from, and docs/es.md has the course's name for each setting",
            file.name
        )));
    }
    let mut entries = Vec::from_iter(file.toml::<HashMap<Spanned<String>, Value>>()?);
    entries.sort_by_key(|(name, _)| name.span().start);
    entries.iter().try_fold(command, |command, (name, value)| {
        with_setting(command, name.get_ref(), value, overridden).map_err(|cause| {
            let line = file.line_at(name.span().start);
            Code::Usage.because(format!("{}:{line}: {cause}", file.name))
        })
    })
}

/// Whether the file sets none of our settings, and is a `.cfg` or has its names in capitals.
fn is_course_config(path: &Path, text: &str, is_setting: impl Fn(&str) -> bool) -> bool {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let names =
        lines.filter_map(|line| Some(line.split_once('=')?.0.trim_matches([' ', '\t', '"', '\''])));
    let names: Vec<_> = names.collect();
    let in_capitals = |name: &&str| !name.contains(char::is_lowercase);
    !names.is_empty()
        && !names.iter().any(|name| is_setting(name))
        && (has_extension(path, "cfg") || names.iter().all(in_capitals))
}

fn with_setting(
    command: Command,
    name: &str,
    value: &Value,
    overridden: impl Fn(&str) -> bool,
) -> Result<Command, String> {
    if format!("{name}{value}").contains(char::REPLACEMENT_CHARACTER) {
        return Err(NOT_UTF8.into());
    }
    let settings = || command.get_arguments().filter(|arg| arg.get_env().is_some());
    let Some(setting) = settings().find(|arg| arg.get_id() == name) else {
        let known: Vec<_> = settings().map(|arg| arg.get_id().as_str()).collect();
        let (shown, hint) = (excerpt(name, 60), suggestion(name, known.iter().copied()));
        return Err(format!("unknown setting `{shown}`.{hint} There are: {}", known.join(", ")));
    };
    let setting = defaulted(setting.clone(), value).map_err(|cause| {
        let value = value.to_string();
        format!("invalid value {} for `{name}`: {}", excerpt(&value, 60), printable(&cause))
    })?;
    if overridden(name) {
        return Ok(command);
    }
    // `mut_args` keeps the arguments' order, which positional ones depend on.
    Ok(command.mut_args(|arg| if arg.get_id() == name { setting.clone() } else { arg }))
}

/// `setting` with `value`, once checked, as its default.
fn defaulted(mut setting: Arg, value: &Value) -> Result<Arg, String> {
    let word = |value: &Value| match value {
        Value::String(text) => Ok(text.clone()),
        Value::Array(_) | Value::Table(_) => Err("write a single value".to_string()),
        other => Ok(other.to_string()),
    };
    let words = match value {
        Value::Array(items) if setting.get_value_delimiter().is_some() => {
            // The file has already split the list, and an item may hold a comma.
            setting = setting.value_delimiter(None);
            items.iter().map(word).collect::<Result<_, _>>()?
        }
        single => vec![word(single)?],
    };
    let flags = words.iter().map(|word| format!("--setting={word}"));
    let alone = Command::new("settings").no_binary_name(true);
    let alone = alone.arg(setting.clone().env(None).long("setting"));
    alone.try_get_matches_from(flags).map_err(|error| cause(&error))?;
    Ok(setting.default_values(words))
}

fn cause(error: &clap::Error) -> String {
    error.source().map_or_else(|| error.kind().to_string(), ToString::to_string)
}
