//! The run as it happens, one line for each event.

use super::transcript::Entry;
use crate::describe::{self, Sentence};
use crate::grammar::Step;
use crate::style::{ALERT, BOLD, DIM, NAME_WIDTH, PLAIN, Style, colour_of, fit};
use crate::timeline::{State, Timeline};
use redistinto_protocol::Tick;
use redistinto_protocol::console::{Answer, Reply};
use redistinto_protocol::event::{ClusterEvent, Ending, Event, Outcome, Wait};
use redistinto_protocol::lang::{counted, pick, tr};
use unicode_width::UnicodeWidthStr;

/// How many events and steps are printed before a long story is cut short.
const MAX_LINES: u64 = 1000;
const MAX_DEFERRED: usize = 64;
const TICK_WIDTH: usize = 6;

#[derive(Default)]
pub struct Story {
    style: Style,
    /// Printed before the first line, if there is one.
    heading: Option<String>,
    name_width: usize,
    /// How many more ordinary lines may be printed.
    lines_left: u64,
    /// Whether only refusals, aborts and deadlocks are printed, as when algorithms are compared.
    quiet: bool,
    left_out: u64,
    /// A tick's number is printed only on its first line.
    last_tick: Option<Tick>,
    /// Events outside any step belong to the `settle` that ends every run.
    in_step: bool,
    /// Whether a blank line goes before the next step.
    wants_gap: bool,
    /// A statement's effects arrive before the statement's own event, but are printed after it.
    deferred: Vec<(Event, Vec<String>)>,
    /// The text for the current entry.
    out: String,
}

impl Story {
    pub fn new<S>(
        heading: String,
        steps: &[Step<S>],
        style: Style,
        full: bool,
        quiet: bool,
    ) -> Self {
        let names = steps.iter().filter_map(|step| step.action.short_name());
        let widths = (1..).zip(names).map(|(esi, name)| format!("{esi} {name}").width());
        let name_width = widths.max().unwrap_or(0).min(NAME_WIDTH);
        let lines_left = if full { u64::MAX } else { MAX_LINES };
        Self { style, heading: Some(heading), name_width, lines_left, quiet, ..Self::default() }
    }

    /// The text to print for this entry. `reasons` go under an event.
    pub fn record<S>(&mut self, entry: &Entry<S>, reasons: Vec<String>, run: &Timeline) -> String {
        match entry {
            Entry::Event(event @ Event::Cluster(_)) if self.deferred.len() < MAX_DEFERRED => {
                self.deferred.push((event.clone(), reasons));
            }
            // If this caused a deadlock, that is printed after the next event, where the ESI blocks.
            Entry::Event(event @ Event::Statement { outcome: Outcome::Blocked, .. }) => {
                self.event(event, &reasons, run);
            }
            Entry::Event(event @ (Event::Statement { .. } | Event::Blocked { .. })) => {
                self.event(event, &reasons, run);
                self.flush_deferred(run);
            }
            Entry::Event(event) => {
                self.flush_deferred(run);
                self.event(event, &reasons, run);
            }
            Entry::Step(step) => {
                self.flush_deferred(run);
                self.in_step = true;
                if (step.is_console_command() && !self.quiet) || self.has_room() {
                    self.echo(&step.text);
                }
            }
            Entry::Reply(step, reply) => {
                self.flush_deferred(run);
                self.in_step = false;
                if entry.is_shown() {
                    self.reply(step, reply);
                }
            }
        }
        std::mem::take(&mut self.out)
    }

    pub fn end(&mut self, run: &Timeline) -> String {
        self.flush_deferred(run);
        if self.left_out > 0 {
            self.line(
                BOLD,
                &tr!(
                    "… {} left out",
                    "… sin mostrar: {}",
                    counted(self.left_out, ["line", "lines"], ["línea", "líneas"])
                ),
            );
        }
        std::mem::take(&mut self.out) + if self.heading.is_none() { "\n" } else { "" }
    }

    fn flush_deferred(&mut self, run: &Timeline) {
        for (event, reasons) in std::mem::take(&mut self.deferred) {
            self.event(&event, &reasons, run);
        }
    }

    fn reply<S>(&mut self, step: &Step<S>, reply: &Reply) {
        let colour = match reply {
            Err(_) => ALERT,
            Ok(_) if self.quiet => return,
            Ok(Answer::Done(_)) => DIM,
            Ok(_) => PLAIN,
        };
        // The step was left out when it began, and its refusal needs it.
        if self.quiet || (self.left_out > 0 && !step.is_console_command()) {
            self.echo(&step.text);
        }
        self.wants_gap = true;
        describe::reply(reply).lines().for_each(|line| self.line(colour, &format!("  {line}")));
    }

    fn echo(&mut self, step: &str) {
        if std::mem::take(&mut self.wants_gap) {
            self.out.push('\n');
        }
        self.last_tick = None;
        self.line(BOLD, &format!("> {step}"));
    }

    fn event(&mut self, event: &Event, reasons: &[String], run: &Timeline) {
        let is_job = |esi| run.lanes.get(esi).is_some_and(|lane| lane.is_job);
        let colour = match event {
            Event::Admitted { .. } | Event::Coordinator { .. } => return,
            // A job's statements are placeholders, one for each tick of CPU.
            Event::Statement { esi, outcome: Outcome::Ok, .. } if is_job(esi) => return,
            Event::End { ending: Ending::Aborted { .. } | Ending::Lost, .. }
            | Event::Cluster(ClusterEvent::Deadlock(_)) => ALERT,
            Event::Ready { .. } => colour_of(State::Ready),
            Event::Held { .. } => colour_of(State::Held),
            Event::Boost { .. } => BOLD,
            Event::Dispatch(choice) if choice.switch > Some(0) => colour_of(State::Switching),
            Event::Dispatch(_) | Event::Loaded { .. } => colour_of(State::Running),
            Event::Blocked { on: Wait::Io(_), .. } | Event::IoStarted { .. } => {
                colour_of(State::Io)
            }
            Event::Blocked { .. } => colour_of(State::Blocked),
            Event::End { .. } => BOLD,
            Event::Idle { .. } => DIM,
            Event::Statement { .. } | Event::Cluster(_) => PLAIN,
        };
        let Some(Sentence { tick, esi, text }) = describe::sentence(event, run.scale) else {
            return;
        };
        if colour != ALERT && !self.has_room() {
            return;
        }
        if !self.quiet && !std::mem::replace(&mut self.in_step, true) {
            self.wants_gap = true;
            self.echo(pick("settle (implied)", "settle (implícito)"));
        }
        // Room for the decimals.
        let tick_width = TICK_WIDTH + run.scale.ticks_per_unit().ilog10() as usize;
        let new_tick = tick.filter(|tick| self.last_tick.replace(*tick) != Some(*tick));
        let when = new_tick.map_or_else(String::new, |tick| format!("t={}", run.scale.time(tick)));
        let when = self.style.paint(DIM, &format!("{when:>tick_width$}"));
        let who = fit(&esi.map_or_else(String::new, |esi| run.label(esi)), self.name_width);
        // A statement's effects are indented under it.
        let indent = if tick.is_none() && colour == PLAIN { "    " } else { "" };
        let margin = " ".repeat(tick_width + self.name_width + 4) + indent;
        let (style, mut prefix) = (self.style, Some(format!("{when}  {who}  {indent}")));
        for line in style.wrap(&text, margin.len()) {
            let prefix = prefix.take().unwrap_or_else(|| margin.clone());
            self.line(PLAIN, &(prefix + &style.paint(colour, &line)));
        }
        for line in reasons.iter().flat_map(|reason| style.wrap(reason, margin.len() + 2)) {
            self.line(PLAIN, &format!("{margin}{} {line}", style.paint(DIM, "│")));
        }
    }

    /// Counts an ordinary line, and says whether to print it.
    fn has_room(&mut self) -> bool {
        if self.quiet {
            return false;
        }
        if self.lines_left > 0 {
            self.lines_left -= 1;
            return true;
        }
        if self.left_out == 0 {
            let note = pick(
                "… from here on only replies, aborts and deadlocks; --full shows everything",
                "… desde aquí, solo respuestas, abortos y deadlocks; --full muestra todo",
            );
            self.line(BOLD, note);
        }
        self.left_out += 1;
        false
    }

    fn line(&mut self, colour: anstyle::Style, text: &str) {
        if let Some(heading) = self.heading.take() {
            self.out += &format!("{}\n\n", self.style.paint(BOLD, &heading));
        }
        self.out += &self.style.paint(colour, text);
        self.out.push('\n');
    }
}
