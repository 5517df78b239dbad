//! Cells pasted into the table of jobs, from a spreadsheet or from a document's table.

use super::row::{Row, number};
use super::{MOST_BURSTS, MOST_ITEMS};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::excerpt;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Column {
    Name,
    Arrival,
    Priority,
    Estimate,
    Previous,
    Cpu,
    Io,
    /// Results, such as a turnaround, which a worked exercise has beside its data.
    Ignored,
}

/// A heading names the first column for which one of its words starts like this.
const HEADINGS: [(Column, &[&str]); 8] = [
    (Column::Arrival, &["arriv", "llegad", "arribo", "inicio", "ingreso"]),
    (Column::Priority, &["prio"]),
    (Column::Estimate, &["est"]),
    (Column::Previous, &["prev", "anterior", "real"]),
    (Column::Io, &["i/o", "io", "e/s", "entrada/"]),
    (
        Column::Ignored,
        &[
            "finish",
            "complet",
            "turnaround",
            "wait",
            "respons",
            "fin",
            "retorno",
            "espera",
            "respuesta",
        ],
    ),
    (
        Column::Cpu,
        &["cpu", "burst", "ráfaga", "rafaga", "servic", "dura", "length", "exec", "ejec"],
    ),
    (
        Column::Name,
        &["job", "name", "proce", "pid", "id", "esi", "trabajo", "nombre", "tarea", "task"],
    ),
];

#[derive(Deserialize)]
pub struct Paste {
    text: String,
    jobs: Vec<Row>,
    /// The columns that the table shows before the bursts.
    columns: Vec<Column>,
    /// The cell with the focus, from 0.
    row: usize,
    column: usize,
}

impl Paste {
    /// The table afterwards. Headings say which column is which. Without them, the cells fill the
    /// table from the focus on. With headings, or at the first cell, they replace all the jobs.
    pub fn apply(self) -> Result<Vec<Row>, String> {
        let Self { text, mut jobs, columns, mut row, column } = self;
        let mut lines = cells(&text);
        if row + lines.len() > MOST_ITEMS + 1 || lines.iter().any(|line| line.len() > MOST_BURSTS) {
            return Err(tr!(
                "a table may have {MOST_ITEMS} jobs and {MOST_BURSTS} columns; write more as steps",
                "una tabla puede tener {MOST_ITEMS} trabajos y {MOST_BURSTS} columnas; escriba el resto como pasos"
            ));
        }
        let has_headings = lines.first().is_some_and(|first| {
            !first.iter().any(|cell| is_number(cell))
                && first.iter().any(|it| heading(it).is_some())
        });
        let targets = match has_headings {
            true => by_headings(&lines.remove(0))?,
            false => {
                let bursts = (0..MOST_BURSTS).map(|at| (Column::Cpu, at));
                columns.into_iter().map(|it| (it, 0)).chain(bursts).skip(column).collect()
            }
        };
        if has_headings || (row, column) == (0, 0) {
            (jobs, row) = (Vec::new(), 0);
        }
        jobs.resize(jobs.len().max(row + lines.len()), Row::default());
        for ((number, job), line) in (1..).zip(&mut jobs).skip(row).zip(lines) {
            job.name =
                Some(job.name.clone()).filter(|it| !it.is_empty()).unwrap_or(format!("P{number}"));
            targets.iter().zip(line).for_each(|(target, cell)| fill(job, *target, cell));
        }
        Ok(jobs)
    }
}

/// The lines that have anything, each cut at the first kind of separator that the text has.
fn cells(text: &str) -> Vec<Vec<&str>> {
    let is_csv = text.lines().all(|line| line.trim().is_empty() || line.matches(',').count() >= 2)
        && text.lines().all(|line| !line.split(',').next().unwrap_or("").trim().contains(' '));
    let separator = ['\t', '|', ';'].into_iter().find(|it| text.contains(*it));
    let separator = separator.or(is_csv.then_some(','));
    let lines = text.lines().filter(|line| line.contains(char::is_alphanumeric));
    let lines = lines.map(|line| line.trim_matches([' ', '|']));
    lines
        .map(|line| match separator {
            Some(it) => line.split(it).map(|cell| cell.trim().trim_matches('"')).collect(),
            None => line.split_whitespace().collect(),
        })
        .collect()
}

fn is_number(cell: &str) -> bool {
    number(cell).is_some_and(|it| it.parse::<f64>().is_ok())
}

fn heading(cell: &str) -> Option<Column> {
    let cell = cell.to_lowercase();
    let names = |start: &&str| cell.split([' ', '(', '.', '_']).any(|word| word.starts_with(start));
    HEADINGS.iter().find(|(_, starts)| starts.iter().any(names)).map(|(column, _)| *column)
}

/// Each heading's column, and for a burst its place among the bursts.
fn by_headings(headings: &[&str]) -> Result<Vec<(Column, usize)>, String> {
    let mut bursts = 0;
    let target = |(at, cell): (usize, &&str)| {
        let unnamed =
            if at == 0 { Some(Column::Name) } else { cell.is_empty().then_some(Column::Ignored) };
        let column = heading(cell).or(unnamed).ok_or_else(|| {
            tr!(
                "cannot tell what the column `{}` is; call it Job, Arrival, Priority, Estimate, CPU or I/O",
                "no se sabe qué es la columna `{}`; llámela Trabajo, Llegada, Prioridad, Estimación, CPU o E/S",
                excerpt(cell, 40)
            )
        })?;
        if let Column::Cpu | Column::Io = column {
            // CPU bursts have the even places, and I/O bursts the odd ones.
            bursts += 1 + usize::from((bursts % 2 == 1) != (column == Column::Io));
        }
        Ok((column, bursts.max(1) - 1))
    };
    headings.iter().enumerate().map(target).collect()
}

fn fill(job: &mut Row, (column, burst): (Column, usize), cell: &str) {
    match column {
        Column::Name => job.name = cell.split_whitespace().collect::<Vec<_>>().join("_"),
        Column::Arrival => job.arrival = cell.into(),
        Column::Priority => job.priority = cell.into(),
        Column::Estimate => job.estimate = cell.into(),
        Column::Previous => job.previous = cell.into(),
        Column::Cpu | Column::Io => {
            // One comma is a decimal one, and more make a list of bursts, as in `5,2,3`.
            let is_list = cell.matches(',').count() > 1;
            for (at, part) in (burst..MOST_BURSTS).zip(cell.split(|c| is_list && c == ',')) {
                job.bursts.resize(job.bursts.len().max(at + 1), String::new());
                job.bursts[at] = part.trim().into();
            }
        }
        Column::Ignored => {}
    }
}
