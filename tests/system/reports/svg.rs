//! `--svg`.

use super::support::{Workdir, example};

#[test]
fn the_picture_has_every_span_and_the_means() {
    let dir = Workdir::new();
    dir.run(&[&example("exam"), "--svg", "c.svg", "--json"]).exits(0);
    let svg = dir.read("c.svg");
    let spans: Vec<_> =
        svg.split("<title>1 A: ").skip(1).filter_map(|it| it.split('<').next()).collect();
    let want = [
        "running, 0 to 1",
        "ready, 1 to 3",
        "running, 3 to 7",
        "queued for I/O, 7 to 8",
        "I/O, 8 to 10",
        "ready, 10 to 13",
        "running, 13 to 14",
        "ready, 14 to 15",
        "running, 15 to 17",
    ];
    assert_eq!(spans, want);
    assert!(svg.contains(">12.00<") && svg.contains(">4.75<"), "{svg}");

    dir.run(&[&example("exam"), "--svg", "c.svg", "--compare"]).exits(0);
    let svg = dir.read("c.svg");
    for heading in
        [">FIFO: 20 ticks<", ">SJF-SD: 21 ticks", ">SJF-CD: 20 ticks", ">HRRN: 20 ticks<"]
    {
        assert!(svg.contains(heading), "{heading} in {svg}");
    }
}

#[test]
fn names_stay_text() {
    let dir = Workdir::new();
    let steps = "steps = \"job <script>a&b</script> 2\\nstart <script>\\uffff\"";
    dir.write("<script>.toml", &format!("{steps}\nscripts.\"<script>\\uffff\" = 'GET <b>'"));
    dir.run(&["<script>.toml", "--svg", "c.svg"]).exits(0);
    let svg = dir.read("c.svg");
    assert!(svg.contains(">1 &lt;script&gt;a&amp;b&lt;/script&gt;<"), "{svg}");
    assert!(!svg.contains("<script") && !svg.contains('\u{ffff}'), "{svg}");
}

#[test]
fn a_path_that_will_not_do_is_found_before_anything_starts() {
    let dir = Workdir::with_scenario("job A 1", "");
    dir.write("a.esi", "GET k");
    for (path, words) in
        [("no/c.svg", "cannot write"), ("tmp", "cannot write"), ("a.esi", "overwrite")]
    {
        dir.run(&["s.toml", "--data", "data", "--svg", path]).exits(2).says(path).says(words);
        assert!(!dir.path("data").exists());
    }
    assert_eq!(dir.read("a.esi"), "GET k");
}

#[test]
fn a_run_that_cannot_start_leaves_the_file_as_it_was() {
    let dir = Workdir::with_scenario("job A 1", "");
    dir.write("old.svg", "old");
    for name in ["old.svg", "new.svg"] {
        dir.run(&["s.toml", "--data", "s.toml", "--svg", name]).exits(2);
    }
    assert!(dir.read("old.svg") == "old" && !dir.path("new.svg").exists());
}

#[test]
fn a_name_that_promises_another_format_is_refused() {
    let dir = Workdir::with_scenario("job A 1", "");
    for name in ["c.png", "c.svg.PDF"] {
        dir.run(&["s.toml", "--svg", name]).exits(2).says("ends in .svg");
        assert!(!dir.path(name).exists());
    }
    dir.run(&["s.toml", "--svg", "/dev/stdout"]).exits(0).says("<svg");
}
