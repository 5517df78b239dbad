//! The story, the chart and the tables, as a person reads them.

use super::support::{Workdir, example, fields};
use redistinto_testkit::{Process, run};

#[test]
fn a_run_ends_with_the_chart_and_the_exams_table() {
    let output = Workdir::new().run(&[&example("exam")]).exits(0).stdout;
    let end = "
SJF-CD: 20 ticks, 3 preemptions
     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19 20
     ┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬──┬
1 A  ███░░░░░░████████████···≈≈≈≈≈≈░░░░░░░░░███░░░██████
2 B     ██████≈≈≈≈≈≈≈≈≈≈≈≈≈≈≈██████
3 C           ░░░░░░░░░░░░███░░░░░░█████████≈≈≈███
4 D                                ░░░░░░░░░░░░░░░░░░░░░█████████

██ running   ░░ ready   ≈≈ I/O   ·· queued for I/O

ESI   ARRIVAL  FINISH  TURNAROUND  WAITING  RUNNING  BLOCKED  RESPONSE  T/CPU
1 A         0      17          17        6        8        3         0   2.13
2 B         1      10           9        0        4        5         0   2.25
3 C         3      15          12        6        5        1         4   2.40
4 D        10      20          10        7        3        0         7   3.33
mean                        12.00     4.75                        2.75   2.53

CPU utilisation 100%, throughput 0.2 a tick, 9 context switches
";
    assert!(output.ends_with(end), "{output}");
    assert!(!output.contains('│') && !output.contains("job:A"), "{output}");
}

#[test]
fn an_esi_that_does_not_finish_is_marked_and_left_out_of_the_means() {
    let rest = "scripts = { waits = 'GET gate', empty = '' }\nplanner.blocked_keys = ['gate']";
    let dir = Workdir::with_scenario("start waits\njob B 2\nstart empty\nstep 4", rest);
    let run = dir.run(&["s.toml"]).exits(1).says("4 ticks (1 idle); left blocked: ESI 1");
    run.says("1 waits  ░░░░░░███×××\n")
        .says("-           -        2        1        1         2      -  blocked on gate")
        .says("0           0        0        0        0         -      -\n")
        .says("1.00     0.00                        0.00   1.00  of the 2 that finished");
}

#[test]
fn explain_gives_the_arithmetic_the_rivals_and_the_victims() {
    let explained =
        |name, set| Workdir::new().run(&[&example(name), "--explain", "--set", set]).exits(0);
    explained("preemption", "planner.alpha=25")
        .says("estimate = (25 × 4 + 75 × 3) / 100 = 3.25")
        .says("2 waiter preempts 1 cook: 3.25 < 5 remaining");
    explained("exam", "planner.algorithm=SJF-CD").says("1 A  remaining 4  ← tied, and first in");
    explained("exam", "planner.algorithm=HRRN")
        .says("3 C  ratio (4 + 1) / 1 = 5  ←\n")
        .says("2 B  ratio (5 + 2) / 2 = 3.5\n");
    for (set, why) in [
        ("instance.replacement=LRU", "the least recently used, with 5 SETs and STOREs since"),
        ("instance.replacement=CIRC", "at entry 3, the next from the pointer at 1"),
        ("instance.replacement=BSU", "the biggest, with 4 bytes (entry 4, pointer at 1)"),
    ] {
        let output = explained("replacement", set).says(why).stdout;
        assert!(
            output.find("SET stew") < output.find("evicted"),
            "the cause comes first: {output}"
        );
    }
    let events =
        Workdir::new().run(&[&example("preemption"), "--explain", "--json"]).exits(0).json();
    assert_eq!(fields(&events, "dispatch", "explanation")[0], "no one else is ready");
}

#[test]
fn compare_sets_the_four_algorithms_side_by_side() {
    let compared = |flags: &[&str]| Workdir::new().run(&[&["--compare"], flags].concat());
    let exam = example("exam");
    compared(&[&exam])
        .exits(0)
        .says("\nSJF-SD: 21 ticks (1 idle)\n")
        .says("WAITING      FIFO  SJF-SD  SJF-CD  HRRN\n1 A             4       0       6     4\n")
        .says("mean         6.75    4.25    4.75  6.50\n")
        .says("utilisation  100%   95.2%    100%  100%\n")
        .says("\n\nLeast mean waiting: SJF-SD.");
    let last = compared(&[&exam, "--json"]).exits(0).json().pop().unwrap();
    assert_eq!(last["event"], "comparison");
    assert_eq!(last["results"][1]["algorithm"], "SJF-SD");
    assert_eq!(last["results"][1]["mean_waiting"], 4.25);
    // Only one algorithm has a deadlock, so under the others there is no one to kill.
    let deadlock = compared(&[&example("deadlock")]).exits(1);
    deadlock.says("deadlock: ESI 1 waits").says("refused: ESI 2").says("not comparable");
}

#[test]
fn the_chart_fits_the_width_folded_or_scaled() {
    let steps = "job a-job-with-a-very-long-name 50,30,10\njob B 40 at 7";
    for (columns, axes, scaled) in [(200, 1, false), (80, 2, false), (36, 1, true)] {
        let dir = Workdir::with_scenario(steps, "");
        let output = run(dir.command(&["run", "s.toml"]).env("COLUMNS", columns.to_string()));
        let output = output.exits(0).stdout;
        let chart =
            &output[output.find("SJF-SD: 100 ticks").unwrap()..output.find("\nESI ").unwrap()];
        assert!(chart.lines().all(|line| line.chars().count() <= columns), "{chart}");
        assert_eq!(chart.lines().filter(|line| line.contains('┬')).count(), axes, "{chart}");
        assert_eq!(chart.contains("a column is 5 ticks"), scaled, "{chart}");
        // Two more are in the legend.
        assert!(scaled || chart.matches('█').count() == 102, "{chart}");
    }
}

#[test]
fn colour_is_for_a_terminal_that_has_not_declined_it() {
    let dir = Workdir::with_scenario("job A\u{202e}B 1", "");
    let mut command = dir.command(&["run", "s.toml"]);
    let green = "\x1b[32m";
    assert!(!run(&mut command).stdout.contains(['\x1b', '\u{202e}']));
    Process::on_terminal(&command).finish().exits(0).says(green);
    let plain = Process::on_terminal(command.env("NO_COLOR", "1")).finish().says("███");
    assert!(!plain.stdout.contains(green) && !plain.stdout.contains("\x1b[0m"), "{plain:?}");
}
