//! Settings: a flag beats the environment, which beats the `--config` file.
//!
//! A program declares each setting once, as a clap argument with an `env` name. A file's entries
//! become those arguments' defaults, so all three sources pass the same checks.

use crate::text_file::{NOT_UTF8, TextFile, has_extension};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, Parser};
use redistinto_program::{Code, Fatal};
use redistinto_protocol::text::{excerpt, printable, suggestion};
use std::collections::HashMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use toml::{Spanned, Table, Value};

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
