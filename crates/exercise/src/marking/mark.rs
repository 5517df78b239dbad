//! Compares an answer with the run, and puts the verdict together.

use super::alternatives::alternatives;
use super::answer::Answer;
use super::reasons::Moment;
use super::run::{Run, names};
use super::tokens::Name;
use super::words::{Sentence, Unmarkable};
use crate::scenario::{Host, Scenario};
use crate::schedule::{Row, Slot};
use redistinto_core::planner::Policy;
use redistinto_protocol::{Scale, Time};

#[derive(Debug)]
pub struct Mark {
    pub is_right: bool,
    /// The first wrong moment.
    pub wrong_at: Option<Time>,
    /// What to tell the student. It is safe to print.
    pub text: String,
}

pub fn mark<H: Host>(exercise: &Scenario<H>, answer: &str) -> Result<Mark, Unmarkable> {
    let (policy, names) = (&exercise.policy, names(exercise));
    let run = Run::play(exercise, policy, |_, _| true)?;
    let last_used = run.rows.iter().rposition(|row| !row.0.is_empty());
    let last_used = last_used.ok_or(Unmarkable::NothingRuns)?;
    let mut answer = Answer::read(answer, &names, policy.cpus, policy.scale)?;
    if answer.rows.len() <= last_used {
        return Err(Unmarkable::Lines { cpus: policy.cpus, lines: answer.rows.len() });
    }
    answer.rows.resize(policy.cpus, Row(Vec::new()));
    let Some(time) = run.first_difference(&answer.rows) else {
        let text = Sentence::Right { algorithm: policy.algorithm.names[0] }.to_string();
        return Ok(Mark { is_right: true, wrong_at: None, text });
    };
    let mut lines = mistake(&run, policy, &names, &answer.rows, time);
    let hints = match notation(&run, &answer) {
        Some(hint) => vec![hint],
        None => alternatives(exercise, &answer.rows),
    };
    lines.extend(hints.iter().map(Sentence::to_string));
    Ok(Mark { is_right: false, wrong_at: Some(time), text: lines.join("\n") })
}

/// What is wrong at `time`, and why.
fn mistake(
    run: &Run,
    policy: &Policy,
    names: &[String],
    answer: &[Row<Name>],
    time: Time,
) -> Vec<String> {
    let said: Vec<_> = answer.iter().map(|row| row.at(time)).collect();
    let actual: Vec<_> = run.rows.iter().map(|row| row.at(time)).collect();
    let wrong = || (0..policy.cpus).filter(|cpu| !run.allows(said[*cpu], actual[*cpu]));
    // A job that should not run at all, or is missing, says more than one on the wrong CPU.
    let intruder = wrong().find(|cpu| !actual.iter().any(|it| run.allows(said[*cpu], *it)));
    let missing = wrong().find(|cpu| !said.iter().any(|it| run.allows(*it, actual[*cpu])));
    let cpu = intruder.or(missing).or(wrong().next()).expect("the answer is wrong at this time");

    let moment = Moment::new(run, policy, names, time);
    let mut sentences = vec![match policy.cpus {
        1 => Sentence::Wrong { time },
        _ => Sentence::WrongOnCpu { time, cpu: cpu + 1 },
    }];
    let stops = answer.iter().all(|row| row.end() <= time);
    sentences.push(match (said[cpu], actual[cpu]) {
        (Slot::Runs(name), actual) => {
            let said = names[name].clone();
            match (actual, run.rows[cpu].turn_at(time)) {
                (Slot::Runs(esi), _) => Sentence::OtherRuns { said, job: moment.name(esi) },
                (_, Some(turn)) => Sentence::Switches { said, to: turn.to },
                (_, None) => Sentence::NoOneRuns { said },
            }
        }
        (Slot::Idle, Slot::Runs(esi)) if stops => Sentence::StopsEarly { job: moment.name(esi) },
        (Slot::Idle, Slot::Runs(esi)) => Sentence::NotIdle { job: moment.name(esi) },
        (Slot::Switch, Slot::Runs(esi)) => Sentence::RunsWithoutSwitch { job: moment.name(esi) },
        (_, Slot::Idle | Slot::Switch) => Sentence::IdleWithoutSwitch,
    });
    let (why_not, why) = match said[cpu] {
        _ if intruder.or(missing).is_none() => (Some(Sentence::CpuRule), Vec::new()),
        Slot::Runs(name) => (moment.absence(name), moment.presence(cpu, Some(name))),
        Slot::Idle => ((!stops).then_some(Sentence::NeverIdle), moment.presence(cpu, None)),
        Slot::Switch => (Some(Sentence::SwitchRule), Vec::new()),
    };
    sentences.iter().chain(&why_not).map(Sentence::to_string).chain(why).collect()
}

/// A hint for an answer whose fault may lie only in how it is written.
fn notation(run: &Run, answer: &Answer) -> Option<Sentence> {
    let turns = || run.rows.iter().flat_map(|row| &row.0);
    let written: u64 = answer.rows.iter().map(|row| row.jobs().count() as u64).sum();
    let once_each =
        answer.rows.iter().map(|row| Scale::Whole.ticks(row.end())).sum::<u64>() == written;
    let same_order = answer
        .rows
        .iter()
        .zip(&run.rows)
        .all(|(said, actual)| said.jobs().eq(actual.jobs().map(|esi| run.name_of[&esi])));
    let every_other_unit = answer.rows.iter().all(|row| {
        let units = (0..).step_by(2).map(|at| (Time::whole(at), Time::whole(at + 1)));
        row.0.len() > 2 && row.0.iter().zip(units).all(|(turn, unit)| (turn.from, turn.to) == unit)
    });
    if !answer.by_units {
        None
    } else if every_other_unit {
        Some(Sentence::DashIsIdle)
    } else if once_each && same_order {
        Some(Sentence::OrderOnly)
    } else {
        let has_fractions =
            turns().any(|turn| Scale::fitting([turn.from, turn.to]) != Scale::Whole);
        has_fractions.then_some(Sentence::NeedsTimes)
    }
}
