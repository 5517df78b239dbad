//! A console command, typed at one stop of a run.
//!
//! A question is answered. A command that changes something becomes a step of the scenario, at that
//! moment, so that the rest of the run, the link and the saved file all have it.

use crate::editor::{Scenario, load};
use crate::form::Form;
use crate::replay::{Replay, steps_for};
use crate::stops::Stop;
use redistinto_protocol::Tick;
use redistinto_protocol::console::Command;
use redistinto_protocol::lang::tr;
use redistinto_view::describe;
use redistinto_view::grammar::{Action, STEPS, help, split};
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "effect", rename_all = "lowercase")]
pub enum Effect {
    Say {
        reply: String,
    },
    /// `steps` counts those of the new scenario up to and including the command.
    Edit {
        reply: String,
        text: String,
        steps: usize,
    },
    /// The player goes on to this tick.
    Step {
        tick: Tick,
    },
    Settle,
    Pause,
    Resume,
}

/// Fails if the line cannot be read, or is refused.
pub fn command(text: &str, stop: Stop, line: &str) -> Result<Effect, String> {
    let scenario = load(text)?;
    let Some(step) = scenario.parse_step(line)? else {
        return Ok(Effect::Say { reply: String::new() });
    };
    let is_question = match step.action {
        Action::Console(Command::Step(time)) => {
            return Ok(Effect::Step { tick: stop.tick + scenario.policy.scale.ticks(time) });
        }
        Action::Console(Command::Settle) => return Ok(Effect::Settle),
        Action::Console(Command::Pause) => return Ok(Effect::Pause),
        Action::Console(Command::Resume) => return Ok(Effect::Resume),
        Action::Console(Command::Help) => return Ok(Effect::Say { reply: help(STEPS) }),
        Action::Console(Command::Quit) => {
            return Err(tr!(
                "there is no process to stop here",
                "aquí no hay ningún proceso que detener"
            ));
        }
        Action::Console(Command::Ask(_) | Command::Ps | Command::Why) => true,
        _ => false,
    };
    let mut replay = Replay::to(&scenario, stop)?;
    let reply = replay.take(line)?.expect("the line is a step");
    let (is_refused, reply) = (reply.is_err(), describe::reply(&reply));
    match (is_refused, is_question) {
        (true, _) => Err(reply),
        (false, true) => Ok(Effect::Say { reply }),
        (false, false) => {
            let form = Form::read(text).ok_or_else(|| {
                tr!("this scenario is too large to change from here; add the step to its file", "este escenario es demasiado grande para cambiarlo desde aquí; agregue el paso a su archivo")
            })?;
            let (text, steps) = insert(form, &scenario, stop, replay.ticks_into_step, line);
            // A job's name may be taken by a later step.
            load(&text)?;
            Ok(Effect::Edit { reply, text, steps })
        }
    }
}

/// Adds `line` as a step at `stop`. Returns the new file, and the number of steps up to and including
/// the new one. If `stop` is `passed` ticks into a `step` or a `settle`, those ticks become a `step`
/// before `line`, and the remaining ticks run after it.
fn insert(
    mut form: Form,
    scenario: &Scenario,
    stop: Stop,
    passed: Tick,
    line: &str,
) -> (String, usize) {
    let scale = scenario.policy.scale;
    let mut lines: Vec<String> = form.steps.lines().map(String::from).collect();
    let mut steps = (0..lines.len()).filter(|at| !split(&lines[*at]).is_empty());
    let at = steps.nth(stop.steps.saturating_sub(form.jobs.len())).unwrap_or(lines.len());
    if let Some(Action::Console(Command::Step(time))) =
        scenario.steps.get(stop.steps).map(|it| &it.action)
        && passed > 0
    {
        lines[at] = format!("step {}", scale.time(scale.ticks(*time).saturating_sub(passed)));
    }
    let added: Vec<_> = steps_for(passed, scale).chain([line.trim().to_string()]).collect();
    let steps = stop.steps + added.len();
    lines.splice(at..at, added);
    form.steps = lines.join("\n");
    (form.write().text, steps)
}
