//! The Gantt chart on a terminal.
//!
//! A short run gets up to three characters for each tick. A longer one is folded into a few bands,
//! so that it can still be read tick by tick, and past that each character stands for many ticks.

use super::style::{Ink, NAME_WIDTH, Style, abridged, fit};
use super::timeline::{Cell, State, Timeline, round_up};
use redistinto_protocol::Tick;
use unicode_width::UnicodeWidthStr;

/// The most bands, and the most rows in all of them together.
const BANDS: usize = 3;
const FOLDED_ROWS: usize = 30;
const PARTLY_RUNNING: char = '▄';

/// A layout that several runs share, so that they can be compared by eye.
pub struct Gantt {
    style: Style,
    full: bool,
    states: Vec<State>,
    name_width: usize,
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
    pub fn new(runs: &[&Timeline], style: Style, full: bool) -> Self {
        let names = runs.iter().flat_map(|run| run.lanes.keys().map(|esi| run.who(*esi).width()));
        let name_width = names.max().unwrap_or(0).min(NAME_WIDTH).min(style.width / 4);
        let ticks = runs.iter().map(|run| run.clock).max().unwrap_or(0).max(1);
        let digits = ticks.to_string().len();
        // The axis's last number starts where the cells end.
        let room = style.width.saturating_sub(name_width + 2 + digits).max(1);
        let stride =
            |cell_width: usize| round_up((digits + 1).div_ceil(cell_width) as Tick) as usize;

        let rows: usize = runs.iter().map(|run| run.lanes.len()).sum();
        let band = (room - room % stride(1)).max(1);
        let bands = ticks.div_ceil(band as Tick) as usize;
        let (scale, cell_width, band) = if ticks <= room as Tick {
            (1, (room / ticks as usize).min(3), room)
        } else if bands <= BANDS && bands * rows <= FOLDED_ROWS {
            (1, 1, band)
        } else {
            (round_up(ticks.div_ceil(room as Tick)), 1, room)
        };
        let used = |state: &State| runs.iter().any(|run| run.has(*state));
        let states = State::ALL.into_iter().filter(used).collect();
        Self {
            style,
            full,
            states,
            name_width,
            scale,
            cell_width,
            band,
            stride: stride(cell_width),
        }
    }

    pub fn draw(&self, run: &Timeline) -> String {
        let lanes = abridged(run.lanes.iter(), self.full).into_iter();
        let rows: Vec<_> = lanes
            .map(|row| row.map(|(esi, lane)| (run.who(*esi), lane.cells(run.clock, self.scale))))
            .collect();
        let cells = run.clock.div_ceil(self.scale) as usize;
        let band = |first: usize| {
            let last = cells.min(first + self.band);
            let row = |row: &Result<(String, Vec<Cell>), usize>| match row {
                Ok((who, cells)) => self.line(who, &self.bar(&cells[first..last])),
                Err(more) => self.line("", &format!("… {more} more; --full shows them")),
            };
            self.axis(first, last) + &rows.iter().map(row).collect::<String>()
        };
        (0..cells).step_by(self.band).map(band).collect::<Vec<_>>().join("\n")
    }

    pub fn legend(&self) -> String {
        // Each entry with its width, which colour does not add to.
        let entry = |state: State, glyph: char, name: &str| {
            let sample = self.style.paint(Ink::Of(state), &format!("{glyph}{glyph}"));
            (format!("{sample} {name}"), 3 + name.len())
        };
        let mut entries: Vec<_> =
            self.states.iter().map(|&state| entry(state, glyph(state), state.name())).collect();
        if self.scale > 1 {
            let scale = format!("a column is {} ticks", self.scale);
            entries.push(entry(State::Running, PARTLY_RUNNING, "running in part"));
            entries.push((scale.clone(), scale.len()));
        }
        let (mut text, mut used) = (String::new(), 0);
        for (entry, width) in entries {
            let gap = match used {
                0 => "",
                _ if used + 3 + width > self.style.width => "\n",
                _ => "   ",
            };
            used = if gap == "   " { used + 3 + width } else { width };
            text += &format!("{gap}{entry}");
        }
        text + "\n"
    }

    /// A number marks the moment at which its tick begins.
    fn axis(&self, first: usize, last: usize) -> String {
        let (mut numbers, mut rule) = (String::new(), String::new());
        for cell in first..=last {
            let marked = cell.is_multiple_of(self.stride);
            if marked {
                let width = self.stride * self.cell_width;
                numbers += &format!("{:<width$}", cell as Tick * self.scale);
            }
            let characters = if cell < last { self.cell_width } else { usize::from(marked) };
            rule.extend((0..characters).map(|at| if marked && at == 0 { '┬' } else { '─' }));
        }
        let faint = |text: &str| self.line("", &self.style.paint(Ink::Faint, text.trim_end()));
        faint(&numbers) + &faint(&rule)
    }

    fn bar(&self, cells: &[Cell]) -> String {
        let look = |cell: &Cell| match cell.otherwise {
            _ if cell.running >= 0.999 => (Ink::Of(State::Running), glyph(State::Running)),
            _ if cell.running > 0.0 => (Ink::Of(State::Running), PARTLY_RUNNING),
            Some(state) => (Ink::Of(state), glyph(state)),
            None => (Ink::Plain, ' '),
        };
        let stretch = |cells: &[Cell]| {
            let (ink, glyph) = look(&cells[0]);
            self.style.paint(ink, &glyph.to_string().repeat(cells.len() * self.cell_width))
        };
        cells.chunk_by(|a, b| look(a) == look(b)).map(stretch).collect()
    }

    fn line(&self, name: &str, rest: &str) -> String {
        format!("{}  {rest}", fit(name, self.name_width)).trim_end().to_string() + "\n"
    }
}

fn glyph(state: State) -> char {
    match state {
        State::Running => '█',
        State::Ready => '░',
        State::Blocked => '×',
        State::Io => '≈',
        State::AwaitsDevice => '·',
    }
}
