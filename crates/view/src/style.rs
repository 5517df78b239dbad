//! Colour and width of terminal output. Colour adds no information that the text lacks.

use crate::timeline::State;
use anstyle::AnsiColor;
use std::borrow::Cow;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(crate) const PLAIN: anstyle::Style = anstyle::Style::new();
pub(crate) const BOLD: anstyle::Style = PLAIN.bold();
pub(crate) const DIM: anstyle::Style = PLAIN.dimmed();
pub(crate) const ALERT: anstyle::Style = AnsiColor::Red.on_default().bold();

/// The most columns for an ESI's number and name.
pub(crate) const NAME_WIDTH: usize = 24;
/// How many rows a chart or table keeps at each end of a long list of ESIs.
const END_ROWS: usize = 25;

/// What the output device can show.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub colour: bool,
    /// False in a pipe, where a sentence stays on one line for `grep`.
    pub wraps: bool,
    pub width: usize,
}

impl Style {
    /// `text` in lines that fit beside a left margin.
    pub(crate) fn wrap(self, text: &str, margin: usize) -> Vec<Cow<'_, str>> {
        let width = if self.wraps { self.width - margin.min(self.width / 2) } else { usize::MAX };
        let options = textwrap::Options::new(width).break_words(false);
        textwrap::wrap(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
    }

    pub(crate) fn paint(self, colour: anstyle::Style, text: &str) -> String {
        if self.colour && !text.is_empty() {
            format!("{colour}{text}{colour:#}")
        } else {
            text.into()
        }
    }
}

pub(crate) fn colour_of(state: State) -> anstyle::Style {
    match state {
        State::Running => AnsiColor::Green.on_default(),
        State::Ready => AnsiColor::Yellow.on_default(),
        State::Switching => AnsiColor::Magenta.on_default(),
        State::Held => AnsiColor::Blue.on_default(),
        State::Blocked => AnsiColor::Red.on_default(),
        State::Io | State::QueuedForIo => AnsiColor::Cyan.on_default(),
    }
}

/// `text` in at most `width` columns, ending in an ellipsis if it is cut.
pub fn truncate(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Like [`truncate`], but keeps the end. Keys often differ only there.
pub(crate) fn truncate_start(text: &str, width: usize) -> String {
    truncate(&text.chars().rev().collect::<String>(), width).chars().rev().collect()
}

/// `text` in exactly `width` columns.
pub(crate) fn fit(text: &str, width: usize) -> String {
    let text = truncate(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// The rows to show: all of them, or both ends with `Err(how many are left out)` between.
pub(crate) fn abridged<T>(
    rows: impl ExactSizeIterator<Item = T>,
    full: bool,
) -> Vec<Result<T, usize>> {
    let left_out = rows.len().saturating_sub(2 * END_ROWS);
    let mut rows: Vec<_> = rows.map(Ok).collect();
    if !full && left_out > 1 {
        rows.splice(END_ROWS..END_ROWS + left_out, [Err(left_out)]);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_count_double() {
        assert_eq!(
            [fit("caña", 5), fit("料理人です", 6), fit("abcdef", 4)],
            ["caña ", "料理… ", "abc…"]
        );
    }
}
