use super::{Exercise, GenerateError, JOBS, Request, generate};
use crate::marking::mark;
use crate::scenario::{Overrides, Scenario};
use crate::schedule::TIE_ORDERS;
use redistinto_core::planner::algorithms::{ALL, named};
use redistinto_protocol::text::listed;
use std::collections::HashSet;

fn request(algorithm: &str) -> Request {
    Request { seed: 7, algorithm: named(algorithm).unwrap(), jobs: 4, io: false, ties: false }
}

fn is_right(exercise: &Exercise, set: &[String]) -> bool {
    let scenario = Scenario::from_text("e", &exercise.text, Overrides { set, jobs: &[] }).unwrap();
    mark(&scenario, &exercise.answer).unwrap().is_right
}

/// Teachers hand out seeds, so what this file has for one must never change. Only add to it.
#[test]
fn a_seed_gives_the_same_exercise_in_every_release() {
    let pinned = include_str!("pinned.txt");
    assert_eq!(pinned.lines().count(), 4 * ALL.len(), "pin four kinds of each algorithm");
    for line in pinned.lines() {
        let (flags, expected) = line.split_once(": ").unwrap();
        let flags: Vec<_> = flags.split(' ').collect();
        let (jobs, io, ties) =
            (flags[1].parse().unwrap(), flags.contains(&"io"), flags.contains(&"ties"));
        let set = generate(&Request { jobs, io, ties, ..request(flags[0]) }, 2).unwrap();
        let content =
            set[1].text.lines().filter(|it| it.starts_with("job") || it.starts_with("quantum"));
        assert_eq!(content.collect::<Vec<_>>().join("; "), expected, "{flags:?}");
    }
}

#[test]
fn every_kind_exists_and_depends_on_ties_only_if_asked() {
    for algorithm in ALL.iter().map(|algorithm| algorithm.names[0]) {
        for jobs in [*JOBS.start(), *JOBS.end()] {
            for (io, ties) in [(false, false), (true, false), (false, true)] {
                let request = Request { jobs, io, ties, ..request(algorithm) };
                let exercise = generate(&request, 1).expect(algorithm).remove(0);
                let text = &exercise.text;
                let right = TIE_ORDERS
                    .map(|order| is_right(&exercise, &[format!("planner.ties={}", listed(order))]));
                assert!(right[0] && right.contains(&false) == ties, "{text}");
                let lines: Vec<_> = text.lines().filter(|line| line.starts_with("job ")).collect();
                assert_eq!(lines.len(), jobs, "{text}");
                assert!(!io || lines.iter().any(|line| line.contains(',')), "{text}");
                let end: u64 = exercise.answer.rsplit('-').next().unwrap().parse().unwrap();
                assert!(end <= 40, "{text}");
            }
        }
    }
}

#[test]
fn an_exercise_tells_its_algorithm_from_the_nearest_one() {
    for (algorithm, nearest) in [
        ("FIFO", "SJF-SD"),
        ("SJF-CD", "SJF-SD"),
        ("HRRN", "SJF-SD"),
        ("HRRN", "FIFO"),
        ("VRR", "RR"),
        ("PRIORITY-CD", "PRIORITY-SD"),
        ("MLFQ", "FB"),
    ] {
        for exercise in generate(&request(algorithm), 3).unwrap() {
            let set = [format!("planner.algorithm={nearest}")];
            assert!(!is_right(&exercise, &set), "{}", exercise.text);
        }
    }
}

#[test]
fn a_set_has_different_answers_and_can_be_extended() {
    let set = generate(&request("RR"), 40).unwrap();
    assert_eq!(set.iter().map(|it| &it.answer).collect::<HashSet<_>>().len(), 40);
    assert_eq!(set[..3], generate(&request("RR"), 3).unwrap());
    assert_ne!(
        set[0].answer,
        generate(&Request { seed: 8, ..request("RR") }, 1).unwrap()[0].answer
    );
    assert_eq!(generate(&request("RR"), 0), Err(GenerateError::Count));
    assert_eq!(generate(&Request { jobs: 9, ..request("RR") }, 1), Err(GenerateError::Jobs));
}
