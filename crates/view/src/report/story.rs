//! The run as it happens, one line for each event.

use super::style::{Ink, NAME_WIDTH, Style, fit};
use super::timeline::{State, Timeline};
use super::{Format, has_reply, heading};
use crate::launch::Happening;
use crate::scenario::{Action, Scenario};
use redistinto_planner::console::words::{self, Sentence};
use redistinto_protocol::Tick;
use redistinto_protocol::console::Answer;
use redistinto_protocol::event::{ClusterEvent, Ending, Event, Outcome, Wait};
use redistinto_protocol::text::count;
use unicode_width::UnicodeWidthStr;

/// Events and steps told before a long story is cut short.
const TOLD: u64 = 1000;
/// The most events held back for their statement.
const HELD: usize = 64;
const TICK_WIDTH: usize = 6;

pub struct Story {
    style: Style,
    /// Until the first line is told.
    heading: Option<String>,
    name_width: usize,
    /// How many more ordinary happenings are told.
    allowance: u64,
    /// Whether only trouble is told, as when algorithms are compared.
    quiet: bool,
    left_out: u64,
    /// A tick's number is printed once.
    last_tick: Option<Tick>,
    /// Events outside any step belong to the `settle` that ends every run.
    in_step: bool,
    /// A blank line follows a reply.
    wants_gap: bool,
    /// What a statement causes is known before the statement is, but reads better after it.
    held: Vec<(Event, Vec<String>)>,
}

impl Story {
    pub fn new(scenario: &Scenario, format: Format, style: Style) -> Self {
        let names = scenario.steps.iter().filter_map(|step| step.action.short_name());
        let widths = (1..).zip(names).map(|(esi, name)| format!("{esi} {name}").width());
        Self {
            style,
            heading: Some(heading(scenario)),
            name_width: widths.max().unwrap_or(0).min(NAME_WIDTH),
            allowance: if format.full { u64::MAX } else { TOLD },
            quiet: format.compare && !format.explain && !format.full,
            left_out: 0,
            last_tick: None,
            in_step: false,
            wants_gap: false,
            held: Vec::new(),
        }
    }

    pub fn tell(
        &mut self,
        happening: &Happening,
        reasons: Vec<String>,
        run: &Timeline,
        out: &mut String,
    ) {
        match happening {
            Happening::Event(event @ Event::Cluster(_)) if self.held.len() < HELD => {
                self.held.push((event.clone(), reasons));
            }
            // A deadlock that it causes waits one event more, for the ESI to block.
            Happening::Event(event @ Event::Statement { outcome: Outcome::Blocked, .. }) => {
                self.event(event, &reasons, run, out);
            }
            Happening::Event(event @ (Event::Statement { .. } | Event::Blocked { .. })) => {
                self.event(event, &reasons, run, out);
                self.release(run, out);
            }
            Happening::Event(event) => {
                self.release(run, out);
                self.event(event, &reasons, run, out);
            }
            Happening::Step(_) | Happening::Reply(..) => {
                self.release(run, out);
                self.step(happening, out);
            }
        }
    }

    pub fn end(&mut self, run: &Timeline, out: &mut String) {
        self.release(run, out);
        if self.left_out > 0 {
            let left_out = count(self.left_out, "line", "lines");
            self.line(Ink::Strong, &format!("… {left_out} left out"), out);
        }
        if self.heading.is_none() {
            out.push('\n');
        }
    }

    fn release(&mut self, run: &Timeline, out: &mut String) {
        for (event, reasons) in std::mem::take(&mut self.held) {
            self.event(&event, &reasons, run, out);
        }
    }

    fn step(&mut self, happening: &Happening, out: &mut String) {
        self.in_step = matches!(happening, Happening::Step(_));
        match happening {
            Happening::Step(step) => {
                let answered = matches!(step.action, Action::Console(_)) && !self.quiet;
                if answered || self.has_room(out) {
                    self.echo(&step.text, out);
                }
            }
            Happening::Reply(step, reply) if has_reply(happening) => {
                let ink = match reply {
                    Err(_) => Ink::Alarm,
                    Ok(_) if self.quiet => return,
                    Ok(Answer::Done(_)) => Ink::Faint,
                    Ok(_) => Ink::Plain,
                };
                if self.quiet || self.left_out > 0 && !matches!(step.action, Action::Console(_)) {
                    self.echo(&step.text, out);
                }
                self.wants_gap = true;
                for line in words::reply(reply).lines() {
                    self.line(ink, &format!("  {line}"), out);
                }
            }
            _ => {}
        }
    }

    fn echo(&mut self, step: &str, out: &mut String) {
        if std::mem::take(&mut self.wants_gap) {
            out.push('\n');
        }
        self.last_tick = None;
        self.line(Ink::Strong, &format!("> {step}"), out);
    }

    fn event(&mut self, event: &Event, reasons: &[String], run: &Timeline, out: &mut String) {
        let is_job = |esi| run.lanes.get(esi).is_some_and(|lane| lane.is_job);
        let ink = match event {
            Event::Admitted { .. } | Event::Coordinator { .. } => return,
            // A job's statements only pass the time.
            Event::Statement { esi, outcome: Outcome::Ok, .. } if is_job(esi) => return,
            Event::End { ending: Ending::Aborted { .. } | Ending::Lost, .. }
            | Event::Cluster(ClusterEvent::Deadlock(_)) => Ink::Alarm,
            Event::Ready { .. } => Ink::Of(State::Ready),
            Event::Dispatch(_) => Ink::Of(State::Running),
            Event::Blocked { on: Wait::Io(_), .. } => Ink::Of(State::Io),
            Event::Blocked { .. } => Ink::Of(State::Blocked),
            Event::End { .. } => Ink::Strong,
            Event::Idle { .. } => Ink::Faint,
            Event::Statement { .. } | Event::Cluster(_) => Ink::Plain,
        };
        if ink != Ink::Alarm && !self.has_room(out) {
            return;
        }
        let Some(Sentence { tick, esi, words }) = words::sentence(event) else { return };
        if !self.quiet && !std::mem::replace(&mut self.in_step, true) {
            self.wants_gap = true;
            self.echo("settle (implied)", out);
        }
        let news = tick.filter(|tick| self.last_tick.replace(*tick) != Some(*tick));
        let when = news.map_or_else(String::new, |tick| format!("t={tick}"));
        let when = self.style.paint(Ink::Faint, &format!("{when:>TICK_WIDTH$}"));
        let who = fit(&esi.map_or_else(String::new, |esi| run.who(esi)), self.name_width);
        // Under its statement, and further in.
        let inset = if tick.is_none() && ink == Ink::Plain { "    " } else { "" };
        let margin = " ".repeat(TICK_WIDTH + self.name_width + 4) + inset;
        let (style, mut lead) = (self.style, Some(format!("{when}  {who}  {inset}")));
        for line in style.wrap(&words, margin.len()) {
            let lead = lead.take().unwrap_or_else(|| margin.clone());
            self.line(Ink::Plain, &(lead + &style.paint(ink, &line)), out);
        }
        for line in reasons.iter().flat_map(|reason| style.wrap(reason, margin.len() + 2)) {
            self.line(Ink::Plain, &format!("{margin}{} {line}", style.paint(Ink::Faint, "│")), out);
        }
    }

    /// Counts an ordinary happening, and says whether to tell it.
    fn has_room(&mut self, out: &mut String) -> bool {
        if self.quiet {
            return false;
        }
        if self.allowance > 0 {
            self.allowance -= 1;
            return true;
        }
        if self.left_out == 0 {
            let note = "… from here on only replies, aborts and deadlocks; --full shows everything";
            self.line(Ink::Strong, note, out);
        }
        self.left_out += 1;
        false
    }

    fn line(&mut self, ink: Ink, text: &str, out: &mut String) {
        if let Some(heading) = self.heading.take() {
            *out += &format!("{}\n\n", self.style.paint(Ink::Strong, &heading));
        }
        *out += &self.style.paint(ink, text);
        out.push('\n');
    }
}
