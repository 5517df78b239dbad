//! The run as it happens: which lines tell it, and in which order.

use super::transcript::Entry;
use crate::describe::{self, Sentence};
use crate::grammar::Step;
use crate::timeline::{State, Timeline};
use redistinto_protocol::Tick;
use redistinto_protocol::console::{Answer, Reply};
use redistinto_protocol::event::{ClusterEvent, Ending, Event, Outcome, Wait};

/// How many events and steps are told before a long story is cut short.
const MAX_LINES: u64 = 1000;
const MAX_DEFERRED: usize = 64;

pub enum Line {
    /// A step begins.
    Step(String),
    /// The `settle` that ends every run begins.
    ImpliedSettle,
    Reply(String, Tone),
    /// A statement's effect has no tick of its own. `who` is empty if it is about no ESI.
    Event {
        tick: Option<Tick>,
        who: String,
        text: String,
        tone: Tone,
        reasons: Vec<String>,
    },
    /// From here on only replies, aborts and deadlocks are told.
    CutShort,
    /// How many lines were not told.
    LeftOut(u64),
}

/// How a line stands out.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Alert,
    /// An ESI enters this state.
    Entering(State),
}

#[derive(Default)]
pub struct Story {
    /// How many more ordinary lines may be told.
    lines_left: u64,
    /// Whether only refusals, aborts and deadlocks are told, as when algorithms are compared.
    quiet: bool,
    left_out: u64,
    /// Events outside any step belong to the `settle` that ends every run.
    in_step: bool,
    /// A statement's effects arrive before the statement's own event, but are told after it.
    deferred: Vec<(Event, Vec<String>)>,
    /// The lines for the current entry.
    out: Vec<Line>,
}

impl Story {
    pub fn new(full: bool, quiet: bool) -> Self {
        Self { lines_left: if full { u64::MAX } else { MAX_LINES }, quiet, ..Self::default() }
    }

    /// The lines for this entry. `reasons` go under an event.
    pub fn record<S>(
        &mut self,
        entry: &Entry<S>,
        reasons: Vec<String>,
        run: &Timeline,
    ) -> Vec<Line> {
        match entry {
            Entry::Event(event @ Event::Cluster(_)) if self.deferred.len() < MAX_DEFERRED => {
                self.deferred.push((event.clone(), reasons));
            }
            // If this caused a deadlock, that is told after the next event, where the ESI blocks.
            Entry::Event(event @ Event::Statement { outcome: Outcome::Blocked, .. }) => {
                self.event(event, reasons, run);
            }
            Entry::Event(event @ (Event::Statement { .. } | Event::Blocked { .. })) => {
                self.event(event, reasons, run);
                self.flush_deferred(run);
            }
            Entry::Event(event) => {
                self.flush_deferred(run);
                self.event(event, reasons, run);
            }
            Entry::Step(step) => {
                self.flush_deferred(run);
                self.in_step = true;
                if (step.is_console_command() && !self.quiet) || self.has_room() {
                    self.out.push(Line::Step(step.text.clone()));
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

    pub fn end(&mut self, run: &Timeline) -> Vec<Line> {
        self.flush_deferred(run);
        self.out.extend((self.left_out > 0).then_some(Line::LeftOut(self.left_out)));
        std::mem::take(&mut self.out)
    }

    fn flush_deferred(&mut self, run: &Timeline) {
        for (event, reasons) in std::mem::take(&mut self.deferred) {
            self.event(&event, reasons, run);
        }
    }

    fn reply<S>(&mut self, step: &Step<S>, reply: &Reply) {
        let tone = match reply {
            Err(_) => Tone::Alert,
            Ok(_) if self.quiet => return,
            Ok(Answer::Done(_)) => Tone::Faint,
            Ok(_) => Tone::Plain,
        };
        // The step was left out when it began, and its refusal needs it.
        if self.quiet || (self.left_out > 0 && !step.is_console_command()) {
            self.out.push(Line::Step(step.text.clone()));
        }
        self.out.push(Line::Reply(describe::reply(reply), tone));
    }

    fn event(&mut self, event: &Event, reasons: Vec<String>, run: &Timeline) {
        let is_job = |esi| run.lanes.get(esi).is_some_and(|lane| lane.is_job);
        let tone = match event {
            Event::Admitted { .. } | Event::Coordinator { .. } => return,
            // A job's statements are placeholders, one for each tick of CPU.
            Event::Statement { esi, outcome: Outcome::Ok, .. } if is_job(esi) => return,
            Event::End { ending: Ending::Aborted { .. } | Ending::Lost, .. }
            | Event::Cluster(ClusterEvent::Deadlock(_)) => Tone::Alert,
            Event::Ready { .. } => Tone::Entering(State::Ready),
            Event::Held { .. } => Tone::Entering(State::Held),
            Event::Dispatch(choice) if choice.switch > Some(0) => Tone::Entering(State::Switching),
            Event::Dispatch(_) | Event::Loaded { .. } => Tone::Entering(State::Running),
            Event::Blocked { on: Wait::Io(_), .. } | Event::IoStarted { .. } => {
                Tone::Entering(State::Io)
            }
            Event::Blocked { .. } => Tone::Entering(State::Blocked),
            Event::Boost { .. } | Event::End { .. } => Tone::Strong,
            Event::Idle { .. } => Tone::Faint,
            Event::Statement { .. } | Event::Cluster(_) => Tone::Plain,
        };
        let Some(Sentence { tick, esi, text }) = describe::sentence(event, run.scale) else {
            return;
        };
        if tone != Tone::Alert && !self.has_room() {
            return;
        }
        if !self.quiet && !std::mem::replace(&mut self.in_step, true) {
            self.out.push(Line::ImpliedSettle);
        }
        let who = esi.map_or_else(String::new, |esi| run.label(esi));
        self.out.push(Line::Event { tick, who, text, tone, reasons });
    }

    /// Counts an ordinary line, and says whether to tell it.
    fn has_room(&mut self) -> bool {
        if self.quiet {
            return false;
        }
        if self.lines_left > 0 {
            self.lines_left -= 1;
            return true;
        }
        if self.left_out == 0 {
            self.out.push(Line::CutShort);
        }
        self.left_out += 1;
        false
    }
}
