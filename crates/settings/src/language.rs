//! Choosing the language: `--lang`, then `REDISTINTO_LANG`, then the locale.

use clap::{Arg, ArgMatches, Command};
use redistinto_protocol::lang::Lang;

/// `command` with `--lang`, which every program and subcommand takes.
pub fn with_lang(command: Command) -> Command {
    let parse = |text: &str| match text {
        "" => Ok(of_locale()),
        _ => Lang::of_locale(text).ok_or("choose one of en, es"),
    };
    let flag = Arg::new("lang").long("lang").env("REDISTINTO_LANG").value_name("LANGUAGE");
    let help = "en or es (español); JSON, logs and the lock commands stay in English [default: the locale's]";
    command.arg(flag.help(help).value_parser(parse).global(true).display_order(900))
}

/// Under `--json` it is English, because some messages become part of the JSON.
pub fn chosen(given: &ArgMatches) -> Lang {
    match given.try_get_one("json") {
        Ok(Some(true)) => Lang::English,
        _ => given.get_one("lang").copied().unwrap_or_else(of_locale),
    }
}

/// As POSIX has it, the first of these variables that is not empty decides.
fn of_locale() -> Lang {
    let mut variables = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().flat_map(std::env::var);
    let locale = variables.find(|locale| !locale.is_empty());
    locale.as_deref().and_then(Lang::of_locale).unwrap_or(Lang::English)
}
