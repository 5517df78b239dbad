//! Colour and width. Colour only ever repeats what the text says.

use super::timeline::State;
use std::io::{self, IsTerminal};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The widest that an ESI's number and name may be.
pub const NAME_WIDTH: usize = 24;
/// Rows that a chart or table has at each end of a long list of ESIs.
const END_ROWS: usize = 25;

#[derive(Clone, Copy)]
pub struct Style {
    colour: bool,
    /// In a pipe a sentence stays on one line, for `grep`.
    wraps: bool,
    pub width: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    Plain,
    Strong,
    Faint,
    Alarm,
    Of(State),
}

impl Style {
    pub fn of_stdout() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let colour = takes_escapes(&io::stdout()) && variable("NO_COLOR").is_none();
        let asked = variable("COLUMNS").and_then(|columns| columns.parse().ok());
        let width = width_of(io::stdout()).or(asked).unwrap_or(80);
        Self { colour, wraps: io::stdout().is_terminal(), width: width.clamp(30, 1000) }
    }

    /// Whether a line this wide may stay whole.
    pub fn fits(self, width: usize) -> bool {
        !self.wraps || width <= self.width
    }

    /// `text` in lines that fit beside a margin, broken at spaces.
    pub fn wrap(self, text: &str, margin: usize) -> Vec<String> {
        let margin = margin.min(self.width / 2);
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ') {
            match lines.last_mut() {
                Some(line) if self.fits(margin + line.width() + 1 + word.width()) => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(word.into()),
            }
        }
        lines
    }

    pub fn paint(self, ink: Ink, text: &str) -> String {
        let code = match ink {
            _ if !self.colour || text.is_empty() => return text.into(),
            Ink::Plain => return text.into(),
            Ink::Strong => "1",
            Ink::Faint => "2",
            Ink::Alarm => "1;31",
            Ink::Of(State::Running) => "32",
            Ink::Of(State::Ready) => "33",
            Ink::Of(State::Blocked) => "31",
            Ink::Of(State::Io | State::AwaitsDevice) => "36",
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}

pub fn takes_escapes(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn width_of(terminal: impl std::os::fd::AsFd) -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(terminal).ok()?;
    (size.ws_col > 0).then_some(size.ws_col.into())
}

/// `text` in at most `width` columns, ending in an ellipsis if it is cut.
pub fn cut(text: &str, width: usize) -> String {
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

/// `text` in exactly `width` columns.
pub fn fit(text: &str, width: usize) -> String {
    let text = cut(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// The rows to show: all of them, or both ends with `Err(how many are left out)` between.
pub fn abridged<T>(rows: impl ExactSizeIterator<Item = T>, full: bool) -> Vec<Result<T, usize>> {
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
