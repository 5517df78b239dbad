//! Generating an exercise, the empty chart to fill in, and marking it.

use crate::editor::Scenario;
use crate::form::Form;
use crate::run::{Entry, play};
use redistinto_core::planner::algorithms::named;
use redistinto_exercise::generator::{self, Request};
use redistinto_exercise::marking;
use redistinto_protocol::lang::tr;
use redistinto_protocol::{Scale, Tick};
use redistinto_view::timeline::Timeline;
use serde::Deserialize;
use serde_json::{Value, json};

/// The most columns and rows in a chart to fill in. A larger exercise is answered in words.
const MOST_UNITS: Tick = 100;
const MOST_JOBS: usize = 20;

/// The flags of `redistinto generate`.
#[derive(Deserialize)]
pub struct Wish {
    /// In digits, because a number in JavaScript has only 53 bits.
    seed: String,
    algorithm: String,
    jobs: usize,
    io: bool,
    ties: bool,
}

/// A scenario file, with the task alone as its comment.
pub fn generate(Wish { seed, algorithm, jobs, io, ties }: &Wish) -> Result<String, String> {
    let seed = seed.trim().parse().map_err(|_| {
        tr!(
            "an exercise's number is a whole one, such as 7",
            "el número de un ejercicio es un entero, como 7"
        )
    })?;
    let algorithm = named(algorithm).map_err(|error| error.to_string())?;
    let request = Request { seed, algorithm, jobs: *jobs, io: *io, ties: *ties };
    let exercise = generator::generate(&request, 1).map_err(|error| error.to_string())?.remove(0);
    let form = Form::read(&exercise.text).expect("a generated exercise can be read");
    Ok(Form { notes: exercise.task, ..form }.write().text)
}

/// The rows and columns of the chart to fill in. `units` is absent if a chart of whole units on one
/// CPU cannot hold the answer.
pub fn sheet(scenario: &Scenario) -> Result<Value, String> {
    let mut run = Timeline::default();
    let played = play(scenario, |entry| {
        if let Entry::Event(event) = entry {
            run.record(event);
        }
    });
    played.cut.map_or(Ok(()), Err)?;
    let mut names = Vec::new();
    for name in scenario.steps.iter().filter_map(|step| step.action.short_name()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let policy = &scenario.policy;
    let fits = (policy.cpus, policy.scale) == (1, Scale::Whole)
        && run.clock < MOST_UNITS
        && (1..=MOST_JOBS).contains(&names.len());
    // Some columns to spare, so that the chart does not tell where the run ends.
    let units = fits.then(|| (run.clock + 1).next_multiple_of(5));
    Ok(json!({"names": names, "units": units, "cpus": policy.cpus}))
}

pub fn mark(scenario: &Scenario, answer: &str) -> Result<Value, String> {
    let has_decimal_comma =
        (answer.as_bytes().windows(3)).any(|it| matches!(it, [b'0'..=b'9', b',', b'0'..=b'9']));
    let mark = marking::mark(scenario, answer).map_err(|error| match has_decimal_comma {
        true => tr!(
            "{}. Write a decimal with a point, as in 2.5",
            "{}. Escriba los decimales con punto, como 2.5",
            error.to_string().trim_end_matches('.')
        ),
        false => error.to_string(),
    })?;
    let unit = mark.wrong_at.map(|time| Scale::Whole.ticks(time));
    Ok(json!({"is_right": mark.is_right, "text": mark.text, "wrong_unit": unit}))
}
