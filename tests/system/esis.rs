//! Scripts, and the ways in which an ESI ends.

use crate::reports::support::Workdir;
use redistinto_testkit::{Cluster, Signal, eventually, program, run};
use serde_json::json;
use std::fs;
use std::time::{Duration, Instant};

#[test]
fn a_stored_value_is_in_its_file_the_log_and_status() {
    let cluster = Cluster::complete(&[], &[]);
    cluster.esi("GET caña\nSET caña fría  # y rica\nSTORE caña").finish().exits(0);
    let read = |path: &str| fs::read_to_string(cluster.dir().join(path)).unwrap();
    assert_eq!(read("data/Inst1/caña"), "fría  # y rica");
    let log = read("data/coordinator/operations.log");
    let logged: Vec<_> = log.lines().map(|line| line.split_once('\t').unwrap().1).collect();
    assert_eq!(
        logged[1..],
        ["ESI 1\tline 2\tok\tSET caña fría  # y rica", "ESI 1\tline 3\tok\tSTORE caña"]
    );
    let status = cluster.ctl("status caña");
    assert_eq!([&status["value"], &status["holder"]], [&json!("fría  # y rica"), &json!(null)]);
}

#[test]
fn no_key_reaches_outside_the_folder() {
    let cluster = Cluster::complete(&[], &[]);
    for (key, file) in
        [("a/b", "a%2Fb"), ("..", "%2E."), ("../x", "%2E.%2Fx"), (".redistinto", "%2Eredistinto")]
    {
        cluster.esi(&format!("GET {key}\nSET {key} long value\nSTORE {key}")).finish().exits(0);
        cluster.esi(&format!("GET {key}\nSET {key} short\nSTORE {key}")).finish().exits(0);
        assert_eq!(
            fs::read_to_string(cluster.dir().join("data/Inst1").join(file)).unwrap(),
            "short"
        );
    }
    assert_eq!(fs::read_dir(cluster.dir().join("data")).unwrap().count(), 2);
}

#[test]
fn each_error_aborts_with_its_line_and_name() {
    let mut cluster = Cluster::start(&["--entries", "2", "--entry-size", "4", "--evicted", "drop"]);
    cluster.start_planner(&[]);
    cluster.esi("GET n\nSET n 1").finish().exits(1).says("stdin:2: no_instance").says("Start one");
    cluster.start_instance("Inst1", &[]);
    for (script, error) in [
        ("GET a\nSET a 1\nSTORE a\n\nFETCH a", "stdin:5: syntax"),
        (&format!("GET {}", "k".repeat(41)), "stdin:1: key_too_long"),
        (&format!("SET b {}", "v".repeat((1 << 20) + 1)), "stdin:1: value_too_large"),
        ("STORE b", "stdin:1: unknown_key"),
        ("SET a 2", "stdin:1: key_not_locked"),
        ("SET n 2", "stdin:1: key_not_locked"),
        ("GET c\nSET c 123456789", "stdin:2: no_space"),
        ("GET a\nGET d\nSET d 12345\nSTORE a", "stdin:4: key_evicted"),
    ] {
        cluster.esi(script).finish().exits(1).says(error);
    }
    cluster.planner().prints("aborted at stdin:4: key_evicted").prints("`kill 9` frees all");
    assert_eq!(cluster.ctl("status a")["holder"], "console");
    assert_eq!(cluster.ctl("status c")["instance"], json!(null));
    assert!(!cluster.dir().join("data/Inst1/a").exists());
}

#[test]
fn an_empty_script_finishes_on_arrival_even_while_paused() {
    let cluster = Cluster::complete(&[], &["--paused"]);
    cluster.esi("").finish().exits(0).says("ESI 1 finished");
    cluster.esi("\u{feff}# nothing\r\n\r\n").finish().exits(0).says("ESI 2 finished");
}

#[test]
fn an_esi_killed_while_blocked_leaves_its_queue_and_frees_its_tokens() {
    let cluster = Cluster::complete(&[], &["--blocked-keys", "gate"]);
    let mut victim = cluster.esi("GET a\nGET gate");
    cluster.ctl("settle");
    let mut successor = cluster.esi("GET a");
    cluster.ctl("resume");
    victim.signal(Signal::KILL);
    successor.finish().exits(0);
    assert_eq!(cluster.ctl("list gate")["waiting"], json!([]));
    assert_eq!(cluster.ctl("ps")["esis"][0]["status"], "lost");
}

#[test]
fn an_esi_killed_while_running_frees_the_cpu() {
    let cluster = Cluster::complete(&[], &[]);
    let mut victim = cluster.spawn("esi", &["--job", "A 1000000000"]);
    eventually("the job runs", || (cluster.ctl("status job:A")["holder"] == "ESI 1").then_some(()));
    let mut successor = cluster.esi("GET job:A");
    victim.signal(Signal::KILL);
    successor.finish().exits(0);
}

#[test]
fn a_delay_under_a_second_is_kept() {
    let cluster = Cluster::complete(&["--delay-ms", "50"], &[]);
    let start = Instant::now();
    cluster.esi("GET a\nGET b\nGET c").finish().exits(0);
    assert!(start.elapsed() >= Duration::from_millis(150));
}

#[test]
fn check_lists_every_bad_line_and_needs_no_server() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s"), "GET a\nSET a\nGET b\nPUT c\n").unwrap();
    let esi = |arguments: &[&str]| run(program("esi").current_dir(&folder).args(arguments));
    esi(&["--check", "s"])
        .exits(1)
        .says("s:2: syntax")
        .says("s:4: syntax")
        .says("2 statements, 2 bad lines");
    esi(&["missing"]).exits(2).says("cannot read the script missing");
    esi(&["."]).exits(2).says("cannot read the script");
}

#[test]
fn a_jobs_name_is_refused_while_it_is_in_use() {
    let cluster = Cluster::complete(&[], &["--paused"]);
    let mut first = cluster.spawn("esi", &["--job", "A 4"]);
    first.prints("ESI 1");
    let mut second = cluster.spawn("esi", &["--job", "A 2 at 1"]);
    second.logs("the name A is in use by ESI 1").finish().exits(2);
    cluster.ctl("resume");
    first.finish().exits(0);
    cluster.spawn("esi", &["--job", "A 2"]).finish().exits(0).says("ESI 2 finished");
}

#[test]
fn a_comment_may_be_in_latin_1_but_no_value_holds_a_bare_cr() {
    let cluster = Cluster::complete(&[], &[]);
    let esi = |script: &[u8]| cluster.spawn("esi", &["-"]).types(script).finish();
    esi(b"# men\xfa\nGET k # a\xf1o\nSET k one\nSTORE k #\xe9").exits(0);
    esi(b"SET k two # a\xf1o").exits(1).says("stdin:1: syntax: the line is not UTF-8");
    esi(b"GET #a\xf1o").exits(1).says("stdin:1: syntax: the line is not UTF-8");
    esi(b"GET k\nSET k two\rSTORE k\r").exits(1).says("stdin:2: syntax").says("carriage return");
    assert_eq!(cluster.ctl("status k")["value"], "one");
}

/// The stream is finite, so that a program with no limit fails this test and not the disk.
#[test]
fn a_piped_script_has_a_limit() {
    let dir = Workdir::new();
    for reader in ["esi --check -", "redistinto run /dev/stdin"] {
        let line = format!("head -c {} /dev/zero | {reader}", 257 << 20);
        run(&mut dir.shell(&line)).exits(2).says("limit of 256 MiB").says("Save it to a file");
    }
}
