//! The exam's table for a spreadsheet: one row for each ESI of each run, with times in units.
//! Formulas and scripts read it, so it is always in English.

use crate::tables;
use crate::timeline::{Column, Lane, Schedule, State, Timeline};
use redistinto_protocol::lang::Lang;
use strum::IntoEnumIterator;

/// The most turns that are listed for one ESI. More might not fit in a spreadsheet's cell.
const MOST_TURNS: usize = 1000;
/// A spreadsheet reads `MAR1` as a date, in English and in Spanish.
const MONTHS: [&str; 16] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "ene",
    "abr", "ago", "dic",
];

pub fn table(schedules: &[Schedule]) -> String {
    let figures: Vec<_> = Column::iter().map(heading).collect();
    let mut text = format!("algorithm,esi,name,{},outcome,turns\r\n", figures.join(","));
    for (algorithm, run) in schedules {
        for (esi, lane) in &run.lanes {
            let mut cells = vec![algorithm.to_string(), esi.to_string(), as_text(&lane.name)];
            cells.extend(Column::iter().map(|column| column.cell(lane, run).unwrap_or_default()));
            let outcome = Lang::English.scope(|| tables::unfinished(lane, run.scale));
            cells.push(as_text(&outcome.unwrap_or("finished".into())));
            cells.push(quoted(turns(lane, run).unwrap_or_default()));
            text += &(cells.join(",") + "\r\n");
        }
    }
    // Without a byte-order mark, Excel does not read the file as UTF-8.
    if text.is_ascii() { text } else { format!("\u{feff}{text}") }
}

fn heading(column: Column) -> &'static str {
    match column {
        Column::Arrival => "arrival",
        Column::Finish => "finish",
        Column::Turnaround => "turnaround",
        Column::Waiting => "waiting",
        Column::Running => "running",
        Column::Blocked => "blocked",
        Column::Admission => "admission",
        Column::Response => "response",
        Column::Normalized => "normalized",
    }
}

/// When it ran, as in `[0, 1) [3, 7)`. A spreadsheet would read `3-7` as a date. `None` if there
/// are too many turns to list.
fn turns(lane: &Lane, run: &Timeline) -> Option<String> {
    let mut turns: Vec<(_, _)> = Vec::new();
    for span in lane.spans(run.clock) {
        match (span.ticks[State::Running as usize], turns.last_mut()) {
            (0, _) => {}
            // This span was merged, so the times within it are lost.
            (ticks, _) if ticks < span.to - span.from => return None,
            (_, Some((_, to))) if *to == span.from => *to = span.to,
            _ => turns.push((span.from, span.to)),
        }
    }
    let turn = |&(from, to): &(_, _)| format!("[{}, {})", run.scale.time(from), run.scale.time(to));
    (turns.len() <= MOST_TURNS).then(|| turns.iter().map(turn).collect::<Vec<_>>().join(" "))
}

/// Puts an apostrophe before what a spreadsheet would take for a formula, a number, a date or a
/// truth value. One goes after each semicolon too, where some locales start a new cell.
fn as_text(text: &str) -> String {
    let lower = text.to_lowercase();
    let is_date = MONTHS.iter().any(|month| lower.starts_with(month))
        && lower.ends_with(|c: char| c.is_ascii_digit());
    let is_plain = text.starts_with(char::is_alphabetic)
        && !is_date
        && !["true", "false", "verdadero", "falso"].contains(&lower.as_str());
    quoted(format!("{}{}", if is_plain { "" } else { "'" }, text.replace(';', ";'")))
}

fn quoted(cell: String) -> String {
    if cell.contains([',', '"', ';']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}

#[cfg(test)]
mod tests {
    use super::as_text;

    #[test]
    fn a_name_stays_text() {
        for (name, cell) in [
            ("P1", "P1"),
            ("ñandú", "ñandú"),
            ("market", "market"),
            ("=1+1", "'=1+1"),
            ("@SUM(A1)", "'@SUM(A1)"),
            ("-2", "'-2"),
            ("007", "'007"),
            ("MAR1", "'MAR1"),
            ("True", "'True"),
            ("a,\"b\"", "\"a,\"\"b\"\"\""),
            ("a;=1", "\"a;'=1\""),
        ] {
            assert_eq!(as_text(name), cell);
        }
    }
}
