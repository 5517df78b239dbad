//! Cells pasted into the table of jobs, from a spreadsheet or from a document's table.

use super::cells::{Cells, is_blank};
use super::headings::{self, Column, Target};
use super::row::Row;
use super::{MOST_BURSTS, MOST_ITEMS};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::excerpt;
use serde::Deserialize;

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
    /// table from the focus on. With headings, or as rows at the first cell, they replace all the jobs.
    pub fn apply(self) -> Result<Vec<Row>, String> {
        let Self { text, mut jobs, columns, mut row, column } = self;
        let Cells { mut lines, by_spaces } = Cells::of(&text)?;
        if row + lines.len() > MOST_ITEMS + 1 || lines.iter().any(|line| line.len() > MOST_BURSTS) {
            return Err(too_large());
        }
        let has_headings = lines.first().is_some_and(|first| headings::are_headings(first));
        let targets = match has_headings {
            true => by_headings(lines.remove(0), &lines, by_spaces)?,
            false => {
                let bursts = (0..).map(|at| (Column::Cpu, at));
                let all = columns.into_iter().map(|it| (it, 0)).chain(bursts);
                all.skip(column).take(MOST_BURSTS).collect()
            }
        };
        if has_headings || ((row, column) == (0, 0) && lines.iter().any(|line| line.len() > 1)) {
            (jobs, row) = (Vec::new(), 0);
            lines.retain(|line| !is_blank(line));
        }
        jobs.resize(jobs.len().max(row + lines.len()), Row::default());
        for ((number, job), line) in (1..).zip(&mut jobs).skip(row).zip(lines) {
            if job.name.is_empty() && !is_blank(&line) {
                job.name = format!("P{number}");
            }
            targets.iter().zip(&line).try_for_each(|(target, cell)| fill(job, *target, cell))?;
        }
        Ok(jobs)
    }
}

fn too_large() -> String {
    tr!(
        "a table may have {MOST_ITEMS} jobs and {MOST_BURSTS} columns; write more as steps",
        "una tabla puede tener {MOST_ITEMS} trabajos y {MOST_BURSTS} columnas; escriba el resto como pasos"
    )
}

/// Where each column of `rows` goes. Fails unless every cell has a heading.
fn by_headings(
    mut headings: Vec<String>,
    rows: &[Vec<String>],
    by_spaces: bool,
) -> Result<Vec<Target>, String> {
    let width = rows.iter().map(Vec::len).max().ok_or_else(|| {
        tr!(
            "these are only headings; copy the jobs with them",
            "estos son solo los títulos; copie también los trabajos"
        )
    })?;
    if by_spaces {
        headings = headings::from_words(headings, width)?;
    }
    match rows.iter().find(|row| row.get(headings.len()..).is_some_and(|rest| !is_blank(rest))) {
        Some(row) => Err(tr!(
            "the row `{}` has more cells than there are headings",
            "la fila `{}` tiene más celdas que títulos",
            excerpt(&row.join(" "), 40)
        )),
        None => headings::targets(&headings),
    }
}

fn fill(job: &mut Row, (column, burst): Target, cell: &str) -> Result<(), String> {
    match column {
        Column::Name => job.name = cell.split_whitespace().collect::<Vec<_>>().join("_"),
        Column::Arrival | Column::Start => job.arrival = cell.into(),
        Column::Priority => job.priority = cell.into(),
        Column::Estimate => job.estimate = cell.into(),
        Column::Previous => job.previous = cell.into(),
        Column::Cpu | Column::Io => {
            // One comma is a decimal one, and more make a list of bursts, as in `5,2,3`.
            let is_list = cell.matches(',').count() > 1;
            for (at, part) in (burst..).zip(cell.split(|c| is_list && c == ',')) {
                if at >= MOST_BURSTS {
                    return Err(too_large());
                }
                job.bursts.resize(job.bursts.len().max(at + 1), String::new());
                job.bursts[at] = part.trim().into();
            }
        }
        Column::Ignored => {}
    }
    Ok(())
}
