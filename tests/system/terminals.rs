//! What the ESI, the coordinator and the instance say of their own work on a terminal.

use redistinto_testkit::{Cluster, Process, Signal};

/// Replaces the cluster's coordinator with one on a terminal.
fn coordinator(cluster: &mut Cluster, flags: &[&str]) -> Process {
    cluster.coordinator.signal(Signal::KILL).finish();
    let flags = [&["--listen", &cluster.address], flags].concat();
    let mut coordinator = Process::on_terminal(&cluster.command("coordinator", &flags));
    coordinator.prints("listening on ");
    coordinator
}

fn instance(cluster: &Cluster, name: &str) -> Process {
    let flags = ["--name", name, "--dump-interval-s", "0"];
    let mut instance = Process::on_terminal(&cluster.command("instance", &flags));
    instance.prints("joined ");
    instance
}

/// Takes each key and sets it. Nothing is stored.
fn script(values: &[(&str, &str)]) -> String {
    values.iter().map(|(key, value)| format!("GET {key}\nSET {key} {value}\n")).collect()
}

#[test]
fn an_esi_says_when_it_is_blocked_woken_and_preempted() {
    let flags = ["--algorithm", "SJF-CD", "--blocked-keys", "menu", "--paused"];
    let cluster = Cluster::complete(&[], &flags);
    cluster.write("a.esi", "GET menu\nSET menu soup\nSTORE menu");
    let mut esi = Process::on_terminal(&cluster.command("esi", &["a.esi"]));
    esi.prints("t=0  ready (new, estimate 5)");
    cluster.ctl("settle");
    esi.prints("t=0  running").prints("1  GET menu").prints("t=1  blocked on menu");
    cluster.ctl("unblock menu");
    esi.prints("t=1  ready (woken, estimate 3)");
    cluster.ctl("step");
    let mut short = cluster.spawn("esi", &["--job", "B 1"]);
    short.prints("ESI 2");
    cluster.ctl("settle");
    esi.prints("t=2  ready (preempted").prints("t=3  running").prints("2  SET menu soup");
    esi.finish().exits(0);
    assert_eq!(short.finish().stdout, "ESI 2: B\nESI 2 finished\n", "a pipe gets no commentary");
}

#[test]
fn the_coordinator_shows_each_write_and_why_it_chose_the_instance() {
    for (distribution, reasons) in [
        ("EL", ["Inst1 (EL: its turn among Inst1, Inst2)", "Inst2 (EL: its turn"]),
        (
            "LSU",
            [
                "Inst1 (LSU: tied for most free entries, and its turn; Inst1 4, Inst2 4)",
                "Inst2 (LSU: most free entries; Inst1 3, Inst2 4)",
            ],
        ),
        (
            "KE",
            [
                "Inst2 (KE: `p` is among its letters, n to z)",
                "Inst1 (KE: `ñ` is no letter from a to z, so EL decides",
            ],
        ),
    ] {
        let mut cluster = Cluster::start(&[]);
        let flags = ["--distribution", distribution, "--entries", "4"];
        let mut coordinator = coordinator(&mut cluster, &flags);
        cluster.start_instance("Inst1", &[]);
        cluster.start_instance("Inst2", &[]);
        cluster.start_planner(&[]);
        let sets = script(&[("Pan", "x"), ("ñu", "y")]);
        cluster.esi(&format!("{sets}STORE ñu\nGET e\nSTORE e")).finish().exits(0);
        let [first, second] = reasons.map(|reason| &reason[..5]);
        coordinator
            .prints(&format!("place    Pan  on {}", reasons[0]))
            .prints(&format!("SET      Pan  by ESI 1, on {first}: x"))
            .prints(&format!("place    ñu  on {}", reasons[1]))
            .prints(&format!("STORE    ñu  by ESI 1, on {second}"))
            .prints("STORE    e  by ESI 1, with no value to save");
    }
}

#[test]
fn an_instance_draws_its_victim_and_says_if_that_has_no_file() {
    let mut cluster = Cluster::start(&["--entries", "2", "--entry-size", "1"]);
    let mut instance = instance(&cluster, "Inst1");
    cluster.start_planner(&[]);
    let rest = script(&[("b", "2"), ("c", "3"), ("d", "4")]);
    cluster.esi(&format!("GET a\nSET a 1\nSTORE a\n{rest}")).finish().exits(0);
    instance.prints("SET   c 3").prints("▼0        1").prints("│✕a      │b       │");
    instance.prints("evicted a from entry 0 to disk").prints(" 0       ▼1").prints("│c       │b  ");
    instance.prints("evicted b from entry 1 to disk").prints("has no file yet");
    let has_file = |key| cluster.dir().join("data/Inst1").join(key).exists();
    assert_eq!(["a", "b"].map(has_file), [true, false]);
    let shown = instance.signal(Signal::TERM).finish().stdout;
    assert_eq!(shown.matches("has no file yet").count(), 1, "{shown}");
}

#[test]
fn an_instance_draws_its_entries_before_and_after_a_compaction() {
    let mut cluster = Cluster::start(&["--entries", "4", "--entry-size", "1"]);
    let mut instance = instance(&cluster, "Inst1");
    cluster.start_planner(&[]);
    cluster.esi(&script(&[("a", "11"), ("b", "2"), ("a", "1"), ("c", "33")])).finish().exits(0);
    instance
        .prints("SET   c 33")
        .prints("│a       │·       │b       │·       │")
        .prints("compacted: enough entries were free")
        .prints("│a       │b       │c                │");
}
