//! Quanta, priorities, several CPUs, switches, admission and decimal times, on real processes. The
//! rules' combinations are tested against a model in `redistinto-core`.

use super::support::{Workdir, example, fields};
use redistinto_testkit::{program, run};
use serde_json::{Value, json};

fn events(steps: &str, rest: &str, code: i32) -> Vec<Value> {
    Workdir::with_scenario(steps, rest).run(&["s.toml", "--json"]).exits(code).json()
}

/// The number of the ESI that ran each statement.
fn turns(events: &[Value]) -> String {
    fields(events, "statement", "esi").iter().map(Value::to_string).collect()
}

#[test]
fn jobs_need_no_file_and_brief_prints_only_the_chart_and_the_table() {
    let flags = ["--job", "A 3", "--job", "B 2 at 1", "--algorithm", "rr", "--quantum", "2"];
    let output = Workdir::new().run(&[&flags[..], &["--brief"]].concat()).exits(0);
    assert!(output.stdout.starts_with("RR: 5 ticks, 1 preemption\n"), "{output:?}");
    output.says("1 A  ██████░░░░░░███\n").says("throughput 0.4 a tick, 2 context switches\n");
    Workdir::new().run(&["--job", "A 3", "--job", "A 1"]).exits(2).says("--job A 1: the name A");
}

#[test]
fn compare_takes_a_list_before_or_after_the_file() {
    let (dir, file) = (Workdir::new(), example("virtual-round-robin"));
    for flags in [&["--compare", "vrr,SPN", &file][..], &[&file, "--compare=VRR,SJF,SJF-SD"]] {
        let events = dir.run(&[flags, &["--json"]].concat()).exits(0).json();
        assert_eq!(fields(&events, "summary", "algorithm"), ["VRR", "SJF-SD"]);
    }
    dir.run(&[&file, "--compare", "RR,FIFI"]).exits(2).says("--compare FIFI: choose one of");
    dir.run(&[&example("exam"), "--compare", "FIFO,RR"]).exits(2).says("RR needs the setting");
    dir.run(&["--compare", "RR"]).exits(2).says("give a scenario");
}

#[test]
fn settings_that_do_not_fit_are_refused_by_line_before_anything_starts() {
    for (steps, settings, cause) in [
        ("job A 1", "algorithm = 'RR'", "s.toml:5: in [planner], RR needs the setting `quantum`"),
        ("job A 1", "algorithm = 'VRR'\nquantum = [1, 2]", "s.toml:6: in [planner], VRR takes one"),
        ("job A 1", "quantum = 0", "must be more than 0"),
        ("job A 1", "quantum = 0.0001", "at most three decimals"),
        ("job A 1", "ties = ['io', 'io', 'new']", "each of io, new and quantum once"),
        ("job A 1", "ties = ['io']", "each of io, new and quantum once"),
        ("job A 1", "cpus = 65", "from 1 to 64"),
        ("job A 1", "cpus = -1", "from 1 to 64"),
        ("job A 1", "io = 'many'", "choose one of queue, parallel"),
        ("job A 1\nstep 0.5", "", "s.toml:3: 0.5 is no whole number of ticks"),
        ("job A 0.5\njob B 1000000000", "", "s.toml:3: a burst lasts"),
        ("start s", "switch_time = 0.5\n[scripts]\ns = 'GET k'", "s.toml:2: a statement takes one"),
    ] {
        let dir = Workdir::with_scenario(steps, &format!("[planner]\n{settings}"));
        dir.run(&["s.toml"]).exits(2).says(cause);
    }
    let planner = ["--listen", "127.0.0.1:0", "--quantum", "0.5"];
    run(program("planner").args(planner)).exits(2).says("decimals only in a scenario");
}

#[test]
fn a_boost_shorter_than_the_top_quantum_draws_a_warning() {
    let dir = Workdir::new();
    dir.run(&[&example("mlfq"), "--set", "planner.boost=1"]).exits(0).says("no quantum will ever");
}

#[test]
fn people_are_shown_units_and_json_has_ticks() {
    let dir = Workdir::with_scenario("job A 1.5\njob B 0.5 at 0.2 estimate 2\nstep 0.4\nps", "");
    let shown = dir.run(&["s.toml"]).exits(0).says("t=0.2  2 B  ready (new, estimate 2)");
    shown.says("paused at time 0.4").says("SJF-SD: 2 units").says("throughput 1 a unit");
    let events = dir.run(&["s.toml", "--json"]).exits(0).json();
    assert_eq!(fields(&events, "end", "response"), [0, 13]);
    assert_eq!(fields(&events, "end", "normalized"), [1.0, 3.6]);
    for (field, want) in [("ticks_per_unit", 10.0), ("mean_response", 6.5), ("throughput", 0.1)] {
        assert_eq!(events.last().unwrap()[field], want, "{field}");
    }
}

#[test]
fn scripts_have_priorities() {
    let rest = "scripts.s = \"GET a\\nSTORE a\"\nscripts.t = \"GET b\\nSTORE b\"\nplanner.algorithm = 'PRIORITY-CD'";
    let events = events("start s priority 2\nstep\nstart t 9 priority -1\nps", rest, 0);
    assert_eq!(turns(&events), "1221");
    assert_eq!(fields(&events, "reply", "esis")[1][1]["priority"], -1);
}

/// On tick 1 the first ESI blocks on CPU 1, and the second wakes it from CPU 2.
#[test]
fn an_esi_woken_on_the_tick_on_which_it_blocked_still_gives_up_its_cpu() {
    let scripts = "scripts.waits = \"GET x\\nGET k\"\nscripts.holds = \"GET k\\nSTORE k\\nGET y\"";
    let events = events("start waits\nstart holds", &format!("{scripts}\nplanner.cpus = 2"), 0);
    assert_eq!(fields(&events, "statement", "tick"), [0, 0, 1, 1, 2, 2]);
    assert_eq!(fields(&events, "blocked", "tick"), [2]);
    assert_eq!(fields(&events, "ready", "estimate"), [5.0, 5.0, 3.5]);
    assert_eq!(fields(&events, "dispatch", "cpu"), [1, 2, 1]);
}

#[test]
fn a_job_started_during_a_pause_enters_with_its_group() {
    let rest = "[planner]\nalgorithm = 'RR'\nquantum = 2";
    assert_eq!(turns(&events("job A 3\nstep 2\njob B 1", rest, 0)), "1121");
}

#[test]
fn a_blocked_esi_keeps_its_room_and_the_report_names_who_is_left_out() {
    let rest = "scripts.s = 'GET gate'\n[planner]\nblocked_keys = ['gate']\nmultiprogramming = 1";
    let dir = Workdir::with_scenario("start s\njob B 1\nblock k 2", rest);
    let shown = dir.run(&["s.toml"]).exits(1).says("ESI 2 waits for admission; only a ready");
    shown.says("left blocked: ESI 1; never admitted: ESI 2").says("ADMISSION");
    assert_eq!(fields(&events("start s\njob B 1", rest, 1), "summary", "unadmitted"), [json!([2])]);
    let freed = events("start s\njob B 1\nstep 3\nkill 1", rest, 0);
    assert_eq!(fields(&freed, "end", "admission"), [0, 3]);
}

#[test]
fn a_job_can_be_killed_in_its_last_io_or_in_a_switch() {
    let steps = "job A 1,9\njob B 1\njob C 1\nstep 2\nps\nkill 1\nkill 2";
    let events = events(steps, "[planner]\nalgorithm = 'FIFO'\nswitch_time = 2", 0);
    let states = &fields(&events, "reply", "esis")[1];
    assert_eq!([&states[0]["until"], &states[1]["state"]], [&json!(10), &json!("switching")]);
    assert_eq!(fields(&events, "end", "status"), ["killed", "killed", "finished"]);
    assert_eq!(fields(&events, "end", "tick"), [2, 2, 5]);
}

#[test]
fn a_reason_names_the_tie_and_the_rule_that_broke_it() {
    let (dir, file) = (Workdir::new(), example("round-robin"));
    let shown = dir.run(&[&file, "--explain"]).exits(0);
    shown.says("2 B preempts 1 A, whose quantum has ended").says("`ties` puts new before quantum");
    let events = dir.run(&[&file, "--json"]).exits(0).json();
    let tie = json!({"with": [1], "rule": "ties", "groups": ["new", "quantum"]});
    assert_eq!(fields(&events, "dispatch", "tie")[2], tie);
}

#[test]
fn both_charts_have_a_row_for_each_cpu() {
    let dir = Workdir::with_scenario(
        "job A 3\njob B 1\njob C 2",
        "[planner]\nalgorithm = 'FIFO'\ncpus = 2\nswitch_time = 1",
    );
    let shown = dir.run(&["s.toml", "--svg", "c.svg"]).exits(0);
    shown
        .says("3 C    ░░░»»»██████\nCPU 1  A████████\nCPU 2  B██»»»C█████\n")
        .says("utilisation 75%");
    assert!(dir.read("c.svg").contains("<title>CPU 2, 3 C: context switch, 1 to 2</title>"));
}
