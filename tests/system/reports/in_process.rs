//! The in-process cluster gives the events that the real processes give.

use super::examples::{difference, files};
use super::support::{Workdir, example};
use clap::Parser;
use redistinto_core::cluster::{EsiNode, Output};
use redistinto_core::planner::algorithms;
use redistinto_exercise::scenario::{self, Host, Overrides};
use redistinto_launcher::{Options, Scenario};
use redistinto_protocol::console::Command;
use redistinto_protocol::{Job, Label, Refused, Scale};
use redistinto_view::grammar::parse_job;
use redistinto_view::report::Format;
use serde_json::Value;
use std::path::Path;

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

fn load(path: &Path, flags: &[&str]) -> Scenario {
    let Flags { options } = Flags::parse_from(["run"].iter().chain(flags));
    options.load(&[path.into()], &[]).unwrap_or_else(|fatal| panic!("{}", fatal.message))
}

fn job(text: &str) -> EsiNode {
    let (name, job) = parse_job(text).unwrap();
    EsiNode::job(Label::new(&name), Job::key(&name).unwrap(), job, Scale::Whole)
}

/// What `redistinto run --json` prints, up to its summary.
fn play<H: Host>(scenario: &scenario::Scenario<H>) -> Vec<Value> {
    let (text, _) = scenario.report(Format { json: true, ..Format::default() }).unwrap();
    without_summary(text.lines().map(|line| line.parse().unwrap()).collect())
}

fn without_summary(mut lines: Vec<Value>) -> Vec<Value> {
    lines.retain(|line| line["event"] != "summary");
    lines
}

fn assert_same_as_real_processes(path: &Path, flags: &[&str]) {
    let real = Workdir::new().run(&[&["--json", path.to_str().unwrap()], flags].concat());
    let (real, ours) = (without_summary(real.json()), play(&load(path, flags)));
    assert!(!real.is_empty(), "{path:?} {flags:?} did not run");
    for at in 0..real.len().max(ours.len()) {
        assert_eq!(ours.get(at), real.get(at), "line {at} of {path:?} {flags:?}");
    }
}

#[test]
fn each_example_gives_its_expected_events_from_its_text_alone() {
    let all = files("configs/scenarios", "toml");
    assert!(!all.is_empty());
    for path in all {
        let expected = std::fs::read_to_string(path.with_extension("jsonl")).unwrap();
        let expected =
            without_summary(expected.lines().map(|line| line.parse().unwrap()).collect());
        let text = std::fs::read_to_string(&path).unwrap();
        let scenario =
            scenario::Scenario::from_text("s.toml", &text, Overrides::default()).unwrap();
        assert_eq!(difference(&expected, &play(&scenario)), None, "{path:?}");
    }
}

#[test]
fn each_example_matches_the_real_processes_line_by_line() {
    for path in files("configs/scenarios", "toml") {
        assert_same_as_real_processes(&path, &[]);
    }
}

#[test]
fn scripts_and_jobs_match_the_real_processes_under_each_algorithm() {
    for path in ["deadlock", "exam"].map(example) {
        for algorithm in algorithms::ALL {
            let set = format!("planner.algorithm={}", algorithm.names[0]);
            assert_same_as_real_processes(
                Path::new(&path),
                &["--set", &set, "--set", "planner.quantum=2"],
            );
        }
    }
}

#[test]
fn stops_aborts_and_empty_scripts_match_the_real_processes() {
    let steps = "start unstored\nsettle\nstop-instance Inst1\nstart-instance Inst1\nstatus k\n\
                 start empty\nstart bad\nstart other\nsettle\nkill 3\nsettle\n\
                 crash-instance Inst1\nstart-instance Inst1\nstatus k\nkill 9";
    let scripts = r#"[scripts]
unstored = "GET k\nSET k one"
other = "GET k\nSET k two"
bad = "GET k\nPUT k"
empty = ""
"#;
    let dir = Workdir::with_scenario(steps, scripts);
    assert_same_as_real_processes(&dir.path("s.toml"), &[]);
}

#[test]
fn resume_quit_and_refused_steps_match_the_real_processes() {
    let steps = "job A 5\nresume\nstep 2\njob B 1 at 1\nstart-instance Inst1\nstart-instance Other\n\
                 stop-instance Other\nquit\njob C 1";
    assert_same_as_real_processes(&Workdir::with_scenario(steps, "").path("s.toml"), &[]);
}

#[test]
fn a_long_run_can_be_taken_in_parts_and_a_refused_esi_is_reported() {
    let dir = Workdir::with_scenario("", "");
    let mut cluster = load(&dir.path("s.toml"), &[]).cluster();
    cluster.start_esi(job("A 1000000000"));
    cluster.start_esi(job("A 1"));
    let refused = |output| matches!(output, Output::Reply(Err(Refused::JobNameTaken(..))));
    assert_eq!(cluster.run().map(refused).filter(|refused| *refused).count(), 1);
    cluster.command(Command::Settle);
    // Together these are more events than the planner sends ahead of its watcher.
    for _ in 0..2 {
        assert_eq!(cluster.run().take(10_000).count(), 10_000);
    }
}
