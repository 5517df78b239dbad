//! Runs that are too long to read, and readers that stop reading.

use super::support::Workdir;
use redistinto_testkit::{Process, Signal, run};

const ENDLESS: &str = "job A 1000000000";

#[test]
fn a_long_story_is_cut_short_but_keeps_replies_and_trouble() {
    let steps = "start long\nsettle\nstart bad\njob late 1 at 0\nsettle\nstatus k";
    let dir = Workdir::with_scenario(steps, "scripts.bad = 'SET k x'");
    dir.write("long", &"GET k\n".repeat(2000));
    let cut = dir.run(&["s.toml"]).exits(1).says("--full shows everything").says("lines left out");
    let cut = cut.says("aborted at bad:1").says("> job late 1 at 0\n  refused").says("would go to");
    assert!(cut.says("a column is 50 ticks").stdout.lines().count() < 1100);
    let full = dir.run(&["s.toml", "--full"]).exits(1);
    assert_eq!(full.stdout.matches("GET k").count(), 2000);
}

#[test]
fn many_esis_are_abridged_but_all_count_in_the_means() {
    let steps: Vec<_> = (1..=60).map(|job| format!("job J{job} 1")).collect();
    let dir = Workdir::with_scenario(&steps.join("\n"), "");
    let cut = dir.run(&["s.toml"]).exits(0).says("… 10 more; --full").says("30.50    29.50");
    assert!(cut.stdout.contains("\n60 J60 ") && !cut.stdout.contains("\n30 J30 "), "{cut:?}");
    dir.run(&["s.toml", "--full"]).exits(0).says("\n30 J30 ");
}

#[test]
fn a_billion_idle_ticks_are_drawn_as_quickly_as_a_few() {
    let dir = Workdir::with_scenario("job A 1,1000000000,1", "");
    dir.run(&["s.toml", "--svg", "c.svg"]).exits(0).says("1000000002 ticks (1000000000 idle)");
    assert!(dir.read("c.svg").len() < 10_000);
}

#[test]
fn a_terminal_shows_progress() {
    let dir = Workdir::with_scenario(ENDLESS, "");
    let mut launcher = Process::on_terminal(&dir.command(&["run", "s.toml"]));
    launcher.prints("SJF-SD: tick ").prints("0 of 1 ESI ended").types("\x03");
    launcher.finish().exits(1).says("interrupted");
}

/// Without `--json` nothing more is written after the reader exits, so no write fails. Descriptor 3
/// keeps the output open for as long as any descendant lives.
#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    for (flag, last) in [("--json", "statement"), ("", "running")] {
        let dir = Workdir::with_scenario(ENDLESS, "");
        let launch = format!("redistinto run s.toml {flag} 3>&2; echo exit $? >&2");
        let piped = run(&mut dir.shell(&format!("{{ {launch}; }} | grep -q {last}")));
        assert_eq!(piped.exits(0).stderr, "exit 0\n");
    }
}

#[test]
fn a_signal_stops_the_run_while_the_reader_is_not_reading() {
    use std::io::Read;
    let dir = Workdir::with_scenario("start big\nsettle\nstatus k", "");
    dir.write("big", &format!("GET k\nSET k {}", "x".repeat(1 << 20)));
    assert!(run(&mut dir.shell("mkfifo out")).code == 0);
    let mut launcher = Process::spawn(&mut dir.shell("exec redistinto run s.toml >out"));
    // Read the start of the value. The rest is more than a pipe holds, so `run` blocks writing it.
    let mut reader = std::fs::File::open(dir.path("out")).unwrap();
    reader.read_exact(&mut [0; 4096]).unwrap();
    launcher.signal(Signal::TERM).finish().exits(1).says("interrupted");
}
