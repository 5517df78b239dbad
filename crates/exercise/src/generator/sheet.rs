//! A set of exercises as scenario files, and their solutions. All the generator's words are here.

use super::draw::{Draft, Random};
use super::request::{JOBS, MOST_EXERCISES, Request};
use crate::scenario::{Overrides, Scenario};
use crate::schedule::{Row, Slot};
use redistinto_protocol::lang::{pick, tr};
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
    /// What to do, and the conventions to follow. The file has it too, in its comment.
    pub task: String,
    /// The right answer, as `redistinto check` takes it.
    pub answer: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum GenerateError {
    #[error("{}", tr!(
        "an exercise has {} to {} jobs",
        "un ejercicio tiene de {} a {} trabajos",
        JOBS.start(), JOBS.end()
    ))]
    Jobs,
    #[error("{}", tr!(
        "a set has 1 to {MOST_EXERCISES} exercises",
        "un conjunto tiene de 1 a {MOST_EXERCISES} ejercicios"
    ))]
    Count,
    #[error("{}", tr!(
        "found only {0} different exercises of this kind; ask for more jobs, or for I/O",
        "solo se encontraron {0} ejercicios distintos de este tipo; pida más trabajos, o E/S",
        .0
    ))]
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
            is_new.then(|| Exercise {
                text: text(request, set.len() + 1, &draft),
                task: task(request, &draft),
                answer,
            })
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
        tr!(
            "Answer: {}\n\n{story}{}",
            "Respuesta: {}\n\n{story}{}",
            self.answer,
            Report::conclusion(&[report])
        )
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
        tr!(
            "Exercise {number} of `redistinto generate --seed {seed} --algorithm {name} --jobs {jobs}{flags}`.",
            "Ejercicio {number} de `redistinto generate --seed {seed} --algorithm {name} --jobs {jobs}{flags}`."
        ),
        String::new(),
        task(request, draft),
        String::new(),
        tr!(
            "`job A 5 at 2` arrives at time 2, and needs 5 units of CPU.",
            "`job A 5 at 2` llega en el instante 2, y necesita 5 unidades de CPU."
        ),
    ];
    if draft.has_io() {
        notes.push(tr!(
            "`3,2,1` is 3 of CPU, 2 of I/O and 1 of CPU.",
            "`3,2,1` son 3 de CPU, 2 de E/S y 1 de CPU."
        ));
    }
    notes.push(tr!(
        "To mark your chart: redistinto check FILE \"A 0-2 B 2-5 ...\"",
        "Para corregir su diagrama: redistinto check ARCHIVO \"A 0-2 B 2-5 ...\""
    ));
    let mut settings = vec![format!("algorithm = \"{name}\"")];
    match &draft.policy.quantum[..] {
        [] => {}
        [quantum] => settings.push(format!("quantum = {quantum}")),
        levels => settings.push(format!("quantum = [{}]", listed(levels))),
    }
    if request.ties {
        settings.push("ties = [\"io\", \"new\", \"quantum\"]".into());
    }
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

fn task(request: &Request, draft: &Draft) -> String {
    let name = request.algorithm.names[0];
    let mut lines = vec![tr!(
        "Draw the Gantt chart under {name}, and work out each job's turnaround and waiting time.",
        "Dibuje el diagrama de Gantt con {name}, y calcule los tiempos de retorno y de espera de cada trabajo."
    )];
    if draft.has_io() {
        lines.push(tr!(
            "One device serves I/O in order of arrival.",
            "Un solo dispositivo atiende la E/S por orden de llegada."
        ));
    }
    lines.extend(conventions(name).into_iter().map(String::from));
    if request.ties {
        lines.push(tr!(
            "Jobs that become ready together enter the queue in the order of `ties`.",
            "Los trabajos que pasan a listos a la vez entran a la cola en el orden de `ties`."
        ));
        lines.push(tr!(
            "Between equals, the first in the queue runs.",
            "En caso de empate, se ejecuta el primero de la cola."
        ));
    }
    lines.join("\n")
}

/// What a student must be told, because books differ on it.
fn conventions(algorithm: &str) -> Vec<&'static str> {
    let levels = pick(
        "Each level has a quantum, top first. A job that uses one up drops a level, even if it blocks then.",
        "Cada nivel tiene un quantum, desde el más alto. El trabajo que agota uno baja de nivel, aunque se bloquee justo entonces.",
    );
    match algorithm {
        "SJF-SD" | "SJF-CD" | "HRRN" => vec![pick(
            "The scheduler knows the length of each CPU burst.",
            "El planificador conoce la duración de cada ráfaga de CPU.",
        )],
        "PRIORITY-SD" | "PRIORITY-CD" => vec![pick(
            "The lowest priority number is the most urgent.",
            "El menor número de prioridad es el más urgente.",
        )],
        "VRR" => {
            vec![pick(
                "A job back from I/O with some quantum left runs that rest from the auxiliary queue.",
                "El trabajo que vuelve de E/S sin agotar su quantum ejecuta el resto desde la cola auxiliar.",
            )]
        }
        "FB" => vec![
            levels,
            pick(
                "But it keeps its level if it goes on and no one else is ready. No quantum is cut short.",
                "Pero conserva su nivel si continúa y no hay nadie más listo. Ningún quantum se interrumpe.",
            ),
            pick(
                "A job back from I/O stays at its level, with a whole quantum.",
                "El trabajo que vuelve de E/S sigue en su nivel, con un quantum entero.",
            ),
        ],
        "MLFQ" => vec![
            levels,
            pick(
                "A higher level takes the CPU at once. A job keeps the rest of its quantum, also through I/O.",
                "Un nivel más alto desaloja de inmediato. Un trabajo conserva el resto de su quantum, incluso tras una E/S.",
            ),
            pick(
                "A job that is displaced keeps its place in its level's queue.",
                "El trabajo desalojado conserva su lugar en la cola de su nivel.",
            ),
        ],
        _ => vec![],
    }
}

fn comment(text: &str) -> String {
    text.lines().map(|line| format!("# {line}").trim_end().to_string() + "\n").collect()
}
