//! The in-process cluster gives the events that the real processes give.

use super::examples::{difference, files};
use super::support::{Workdir, example};
use clap::Parser;
use redistinto_core::cluster::{Cluster, EsiNode, Output, Settings};
use redistinto_core::planner::{Config, algorithms};
use redistinto_launcher::{Options, Scenario, Source};
use redistinto_protocol::console::Command;
use redistinto_protocol::{Label, Refused, Scale};
use redistinto_settings::from_table;
use redistinto_view::grammar::{Action, job_key, parse_job};
use redistinto_view::json;
use serde_json::Value;
use std::path::Path;

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

fn load(path: &Path, flags: &[&str]) -> Scenario {
    let Flags { options } = Flags::parse_from(["run"].iter().chain(flags));
    Scenario::load(&[path.into()], &options).unwrap_or_else(|fatal| panic!("{}", fatal.message))
}

fn start(scenario: &Scenario) -> Cluster {
    let coordinator: redistinto_coordinator::Settings = from_table(&scenario.coordinator).unwrap();
    let planner: redistinto_planner::Settings = from_table(&scenario.planner).unwrap();
    let replacement =
        |table| from_table::<redistinto_instance::Settings>(table).unwrap().replacement;
    let instances = scenario.instances.iter();
    Cluster::new(Settings {
        distribution: coordinator.distribution,
        layout: coordinator.layout().unwrap(),
        lease: coordinator.lease_s,
        planner: Config {
            policy: scenario.policy.clone(),
            blocked_keys: planner.blocked_keys(),
            paused: true,
        },
        instances: instances.map(|(name, table)| (name.clone(), replacement(table))).collect(),
    })
}

fn job(text: &str, scale: Scale) -> EsiNode {
    let (name, job) = parse_job(text).unwrap();
    EsiNode::job(Label::new(&name), job_key(&name).unwrap(), job, scale)
}

/// What `redistinto run --json` prints, up to its summary.
fn play(scenario: &Scenario) -> Vec<Value> {
    let (mut cluster, mut lines) = (start(scenario), Vec::new());
    for step in &scenario.steps {
        match &step.action {
            Action::Console(command) => cluster.command(command.clone()),
            Action::Start { name, source: Source::Inline(text), estimate, priority } => {
                cluster.start_esi(EsiNode::script(
                    Label::new(name),
                    text.to_vec(),
                    *estimate,
                    *priority,
                ));
            }
            Action::Start { name, .. } => panic!("the script {name} is not in its scenario"),
            Action::Job(step) => {
                cluster.start_esi(job(&scenario.job_argument(step), scenario.policy.scale))
            }
            Action::StartInstance(name) => assert!(cluster.start_instance(name)),
            Action::StopInstance(name) => assert!(cluster.stop_instance(name, true)),
            Action::CrashInstance(name) => assert!(cluster.stop_instance(name, false)),
        }
        lines.extend(cluster.run().map(|output| match output {
            Output::Event(event) => json::event(&event),
            Output::Reply(reply) => json::reply(step.action.name(), &reply),
            Output::Client(..) => panic!("a scenario has no lock clients"),
        }));
    }
    cluster.command(Command::Settle);
    for output in cluster.run() {
        if let Output::Event(event) = output {
            lines.push(json::event(&event));
        }
    }
    // Through text, as the real output goes, so that fractions are rounded alike.
    lines.iter().map(|line| line.to_string().parse().unwrap()).collect()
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
fn each_example_gives_its_expected_events() {
    let all = files("configs/scenarios", "toml");
    assert!(!all.is_empty());
    for path in all {
        let expected = std::fs::read_to_string(path.with_extension("jsonl")).unwrap();
        let expected =
            without_summary(expected.lines().map(|line| line.parse().unwrap()).collect());
        assert_eq!(difference(&expected, &play(&load(&path, &[]))), None, "{path:?}");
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
fn a_long_run_can_be_taken_in_parts_and_a_refused_esi_is_reported() {
    let dir = Workdir::with_scenario("", "");
    let mut cluster = start(&load(&dir.path("s.toml"), &[]));
    cluster.start_esi(job("A 1000000000", Scale::Whole));
    cluster.start_esi(job("A 1", Scale::Whole));
    let refused = |output| matches!(output, Output::Reply(Err(Refused::JobNameTaken(..))));
    assert_eq!(cluster.run().map(refused).filter(|refused| *refused).count(), 1);
    cluster.command(Command::Settle);
    // Together these are more events than the planner sends ahead of its watcher.
    for _ in 0..2 {
        assert_eq!(cluster.run().take(10_000).count(), 10_000);
    }
}
