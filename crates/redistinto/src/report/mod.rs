//! What `redistinto run` prints.

use crate::launch::Happening;
use crate::scenario::Action;
use redistinto_planner::console::{json, words};
use redistinto_protocol::text::{count, listed};
use redistinto_protocol::{EsiId, Tick};
use std::io::{self, Write};

/// How a run ended.
pub struct Summary {
    pub ticks: Tick,
    /// The ESIs still blocked, by id.
    pub blocked: Vec<EsiId>,
}

/// One JSON object a line.
pub fn write_json(out: &mut impl Write, happening: &Happening) -> io::Result<()> {
    match happening {
        Happening::Event(event) => writeln!(out, "{}", json::event(event)),
        Happening::Reply(step, reply)
            if reply.is_err() || matches!(step.action, Action::Console(_)) =>
        {
            writeln!(out, "{}", json::reply(step.action.name(), reply))
        }
        Happening::Step(_) | Happening::Reply(..) => Ok(()),
    }
}

/// The story of the run, for a person.
pub fn write_words(out: &mut impl Write, happening: &Happening) -> io::Result<()> {
    match happening {
        Happening::Step(step) => writeln!(out, "> {}", step.text),
        Happening::Event(event) => {
            words::event(event).map_or(Ok(()), |line| writeln!(out, "{line}"))
        }
        Happening::Reply(step, Ok(_)) if !matches!(step.action, Action::Console(_)) => Ok(()),
        Happening::Reply(_, reply) => writeln!(out, "{}", words::reply(reply)),
    }
}

impl Summary {
    pub fn json(&self) -> serde_json::Value {
        serde_json::json!({"event": "summary", "ticks": self.ticks, "blocked": self.blocked})
    }

    pub fn words(&self) -> String {
        let ticks = count(self.ticks, "tick", "ticks");
        match self.blocked[..] {
            [] => ticks,
            _ => format!("{ticks}; left blocked: ESI {}", listed(&self.blocked)),
        }
    }
}
