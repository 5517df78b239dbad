//! The examples in configs/. `scripts/integration` runs the first test alone.

use super::support::{Workdir, example};
use redistinto_testkit::root;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[test]
fn each_gives_its_expected_events() {
    let only = std::env::var("ONLY_EXAMPLE").unwrap_or_default();
    let (mut passed, mut failed) = (0, 0);
    for path in files("configs/scenarios", "toml") {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if !only.is_empty() && name != only {
            continue;
        }
        let expected = std::fs::read_to_string(path.with_extension("jsonl")).unwrap();
        let expected: Vec<_> = expected.lines().map(|line| line.parse().unwrap()).collect();
        let run = Workdir::new().run(&["--json", &example(name)]);
        let exit = (run.code != 0).then(|| format!("exit {} {}", run.code, run.stderr));
        match difference(&expected, &run.json()).or(exit) {
            None => (passed += 1, println!("passed  {name}")),
            Some(difference) => (failed += 1, println!("FAILED  {name}: {difference}")),
        };
    }
    println!("examples: {passed} passed, {failed} failed");
    assert!(passed > 0 && failed == 0);
}

/// Each kind of event that is expected at all must come exactly as often, and in the same order.
pub fn difference(expected: &[Value], got: &[Value]) -> Option<String> {
    let kinds: BTreeSet<_> = expected.iter().filter_map(|event| event["event"].as_str()).collect();
    kinds.into_iter().find_map(|kind| {
        let [want, got] = [expected, got]
            .map(|events| events.iter().filter(|event| event["event"] == kind).collect::<Vec<_>>());
        let agree = |at: &usize| {
            want.get(*at).zip(got.get(*at)).is_some_and(|(a, b)| matches_expected(a, b))
        };
        let at = (0..want.len().max(got.len())).find(|at| !agree(at))?;
        let [want, got] =
            [want, got].map(|all| all.get(at).map_or("none".into(), |e| e.to_string()));
        Some(format!("{kind} #{}: expected {want}, got {got}", at + 1))
    })
}

/// An object may have more fields than are expected.
fn matches_expected(want: &Value, got: &Value) -> bool {
    match (want, got) {
        (Value::Object(want), Value::Object(got)) => want
            .iter()
            .all(|(name, want)| got.get(name).is_some_and(|got| matches_expected(want, got))),
        (Value::Array(want), Value::Array(got)) => {
            want.len() == got.len()
                && want.iter().zip(got).all(|(want, got)| matches_expected(want, got))
        }
        (Value::Number(want), Value::Number(got)) => want.as_f64() == got.as_f64(),
        _ => want == got,
    }
}

#[test]
fn a_wrong_missing_or_extra_event_is_a_difference() {
    let end = |tick: u64| serde_json::json!({"event": "end", "tick": tick});
    for got in [vec![end(2)], vec![], vec![end(1), end(1)]] {
        assert!(difference(&[end(1)], &got).is_some(), "{got:?}");
    }
}

#[test]
fn the_plain_scripts_run_under_the_settings_for_watching() {
    let read = |name: &str| std::fs::read_to_string(root().join("configs").join(name)).unwrap();
    let sections = [
        ("[coordinator]", "coordinator.toml"),
        ("[planner]", "planner.toml"),
        ("[[instance]]", "instance.toml"),
        ("[[instance]]", "instance2.toml"),
    ];
    let sections = sections.map(|(section, file)| format!("{section}\n{}", read(file))).concat();
    let steps = "start writer.esi\nstep 2\nstart reader.esi 1\nsettle\nstop-instance Inst2\nstart pantry.esi\nsettle\nstart-instance Inst2\nstart careless.esi";
    let (dir, scripts) = (Workdir::with_scenario(steps, &sections), root().join("configs"));
    let quick =
        ["planner.listen=127.0.0.1:0", "coordinator.listen=127.0.0.1:0", "coordinator.delay_ms=0"];
    let mut arguments = vec!["s.toml", "--scripts", scripts.to_str().unwrap()];
    arguments.extend(quick.into_iter().flat_map(|set| ["--set", set]));
    let run = dir.run(&arguments).exits(1).says("blocked on menu").says("evicted from Inst1");
    run.says("of the 3 that finished").says("aborted at careless.esi:5");
}

/// The course's scripts are not in this project, so empty ones stand in.
#[test]
fn the_courses_scenarios_ask_for_its_scripts_and_are_otherwise_sound() {
    let all = files("configs/scenarios/course", "toml");
    assert!(!all.is_empty());
    for path in all {
        let (dir, text) = (Workdir::new(), std::fs::read_to_string(&path).unwrap());
        let path = path.to_str().unwrap();
        dir.run(&[path]).exits(2).says("--scripts DIR");
        for script in text.lines().filter_map(|line| line.strip_prefix("start ")) {
            dir.write(script, "");
        }
        dir.run(&[path, "--scripts", ".", "--json"]).says(r#""event":"summary""#);
    }
}

pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let wanted = |path: &Path| path.extension().is_some_and(|it| it == extension);
    all.filter(|path| wanted(path)).collect::<BTreeSet<_>>().into_iter().collect()
}
