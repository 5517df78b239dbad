//! The console's commands as people type them. Parsing, `help` and completion share one table.

use redistinto_protocol::console::{Command, Query};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::limits::TICKS;
use redistinto_protocol::text::{excerpt, suggestion};
use redistinto_protocol::{EsiId, InstanceName, Key, Time};

/// A kind of argument, which tells completion what to offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Key,
    Esi,
    Instance,
    /// Anything else, with its placeholder in `help` in English and in Spanish.
    Other(&'static str, &'static str),
}

/// One command's row in `help`.
#[derive(Debug)]
pub struct Syntax {
    /// Its names in English and in Spanish. Each works in either language, and `help` shows the first.
    pub names: [&'static [&'static str]; 2],
    pub arguments: &'static [Argument],
    /// In English and in Spanish.
    pub about: [&'static str; 2],
}

impl Syntax {
    pub const fn new(
        names: [&'static [&str]; 2],
        arguments: &'static [Argument],
        about: [&'static str; 2],
    ) -> Self {
        Self { names, arguments, about }
    }

    /// Its main name in English.
    pub fn name(&self) -> &'static str {
        self.names[0][0]
    }

    /// All its names, those of the current language first.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let [english, spanish] = self.names;
        pick([english, spanish], [spanish, english]).into_iter().flatten().copied()
    }

    /// The row of `table` for the command that `line` starts with.
    pub fn of<'a>(line: &str, table: &'a [Self]) -> Option<&'a Self> {
        let word = line.split_whitespace().next()?;
        table.iter().find(|row| row.names().any(|name| name.eq_ignore_ascii_case(word)))
    }

    pub(super) fn usage(&self) -> String {
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Key => pick("KEY", "CLAVE"),
            Argument::Esi => "ID",
            Argument::Instance => pick("NAME", "NOMBRE"),
            Argument::Other(english, spanish) => pick(*english, *spanish),
        });
        self.names().take(1).chain(arguments).collect::<Vec<_>>().join(" ")
    }
}

pub const COMMANDS: &[Syntax] = &[
    Syntax::new([&["pause"], &["pausar"]], &[], ["give no new order", "no dar más órdenes"]),
    Syntax::new(
        [&["resume", "continue"], &["continuar", "reanudar"]],
        &[],
        ["give orders again", "volver a dar órdenes"],
    ),
    Syntax::new(
        [&["step"], &[]],
        &[Argument::Other("[N]", "[N]")],
        ["let exactly N ticks pass, then pause", "avanzar exactamente N unidades, y pausar"],
    ),
    Syntax::new(
        [&["settle"], &[]],
        &[],
        [
            "run until nothing is ready, then pause",
            "ejecutar hasta que no quede nadie listo, y pausar",
        ],
    ),
    Syntax::new(
        [&["block"], &["bloquear"]],
        &[Argument::Key, Argument::Esi],
        ["park an ESI in a key's queue", "bloquear un ESI en la cola de una clave"],
    ),
    Syntax::new(
        [&["unblock"], &["desbloquear"]],
        &[Argument::Key],
        ["hand the token on, or free it", "pasar la clave al siguiente, o liberarla"],
    ),
    Syntax::new(
        [&["list"], &["listar"]],
        &[Argument::Key],
        ["a key's queue", "la cola de una clave"],
    ),
    Syntax::new(
        [&["kill"], &["matar"]],
        &[Argument::Esi],
        ["end an ESI and release its tokens", "finalizar un ESI y liberar sus claves"],
    ),
    Syntax::new(
        [&["status"], &["estado"]],
        &[Argument::Key],
        [
            "a key's value, instance, holder and queue",
            "valor, instancia, dueño y cola de una clave",
        ],
    ),
    Syntax::new(
        [&["deadlock"], &[]],
        &[],
        ["cycles of ESIs that wait for each other", "ciclos de ESI que se esperan entre sí"],
    ),
    Syntax::new([&["ps"], &[]], &[], ["every ESI", "todos los ESI"]),
    Syntax::new(
        [&["why"], &[]],
        &[],
        ["the last choice, with its figures", "la última elección, con sus cifras"],
    ),
    Syntax::new([&["locks"], &[]], &[], ["every held token", "todas las claves tomadas"]),
    Syntax::new([&["instances"], &[]], &[], ["every instance", "todas las instancias"]),
    Syntax::new(
        [&["entries"], &[]],
        &[Argument::Instance],
        ["an instance's entry table", "la tabla de entradas de una instancia"],
    ),
    Syntax::new([&["help"], &["ayuda"]], &[], ["this list", "esta lista"]),
    Syntax::new(
        [&["quit", "exit"], &["salir"]],
        &[],
        ["stop the planner", "detener el planificador"],
    ),
];

/// One line for each command, followed by the caller's `extra` ones.
pub fn help(extra: &[Syntax]) -> String {
    let line = |syntax: &Syntax| {
        let (usage, aliases) =
            (syntax.usage(), syntax.names().skip(1).collect::<Vec<_>>().join(", "));
        let aliases = if aliases.is_empty() { aliases } else { format!(" ({aliases})") };
        let (width, about) = pick((20, syntax.about[0]), (21, syntax.about[1]));
        format!("{usage:<width$} {about}{aliases}")
    };
    COMMANDS.iter().chain(extra).map(line).collect::<Vec<_>>().join("\n")
}

/// A line's words, up to a `#` that starts a comment. A key may start with `#` too, so where a
/// command needs one, the word is taken for a key.
pub fn split(line: &str) -> Vec<&str> {
    let takes_key =
        Syntax::of(line, COMMANDS).is_some_and(|it| it.arguments.contains(&Argument::Key));
    let words = line.split_whitespace().enumerate();
    let kept = words.take_while(|(at, word)| !word.starts_with('#') || (takes_key && *at == 1));
    kept.map(|(_, word)| word).collect()
}

/// `None` for a blank line or a comment. The caller's `extra` commands are only used for hints.
pub fn parse(line: &str, extra: &[Syntax]) -> Result<Option<Command>, String> {
    let words = split(line);
    let Some((word, arguments)) = words.split_first() else { return Ok(None) };
    let Some(syntax) = Syntax::of(word, COMMANDS) else {
        let names = COMMANDS.iter().chain(extra).flat_map(Syntax::names);
        let (word, hint) = (excerpt(word, 40), suggestion(word, names));
        return Err(tr!(
            "unknown command `{word}`.{hint} `help` lists them all",
            "comando desconocido: `{word}`.{hint} `ayuda` los muestra todos"
        ));
    };
    let command = command(syntax.name(), arguments);
    command
        .map(Some)
        .map_err(|cause| tr!("{cause}. Write `{}`", "{cause}. Escriba `{}`", syntax.usage()))
}

fn command(name: &str, arguments: &[&str]) -> Result<Command, String> {
    let key = |word: &str| word.parse::<Key>().map_err(|error| error.to_string());
    let esi = |word: &str| {
        word.parse().map(EsiId).map_err(|_| {
            tr!("`{}` is no ESI's number", "`{}` no es el número de un ESI", excerpt(word, 40))
        })
    };
    Ok(match (name, arguments) {
        ("pause", []) => Command::Pause,
        ("resume", []) => Command::Resume,
        ("step", []) => Command::Step(Time::whole(1)),
        ("step", [time]) => {
            let time = time.parse().ok().filter(|time| *time <= Time::whole(TICKS));
            let cause = || {
                tr!(
                    "N is a time that makes a whole number of ticks, at most {TICKS}",
                    "N es un tiempo que da un número entero de ticks, {TICKS} como máximo"
                )
            };
            Command::Step(time.ok_or_else(cause)?)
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
        _ => {
            return Err(tr!(
                "`{name}` does not take those arguments",
                "`{name}` no lleva esos argumentos"
            ));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_in_the_table_parses_to_its_command() {
        for syntax in COMMANDS {
            for name in syntax.names() {
                let arguments = "1 ".repeat(syntax.arguments.len());
                let line = format!(" {}\t{arguments} # why\r", name.to_uppercase());
                assert_eq!(parse(&line, &[]).unwrap().unwrap().name(), syntax.name());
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
        let message = |line| parse(line, &[]).unwrap_err();
        assert_eq!(message("kill x"), "`x` is no ESI's number. Write `kill ID`");
        assert!(message("satus k").contains("Did you mean `status`?"));
        assert!(message("step -1").contains("whole number"));
    }
}
