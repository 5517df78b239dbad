//! The Gantt chart as a picture, with the exam's table at its side.
//!
//! Each state has a pattern as well as a colour, and the colours follow the viewer's light or dark
//! theme. The file has no script and refers to nothing outside itself.

use super::layout::{Bar, Frame, bars, join, round_up};
use crate::style::{NAME_WIDTH, truncate};
use crate::tables;
use crate::timeline::{Lane, Schedule, State, Timeline};
use redistinto_protocol::Tick;

const MARGIN: f64 = 24.0;
/// The width of the bars' area. No cell is narrower than one unit.
const PLOT: f64 = 720.0;
/// The right edge of each column of figures, from the end of the bars.
const FIGURES: [f64; 4] = [92.0, 152.0, 248.0, 320.0];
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
}

/// One panel for each run.
pub fn draw(title: &str, schedules: &[Schedule]) -> String {
    let Frame { ticks, label_width, states } = Frame::around(schedules);
    let left = MARGIN + 16.0 + CHARACTER * label_width.clamp(4, NAME_WIDTH) as f64;
    let scale = ticks.div_ceil(PLOT as Tick);
    let mut canvas = Canvas { body: String::new(), left, y: MARGIN + 16.0, ticks, scale };

    let title = truncate(title, 80);
    canvas.text((MARGIN, canvas.y), "start", "title", &title);
    schedules.iter().for_each(|schedule| canvas.panel(*schedule));
    canvas.legend(&states);

    let (width, height) = (canvas.right() + MARGIN, (canvas.y + MARGIN).ceil());
    let (title, style, body) = (escaped(&title), include_str!("svg.css"), canvas.body);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">
<title>Gantt chart of {title}</title>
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
        let row = (HEIGHT / run.lanes.len() as f64).clamp(1.0, ROW).floor();
        let (top, height) = (self.y + 8.0, row * run.lanes.len() as f64);
        if row >= LEGIBLE {
            self.figures(self.y, "faint", &tables::HEADINGS);
            for at in (0..run.lanes.len()).step_by(2) {
                let (x, y) = (MARGIN - 8.0, top + row * at as f64);
                self.rect("stripe", (x, y), (self.right() + 8.0 - x, row), "");
            }
        } else {
            self.figures(self.y, "faint", &tables::HEADINGS[2..]);
        }
        self.axis(top, height);
        self.y = top;
        self.lanes(run, row);
        self.y += 20.0;
        self.text((self.edge(FIGURES[1]), self.y), "end", "strong", "mean");
        self.figures(self.y, "strong", &tables::means(run));
    }

    fn axis(&mut self, top: f64, height: f64) {
        let number = CHARACTER * (self.ticks.to_string().len() + 1) as f64;
        let stride = round_up((self.ticks as f64 * number / PLOT).ceil() as Tick);
        for tick in (0..=self.ticks).step_by(stride as usize) {
            let x = self.x(tick);
            let line = format!("M{x:.1} {}v{}", top - 4.0, height + 4.0);
            self.body += &format!("<path class=\"grid\" d=\"{line}\"/>\n");
            self.text((x, top - 8.0), "middle", "faint", &tick.to_string());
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
                let mut figures = tables::figures(lane, run.clock);
                // Shown in place of its turnaround, to mark the rows that the means leave out.
                if let Some(status) = tables::unfinished(lane) {
                    figures[2] = status.split(' ').next().unwrap_or_default().into();
                }
                self.figures(baseline, "", &figures);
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
            let width = self.x(to) - x;
            let about = if self.scale > 1 { "about " } else { "" };
            let tip = |state: State| format!("{label}: {}, {about}{from} to {to}", state.label());
            if let Some(state) = bar.other {
                self.rect(state.into(), (x, top), (width, height), &tip(state));
            }
            if bar.running > 0.0 {
                let solid = (height * quarters(&bar)).max(height / 4.0).max(1.0);
                let at = (x, top + height - solid);
                self.rect(State::Running.into(), at, (width, solid), &tip(State::Running));
                let length = (to - from).to_string();
                let fits = height >= LEGIBLE && width > CHARACTER * (length.len() + 1) as f64;
                if self.scale == 1 && fits {
                    let centre = (x + width / 2.0, top + height / 2.0 + 4.0);
                    self.text(centre, "middle", "length", &length);
                }
            }
        }
    }

    fn legend(&mut self, states: &[State]) {
        let mut x = self.left;
        for &state in states {
            self.rect(state.into(), (x, self.y - 12.0), (26.0, 15.0), "");
            self.text((x + 33.0, self.y), "start", "", state.label());
            x += 56.0 + 6.6 * state.label().len() as f64;
        }
    }

    /// Fills the last columns.
    fn figures(&mut self, y: f64, class: &str, figures: &[impl AsRef<str>]) {
        for (edge, figure) in FIGURES[FIGURES.len() - figures.len()..].iter().zip(figures) {
            self.text((self.edge(*edge), y), "end", class, figure.as_ref());
        }
    }

    fn x(&self, tick: Tick) -> f64 {
        self.left + PLOT * tick as f64 / self.ticks as f64
    }

    fn right(&self) -> f64 {
        self.edge(FIGURES[3])
    }

    /// The columns move apart for figures of more than five digits.
    fn edge(&self, usual: f64) -> f64 {
        let more = self.ticks.to_string().len().saturating_sub(5) as f64;
        (self.left + PLOT + usual * (1.0 + more / 8.0)).round()
    }

    fn rect(&mut self, class: &str, (x, y): (f64, f64), (width, height): (f64, f64), tip: &str) {
        let tip =
            if tip.is_empty() { String::new() } else { format!("<title>{}</title>", escaped(tip)) };
        self.body += &format!(
            "<rect class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\">{tip}</rect>\n"
        );
    }

    fn text(&mut self, (x, y): (f64, f64), anchor: &str, class: &str, text: &str) {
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
