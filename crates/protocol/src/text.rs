//! Users' text: reading it as people save it, and showing it safely on a terminal or in a log.

use crate::lang::{counted, tr};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fmt::{self, Display, Write};
use std::io::{self, BufRead, Read};
use std::path::Path;

/// Drops a byte-order mark, and turns the UTF-16 that one announces into UTF-8. Other bytes pass
/// unchecked, so that the caller can say where an invalid one is.
pub fn decoded<R: Read>(bytes: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Reads one line without its `\n`. Returns `None` at the end, and otherwise whether the line was
/// whole: past `most` bytes the rest is skipped.
pub fn read_line(
    reader: &mut impl BufRead,
    line: &mut Vec<u8>,
    most: usize,
) -> io::Result<Option<bool>> {
    line.clear();
    if reader.take(most as u64 + 1).read_until(b'\n', line)? == 0 {
        return Ok(None);
    }
    let whole = line.pop_if(|last| *last == b'\n').is_some() || line.len() <= most;
    if !whole {
        reader.skip_until(b'\n')?;
    }
    Ok(Some(whole))
}

/// Shows `text` on one line, with everything that could drive a terminal or reorder a line escaped.
pub fn printable(text: &str) -> impl Display + '_ {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| {
            let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    })
}

/// Like [`printable`], but only the first `most` characters, then an ellipsis.
pub fn excerpt(text: &str, most: usize) -> impl Display + '_ {
    fmt::from_fn(move |f| match text.char_indices().nth(most) {
        Some((end, _)) => write!(f, "{}…", printable(&text[..end])),
        None => printable(text).fmt(f),
    })
}

/// A path, safe to print.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).to_string()
}

/// The one of `known` that `typed` is most likely a misspelling of, if any is close.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(64).collect();
    let closeness = |name: &'a str| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name);
    let best = known.into_iter().map(closeness).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(closeness, _)| *closeness > 0.8).map(|(_, name)| name)
}

/// " Did you mean `x`?" if one of `known` is close to `typed`, and otherwise nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest(typed, known)
        .map_or_else(String::new, |name| tr!(" Did you mean `{name}`?", " ¿Quiso decir `{name}`?"))
}

/// "1 key", "2 keys", for text that is always in English.
pub fn count(number: impl TryInto<u64>, one: &str, many: &str) -> String {
    counted(number, [one, many], [one, many])
}

/// The items with commas between them. A long list ends in "and N more".
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(12).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => tr!("{} and {more} more", "{} y {more} más", shown.join(", ")),
    }
}

/// A figure with at most three decimals and no trailing zeros.
pub fn figure(number: f64) -> String {
    if number.is_infinite() {
        return "∞".into();
    }
    format!("{number:.3}").trim_end_matches('0').trim_end_matches('.').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_and_the_next_is_whole() {
        let (mut reader, mut line, mut got) = (&b"abc\nabcdefg\n\nxyz"[..], Vec::new(), Vec::new());
        while let Some(whole) = read_line(&mut reader, &mut line, 3).unwrap() {
            got.push(format!("{}:{whole}", str::from_utf8(&line).unwrap()));
        }
        assert_eq!(got, ["abc:true", "abcd:false", ":true", "xyz:true"]);
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(suggestion("Stauts", ["step", "status"]), " Did you mean `status`?");
        assert_eq!(suggestion("xyz", ["step", "status"]), "");
    }

    #[test]
    fn control_characters_are_escaped() {
        let shown = printable("caña\n\x1b[2J\u{9b}\u{202e}").to_string();
        assert_eq!(shown, r"caña\n\u{1b}[2J\u{9b}\u{202e}");
    }

    #[test]
    fn an_excerpt_counts_characters() {
        assert_eq!(excerpt("ñandú", 2).to_string(), "ña…");
        assert_eq!(excerpt("ñandú", 5).to_string(), "ñandú");
    }

    #[test]
    fn figures_lose_only_trailing_zeros() {
        assert_eq!([100.0, 0.0, 3.75, 5.0 / 3.0].map(figure), ["100", "0", "3.75", "1.667"]);
    }
}
