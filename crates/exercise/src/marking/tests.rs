use super::answer::Answer;
use super::{ANSWER_BYTES, Mark, Unmarkable, mark};
use crate::scenario::{Overrides, PlayError, Scenario};
use redistinto_protocol::Scale;

/// `steps` has semicolons between them, and `planner` is that section's text.
fn marked(steps: &str, planner: &str, answer: &str) -> Result<Mark, Unmarkable> {
    let text = format!("steps = '''\n{}\n'''\n[planner]\n{planner}", steps.replace(';', "\n"));
    mark(&Scenario::from_text("exercise", &text, Overrides::default()).unwrap(), answer)
}

#[track_caller]
fn right(steps: &str, planner: &str, answers: &[&str]) {
    for answer in answers {
        let mark = marked(steps, planner, answer);
        assert!(mark.as_ref().is_ok_and(|mark| mark.is_right), "{answer:?}: {mark:?}");
    }
}

#[track_caller]
fn wrong(steps: &str, planner: &str, answer: &str, parts: &[&str]) {
    let Mark { is_right, text, .. } = marked(steps, planner, answer).unwrap();
    assert!(!is_right && parts.iter().all(|part| text.contains(part)), "{answer:?}:\n{text}");
}

const GAP: &str = "job A 2;job B 1 at 1;job C 1 at 4";
const RR_1: &str = "algorithm = 'RR'\nquantum = 1";
const TIE: &str = "job A 5;job B 3 at 1;job C 2 at 2";
const RR_2: &str = "algorithm = 'RR'\nquantum = 2";
const FIFO: &str = "algorithm = 'FIFO'";

#[test]
fn a_timeline_is_read_as_people_write_it() {
    let answers = [
        "A B A - C",
        "a, b, a, –, c.",
        "| A | B | A | — | C | - | - |",
        "ABA-C",
        "A\tB\tA\tidle\tC\r\n",
        "A -> B -> A -> _ -> C",
        "A B\nA - C",
        "CPU: A B A - C",
        "A 0-1 B 1-2 A 2-3 C 4-5",
        "A 0–1, B 1 - 2; A: 2..3 - 3-4 C(4-5) idle 5-9",
        "A [0,1) B [1,2) A [2,3) C [4.0,5)",
        "# by job\nA 0-1, 2-3\nB from 1 to 2\nC 4-5",
        "0-1 A 1-2 B 2-3 A 3-4 - 4-5 C",
        "0 A 1 B 2 A 3 - 4 C 5",
        "+---+---+\n| A | B | A | - | C |\n0   1   2   3   4   5",
        "| 0 | 1 | 2 | 3 | 4 |\n|---|---|---|---|---|\n| A | B | A | - | C |",
    ];
    right(GAP, RR_1, &answers);
}

#[test]
fn names_may_have_digits_dashes_and_any_case() {
    right("job P1 1;job P10 2", FIFO, &["P1 p10 P10", "P1P10P10", "P1 0-1 P10 1-3"]);
    right("job 1 1;job 2 1 at 2", FIFO, &["1 - 2", "1 0-1 2 2-3"]);
    right("job x-1 1;job idle 1", FIFO, &["x-1 idle", "X-1 0-1 IDLE 1-2"]);
    right("job C 1;job S 1", FIFO, &["CS"]);
    right("job a 1;job A 1", FIFO, &["a A"]);
    wrong("job a 1;job A 1", FIFO, "A a", &["time 0"]);
    right("job A 1 at 2", FIFO, &["- - A", "0 - 2 A 3", "- 0-2 A 2-3"]);
}

#[test]
fn scripts_are_named_by_their_files_and_two_may_share_a_name() {
    let rest =
        "algorithm = 'FIFO'\nblocked_keys = ['k']\n[scripts]\n'w.esi' = 'GET a'\nr = 'GET k'";
    right("start w.esi;start r;start w.esi", rest, &["w r w.esi"]);
    wrong("start r;start w.esi", rest, "r r", &["r has been blocked on the key k since time 1."]);
}

#[test]
fn decimals_and_switches() {
    let (jobs, planner) = ("job A 1.5;job B 1", "algorithm = 'FIFO'\nswitch_time = 0.5");
    right(jobs, planner, &["A 0-1.5 B 2-3", "A 0-1,5 cs 1,5-2 B 2-3", "A 0-1.5 - 1.5-2 B 2-3"]);
    wrong(jobs, planner, "A 0-1.5 B 1.5-2.5", &["time 1.5", "until time 2", "switch_time = 0."]);
    wrong(jobs, planner, "A A B", &["time 1.5", "has fractions"]);
    wrong("job A 2;job B 1", FIFO, "A A * B", &["has a context switch, but B runs"]);
    wrong("job A 2;job B 1", FIFO, "A 0-1.5 B 1.5-3", &["Wrong at time 1.5."]);
}

#[test]
fn each_cpu_has_a_line() {
    let (jobs, planner) = ("job A 3;job B 1;job C 1", "algorithm = 'FIFO'\ncpus = 2");
    let answers = [
        "A A A\nB C",
        "A A A; B C -",
        r"A 0-3\nB C",
        "CPU 2: B C\ncpu1 A A\nA",
        "CPU0 AAA\nCPU1 BC",
    ];
    right(jobs, planner, &answers);
    right("job A 1", planner, &["A"]);
    wrong(jobs, planner, "B C\nA A A", &["time 0, on CPU 1", "but on other CPUs"]);
    wrong(jobs, planner, "A A A\nB A", &["time 1, on CPU 2", "A is on CPU 1."]);
    assert_eq!(marked(jobs, planner, "A A A").err(), Some(Unmarkable::Lines { cpus: 2, lines: 1 }));
    assert_eq!(marked(jobs, planner, "CPU 3: A").err(), Some(Unmarkable::NoSuchCpu(2)));
}

#[test]
fn the_reason_is_the_state_of_the_job_that_the_answer_runs() {
    wrong(GAP, RR_1, "A B A C", &["Wrong at time 3.", "C does not arrive until time 4."]);
    wrong(GAP, RR_1, "A B B", &["has B, but A runs", "B finished at time 2."]);
    wrong(GAP, RR_1, "A A B - C", &["A used up its quantum at time 1"]);
    wrong(GAP, RR_1, "A B A", &["time 4", "stops there, but C has still to run"]);
    wrong(GAP, RR_1, "A - B A C", &["time 1", "never idle"]);
    wrong(GAP, RR_1, "A B A - C C", &["time 5", "the CPU is idle", "C finished"]);
    let io = "job A 1,3,1;job B 1,1,1";
    wrong(io, FIFO, "A B A", &["A is in I/O from time 1 to 4."]);
    wrong(io, FIFO, "A B - B A", &["queued for I/O since time 2", "io = \"parallel\""]);
    let held = "algorithm = 'FIFO'\nmultiprogramming = 1";
    wrong("job A 1,1,1;job B 1", held, "A B A", &["waits for admission", "multiprogramming = 0"]);
    wrong("job A 5;step 2;quit", FIFO, "A A A", &["stops at time 2"]);
}

#[test]
fn the_reason_is_the_rule_of_the_algorithm() {
    let jobs = "job A 4 priority 1;job B 3 at 1 priority 2";
    let early = "A B B B A A A";
    wrong(jobs, FIFO, early, &["since time 0, and keeps it until 4", "FIFO never takes"]);
    wrong(jobs, RR_2, early, &["A has 1 of its quantum left"]);
    wrong(jobs, "algorithm = 'SJF-CD'", early, &["B has 3, and A has 3."]);
    let urgent = ["B has priority 2, and A has 1.", "most_urgent = \"highest\""];
    wrong(jobs, "algorithm = 'PRIORITY-CD'", early, &urgent);
    wrong(jobs, "algorithm = 'MLFQ'\nquantum = 2", early, &["B is at level 0, A is at level 0"]);
    let preempted = ["A was preempted at time 1.", "1 < 3 remaining", "any of FIFO, SJF-SD"];
    wrong("job A 4;job B 1 at 1", "algorithm = 'SJF-CD'", "A A A A B", &preempted);
    wrong("job A 3;job B 1", "", "A A A B", &["chose B at time 0", "remaining 1  ←"]);
}

#[test]
fn it_names_the_rules_that_would_make_an_answer_right() {
    let utn = ["Wrong at time 4.", "puts new before quantum", "as in UTN's exams", "as in OSTEP"];
    wrong(TIE, RR_2, "A A B B A A C C B A", &utn);
    wrong(TIE, RR_2, "A 0-5 B 5-8 C 8-10", &["any of FIFO, "]);
    wrong(TIE, RR_2, "A 0-3 B 3-6 C 6-8 A 8-10", &["under RR with a quantum of 3."]);
    wrong(TIE, FIFO, "A A B B C C A A B A", &["under RR with a quantum of 2."]);
    wrong(TIE, RR_2, "A A B B C C A A A B", &["would not make it right"]);
    wrong(TIE, FIFO, "A B C", &["The order of your jobs is right"]);
}

#[test]
fn an_unreadable_answer_is_refused_with_its_cause() {
    for (answer, cause) in [
        (" , \n", "is empty"),
        ("A Alice B", "`Alice`, which is no job of this exercise. Its jobs are A, B, C"),
        ("A \x1b[2J", r"`\u{1b}`"),
        ("A 0-1 B 1- A", "at `B 1- A`"),
        ("A 2 B 1", "at `A 2 B 1`"),
        ("7", "at `7`"),
        ("A 3-1", "from 3 to 1"),
        ("A 0-2 B 1-3", "two turns on one CPU at time 1"),
        ("A 0-1.2345", "`1.2345`, which is no time"),
        ("A 0-99999999999999999999", "which is no time"),
    ] {
        let error = marked(GAP, RR_1, answer).unwrap_err().to_string();
        assert!(error.contains(cause), "{answer:?}: {error}");
    }
}

#[test]
fn work_is_bounded() {
    let too_long = Some(Unmarkable::Play(PlayError::TooLong));
    assert_eq!(marked("job A 1000000000", FIFO, "A").err(), too_long);
    assert_eq!(marked(GAP, FIFO, &"A".repeat(ANSWER_BYTES + 1)).err(), Some(Unmarkable::TooLong));
    assert_eq!(marked("ps", FIFO, "A").err(), Some(Unmarkable::NothingRuns));
    right("job A 1 at 1000000000", FIFO, &["A 1000000000-1000000001"]);
    wrong("job A 1", FIFO, "A 0-10000000000000000", &["Wrong at time 1."]);
}

#[test]
fn no_short_answer_panics() {
    let words = ["A", "1", "2.5", "-", "*", "\n", "CPU 2", "ñ"];
    let names = ["1".to_string(), "A".to_string()];
    let read = (0..words.len().pow(4)).filter(|number| {
        let text = [0, 1, 2, 3].map(|place| words[number / words.len().pow(place) % words.len()]);
        (1..=2).any(|cpus| Answer::read(&text.join(" "), &names, cpus, Scale::Whole).is_ok())
    });
    assert!(read.count() > 100);
}
