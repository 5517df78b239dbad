//! The transcript of a scenario: its steps, the events that they cause, and their replies.

use crate::describe;
use crate::grammar::Step;
use redistinto_protocol::Scale;
use redistinto_protocol::console::Reply;
use redistinto_protocol::event::{Ending, Event};

pub enum Entry<S> {
    /// A step begins.
    Step(Step<S>),
    Event(Event),
    /// A step has ended.
    Reply(Step<S>, Reply),
}

impl<S> Entry<S> {
    /// As the console would print it.
    pub fn describe(&self, scale: Scale) -> Option<String> {
        match self {
            Self::Step(step) => Some(format!("> {}", step.text)),
            Self::Event(event) => describe::event(event, scale),
            Self::Reply(_, reply) => self.is_shown().then(|| describe::reply(reply)),
        }
    }

    /// The reply to a step that is not a console command is shown only if it is a refusal.
    pub(super) fn is_shown(&self) -> bool {
        !matches!(self, Self::Reply(step, Ok(_)) if !step.is_console_command())
    }

    /// Whether this alone makes the run a failure. A `kill` does not.
    pub(super) fn is_failure(&self) -> bool {
        match self {
            Self::Event(Event::End { ending, .. }) => {
                matches!(ending, Ending::Aborted { .. } | Ending::Lost)
            }
            _ => matches!(self, Self::Reply(_, Err(_))),
        }
    }
}
