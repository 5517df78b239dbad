//! A TOML table's entries become the defaults of clap arguments, so they pass the checks of flags.

use crate::text_file::not_utf8;
use clap::{Arg, Command, Parser};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::{excerpt, printable, suggestion};
use std::error::Error;
use toml::{Table, Value};

/// The settings that `table` alone gives, whatever this process's flags and environment are.
pub fn from_table<T: Parser>(table: &Table) -> Result<T, String> {
    let with = |command, (name, value): (&String, _)| with_setting(command, name, value, |_| false);
    let command = table.iter().try_fold(T::command(), with)?.mut_args(|arg| arg.env(None));
    let matches = command.try_get_matches_from(["settings"]).map_err(|error| cause(&error))?;
    T::from_arg_matches(&matches).map_err(|error| cause(&error))
}

/// Checks one entry, and makes it the default unless a flag or a variable has `overridden` it.
pub fn with_setting(
    command: Command,
    name: &str,
    value: &Value,
    overridden: impl Fn(&str) -> bool,
) -> Result<Command, String> {
    if format!("{name}{value}").contains(char::REPLACEMENT_CHARACTER) {
        return Err(not_utf8());
    }
    let settings = || command.get_arguments().filter(|arg| arg.get_env().is_some());
    let Some(setting) = settings().find(|arg| arg.get_id() == name) else {
        let known: Vec<_> = settings().map(|arg| arg.get_id().as_str()).collect();
        let (shown, hint) = (excerpt(name, 60), suggestion(name, known.iter().copied()));
        return Err(tr!(
            "unknown setting `{shown}`.{hint} There are: {}",
            "opción desconocida: `{shown}`.{hint} Existen: {}",
            known.join(", ")
        ));
    };
    let setting = defaulted(setting.clone(), value).map_err(|cause| {
        let value = value.to_string();
        tr!(
            "invalid value {} for `{name}`: {}",
            "el valor {} no sirve para `{name}`: {}",
            excerpt(&value, 60),
            printable(&cause)
        )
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
        Value::Array(_) | Value::Table(_) => {
            Err(tr!("write a single value", "escriba un solo valor"))
        }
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
