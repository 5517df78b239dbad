//! Cuts pasted text into lines of cells.

use super::headings::is_job_word;
use redistinto_protocol::lang::tr;

pub struct Cells {
    /// A blank line between others is kept, as one that has only empty cells.
    pub lines: Vec<Vec<String>>,
    /// Whether only spaces separate the cells, so that a heading of two words is in two cells.
    pub by_spaces: bool,
}

impl Cells {
    pub fn of(text: &str) -> Result<Self, String> {
        if text.matches('"').count() % 2 == 1 {
            return Err(tr!(
                "the pasted text has a quote that is not closed",
                "el texto pegado tiene comillas sin cerrar"
            ));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let separator = separator(&text);
        let lines = split(&text, |c| c == '\n').into_iter();
        let lines = lines.filter(|line| !is_rule(line));
        let mut lines: Vec<_> = lines.map(|line| cells(line, separator)).collect();
        while lines.pop_if(|line| is_blank(line)).is_some() {}
        lines.drain(..lines.iter().take_while(|line| is_blank(line)).count());
        Ok(Self { lines, by_spaces: separator.is_none() })
    }
}

pub fn is_blank(cells: &[String]) -> bool {
    cells.iter().all(String::is_empty)
}

/// `None` stands for spaces.
fn separator(text: &str) -> Option<char> {
    let unquoted: String = text.split('"').step_by(2).collect();
    let lines = || unquoted.lines().filter(|line| !line.trim().is_empty() && !is_rule(line));
    // A comma may also be a decimal one, or be in a list of bursts, as in `A 0 5,2,3`.
    let first_cells: Option<Vec<_>> =
        lines().map(|line| Some(line.split_once(',')?.0.trim())).collect();
    let is_csv = first_cells.is_some_and(|cells| {
        cells.first().is_some_and(|cell| !cell.ends_with(|c: char| c.is_ascii_digit()))
            || (lines().all(|line| line.matches(',').count() > 1)
                && !cells.iter().any(|cell| cell.contains(' ')))
    });
    let separator = ['\t', '|', ';'].into_iter().find(|it| unquoted.contains(*it));
    // Text with no digits is a column of names, which may have spaces.
    let has_digits = text.contains(|c: char| c.is_ascii_digit());
    separator.or(is_csv.then_some(',')).or((!has_digits).then_some('\t'))
}

/// Whether the line only draws a border, as `---` and `|:-:|` do. A dash alone is an empty cell.
fn is_rule(line: &str) -> bool {
    !line.contains(char::is_alphanumeric)
        && ["--", "==", "__", "──", "|-", ":-", "-:"].iter().any(|it| line.contains(it))
}

fn cells(line: &str, separator: Option<char>) -> Vec<String> {
    let mut line = line.trim_matches(' ');
    if separator == Some('|') {
        line = line.strip_prefix('|').unwrap_or(line);
        line = line.strip_suffix('|').unwrap_or(line);
    }
    let cells = split(line, |c| separator.map_or(c.is_whitespace(), |it| it == c));
    let mut cells: Vec<String> = cells.iter().map(|it| it.replace('"', "").trim().into()).collect();
    if separator.is_none() && cells.len() > 1 {
        cells.retain(|cell| !cell.is_empty());
        // `Process 1` is one name.
        if let [word, label, ..] = &cells[..]
            && is_job_word(word)
            && (label.chars().count() == 1 || label.contains(|c: char| c.is_ascii_digit()))
        {
            let name = format!("{word} {label}");
            cells.splice(..2, [name]);
        }
    }
    cells
}

/// Splits at each separator that is not between double quotes.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut is_quoted = false;
    text.split(|c| {
        is_quoted ^= c == '"';
        !is_quoted && is_separator(c)
    })
    .collect()
}
