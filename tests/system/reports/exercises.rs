//! `redistinto check` and `redistinto generate`.

use super::support::{Workdir, example};
use redistinto_testkit::run;

#[test]
fn check_exits_0_if_right_1_if_wrong_and_2_if_unreadable() {
    let (dir, exercise) = (Workdir::new(), example("round-robin"));
    let check = |more: &[&str]| run(dir.command(&["check", &exercise]).args(more));
    check(&["A A B B C C A A B A"]).exits(0).says("Right");
    let other = "A 0-2 B 2-4 A 4-6 C 6-8 B 8-9 A 9-10";
    check(&[other]).exits(1).says("Wrong at time 4.").says("UTN");
    check(&[other, "--set", "planner.ties=quantum,io,new"]).exits(0);
    check(&["--algorithm", "FIFO", "AAAAABBBCC"]).exits(0);
    check(&["A Z"]).exits(2).says("`Z`");
    dir.write("answer.txt", "\u{feff}A A B B C C\r\nA A B A\r\n");
    check(&["answer.txt"]).exits(2).says("- < answer.txt");
    run(&mut dir.shell(&format!("redistinto check '{exercise}' - < answer.txt"))).exits(0);
    run(&mut dir.shell(&format!("yes A | redistinto check '{exercise}' -")))
        .exits(2)
        .says("256 KiB");
}

#[test]
fn check_takes_a_leading_dash_script_files_and_any_setting() {
    let dir = Workdir::with_scenario("step 2\nstart w.esi", "[coordinator]\ndelay_ms = 60000");
    dir.write("w.esi", "GET k\nSTORE k");
    for answer in ["- - w w", "--ww"] {
        run(&mut dir.command(&["check", "s.toml", answer])).exits(0);
    }
}

#[test]
fn a_generated_set_has_the_solutions_that_the_real_planner_gives() {
    let dir = Workdir::new();
    let generate = |seed, more: &[&str]| {
        run(dir.command(&["generate", "--algorithm", "vrr", "--seed", seed]).args(more))
    };
    generate("3", &["--count", "2", "--out", "class"]).exits(0);
    assert_eq!(generate("3", &[]).exits(0).stdout, dir.read("class/exercises/001.toml"));
    let solution = dir.read("class/solutions/002.txt");
    let (answer, report) = solution.strip_prefix("Answer: ").unwrap().split_once("\n\n").unwrap();
    run(&mut dir.command(&["check", "class/exercises/002.toml", answer])).exits(0);
    let mut real = dir.command(&["run", "--explain", "class/exercises/002.toml"]);
    assert_eq!(run(real.env("COLUMNS", "100")).exits(0).stdout, report);

    generate("4", &["--count", "3", "--out", "class"]).exits(2).says("is there already");
    assert!(!dir.path("class/exercises/003.toml").exists());
    generate("3", &["--count", "2"]).exits(2).says("--out");

    dir.write(
        "solved.toml",
        &generate("3", &["--solution"]).exits(0).says("# Answer: A 0-").stdout,
    );
    dir.run(&["solved.toml"]).exits(0);
}
