//! A row of the table of jobs, and the `job` step that it stands for.

use redistinto_protocol::lang::tr;
use redistinto_protocol::{Prediction, Time};
use redistinto_view::grammar::{Action, Step, job_key, parse_priority, split};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub name: String,
    pub arrival: String,
    pub priority: String,
    pub estimate: String,
    /// The length of the burst before the exercise, if `estimate` was for that one.
    pub previous: String,
    /// CPU and I/O in turn.
    pub bursts: Vec<String>,
    /// The comment after the step, with its `#`.
    pub comment: String,
}

impl Row {
    /// `None` unless the line is a good `job` step.
    pub fn of_step(line: &str) -> Option<Self> {
        let step = Step::<()>::parse(line, |_| Err(String::new())).ok()??;
        let Action::Job(step) = step.action else { return None };
        let job = step.job;
        let (estimate, previous) = match job.prediction {
            Prediction::Known => Default::default(),
            Prediction::First(estimate) => (estimate.to_string(), String::new()),
            Prediction::Previous { estimate, burst } => (estimate.to_string(), burst.to_string()),
        };
        let comment: Vec<_> = line.split_whitespace().skip(split(line).len()).collect();
        Some(Self {
            name: step.name,
            arrival: job.arrival.unwrap_or_default().to_string(),
            priority: if job.priority == 0 { String::new() } else { job.priority.to_string() },
            estimate,
            previous,
            bursts: job.bursts.iter().map(Time::to_string).collect(),
            comment: comment.join(" "),
        })
    }

    pub fn is_blank(&self) -> bool {
        let Self { name, arrival, priority, estimate, previous, bursts, .. } = self;
        let mut cells = [arrival, priority, estimate, previous].into_iter().chain(bursts);
        name.trim().is_empty() && cells.all(|cell| number(cell).is_none())
    }

    /// The step, and each cell that is wrong by itself, with the cause.
    pub fn to_step(&self) -> (String, Vec<(String, String)>) {
        let mut wrong = Vec::new();
        let mut check = |cell: &str, cause: Option<String>| {
            wrong.extend(cause.map(|cause| (cell.to_string(), cause)));
        };
        let bad_time = |text: &String| text.parse::<Time>().err().map(|error| error.to_string());
        let name = self.name.trim();
        check("name", bad_name(name));

        let mut bursts: Vec<_> = self.bursts.iter().map(|cell| number(cell)).collect();
        // Tables often have a 0 where a job has no more bursts.
        let is_nothing =
            |it: &mut Option<String>| it.as_ref().is_none_or(|it| it.parse() == Ok(Time::ZERO));
        while bursts.pop_if(is_nothing).is_some() {}
        match bursts.first_mut() {
            Some(first) => _ = first.get_or_insert("0".into()),
            None => bursts.push(None),
        }
        for (at, burst) in bursts.iter().enumerate() {
            let missing = || {
                Some(tr!("write the length of this burst", "escriba la duración de esta ráfaga"))
            };
            check(&format!("bursts.{at}"), burst.as_ref().map_or_else(missing, bad_time));
        }
        let bursts: Vec<_> = bursts.into_iter().map(Option::unwrap_or_default).collect();
        let mut step = format!("job {name} {}", bursts.join(","));

        if let Some(arrival) = number(&self.arrival) {
            check("arrival", bad_time(&arrival));
            step += &format!(" at {arrival}");
        }
        if let Some(priority) = number(&self.priority) {
            check("priority", parse_priority(&priority).err());
            step += &format!(" priority {priority}");
        }
        let (estimate, previous) = (number(&self.estimate), number(&self.previous));
        let bad_estimate = |text: &String| Prediction::parse_estimate(text).err();
        check("estimate", estimate.as_ref().and_then(bad_estimate).map(|it| it.to_string()));
        check("previous", previous.as_ref().and_then(bad_time));
        match (estimate, previous) {
            (Some(estimate), Some(burst)) => step += &format!(" previous {estimate},{burst}"),
            (Some(estimate), None) => step += &format!(" estimate {estimate}"),
            (None, Some(_)) => check(
                "estimate",
                Some(tr!(
                    "write what the previous burst was estimated at",
                    "escriba la estimación de la ráfaga anterior"
                )),
            ),
            (None, None) => {}
        }
        (format!("{step} {}", self.comment).trim_end().into(), wrong)
    }
}

/// A cell's number, with a point for a decimal comma. A dash alone is an empty cell.
pub fn number(cell: &str) -> Option<String> {
    let cell = cell.trim();
    (!["", "-", "–", "—"].contains(&cell)).then(|| cell.replace(',', "."))
}

fn bad_name(name: &str) -> Option<String> {
    if name.is_empty() {
        Some(tr!("give the job a name", "póngale un nombre al trabajo"))
    } else if name.starts_with('#') || name.contains(|c: char| c.is_whitespace() || c == ',') {
        Some(tr!(
            "a name is one word, with no comma and no leading #",
            "un nombre es una sola palabra, sin comas y sin # al principio"
        ))
    } else {
        job_key(name).err()
    }
}
