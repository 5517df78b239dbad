//! `redistinto check` and `redistinto generate`: their arguments and files.

use crate::{new_files, scenario_flags::ScenarioFlags};
use clap::Args;
use redistinto_core::planner::{algorithm::Algorithm, algorithms};
use redistinto_exercise::generator::{Request, generate};
use redistinto_exercise::marking::{ANSWER_BYTES, mark};
use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::{decoded, shown};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Mark a timeline: exit 0 if it is right, or say where and why it first goes wrong
#[derive(Args, Debug)]
#[command(after_help = "\
Examples:
  redistinto check exercise.toml \"A B A - C\"
  redistinto check exercise.toml \"A 0-1 B 1-2 A 2-3 C 4-5\"
  redistinto check exercise.toml - < answer.txt")]
pub struct Check {
    /// A scenario (.toml)
    exercise: PathBuf,
    /// The timeline in one argument, with a line for each CPU; or - for standard input
    #[arg(allow_hyphen_values = true)]
    answer: String,
    #[command(flatten)]
    flags: ScenarioFlags,
}

impl Check {
    pub fn run(self) -> Result<Code, Fatal> {
        let exercise = self.flags.load(&[self.exercise], &[])?;
        let answer = if self.answer == "-" { standard_input()? } else { self.answer.clone() };
        let mark = mark(&exercise, &answer).map_err(|error| match Path::new(&self.answer) {
            path if path.is_file() => Code::Usage.because(tr!("ANSWER is the timeline itself. To mark that file, write `- < {}` in its place", "ANSWER es el diagrama mismo. Para corregir ese archivo, escriba `- < {}` en su lugar",
                shown(path)
            )),
            _ => Code::Usage.because(error),
        })?;
        screen::print(mark.text)?;
        Ok(if mark.is_right { Code::Done } else { Code::Failed })
    }
}

/// Reads just past the limit, so that an answer that is too long is refused and not cut.
fn standard_input() -> Result<String, Fatal> {
    let mut bytes = Vec::new();
    let read = decoded(io::stdin()).take(ANSWER_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| {
        Code::Usage.because(tr!(
            "cannot read the answer: {error}",
            "no se puede leer la respuesta: {error}"
        ))
    })?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Print a scheduling exercise as a scenario file, or write a set of them for a class
#[derive(Args, Debug)]
#[command(after_help = "\
Examples:
  redistinto generate --seed 7 --algorithm RR > exercise.toml
  redistinto generate --seed 7 --algorithm SJF-CD --io --count 30 --out class")]
pub struct Generate {
    /// The algorithm to practise, such as FIFO, SJF-CD, RR or MLFQ
    #[arg(long, value_name = "NAME", value_parser = algorithms::named)]
    algorithm: &'static Algorithm,
    /// The same seed always gives the same exercises [default: a random one, named in the file]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many jobs, from 3 to 8
    #[arg(long, value_name = "N", default_value = "4")]
    jobs: usize,
    /// Give some of the jobs I/O
    #[arg(long)]
    io: bool,
    /// Make the answer depend on the tie convention
    #[arg(long)]
    ties: bool,
    /// Add the solution, as a comment
    #[arg(long, conflicts_with = "out")]
    solution: bool,
    /// How many different exercises to write
    #[arg(long, value_name = "N", default_value = "1", requires = "out")]
    count: usize,
    /// Write to DIR/exercises and DIR/solutions instead of printing
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Generate {
    pub fn run(self) -> Result<Code, Fatal> {
        let Self { algorithm, jobs, io, ties, count, .. } = self;
        let seed = self.seed.unwrap_or_else(|| RandomState::new().hash_one(0) % 1_000_000);
        let set = generate(&Request { seed, algorithm, jobs, io, ties }, count);
        let set = set.map_err(|error| Code::Usage.because(error))?;
        let Some(out) = self.out else {
            let text = if self.solution { set[0].with_solution() } else { set[0].text.clone() };
            return screen::write(text).map(|()| Code::Done);
        };
        let (exercises, solutions) = (out.join("exercises"), out.join("solutions"));
        new_files::write((1..).zip(set).flat_map(|(number, exercise)| {
            let name = format!("{number:03}.toml");
            let solution = exercise.solution(&name, true);
            [
                (exercises.join(name), exercise.text),
                (solutions.join(format!("{number:03}.txt")), solution),
            ]
        }))?;
        let (exercises, solutions) = (shown(&exercises), shown(&solutions));
        screen::print(tr!(
            "wrote the exercises to {exercises}, and their solutions to {solutions}",
            "los ejercicios quedaron en {exercises}, y sus soluciones en {solutions}"
        ))?;
        Ok(Code::Done)
    }
}
