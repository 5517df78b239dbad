//! One line of a script.

use redistinto_host::text::suggestion;
use redistinto_protocol::limits::LINE_BYTES;
use redistinto_protocol::text::excerpt;
use redistinto_protocol::{Failure, FailureKind, Key, KeyError, Op, Statement, ValueTooLarge};

/// `None` for a blank line or a comment. A line that is not `whole` was cut at the limit.
pub fn line(bytes: &[u8], whole: bool) -> Option<Result<Statement, Failure>> {
    // Checked first: where lines end in a bare CR, the rest of the script would pass for part of
    // a comment or of a value.
    if bytes.trim_ascii().contains(&b'\r') {
        let cause =
            "the line holds a bare carriage return; save the script with LF or CRLF line ends";
        return Some(Err(syntax(cause)));
    }
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).trim();
    // A line that was cut at the limit may end in part of a character.
    let invalid = str::from_utf8(bytes).is_err_and(|error| whole || error.error_len().is_some());
    if invalid && !ends_in_comment(text) {
        return Some(Err(syntax("the line is not UTF-8 text; save the script as UTF-8")));
    }
    match text.as_bytes() {
        [] if whole => None,
        [b'#', ..] => None,
        _ => Some(statement(text, whole).map_err(|failure| diagnose(text).unwrap_or(failure))),
    }
}

/// A comment is a whole line, or follows a key. After the key of a `SET`, `#` is part of the value.
fn ends_in_comment(text: &str) -> bool {
    let (keyword, rest) = word(text);
    text.starts_with('#') || (!keyword.eq_ignore_ascii_case("SET") && word(rest).1.starts_with('#'))
}

fn statement(text: &str, whole: bool) -> Result<Statement, Failure> {
    let (keyword, rest) = word(text);
    let (key, rest) = word(rest);
    let too_long = || syntax(format!("the line is over the limit of {LINE_BYTES} bytes"));
    let ops = [("GET", Op::Get), ("SET", Op::Set), ("STORE", Op::Store)];
    let Some((_, op)) = ops.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(keyword)) else {
        let hint = suggestion(keyword, ops.map(|(name, _)| name));
        let hint = hint.strip_prefix(" Did").map_or(String::new(), |hint| format!(" (did{hint})"));
        let unknown = syntax(format!("`{}` is no statement{hint}", excerpt(keyword, 40)));
        return Err(if keyword.is_empty() { too_long() } else { unknown });
    };
    // A malformed line is a syntax error even if its key is too long as well.
    let key = match key.parse::<Key>() {
        Err(KeyError::Empty) => return Err(syntax(format!("{op} needs a key"))),
        Err(error @ KeyError::BadCharacter(_)) => return Err(syntax(error)),
        key => key.map_err(|error| FailureKind::KeyTooLong.because(error)),
    };
    match op {
        Op::Set if rest.is_empty() && whole => Err(syntax("SET needs a value after its key")),
        Op::Set => {
            let (key, value) = (key?, if whole { rest.parse() } else { Err(ValueTooLarge) });
            Ok(Statement::Set(
                key,
                value.map_err(|error| FailureKind::ValueTooLarge.because(error))?,
            ))
        }
        _ if !rest.is_empty() && !rest.starts_with('#') => Err(syntax(format!(
            "only a `# comment` may follow the key of a {op}, not `{}`",
            excerpt(rest, 40)
        ))),
        _ if rest.is_empty() && !whole && key.is_ok() => Err(too_long()),
        Op::Get => key.map(Statement::Get),
        Op::Store => key.map(Statement::Store),
    }
}

/// The first word, and what follows the spaces and tabs after it.
fn word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// Names the cause when a line is bad because of how the file was saved.
fn diagnose(text: &str) -> Option<Failure> {
    let (keyword, rest) = word(text);
    let structure = if keyword.eq_ignore_ascii_case("SET") { word(rest).0 } else { rest };
    let odd = |c: &char| matches!(c, '\0' | '\u{feff}') || (c.is_whitespace() && !c.is_ascii());
    Some(syntax(match keyword.chars().chain(structure.chars()).find(odd)? {
        '\0' => "the line holds a NUL; save the script as UTF-8".into(),
        odd => {
            format!("the line holds the invisible character U+{:04X}; type it again", odd as u32)
        }
    }))
}

fn syntax(cause: impl std::fmt::Display) -> Failure {
    FailureKind::Syntax.because(cause)
}

#[cfg(test)]
mod tests {
    use super::*;
    use redistinto_protocol::limits::VALUE_BYTES;

    fn read(text: &str) -> String {
        let whole = text.len() <= LINE_BYTES;
        match line(&text.as_bytes()[..text.len().min(LINE_BYTES + 1)], whole) {
            None => "nothing".into(),
            Some(Ok(statement)) => statement.to_string(),
            Some(Err(failure)) => failure.kind.name().into(),
        }
    }

    #[test]
    fn lines_read_as_the_rules_say() {
        let (long, huge) = ("k".repeat(41), "ñ".repeat(LINE_BYTES));
        for (text, want) in [
            ("  get \t a/b  # why\r", "GET a/b"),
            ("Set k  two  words # kept ", "SET k two  words # kept"),
            ("STORE a#b", "STORE a#b"),
            ("GET #1", "GET #1"),
            (" \t\r", "nothing"),
            ("  # GET a", "nothing"),
            (&format!("# {huge}"), "nothing"),
            ("GET", "syntax"),
            ("SET k  ", "syntax"),
            ("GET a b", "syntax"),
            ("PUT a", "syntax"),
            ("GET a\u{1b}", "syntax"),
            ("# old Mac\rGET a", "syntax"),
            ("GET a # old Mac\rGET b", "syntax"),
            (&format!("SET {long}"), "syntax"),
            (&format!("GET {long} b"), "syntax"),
            (&" ".repeat(2 * LINE_BYTES), "syntax"),
            (&format!("GET {long}"), "key_too_long"),
            (&format!("GET {huge}"), "key_too_long"),
            (&format!("SET {long} {huge}"), "key_too_long"),
            (&format!("SET k {}", "v".repeat(VALUE_BYTES + 1)), "value_too_large"),
            (&format!("SET k {huge}"), "value_too_large"),
        ] {
            assert_eq!(read(text), want, "{}", excerpt(text, 60));
        }
        assert!(read(&format!("SET k {}", "v".repeat(VALUE_BYTES))).starts_with("SET k vvv"));
    }

    #[test]
    fn a_line_spoiled_in_saving_names_the_cause() {
        let cause = |bytes: &[u8]| line(bytes, true).unwrap().unwrap_err().cause;
        assert!(cause(b"SET k ca\xf1a").contains("UTF-8"));
        assert!(cause("GET\u{a0}a".as_bytes()).contains("U+00A0"));
        assert!(cause(b"G\0E\0T\0").contains("NUL"));
        assert!(cause(b"STOR a").contains("`STORE`"));
    }
}
