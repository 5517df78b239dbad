//! A story's lines as text for a terminal or a pipe.

use super::story::{Line, Tone};
use crate::grammar::Step;
use crate::style::{ALERT, BOLD, DIM, NAME_WIDTH, PLAIN, Style, colour_of, fit};
use redistinto_protocol::lang::{counted, pick, tr};
use redistinto_protocol::{Scale, Tick};
use unicode_width::UnicodeWidthStr;

const TICK_WIDTH: usize = 6;

#[derive(Default)]
pub struct Printer {
    style: Style,
    scale: Scale,
    /// Printed before the first line, if there is one.
    heading: Option<String>,
    name_width: usize,
    /// A tick's number is printed only on its first line.
    last_tick: Option<Tick>,
    /// Whether a blank line goes before the next step.
    wants_gap: bool,
    out: String,
}

impl Printer {
    pub fn new<S>(heading: String, steps: &[Step<S>], style: Style, scale: Scale) -> Self {
        let names = steps.iter().filter_map(|step| step.action.short_name());
        let widths = (1..).zip(names).map(|(esi, name)| format!("{esi} {name}").width());
        let name_width = widths.max().unwrap_or(0).min(NAME_WIDTH);
        Self { style, scale, heading: Some(heading), name_width, ..Self::default() }
    }

    pub fn print(&mut self, lines: Vec<Line>) -> String {
        for line in lines {
            match line {
                Line::Step(step) => self.echo(&step),
                Line::ImpliedSettle => {
                    self.wants_gap = true;
                    self.echo(pick("settle (implied)", "settle (implícito)"));
                }
                Line::Reply(text, tone) => {
                    self.wants_gap = true;
                    text.lines().for_each(|line| self.line(colour(tone), &format!("  {line}")));
                }
                Line::Event { tick, who, text, tone, reasons } => {
                    self.event(tick, &who, &text, tone, &reasons);
                }
                Line::CutShort => {
                    let note = pick(
                        "… from here on only replies, aborts and deadlocks; --full shows everything",
                        "… desde aquí, solo respuestas, abortos y deadlocks; --full muestra todo",
                    );
                    self.line(BOLD, note);
                }
                Line::LeftOut(lines) => {
                    let lines = counted(lines, ["line", "lines"], ["línea", "líneas"]);
                    self.line(BOLD, &tr!("… {lines} left out", "… sin mostrar: {lines}"));
                }
            }
        }
        std::mem::take(&mut self.out)
    }

    /// The last lines, and a blank one if anything was printed.
    pub fn end(&mut self, lines: Vec<Line>) -> String {
        self.print(lines) + if self.heading.is_none() { "\n" } else { "" }
    }

    fn echo(&mut self, step: &str) {
        if std::mem::take(&mut self.wants_gap) {
            self.out.push('\n');
        }
        self.last_tick = None;
        self.line(BOLD, &format!("> {step}"));
    }

    fn event(&mut self, tick: Option<Tick>, who: &str, text: &str, tone: Tone, reasons: &[String]) {
        let (style, scale) = (self.style, self.scale);
        // Room for the decimals.
        let tick_width = TICK_WIDTH + scale.ticks_per_unit().ilog10() as usize;
        let new_tick = tick.filter(|tick| self.last_tick.replace(*tick) != Some(*tick));
        let when = new_tick.map_or_else(String::new, |tick| format!("t={}", scale.time(tick)));
        let when = style.paint(DIM, &format!("{when:>tick_width$}"));
        let who = fit(who, self.name_width);
        // A statement's effects are indented under it.
        let indent = if tick.is_none() && tone == Tone::Plain { "    " } else { "" };
        let margin = " ".repeat(tick_width + self.name_width + 4) + indent;
        let mut prefix = Some(format!("{when}  {who}  {indent}"));
        for line in style.wrap(text, margin.len()) {
            let prefix = prefix.take().unwrap_or_else(|| margin.clone());
            self.line(PLAIN, &(prefix + &style.paint(colour(tone), &line)));
        }
        for line in reasons.iter().flat_map(|reason| style.wrap(reason, margin.len() + 2)) {
            self.line(PLAIN, &format!("{margin}{} {line}", style.paint(DIM, "│")));
        }
    }

    fn line(&mut self, colour: anstyle::Style, text: &str) {
        if let Some(heading) = self.heading.take() {
            self.out += &format!("{}\n\n", self.style.paint(BOLD, &heading));
        }
        self.out += &self.style.paint(colour, text);
        self.out.push('\n');
    }
}

fn colour(tone: Tone) -> anstyle::Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Strong => BOLD,
        Tone::Faint => DIM,
        Tone::Alert => ALERT,
        Tone::Entering(state) => colour_of(state),
    }
}
