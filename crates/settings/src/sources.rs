//! Settings: a flag beats the environment, which beats the `--config` file.
//!
//! A program declares each setting once, as a clap argument with an `env` name. A file's entries
//! become those arguments' defaults, so all three sources pass the same checks.

use crate::files::{has_extension, read_text};
use crate::language::{self, with_lang};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command, Parser};
use redistinto_config::with_setting;
use redistinto_program::{Code, Fatal};
use redistinto_protocol::lang::tr;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use toml::{Spanned, Value};

/// Reads this process's settings, and sets its language. Bad flags, `--help` and `--version` end
/// the process as clap does.
pub fn load<T: Parser>() -> Result<T, Fatal> {
    load_with_english(|_| false)
}

/// The same, for a program with subcommands that are always in English.
pub fn load_with_english<T: Parser>(is_english: fn(&str) -> bool) -> Result<T, Fatal> {
    let mut matches = with_lang(T::command()).get_matches();
    let (name, given) = matches.subcommand().map_or((None, &matches), |(n, m)| (Some(n), m));
    if !name.is_some_and(is_english) {
        language::chosen(given).set();
    }
    if let Ok(Some(path)) = given.try_get_one::<PathBuf>("config") {
        let own = name.and_then(|name| T::command().find_subcommand(name).cloned());
        let own = with_file(own.unwrap_or_else(T::command), path, given)?;
        matches = match name {
            Some(name) => with_lang(T::command().mut_subcommand(name, |_| own)).get_matches(),
            None => with_lang(own).get_matches(),
        };
    }
    T::from_arg_matches(&matches).map_err(|error| Code::Usage.because(error))
}

fn with_file(command: Command, path: &Path, given: &ArgMatches) -> Result<Command, Fatal> {
    let overridden = |name: &str| given.value_source(name) > Some(ValueSource::DefaultValue);
    let file = read_text(path)?;
    let is_setting = |name: &str| command.get_arguments().any(|arg| arg.get_id() == name);
    if is_course_config(path, &file.text, is_setting) {
        return Err(Code::Usage.because(tr!("{} looks like a NAME=value file from the course, and settings here are TOML with other names. \
             `redistinto init DIR` writes files to start from, and docs/es.md has the course's name for each setting", "{} parece un archivo NOMBRE=valor de la cátedra, y aquí la configuración es TOML, con otros nombres. `redistinto init DIR` escribe archivos de ejemplo, y docs/es.md tiene el nombre de cada opción",
            file.name
        )));
    }
    let entries = file.toml::<HashMap<Spanned<String>, Value>>();
    let mut entries = Vec::from_iter(entries.map_err(|cause| Code::Usage.because(cause))?);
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
