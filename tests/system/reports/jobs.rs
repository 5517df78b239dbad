//! Exam exercises, each against a schedule worked out from the rules. A schedule has one letter
//! for each tick, and a dot for an idle one.

use super::support::{Workdir, fields};
use serde_json::Value;

/// The events under FIFO, SJF-SD, SJF-CD and HRRN.
fn under_all(steps: &str, settings: &str) -> [Vec<Value>; 4] {
    let dir = Workdir::with_scenario(steps, settings);
    let events = dir.run(&["s.toml", "--compare", "--json"]).exits(0).json();
    ["FIFO", "SJF-SD", "SJF-CD", "HRRN"]
        .map(|name| events.iter().filter(|event| event["algorithm"] == name).cloned().collect())
}

fn schedule(events: &[Value]) -> String {
    let ticks = |event: &Value| match event["event"].as_str().unwrap() {
        "statement" => event["key"].as_str().unwrap().replace("job:", ""),
        "idle" => ".".repeat(event["ticks"].as_u64().unwrap() as usize),
        _ => String::new(),
    };
    events.iter().map(ticks).collect()
}

fn schedules(steps: &str) -> [String; 4] {
    under_all(steps, "").map(|events| schedule(&events))
}

/// One field of each ESI's end, by ESI.
fn ends(events: &[Value], field: &str) -> Vec<Value> {
    let mut ends: Vec<_> = events.iter().filter(|event| event["event"] == "end").collect();
    ends.sort_by_key(|end| end["esi"].as_u64());
    ends.into_iter().map(|end| end[field].clone()).collect()
}

#[test]
fn five_jobs_with_arrival_times() {
    let runs = under_all("job A 3\njob B 6 at 2\njob C 4 at 4\njob D 5 at 6\njob E 2 at 8", "");
    let finishes = [[3, 9, 13, 18, 20], [3, 9, 15, 20, 11], [3, 15, 8, 20, 10], [3, 9, 13, 20, 15]];
    for (events, finishes) in runs.iter().zip(finishes) {
        assert_eq!(ends(events, "tick"), finishes);
    }
    let means = runs.map(|events| fields(&events, "summary", "mean_turnaround").remove(0));
    assert_eq!(means, [8.6, 7.6, 7.2, 8.0]);
}

/// HRRN differs from FIFO at 17, where C's ratio is (4 + 1) / 1 and B's is (5 + 2) / 2.
#[test]
fn four_jobs_share_the_device() {
    let runs = under_all("job A 5,2,3\njob B 2,5,2 at 1\njob C 4,1,1 at 3\njob D 3 at 10", "");
    let want = [
        "AAAAABBCCCCAAADDDBBC",
        "AAAAABBAAADDDBBCCCC.C",
        "ABBAAAACBBCCCACAADDD",
        "AAAAABBCCCCAAADDDCBB",
    ];
    assert_eq!(runs.each_ref().map(|events| schedule(events)), want);
    assert_eq!(ends(&runs[0], "turnaround"), [14, 18, 17, 7]);
    assert_eq!(ends(&runs[0], "waiting"), [4, 9, 10, 4]);
}

#[test]
fn blocking_for_io_costs_no_tick_and_settle_waits_for_it() {
    assert_eq!(schedules("job A 2,3,1,1,2\njob B 1 at 12"), ["AA...A.AA...B"; 4]);
}

/// B's short I/O waits for the end of A's long one.
#[test]
fn the_device_serves_in_order_of_arrival() {
    assert_eq!(schedules("job A 1,5,1\njob B 1,2,1\njob C 1,1,1"), ["ABC...A.BC"; 4]);
}

/// B has the lower number and the same length, so only the order of queueing puts A first.
#[test]
fn a_job_back_from_io_queues_before_a_new_one() {
    assert_eq!(schedules("job B 2 at 3\njob A 1,2,2"), ["A..AABB"; 4]);
    assert_eq!(schedules("job B 2 at 3\njob A 1,2,2\njob C 2 at 1"), ["ACCAABB"; 4]);
}

/// A claims 1 and takes 6. Its next estimate is (25 × 6 + 75 × 1) / 100 = 2.25, which SJF prefers
/// to B's (25 × 2 + 75 × 4) / 100 = 3.5, though B is really shorter. HRRN sees B's wait.
#[test]
fn estimates_are_averaged_and_may_mislead() {
    let steps = "job A 6,1,4 estimate 1\njob B 1 at 2 previous 4,2\njob C 1 at 2";
    let runs = under_all(steps, "[planner]\nalpha = 25");
    let want = ["AAAAAABCAAAA", "AAAAAACAAAAB", "AAAAAACAAAAB", "AAAAAACBAAAA"];
    assert_eq!(runs.each_ref().map(|events| schedule(events)), want);
    for events in runs {
        assert_eq!(fields(&events, "ready", "estimate"), [1.0, 3.5, 1.0, 2.25]);
    }
}

/// The burst of 4 is one, though B cut it in two: (4 + 6) / 2 = 5.
#[test]
fn preemption_does_not_end_a_burst() {
    let [.., events, _] = under_all("job A 4,1,1 estimate 6\njob B 1 at 2", "");
    assert_eq!(schedule(&events), "AABAA.A");
    assert_eq!(fields(&events, "dispatch", "remaining"), [6.0, 1.0, 4.0, 5.0]);
}

#[test]
fn a_killed_job_frees_the_device_and_one_that_has_not_arrived_never_does() {
    let steps = "job A 1,9,1\njob B 1,2,1\njob C 1 at 50\nstep 3\nkill 1\nkill 3";
    assert_eq!(schedules(steps), ["AB...B"; 4]);
}

#[test]
fn an_arrival_in_the_past_is_refused() {
    let dir = Workdir::with_scenario("step 5\njob A 1 at 2", "");
    dir.run(&["s.toml"]).exits(1).says("tick 2 is past: the clock is at 5");
}

#[test]
fn an_alpha_with_a_percent_sign_is_taken_as_written() {
    for (alpha, estimate) in [("'0.5%'", 1.0), ("'50 %'", 100.0), ("1.5", 3.0), ("0", 0.0)] {
        let dir =
            Workdir::with_scenario("job A 1 previous 0,200", &format!("planner.alpha = {alpha}"));
        let events = dir.run(&["s.toml", "--json"]).exits(0).json();
        assert_eq!(fields(&events, "ready", "estimate"), [estimate], "{alpha}");
    }
}

/// From 4, A's second estimate is (6 + 4) / 2 = 5. Known, its bursts are 6 and 1.
#[test]
fn initial_estimate_is_for_jobs_only_where_there_is_no_script() {
    let jobs = "job A 6,9,1\njob B 2 estimate 7\njob C 1 previous 8,10";
    let estimates = |steps: &str, rest: &str, flags: &[&str]| {
        let run = Workdir::with_scenario(steps, rest).run(&[&["s.toml", "--json"], flags].concat());
        fields(&run.exits(0).json(), "ready", "estimate")
    };
    let (written, set) = ("planner.initial_estimate = 4", ["--set", "planner.initial_estimate=4"]);
    assert_eq!(estimates(jobs, written, &[]), [4.0, 7.0, 9.0, 5.0]);
    assert_eq!(estimates(jobs, "", &set), [4.0, 7.0, 9.0, 5.0]);
    assert_eq!(estimates(jobs, "", &[]), [6.0, 7.0, 9.0, 1.0]);
    let mixed = estimates(&format!("{jobs}\nstart s"), "scripts.s = 'GET k'", &set);
    assert_eq!(mixed, [6.0, 7.0, 9.0, 4.0, 1.0]);
}
