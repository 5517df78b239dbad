//! The Gantt chart and the exam's table for LaTeX.
//!
//! The file compiles by itself, and can be `\input` in a document that loads TikZ. It needs no other
//! package or library. Each state has its own height or outline, so it reads in black and white.

use super::layout::{Bar, Frame, Turn, bars, caption, cpu_rows, digits, join, round_up};
use crate::style::{NAME_WIDTH, abridged, truncate};
use crate::tables;
use crate::timeline::{Column, Lane, Schedule, State, Timeline};
use redistinto_protocol::Tick;
use redistinto_protocol::lang::{pick, tr};

/// How the file begins.
pub const MARK: &str = "% A Gantt chart by Re Distinto.";
/// The most cells across, which bounds the memory that TeX needs.
const CELLS: Tick = 120;
/// About how many small digits fit across the bars.
const CHARACTERS: Tick = 66;
/// The most characters in the label of a row of bars.
const LABEL_WIDTH: usize = 16;
/// Rows shrink from `ROW` centimetres, to keep a chart within `HEIGHT`.
const ROW: f64 = 0.55;
const HEIGHT: f64 = 16.0;

const OPENING: &str = r"% Compile it as it is, or \input it in a document that has \usepackage{tikz}.
\ifdefined\tikzpicture
  \def\redistintoend{}
\else
  \documentclass{article}
  \usepackage{tikz}
  \pagestyle{empty}
  \def\redistintoend{\end{document}}
  \begin{document}
\fi
\begingroup
\tikzset{
  running/.style={draw=black, fill=green!45!black},
  switching/.style={draw=black, fill=violet!30},
  ready/.style={draw=black!70, fill=yellow!35},
  blocked/.style={draw=black, fill=red!75!black},
  io/.style={draw=black, fill=blue!35},
  queued/.style={draw=blue!60!black, fill=white, densely dashed},
  held/.style={draw=black!70, fill=black!8, densely dotted},
}
";

/// A chart and a table for each run, all on one scale.
pub fn draw(title: &str, schedules: &[Schedule]) -> String {
    let frame = Frame::around(schedules);
    let mut columns = Column::of(schedules.iter().map(|(_, run)| *run));
    // The bars show these two.
    columns.retain(|column| !matches!(column, Column::Running | Column::Blocked));
    let mut text = format!("{MARK}\n{OPENING}");
    for (algorithm, run) in schedules {
        let heading = format!("{}, {algorithm}: {}", truncate(title, 60), tables::outcome(run));
        text += &format!(
            "\\par\\noindent\\textbf{{{}}}\\par\\nopagebreak\\smallskip\n",
            escaped(&heading)
        );
        text += &chart(run, &frame);
        text += &table(run, &columns);
    }
    text + "\\endgroup\n\\redistintoend\n"
}

/// Across, 0 to 1 is the whole axis. Down, 1 is a row.
fn chart(run: &Timeline, frame: &Frame) -> String {
    let (lanes, mut cpus) = (abridged(run.lanes.iter(), false), cpu_rows(run));
    if cpus.iter().map(|(_, turns)| turns.len()).sum::<usize>() > 8 * CELLS as usize {
        cpus.clear();
    }
    let rows = lanes.len() + cpus.len();
    let mut text = format!(
        "\\noindent\\begin{{tikzpicture}}[x=0.76\\linewidth, y=-{:.3}cm, font=\\scriptsize, inner sep=2pt]\n",
        (HEIGHT / rows as f64).min(ROW)
    );
    let number = digits(frame.ticks, frame.units) as Tick;
    let stride = round_up((frame.ticks * (2 * number + 1)).div_ceil(2 * CHARACTERS));
    for tick in (0..=frame.ticks).step_by(stride as usize) {
        let (x, time) = (across(tick, frame), frame.units.time(tick));
        text += &format!(
            "\\draw[black!20] ({x:.4},{rows}) -- ({x:.4},0) node[above, black, font=\\tiny] {{{time}}};\n"
        );
    }
    let label = |row: usize, name: &str| {
        format!("\\node[left] at (0,{row}.5) {{{}}};\n", escaped(&truncate(name, LABEL_WIDTH)))
    };
    for (row, lane) in lanes.iter().enumerate() {
        text += &match lane {
            Ok((esi, lane)) => label(row, &run.label(**esi)) + &lane_bars(lane, row, run, frame),
            Err(more) => label(row, &tr!("… {more} more", "… {more} más")),
        };
    }
    for (row, (name, turns)) in (lanes.len()..).zip(&cpus) {
        text += &label(row, name);
        for &Turn { esi, from, to, state } in turns {
            let (left, right) = (across(from, frame), across(to, frame));
            text += &bar(state, left, right, row as f64 + 0.5, 1.0);
            if state == State::Running {
                let name = caption(run, esi, ((right - left) * 0.7 * CHARACTERS as f64) as usize);
                let middle = (left + right) / 2.0;
                text +=
                    &format!("\\node[white] at ({middle:.4},{row}.5) {{{}}};\n", escaped(&name));
            }
        }
    }
    for (at, &state) in frame.states.iter().enumerate() {
        let (x, y) = ((at % 3) as f64 / 3.0, (rows + 1 + at / 3) as f64);
        text += &bar(state, x, x + 0.04, y, 1.0);
        text += &format!("\\node[right] at ({:.4},{y}) {{{}}};\n", x + 0.04, state.label());
    }
    text + "\\end{tikzpicture}\\par\\medskip\n"
}

/// Where an ESI ran for part of a cell, the solid bar has that part of the height.
fn lane_bars(lane: &Lane, row: usize, run: &Timeline, frame: &Frame) -> String {
    let quarters = |bar: &Bar| (bar.running * 4.0 - 1e-9).ceil() / 4.0;
    // A lane with few spans is drawn exactly, however long the run is.
    let scale = if lane.past.len() as Tick <= CELLS { 1 } else { frame.ticks.div_ceil(CELLS) };
    let mut text = String::new();
    for it in join(bars(lane, run.clock, scale), |bar| (quarters(bar), bar.other)) {
        let (left, right, middle) =
            (across(it.from, frame), across(it.to, frame), row as f64 + 0.5);
        text.extend(it.other.map(|state| bar(state, left, right, middle, 1.0)));
        if it.running > 0.0 {
            text += &bar(State::Running, left, right, middle, quarters(&it));
        }
    }
    text
}

fn across(tick: Tick, frame: &Frame) -> f64 {
    tick as f64 / frame.ticks as f64
}

/// `share` is how much of the state's own height it has.
fn bar(state: State, left: f64, right: f64, middle: f64, share: f64) -> String {
    let height = match state {
        State::Running | State::Switching => 0.7,
        State::Io | State::QueuedForIo => 0.45,
        State::Ready | State::Blocked | State::Held => 0.22,
    };
    let (style, half): (&str, _) = (state.into(), height * share / 2.0);
    let (top, bottom) = (middle - half, middle + half);
    format!("\\path[{style}] ({left:.4},{top:.2}) rectangle ({right:.4},{bottom:.2});\n")
}

fn table(run: &Timeline, columns: &[Column]) -> String {
    let row = |name: &str, cell: &dyn Fn(Column) -> String| {
        let cells = columns.iter().map(|column| format!(" & {}", escaped(&cell(*column))));
        format!("{}{} \\\\\n", escaped(&truncate(name, NAME_WIDTH)), cells.collect::<String>())
    };
    let mut text = format!(
        "\\noindent{{\\scriptsize\\setlength{{\\tabcolsep}}{{3pt}}\\def\\arraystretch{{1.25}}\\begin{{tabular}}{{l{}}}\n",
        "r".repeat(columns.len())
    );
    text += &row("ESI", &|column| match column {
        Column::Normalized => column.heading().into(),
        _ => column.heading().to_lowercase(),
    });
    text += "\\hline\n";
    for lane in abridged(run.lanes.iter(), false) {
        text += &match lane {
            Ok((esi, lane)) => row(&run.label(*esi), &|column| {
                match (column, tables::unfinished(lane, run.scale)) {
                    // Shown in place of its turnaround, to mark the rows that the means leave out.
                    (Column::Turnaround, Some(status)) => status.split(' ').take(1).collect(),
                    _ => tables::or_dash(column.cell(lane, run)),
                }
            }),
            Err(more) => row(&tr!("… {more} more", "… {more} más"), &|_| String::new()),
        };
    }
    let (means, totals) =
        (row(pick("mean", "promedio"), &|it| tables::mean(it, run)), escaped(&tables::totals(run)));
    format!(
        "{text}\\hline\n{means}\\end{{tabular}}\\par\\smallskip\\noindent {totals}\\par}}\\bigskip\n"
    )
}

/// Text that prints as it is. A character that pdfLaTeX has no glyph for would stop it, so there
/// its code point is printed instead.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '…' => "\\ldots{}".into(),
        // These form ligatures, or are commands under babel.
        '"' | '\'' | '`' => format!("\\texttt{{\\char{}}}", c as u32),
        'Ð' | 'Þ' | 'ð' | 'þ' => where_possible(c),
        ' '..='~' | 'À'..='ÿ' => c.into(),
        _ => where_possible(c),
    };
    text.chars().map(escape).collect::<String>().replace("--", "-{}-{}")
}

/// Only XeTeX and LuaTeX have `\Umathchar`, and they take any character.
fn where_possible(c: char) -> String {
    format!("{{\\ifdefined\\Umathchar {c}\\else[U+{:04X}]\\fi}}", c as u32)
}

#[cfg(test)]
mod tests {
    use super::escaped;

    #[test]
    fn a_name_stays_text() {
        assert_eq!(escaped(r"\input{a_b}%"), r"\textbackslash{}input\{a\_b\}\%");
        assert_eq!(
            escaped("^^5c--\"ñ"),
            r"\textasciicircum{}\textasciicircum{}5c-{}-{}\texttt{\char34}ñ"
        );
        assert_eq!(escaped("料"), r"{\ifdefined\Umathchar 料\else[U+6599]\fi}");
    }
}
