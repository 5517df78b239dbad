//! One line of a script.

use redistinto_protocol::text::{closest, excerpt};
use redistinto_protocol::{
    Cause, Failure, FailureKind, Key, KeyError, Op, Statement, ValueTooLarge,
};
use strum::VariantNames;

/// `None` for a blank line or a comment. A line that is not `whole` was cut at the limit.
pub fn line(bytes: &[u8], whole: bool) -> Option<Result<Statement, Failure>> {
    // Checked first: where lines end in a bare CR, the rest of the script would pass for part of
    // a comment or of a value.
    if bytes.trim_ascii().contains(&b'\r') {
        return Some(Err(syntax(Cause::BareCarriageReturn)));
    }
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).trim();
    // A line that was cut at the limit may end in part of a character.
    let invalid = str::from_utf8(bytes).is_err_and(|error| whole || error.error_len().is_some());
    if invalid && !ends_in_comment(text) {
        return Some(Err(syntax(Cause::NotUtf8)));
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
    let Ok(op) = keyword.parse::<Op>() else {
        let typed = excerpt(keyword, 40).to_string();
        let meant = closest(keyword, Op::VARIANTS.iter().copied()).and_then(|op| op.parse().ok());
        return Err(syntax(match meant {
            _ if keyword.is_empty() => Cause::LineTooLong,
            Some(op) => Cause::Misspelled(typed, op),
            None => Cause::UnknownWord(typed),
        }));
    };
    // A malformed line is a syntax error even if its key is too long as well.
    let key = match Key::for_esi(key) {
        Err(KeyError::Empty) => return Err(syntax(Cause::NoKey(op))),
        Err(error @ KeyError::BadCharacter(_)) => return Err(syntax(error)),
        key => key.map_err(|error| FailureKind::KeyTooLong.because(error)),
    };
    match op {
        Op::Set if rest.is_empty() && whole => Err(syntax(Cause::NoValue)),
        Op::Set => {
            let (key, value) = (key?, if whole { rest.parse() } else { Err(ValueTooLarge) });
            Ok(Statement::Set(
                key,
                value.map_err(|error| FailureKind::ValueTooLarge.because(error))?,
            ))
        }
        _ if !rest.is_empty() && !rest.starts_with('#') => {
            Err(syntax(Cause::TextAfterKey(op, excerpt(rest, 40).to_string())))
        }
        _ if rest.is_empty() && !whole && key.is_ok() => Err(syntax(Cause::LineTooLong)),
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
        '\0' => Cause::Nul,
        odd => Cause::Invisible(odd),
    }))
}

fn syntax(cause: impl Into<Cause>) -> Failure {
    FailureKind::Syntax.because(cause)
}

#[cfg(test)]
mod tests {
    use super::*;
    use redistinto_protocol::limits::{LINE_BYTES, VALUE_BYTES};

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
        let cause = |bytes: &[u8]| line(bytes, true).unwrap().unwrap_err().cause.to_string();
        assert!(cause(b"SET k ca\xf1a").contains("UTF-8"));
        assert!(cause("GET\u{a0}a".as_bytes()).contains("U+00A0"));
        assert!(cause(b"G\0E\0T\0").contains("NUL"));
        assert!(cause(b"STOR a").contains("`STORE`"));
    }
}
