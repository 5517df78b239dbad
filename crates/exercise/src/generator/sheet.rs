//! A set of exercises as scenario files, and their solutions. All the generator's words are here.

use super::draw::{Draft, Random};
use super::request::{JOBS, MOST_EXERCISES, Request};
use crate::scenario::{Overrides, Scenario};
use crate::schedule::{Row, Slot};
use redistinto_protocol::text::listed;
use redistinto_protocol::{EsiId, Figure};
use redistinto_view::report::{Format, Report};
use redistinto_view::style::Style;

/// How many drafts in a row may be rejected before the search gives up.
const ATTEMPTS: usize = 20_000;

#[derive(Debug, PartialEq, Eq)]
pub struct Exercise {
    /// A scenario file.
    pub text: String,
    /// The right answer, as `redistinto check` takes it.
    pub answer: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum GenerateError {
    #[error("an exercise has {} to {} jobs", JOBS.start(), JOBS.end())]
    Jobs,
    #[error("a set has 1 to {MOST_EXERCISES} exercises")]
    Count,
    #[error("found only {0} different exercises of this kind; ask for more jobs, or for I/O")]
    Found(usize),
}

/// No two have the same answer. A longer set from the same request begins with the shorter one.
pub fn generate(request: &Request, count: usize) -> Result<Vec<Exercise>, GenerateError> {
    if !JOBS.contains(&request.jobs) {
        return Err(GenerateError::Jobs);
    }
    if !(1..=MOST_EXERCISES).contains(&count) {
        return Err(GenerateError::Count);
    }
    let (mut random, mut set) = (Random(request.seed), Vec::<Exercise>::new());
    while set.len() < count {
        let next = (0..ATTEMPTS).find_map(|_| {
            let draft = Draft::draw(request, &mut random);
            let answer = answer(&draft, &draft.judge(request)?);
            let is_new = set.iter().all(|other| other.answer != answer);
            is_new.then(|| Exercise { text: text(request, set.len() + 1, &draft), answer })
        });
        set.push(next.ok_or(GenerateError::Found(set.len()))?);
    }
    Ok(set)
}

impl Exercise {
    /// The answer, the chart and the table. If `explained`, every choice and its reason too.
    pub fn solution(&self, title: &str, explained: bool) -> String {
        let scenario = Scenario::from_text(title, &self.text, Overrides::default());
        let style = Style { width: 100, ..Style::default() };
        let format = Format { explain: explained, brief: !explained, style, ..Format::default() };
        let played = scenario.expect("a generated exercise can be read").report(format);
        let (story, report) = played.expect("a generated exercise is short");
        format!("Answer: {}\n\n{story}{}", self.answer, Report::conclusion(&[report]))
    }

    /// The scenario file, with a short solution in a comment at its end.
    pub fn with_solution(&self) -> String {
        format!("{}\n{}", self.text, comment(&self.solution("", false)))
    }
}

fn answer(draft: &Draft, row: &Row<EsiId>) -> String {
    let turns = row.0.iter().filter_map(|turn| {
        let Slot::Runs(EsiId(number)) = turn.slot else { return None };
        Some(format!("{} {}-{}", draft.jobs[number as usize - 1].0, turn.from, turn.to))
    });
    turns.collect::<Vec<_>>().join(" ")
}

fn text(request: &Request, number: usize, draft: &Draft) -> String {
    let Request { seed, algorithm, jobs, .. } = *request;
    let (name, by_priority) =
        (algorithm.names[0], algorithm.criterion.figure() == Figure::Priority);
    let flags = [(request.io, " --io"), (request.ties, " --ties")];
    let flags: String = flags.iter().filter(|(given, _)| *given).map(|(_, flag)| *flag).collect();
    let mut notes = vec![
        format!(
            "Exercise {number} of `redistinto generate --seed {seed} --algorithm {name} --jobs {jobs}{flags}`."
        ),
        String::new(),
        format!(
            "Draw the Gantt chart under {name}, and work out each job's turnaround and waiting time."
        ),
        "`job A 5 at 2` arrives at time 2, and needs 5 units of CPU.".into(),
    ];
    let mut settings = vec![format!("algorithm = \"{name}\"")];
    match &draft.policy.quantum[..] {
        [] => {}
        [quantum] => settings.push(format!("quantum = {quantum}")),
        levels => settings.push(format!("quantum = [{}]", listed(levels))),
    }
    if draft.has_io() {
        notes.push("`3,2,1` is 3 of CPU, 2 of I/O and 1 of CPU. One device serves I/O in order of arrival.".into());
    }
    notes.extend(conventions(name).iter().map(|note| note.to_string()));
    if request.ties {
        notes
            .push("Jobs that become ready together enter the queue in the order of `ties`.".into());
        notes.push("Between equals, the first in the queue runs.".into());
        settings.push("ties = [\"io\", \"new\", \"quantum\"]".into());
    }
    notes.push(String::new());
    notes.push("To mark your chart: redistinto check FILE \"A 0-2 B 2-5 ...\"".into());
    let steps = draft.jobs.iter().map(|(name, job)| {
        let bursts: Vec<_> = job.bursts.iter().map(ToString::to_string).collect();
        let priority =
            if by_priority { format!(" priority {}", job.priority) } else { String::new() };
        format!(
            "job {name} {} at {}{priority}\n",
            bursts.join(","),
            job.arrival.unwrap_or_default()
        )
    });
    let (notes, steps) = (comment(&notes.join("\n")), steps.collect::<String>());
    format!("{notes}\nsteps = \"\"\"\n{steps}\"\"\"\n\n[planner]\n{}\n", settings.join("\n"))
}

/// What a student must be told, because books differ on it.
fn conventions(algorithm: &str) -> &'static [&'static str] {
    const LEVELS: &str = "Each level has a quantum, top first. A job that uses one up drops a level, even if it blocks then.";
    match algorithm {
        "SJF-SD" | "SJF-CD" | "HRRN" => &["The scheduler knows the length of each CPU burst."],
        "PRIORITY-SD" | "PRIORITY-CD" => &["The lowest priority number is the most urgent."],
        "VRR" => {
            &["A job back from I/O with some quantum left runs that rest from the auxiliary queue."]
        }
        "FB" => &[
            LEVELS,
            "But it keeps its level if it goes on and no one else is ready. No quantum is cut short.",
        ],
        "MLFQ" => &[
            LEVELS,
            "A higher level takes the CPU at once. A job keeps the rest of its quantum, also through I/O.",
        ],
        _ => &[],
    }
}

fn comment(text: &str) -> String {
    text.lines().map(|line| format!("# {line}").trim_end().to_string() + "\n").collect()
}
