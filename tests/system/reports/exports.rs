//! `--csv` and `--tikz`.

use super::support::Workdir;

#[test]
fn the_csv_has_a_row_for_each_job_and_algorithm() {
    let dir = Workdir::with_scenario("job =1+1 3\njob B 0.5,1,1 at 1", "");
    dir.run(&["s.toml", "--compare=FIFO,SJF-CD", "--csv", "t.csv"]).exits(0);
    let expected = [
        "algorithm,esi,name,arrival,finish,turnaround,waiting,running,blocked,admission,response,normalized,outcome,turns",
        "FIFO,1,'=1+1,0,3,3,0,3,0,0,0,1.00,finished,\"[0, 3)\"",
        "FIFO,2,B,1,5.5,4.5,2,1.5,1,0,2,3.00,finished,\"[3, 3.5) [4.5, 5.5)\"",
        "SJF-CD,1,'=1+1,0,3.5,3.5,0.5,3,0,0,0,1.17,finished,\"[0, 1) [1.5, 3.5)\"",
        "SJF-CD,2,B,1,4.5,3.5,1,1.5,1,0,0,2.33,finished,\"[1, 1.5) [3.5, 4.5)\"",
    ];
    assert_eq!(dir.read("t.csv").lines().collect::<Vec<_>>(), expected);
}

#[test]
fn the_tikz_has_the_bars_and_the_table_with_names_as_text() {
    let dir = Workdir::with_scenario("job a_%b 3\njob \\end 1", "[planner]\nalgorithm = 'FIFO'");
    dir.run(&["s.toml", "--tikz", "t.tex"]).exits(0);
    let tex = dir.read("t.tex");
    for part in [
        r"\path[running] (0.0000,0.15) rectangle (0.7500,0.85);",
        r"\path[running] (0.7500,1.15) rectangle (1.0000,1.85);",
        r"1 a\_\%b & 0 & 3 & 3 & 0 & 0 & 1.00 \\",
        r"2 \textbackslash{}end & 0 & 4 & 4 & 3 & 3 & 4.00 \\",
    ] {
        assert!(tex.contains(part), "{part} is not in\n{tex}");
    }
}

#[test]
fn an_export_replaces_only_a_file_of_its_own_kind() {
    let dir = Workdir::with_scenario("job A 1", "");
    dir.write("exam.tex", "\\documentclass{article}");
    dir.run(&["s.toml", "--tikz", "exam.tex"]).exits(2).says("not a chart");
    assert_eq!(dir.read("exam.tex"), "\\documentclass{article}");
    dir.run(&["s.toml", "--csv", "s.toml"]).exits(2).says("ends in .csv");
    dir.run(&["s.toml", "--csv", "out", "--tikz", "out"]).exits(2).says("--tikz writes there");
    for _ in 0..2 {
        dir.run(&["s.toml", "--tikz", "chart.tex", "--csv", "table.csv"]).exits(0);
    }
}
