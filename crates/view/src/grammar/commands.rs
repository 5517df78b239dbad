//! The console's commands as people type them. Parsing, `help` and completion share one table.

use redistinto_host::text::suggestion;
use redistinto_protocol::console::{Command, Query};
use redistinto_protocol::limits::TICKS;
use redistinto_protocol::text::excerpt;
use redistinto_protocol::{EsiId, InstanceName, Key};

/// What goes in one place after a command's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Key,
    Esi,
    Instance,
    /// Anything else, as it is shown in `help`.
    Other(&'static str),
}

/// One command's row in `help`.
#[derive(Debug)]
pub struct Grammar {
    /// The English name first.
    pub names: &'static [&'static str],
    pub slots: &'static [Slot],
    pub about: &'static str,
}

impl Grammar {
    pub const fn new(names: &'static [&str], slots: &'static [Slot], about: &'static str) -> Self {
        Self { names, slots, about }
    }

    pub fn is_called(&self, word: &str) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(word))
    }

    pub fn usage(&self) -> String {
        let slots = self.slots.iter().map(|slot| match slot {
            Slot::Key => "KEY",
            Slot::Esi => "ID",
            Slot::Instance => "NAME",
            Slot::Other(shown) => shown,
        });
        self.names[..1].iter().copied().chain(slots).collect::<Vec<_>>().join(" ")
    }

    pub fn help(&self) -> String {
        let also = Some(self.names[1..].join(", ")).filter(|also| !also.is_empty());
        let also = also.map_or_else(String::new, |also| format!(" ({also})"));
        format!("{:<20} {}{also}", self.usage(), self.about)
    }
}

pub(super) const COMMANDS: &[Grammar] = &[
    Grammar::new(&["pause", "pausar"], &[], "give no new order"),
    Grammar::new(&["resume", "continue", "continuar"], &[], "give orders again"),
    Grammar::new(&["step"], &[Slot::Other("[N]")], "let exactly N ticks pass, then pause"),
    Grammar::new(&["settle"], &[], "run until nothing is ready, then pause"),
    Grammar::new(&["block", "bloquear"], &[Slot::Key, Slot::Esi], "park an ESI in a key's queue"),
    Grammar::new(&["unblock", "desbloquear"], &[Slot::Key], "hand the token on, or free it"),
    Grammar::new(&["list", "listar"], &[Slot::Key], "a key's queue"),
    Grammar::new(&["kill"], &[Slot::Esi], "end an ESI and release its tokens"),
    Grammar::new(&["status"], &[Slot::Key], "a key's value, instance, holder and queue"),
    Grammar::new(&["deadlock"], &[], "cycles of ESIs that wait for each other"),
    Grammar::new(&["ps"], &[], "every ESI"),
    Grammar::new(&["why"], &[], "the last choice, with its figures"),
    Grammar::new(&["locks"], &[], "every held token"),
    Grammar::new(&["instances"], &[], "every instance"),
    Grammar::new(&["entries"], &[Slot::Instance], "an instance's entry table"),
    Grammar::new(&["help", "ayuda"], &[], "this list"),
    Grammar::new(&["quit", "exit", "salir"], &[], "stop the planner"),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    /// The command's English name, if the first word was one.
    pub command: Option<&'static str>,
    pub message: String,
}

pub fn help() -> String {
    COMMANDS.iter().map(Grammar::help).collect::<Vec<_>>().join("\n")
}

/// A line's words, up to a `#` that starts a comment. A key may start with `#` too, so where a
/// command needs one, the word is taken for a key.
pub fn words_of(line: &str) -> Vec<&str> {
    let words: Vec<_> = line.split_whitespace().collect();
    let takes_key =
        |name: &&str| COMMANDS.iter().any(|g| g.is_called(name) && g.slots.contains(&Slot::Key));
    let key = words.first().is_some_and(takes_key).then_some(1);
    let comment = |at: &usize| words[*at].starts_with('#') && Some(*at) != key;
    let end = (0..words.len()).find(comment).unwrap_or(words.len());
    words[..end].into()
}

/// `None` for a blank line or a comment. `others` are the caller's own commands, to suggest.
pub fn parse(line: &str, others: &[Grammar]) -> Result<Option<Command>, ParseError> {
    let words = words_of(line);
    let Some((word, arguments)) = words.split_first() else { return Ok(None) };
    let Some(grammar) = COMMANDS.iter().find(|grammar| grammar.is_called(word)) else {
        let names = COMMANDS.iter().chain(others).flat_map(|grammar| grammar.names).copied();
        let (word, hint) = (excerpt(word, 40), suggestion(word, names));
        let message = format!("unknown command `{word}`.{hint} `help` lists them all");
        return Err(ParseError { command: None, message });
    };
    command(grammar.names[0], arguments).map(Some).map_err(|cause| ParseError {
        command: Some(grammar.names[0]),
        message: format!("{cause}. Write `{}`", grammar.usage()),
    })
}

fn command(name: &str, arguments: &[&str]) -> Result<Command, String> {
    let key = |word: &str| word.parse::<Key>().map_err(|error| error.to_string());
    let esi = |word: &str| {
        word.parse().map(EsiId).map_err(|_| format!("`{}` is no ESI's number", excerpt(word, 40)))
    };
    Ok(match (name, arguments) {
        ("pause", []) => Command::Pause,
        ("resume", []) => Command::Resume,
        ("step", []) => Command::Step(1),
        ("step", [ticks]) => {
            let ticks = ticks.parse().ok().filter(|ticks| *ticks <= TICKS);
            Command::Step(ticks.ok_or(format!("N is a whole number of ticks, at most {TICKS}"))?)
        }
        ("settle", []) => Command::Settle,
        ("block", [name, id]) => Command::Block(key(name)?, esi(id)?),
        ("unblock", [name]) => Command::Unblock(key(name)?),
        ("list", [name]) => Command::Ask(Query::List(key(name)?)),
        ("kill", [id]) => Command::Kill(esi(id)?),
        ("status", [name]) => Command::Ask(Query::Status(key(name)?)),
        ("deadlock", []) => Command::Ask(Query::Deadlock),
        ("ps", []) => Command::Ps,
        ("why", []) => Command::Why,
        ("locks", []) => Command::Ask(Query::Locks { most: usize::MAX }),
        ("instances", []) => Command::Ask(Query::Instances),
        ("entries", [name]) => {
            let instance = name.parse::<InstanceName>().map_err(|error| error.to_string())?;
            Command::Ask(Query::Entries { instance, most: usize::MAX })
        }
        ("help", _) => Command::Help,
        ("quit", []) => Command::Quit,
        _ => return Err(format!("`{name}` does not take those arguments")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_in_the_table_parses_to_its_command() {
        for grammar in COMMANDS {
            for name in grammar.names {
                let line = format!(
                    " {}\t{} # why\r",
                    name.to_uppercase(),
                    "1 ".repeat(grammar.slots.len())
                );
                assert_eq!(parse(&line, &[]).unwrap().unwrap().name(), grammar.names[0]);
            }
        }
    }

    #[test]
    fn a_key_may_start_with_a_hash() {
        assert_eq!(
            parse("unblock #7 # go", &[]),
            Ok(Some(Command::Unblock("#7".parse().unwrap())))
        );
        assert_eq!(parse("# unblock a", &[]), Ok(None));
    }

    #[test]
    fn a_mistake_names_its_cause_and_the_remedy() {
        let message = |line| parse(line, &[]).unwrap_err().message;
        assert_eq!(message("kill x"), "`x` is no ESI's number. Write `kill ID`");
        assert!(message("satus k").contains("Did you mean `status`?"));
        assert!(message("step -1").contains("whole number"));
    }
}
