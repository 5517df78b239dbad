//! Users' text on its way to a terminal or a log.

use std::fmt::{self, Display, Write};

/// Shows `text` on one line, with everything that could drive a terminal or reorder a line escaped.
pub fn printable(text: &str) -> impl Display + '_ {
    Printable { text, cut: false }
}

/// Like [`printable`], but only the first `most` characters, then an ellipsis.
pub fn excerpt(text: &str, most: usize) -> impl Display + '_ {
    let end = text.char_indices().nth(most).map(|(at, _)| at);
    Printable { text: &text[..end.unwrap_or(text.len())], cut: end.is_some() }
}

/// "1 key", "2 keys".
pub fn count(number: impl TryInto<u64>, one: &str, many: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {}", if number == 1 { one } else { many })
}

/// The items with commas between them. A long list ends in "and N more".
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(12).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A figure with at most three decimals and no trailing zeros.
pub fn figure(number: f64) -> String {
    if number.is_infinite() {
        return "∞".into();
    }
    format!("{number:.3}").trim_end_matches('0').trim_end_matches('.').into()
}

struct Printable<'a> {
    text: &'a str,
    cut: bool,
}

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.text.chars() {
            let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders {
                write!(f, "{}", c.escape_default())?;
            } else {
                f.write_char(c)?;
            }
        }
        if self.cut { f.write_char('…') } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
