//! Which column of the table of jobs each pasted heading names, in English or Spanish.

use super::row::number;
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::excerpt;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Column {
    Name,
    Arrival,
    /// The arrival, unless another column has that. Then it is when the job first ran, a result.
    Start,
    Priority,
    Estimate,
    Previous,
    Cpu,
    Io,
    /// Results, such as a turnaround, which a worked exercise has beside its data.
    Ignored,
}

/// A column, and for a burst its place among the bursts.
pub type Target = (Column, usize);

// In these lists of words, a final `*` stands for any ending.
const JOB: &str = "job jobs name proc process processes proceso procesos pid id esi \
    trabajo trabajos nombre tarea tareas task tasks";
const BURST: &str = "burst* ráfaga* rafaga* dura* length";
/// Words that are part of a heading and do not say which one it is.
const FILLERS: &str = "time times of no number around tiempo instante t de del nro número ms s";

/// A heading names the column of the first line that has one of its words.
const HEADINGS: [(Column, &str); 12] = [
    (Column::Arrival, "arriv* llegad* arribo ingreso"),
    (Column::Start, "inicio comienzo start*"),
    (Column::Priority, "prio*"),
    (Column::Estimate, "est estim*"),
    (Column::Previous, "prev* anterior* real"),
    (Column::Io, "i/o io e/s entrada/*"),
    (Column::Ignored, "finish* complet* end exit turn* wait* respons* state status"),
    (Column::Ignored, "fin final* salida retorno espera respuesta estado ct tat wt rt"),
    (Column::Cpu, "cpu servic* exec* ejec* bt"),
    (Column::Cpu, BURST),
    (Column::Arrival, "entrada entry at"),
    (Column::Name, JOB),
];

/// Whether the cell is only a word for a job, such as `Process`.
pub fn is_job_word(cell: &str) -> bool {
    JOB.split(' ').any(|word| word == cell.to_lowercase())
}

/// Whether a line has headings. `Process A` is not one, but a job's name.
pub fn are_headings(line: &[String]) -> bool {
    let is_number = |cell: &String| number(cell).is_some_and(|it| it.parse::<f64>().is_ok());
    let is_heading =
        |cell: &String| is_job_word(cell) || column(cell).is_some_and(|it| it != Column::Name);
    !line.iter().any(is_number) && line.iter().any(is_heading)
}

/// One word for each heading, from a line that was cut at its spaces and heads `width` columns.
pub fn from_words(mut words: Vec<String>, width: usize) -> Result<Vec<String>, String> {
    words.retain(|word| {
        !word.starts_with('(') && (column(word).is_some() || !has_word(word, FILLERS))
    });
    // The second word of `Process ID`, or the `burst` of `CPU burst` or `Ráfaga de E/S`.
    let repeats = |word: &str, neighbour: &str| match column(neighbour) {
        Some(Column::Name) => is_job_word(word),
        Some(Column::Cpu | Column::Io | Column::Estimate | Column::Previous) => {
            has_word(word, BURST)
        }
        _ => false,
    };
    while words.len() > width {
        let mut pairs = (1..words.len()).flat_map(|at| [(at, at - 1), (at - 1, at)]);
        let (spare, _) = pairs.find(|&(at, other)| repeats(&words[at], &words[other])).ok_or_else(|| {
            tr!(
                "cannot tell which heading goes with which column; separate them with tabs or commas",
                "no se sabe qué título corresponde a cada columna; sepárelos con tabulaciones o comas"
            )
        })?;
        words.remove(spare);
    }
    Ok(words)
}

/// Where each heading's cells go. Except for bursts, only the first column of a kind counts.
pub fn targets(headings: &[String]) -> Result<Vec<Target>, String> {
    let has = |kind| headings.iter().any(|cell| column(cell) == Some(kind));
    let (mut targets, mut bursts) = (Vec::new(), 0);
    for cell in headings {
        let target = match column(cell) {
            Some(burst @ (Column::Cpu | Column::Io)) => {
                // CPU bursts have the even places, and I/O bursts the odd ones.
                bursts += 1 + usize::from((bursts % 2 == 1) != (burst == Column::Io));
                (burst, bursts - 1)
            }
            Some(Column::Start) if has(Column::Arrival) => (Column::Ignored, 0),
            Some(other) => (other, 0),
            None if targets.is_empty() && !has(Column::Name) => (Column::Name, 0),
            None if targets.is_empty() || cell.is_empty() => (Column::Ignored, 0),
            None => {
                return Err(tr!(
                    "cannot tell what the column `{}` is; call it Job, Arrival, Priority, Estimate, CPU or I/O",
                    "no se sabe qué es la columna `{}`; llámela Trabajo, Llegada, Prioridad, Estimación, CPU o E/S",
                    excerpt(cell, 40)
                ));
            }
        };
        targets.push(if targets.contains(&target) { (Column::Ignored, 0) } else { target });
    }
    Ok(targets)
}

fn column(heading: &str) -> Option<Column> {
    if has_word(heading, "entrada") && has_word(heading, "salida") {
        return Some(Column::Io);
    }
    HEADINGS.iter().find(|(_, words)| has_word(heading, words)).map(|(column, _)| *column)
}

fn has_word(heading: &str, list: &str) -> bool {
    heading.to_lowercase().split(|c: char| !c.is_alphabetic() && c != '/').any(|word| {
        list.split(' ').any(|it| it.strip_suffix('*').map_or(word == it, |it| word.starts_with(it)))
    })
}
