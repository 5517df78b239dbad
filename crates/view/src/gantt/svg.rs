//! The Gantt chart as a picture, with the exam's table at its side.
//!
//! Each state has a pattern as well as a colour, and the colours follow the viewer's light or dark
//! theme. The file has no script and refers to nothing outside itself.

use super::layout::{Bar, Frame, Turn, bars, caption, cpu_rows, digits, join, round_up};
use crate::style::{NAME_WIDTH, truncate};
use crate::tables;
use crate::timeline::{Column, Lane, Schedule, State, Timeline};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::{Scale, Tick};
use unicode_width::UnicodeWidthStr;

const MARGIN: f64 = 24.0;
/// The width of the bars' area. No cell is narrower than one unit.
const PLOT: f64 = 720.0;
/// A generous width for one character.
const CHARACTER: f64 = 8.0;
/// Rows shrink from `ROW` down to one unit, to keep a chart within `HEIGHT`.
const ROW: f64 = 30.0;
const HEIGHT: f64 = 1000.0;
/// The least height of a row with text in it.
const LEGIBLE: f64 = 14.0;

const PATTERNS: &str = r#"<defs>
<pattern id="ready" width="6" height="6" patternUnits="userSpaceOnUse"><rect width="6" height="6"/><circle cx="3" cy="3" r="0.9"/></pattern>
<pattern id="blocked" width="8" height="8" patternUnits="userSpaceOnUse"><rect width="8" height="8"/><path d="M0 0L8 8M8 0L0 8"/></pattern>
<pattern id="io" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="6" height="6"/><path d="M3 0V6" stroke-width="2"/></pattern>
<pattern id="queued" width="6" height="5" patternUnits="userSpaceOnUse"><path d="M0 2.5H6" stroke-width="0.6"/></pattern>
<pattern id="switching" width="4" height="4" patternUnits="userSpaceOnUse"><rect width="4" height="4"/><path d="M2 0V4"/></pattern>
</defs>"#;

struct Canvas {
    body: String,
    /// Where the bars start.
    left: f64,
    /// How far down the drawing has got.
    y: f64,
    /// The length of the axis, which all panels share.
    ticks: Tick,
    /// Ticks in a cell.
    scale: Tick,
    units: Scale,
    /// The columns of figures, each with its right edge.
    columns: Vec<(Column, f64)>,
}

/// One panel for each run.
pub fn draw(title: &str, schedules: &[Schedule]) -> String {
    let Frame { ticks, units, label_width, states } = Frame::around(schedules);
    let left = MARGIN + 16.0 + CHARACTER * label_width.clamp(4, NAME_WIDTH) as f64;
    let scale = ticks.div_ceil(PLOT as Tick);
    let mut columns = Column::of(schedules.iter().map(|(_, run)| *run));
    // The bars show these two.
    columns.retain(|column| !matches!(column, Column::Running | Column::Blocked));
    let columns = columns.into_iter().scan(left + PLOT + 20.0, |edge, column| {
        *edge += 14.0 + CHARACTER * column.heading().width().max(digits(ticks, units) + 1) as f64;
        Some((column, *edge))
    });
    let (y, columns) = (MARGIN + 16.0, columns.collect());
    let mut canvas = Canvas { body: String::new(), left, y, ticks, scale, units, columns };

    let title = truncate(title, 80);
    canvas.text((MARGIN, canvas.y), "start", "title", &title);
    schedules.iter().for_each(|schedule| canvas.panel(*schedule));
    canvas.legend(&states);

    let (width, height) = (canvas.right() + MARGIN, (canvas.y + MARGIN).ceil());
    let title = tr!("Gantt chart of {title}", "Diagrama de Gantt de {title}");
    let (title, style, body) = (escaped(&title), include_str!("svg.css"), canvas.body);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">
<title>{title}</title>
<style>
{style}</style>
{PATTERNS}
<rect class="paper" width="{width}" height="{height}" rx="8"/>
{body}</svg>
"#
    )
}

impl Canvas {
    fn panel(&mut self, (algorithm, run): Schedule) {
        self.y += 32.0;
        let heading = format!("{algorithm}: {}", tables::outcome(run));
        self.text((MARGIN, self.y), "start", "strong", &heading);
        self.y += 24.0;
        let cpus = cpu_rows(run);
        let row = (HEIGHT / run.lanes.len() as f64).clamp(1.0, ROW).floor();
        let (top, height) = (self.y + 8.0, row * run.lanes.len() as f64 + ROW * cpus.len() as f64);
        self.figures(self.y, "faint", |column| {
            if row >= LEGIBLE || column.has_mean() { column.heading() } else { "" }.into()
        });
        if row >= LEGIBLE {
            for at in (0..run.lanes.len()).step_by(2) {
                let (x, y) = (MARGIN - 8.0, top + row * at as f64);
                self.rect("stripe", (x, y), (self.right() + 8.0 - x, row), "");
            }
        }
        self.axis(top, height);
        self.y = top;
        self.lanes(run, row);
        self.figures(self.y + 20.0, "strong", |column| match column {
            Column::Finish => pick("mean", "prom.").into(),
            _ => tables::mean(column, run),
        });
        cpus.iter().for_each(|(label, turns)| self.cpu(label, turns, run));
        self.y += 20.0;
        self.text((self.left, self.y), "start", "", &tables::totals(run));
    }

    fn axis(&mut self, top: f64, height: f64) {
        let number = CHARACTER * (digits(self.ticks, self.units) + 1) as f64;
        let stride = round_up((self.ticks as f64 * number / PLOT).ceil() as Tick);
        for tick in (0..=self.ticks).step_by(stride as usize) {
            let x = self.x(tick);
            let line = format!("M{x:.1} {}v{}", top - 4.0, height + 4.0);
            self.body += &format!("<path class=\"grid\" d=\"{line}\"/>\n");
            self.text((x, top - 8.0), "middle", "faint", &self.units.time(tick).to_string());
        }
    }

    fn lanes(&mut self, run: &Timeline, row: f64) {
        // Outlines would swamp narrow bars, and a thin row has no room for a pattern.
        let dense = if row < LEGIBLE || self.x(1) - self.x(0) < 3.0 { "dense" } else { "" };
        let thin = if row < LEGIBLE / 2.0 { " thin" } else { "" };
        self.body += &format!("<g class=\"{dense}{thin}\">\n");
        let named_every = round_up((LEGIBLE / row).ceil() as u64) as usize;
        for (at, (esi, lane)) in run.lanes.iter().enumerate() {
            let (label, baseline) = (run.label(*esi), self.y + row / 2.0 + 4.5);
            if at.is_multiple_of(named_every) {
                self.text((MARGIN, baseline), "start", "", &truncate(&label, NAME_WIDTH));
            }
            if row >= LEGIBLE {
                let status = tables::unfinished(lane, self.units);
                self.figures(baseline, "", |column| match (column, &status) {
                    // Shown in place of its turnaround, to mark the rows that the means leave out.
                    (Column::Turnaround, Some(status)) => status.split(' ').take(1).collect(),
                    _ => tables::or_dash(column.cell(lane, run)),
                });
            }
            self.bars(&label, lane, run.clock, row);
            self.y += row;
        }
        self.body += "</g>\n";
    }

    /// Where an ESI ran for part of a cell, the solid bar has that part of the height.
    fn bars(&mut self, label: &str, lane: &Lane, clock: Tick, row: f64) {
        let gap = (row / 6.0).floor();
        let (top, height) = (self.y + gap, row - 2.0 * gap);
        let quarters = |bar: &Bar| (bar.running * 4.0 - 1e-9).ceil() / 4.0;
        for bar in join(bars(lane, clock, self.scale), |bar| (quarters(bar), bar.other)) {
            let (from, to, x) = (bar.from, bar.to, self.x(bar.from));
            let (width, length) = (self.x(to) - x, self.units.time(to - from).to_string());
            let (from, to) = (self.units.time(from), self.units.time(to));
            let about = if self.scale > 1 { pick("about ", "aprox. ") } else { "" };
            let tip = |state: State| {
                tr!(
                    "{label}: {}, {about}{from} to {to}",
                    "{label}: {}, {about}de {from} a {to}",
                    state.label()
                )
            };
            if let Some(state) = bar.other {
                self.rect(state.into(), (x, top), (width, height), &tip(state));
            }
            if bar.running > 0.0 {
                let solid = (height * quarters(&bar)).max(height / 4.0).max(1.0);
                let at = (x, top + height - solid);
                self.rect(State::Running.into(), at, (width, solid), &tip(State::Running));
                let fits = height >= LEGIBLE && width > CHARACTER * (length.len() + 1) as f64;
                if self.scale == 1 && fits {
                    let centre = (x + width / 2.0, top + height / 2.0 + 4.0);
                    self.text(centre, "middle", "length", &length);
                }
            }
        }
    }

    fn cpu(&mut self, label: &str, turns: &[Turn], run: &Timeline) {
        let (top, height, baseline) = (self.y + 5.0, ROW - 10.0, self.y + ROW / 2.0 + 4.0);
        self.text((MARGIN, baseline), "start", "strong", label);
        // A turn that lies inside one cell is left out, to bound the size of the file.
        let scale = self.scale;
        for &Turn { esi, from, to, state } in
            turns.iter().filter(|it| it.from / scale < it.to / scale)
        {
            let (x, width) = (self.x(from), self.x(to) - self.x(from));
            let (from, to) = (self.units.time(from), self.units.time(to));
            let tip = tr!(
                "{label}, {}: {}, {from} to {to}",
                "{label}, {}: {}, de {from} a {to}",
                run.label(esi),
                state.label()
            );
            // A gap tells neighbours apart, where there is room for one.
            self.rect(
                state.into(),
                (x, top),
                (if width > 4.0 { width - 1.0 } else { width }, height),
                &tip,
            );
            if state == State::Running {
                let name = caption(run, esi, (width / CHARACTER) as usize);
                self.text((x + width / 2.0, baseline), "middle", "length", &name);
            }
        }
        self.y += ROW;
    }

    fn legend(&mut self, states: &[State]) {
        let mut x = self.left;
        self.y += 28.0;
        for &state in states {
            self.rect(state.into(), (x, self.y - 12.0), (26.0, 15.0), "");
            self.text((x + 33.0, self.y), "start", "", state.label());
            x += 56.0 + 6.6 * state.label().width() as f64;
        }
    }

    fn figures(&mut self, y: f64, class: &str, cell: impl Fn(Column) -> String) {
        for (column, edge) in self.columns.clone() {
            self.text((edge, y), "end", class, &cell(column));
        }
    }

    fn x(&self, tick: Tick) -> f64 {
        self.left + PLOT * tick as f64 / self.ticks as f64
    }

    fn right(&self) -> f64 {
        self.columns.last().map_or(self.left + PLOT, |(_, edge)| *edge)
    }

    fn rect(&mut self, class: &str, (x, y): (f64, f64), (width, height): (f64, f64), tip: &str) {
        let tip =
            if tip.is_empty() { String::new() } else { format!("<title>{}</title>", escaped(tip)) };
        self.body += &format!(
            "<rect class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\">{tip}</rect>\n"
        );
    }

    fn text(&mut self, (x, y): (f64, f64), anchor: &str, class: &str, text: &str) {
        if text.is_empty() {
            return;
        }
        let text = escaped(text);
        self.body += &format!(
            "<text class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{text}</text>\n"
        );
    }
}

/// Escapes an element's content. Names have no control characters, but may have U+FFFE and U+FFFF,
/// which XML forbids too.
fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
