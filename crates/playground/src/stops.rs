//! The moments of a run at which the player can stop.
//!
//! There is one for each unit of time, one for each event between units, and one after each step that
//! changes something while no time passes, such as a `kill`.

use crate::run::Entry;
use redistinto_protocol::console::Command;
use redistinto_protocol::event::Event;
use redistinto_protocol::{Scale, Tick};
use redistinto_view::grammar::Action;
use redistinto_view::timeline::Timeline;
use serde::{Deserialize, Serialize};

/// A longer idle time, in units, is passed in one move.
const LONGEST_IDLE: Tick = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    /// How many of the scenario's steps are complete. The next one may have let some time pass.
    pub steps: usize,
    pub tick: Tick,
    /// Whether a `settle` ends here.
    pub settled: bool,
}

pub struct Stops {
    all: Vec<Stop>,
    timeline: Timeline,
    /// How many steps are complete.
    steps: usize,
    /// Whether the latest steps started ESIs. Those in a row share one stop.
    is_starting: bool,
    in_step: bool,
}

impl Stops {
    pub fn new(cpus: usize, scale: Scale) -> Self {
        let timeline = Timeline::new(cpus, scale);
        Self { all: Vec::new(), timeline, steps: 0, is_starting: true, in_step: false }
    }

    pub fn record(&mut self, entry: &Entry) {
        match entry {
            Entry::Step(step) => {
                let starts = step.action.short_name().is_some();
                if !starts {
                    self.end_of_starts();
                }
                (self.is_starting, self.in_step) = (starts, true);
            }
            Entry::Event(event) => {
                if !self.in_step {
                    self.end_of_starts();
                }
                self.event(event);
            }
            Entry::Reply(step, _) => self.reply(&step.action),
        }
    }

    /// There is at least one.
    pub fn end(mut self) -> Vec<Stop> {
        self.end_of_starts();
        self.all
    }

    fn event(&mut self, event: &Event) {
        self.timeline.record(event);
        let (now, unit) = (self.timeline.clock, self.timeline.scale.ticks_per_unit());
        let Some(last) = self.all.last().map(|stop| stop.tick).filter(|last| *last < now) else {
            return;
        };
        match event {
            Event::Statement { .. } if !now.is_multiple_of(unit) => return,
            Event::Idle { .. } if now - last <= LONGEST_IDLE * unit => {
                (last / unit + 1..now.div_ceil(unit)).for_each(|units| self.push(units * unit));
            }
            _ => {}
        }
        self.push(now);
    }

    fn reply<S>(&mut self, action: &Action<S>) {
        use Command::{Block, Kill, Quit, Settle, Unblock};
        (self.steps, self.in_step) = (self.steps + 1, false);
        let now = self.timeline.clock;
        match (action, self.all.last_mut()) {
            (Action::Start { .. } | Action::Job(_) | Action::Console(Quit), _) => {}
            (Action::Console(Block(..) | Unblock(_) | Kill(_)), _) => self.push(now),
            // This command changed nothing since the last stop. Count it as done there, and add no stop.
            (Action::Console(command), Some(last)) if last.tick == now => {
                (last.steps, last.settled) = (self.steps, last.settled || *command == Settle);
            }
            _ => self.push(now),
        }
    }

    fn end_of_starts(&mut self) {
        if std::mem::take(&mut self.is_starting) {
            self.push(self.timeline.clock);
        }
    }

    fn push(&mut self, tick: Tick) {
        self.all.push(Stop { steps: self.steps, tick, settled: false });
    }
}
