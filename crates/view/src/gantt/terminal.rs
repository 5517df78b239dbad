//! The Gantt chart on a terminal.
//!
//! A short run gets up to three characters for each tick. A longer one is folded into a few bands,
//! so that it can still be read tick by tick, and past that each character stands for many ticks.

use super::layout::{Bar, Frame, Turn, bars, caption, cpu_rows, digits, join, round_up};
use crate::describe::duration;
use crate::style::{DIM, NAME_WIDTH, PLAIN, Style, abridged, colour_of, fit};
use crate::timeline::{Schedule, State, Timeline};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::{Scale, Tick};
use textwrap::{WordSeparator, core::Word};
use unicode_width::UnicodeWidthStr;

/// The most bands, and the most rows in all of them together.
const BANDS: usize = 3;
const FOLDED_ROWS: usize = 30;
const PARTLY_RUNNING: char = '▄';

/// The sizes of a chart, shared by all the runs that are compared.
pub struct Gantt {
    style: Style,
    full: bool,
    states: Vec<State>,
    name_width: usize,
    units: Scale,
    /// Ticks in a cell.
    scale: Tick,
    /// Characters in a cell.
    cell_width: usize,
    /// Cells in a band.
    band: usize,
    /// Cells from one number on the axis to the next.
    stride: usize,
}

impl Gantt {
    pub fn new(schedules: &[Schedule], style: Style, full: bool) -> Self {
        let Frame { ticks, units, label_width, states } = Frame::around(schedules);
        let name_width = label_width.min(NAME_WIDTH).min(style.width / 4);
        let digits = digits(ticks, units);
        // The axis's last number starts where the cells end.
        let room = style.width.saturating_sub(name_width + 2 + digits).max(1);
        let stride =
            |cell_width: usize| round_up((digits + 1).div_ceil(cell_width) as Tick) as usize;

        let rows: usize = schedules.iter().map(|(_, run)| run.lanes.len()).sum();
        let band = (room - room % stride(1)).max(1);
        let bands = ticks.div_ceil(band as Tick) as usize;
        let (scale, cell_width, band) = if ticks <= room as Tick {
            (1, (room / ticks as usize).min(3), room)
        } else if bands <= BANDS && bands * rows <= FOLDED_ROWS {
            (1, 1, band)
        } else {
            (round_up(ticks.div_ceil(room as Tick)), 1, room)
        };
        let stride = stride(cell_width);
        Self { style, full, states, name_width, units, scale, cell_width, band, stride }
    }

    pub fn draw(&self, run: &Timeline) -> String {
        let (rows, cells) = (abridged(run.lanes.iter(), self.full), self.cell(run.clock));
        let cpus = cpu_rows(run);
        let band = |first: usize| {
            let last = cells.min(first + self.band);
            let rows = rows.iter().map(|row| match row {
                Ok((esi, lane)) => {
                    let bars = join(bars(lane, run.clock, self.scale), look);
                    self.line(&run.label(**esi), &self.row(&bars, first, last))
                }
                Err(more) => self.line(
                    "",
                    &tr!("… {more} more; --full shows them", "… {more} más; --full los muestra"),
                ),
            });
            let cpus = cpus
                .iter()
                .map(|(cpu, turns)| self.line(cpu, &self.cpu_row(turns, run, first, last)));
            self.axis(first, last) + &rows.chain(cpus).collect::<String>()
        };
        (0..cells).step_by(self.band).map(band).collect::<Vec<_>>().join("\n")
    }

    pub fn legend(&self) -> String {
        const GAP: &str = "   ";
        let entry = |state: State, glyph: char, label: &str| {
            format!("{} {label}", self.style.paint(colour_of(state), &format!("{glyph}{glyph}")))
        };
        let mut entries: Vec<_> =
            self.states.iter().map(|&state| entry(state, glyph(state), state.label())).collect();
        if self.scale > 1 {
            entries.push(entry(
                State::Running,
                PARTLY_RUNNING,
                pick("running in part", "en ejecución, en parte"),
            ));
            entries.push(tr!(
                "a column is {}",
                "una columna son {}",
                duration(self.scale, self.units)
            ));
        }
        let gaps =
            WordSeparator::Custom(|line| Box::new(line.split_inclusive(GAP).map(Word::from)));
        let options = textwrap::Options::new(self.style.width).break_words(false);
        textwrap::fill(&entries.join(GAP), options.word_separator(gaps)) + "\n"
    }

    /// A number marks the moment at which its tick begins.
    fn axis(&self, first: usize, last: usize) -> String {
        let (mut numbers, mut rule) = (String::new(), String::new());
        for cell in first..=last {
            let marked = cell.is_multiple_of(self.stride);
            if marked {
                let width = self.stride * self.cell_width;
                numbers += &format!("{:<width$}", self.units.time(cell as Tick * self.scale));
            }
            let characters = if cell < last { self.cell_width } else { usize::from(marked) };
            rule.extend((0..characters).map(|at| if marked && at == 0 { '┬' } else { '─' }));
        }
        let dim = |text: &str| self.line("", &self.style.paint(DIM, text.trim_end()));
        dim(&numbers) + &dim(&rule)
    }

    /// The part of `bars` from cell `first` up to cell `last`.
    fn row(&self, bars: &[Bar], first: usize, last: usize) -> String {
        let column = |tick| (self.cell(tick).clamp(first, last) - first) * self.cell_width;
        let indent = " ".repeat(bars.first().map_or(0, |bar| column(bar.from)));
        bars.iter().fold(indent, |row, bar| {
            let ((colour, glyph), width) = (look(bar), column(bar.to) - column(bar.from));
            row + &self.style.paint(colour, &glyph.to_string().repeat(width))
        })
    }

    /// The same for a CPU. Each turn that runs starts with the name of its ESI.
    fn cpu_row(&self, turns: &[Turn], run: &Timeline, first: usize, last: usize) -> String {
        let column = |tick| (self.cell(tick).clamp(first, last) - first) * self.cell_width;
        let (mut row, mut drawn) = (String::new(), 0);
        for &Turn { esi, from, to, state } in turns {
            let width = column(to) - column(from);
            let name = caption(run, esi, if state == State::Running { width } else { 0 });
            let bar = glyph(state).to_string().repeat(width - name.width());
            row += &" ".repeat(column(from).saturating_sub(drawn));
            row += &self.style.paint(colour_of(state), &(name + &bar));
            drawn = column(to);
        }
        row
    }

    fn cell(&self, tick: Tick) -> usize {
        tick.div_ceil(self.scale) as usize
    }

    fn line(&self, name: &str, rest: &str) -> String {
        format!("{}  {rest}", fit(name, self.name_width)).trim_end().to_string() + "\n"
    }
}

fn look(bar: &Bar) -> (anstyle::Style, char) {
    match bar.other {
        _ if bar.running >= 0.999 => (colour_of(State::Running), glyph(State::Running)),
        _ if bar.running > 0.0 => (colour_of(State::Running), PARTLY_RUNNING),
        Some(state) => (colour_of(state), glyph(state)),
        None => (PLAIN, ' '),
    }
}

fn glyph(state: State) -> char {
    match state {
        State::Running => '█',
        State::Switching => '»',
        State::Ready => '░',
        State::Blocked => '×',
        State::Io => '≈',
        State::QueuedForIo => '·',
        State::Held => '-',
    }
}
