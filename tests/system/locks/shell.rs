//! `lock`, `get`, `put`, `locks` and `unlock` when nothing goes wrong with the lock itself.

use super::{holder, lock, wait_for_queue};
use redistinto_testkit::{Cluster, Process, Signal};
use serde_json::json;

const ADD_ONE: &str = "n=$(redistinto get n --default 0) && redistinto put n $((n + 1))";

#[test]
fn fifty_shells_count_to_a_thousand_under_rising_fences() {
    let cluster = Cluster::with_instance(&[]);
    let turn =
        format!("redistinto lock n -- sh -c '{ADD_ONE} && echo $REDISTINTO_FENCE >> fences'");
    let script = format!("for i in $(seq 20); do {turn} || exit; echo turn $i.; done");
    // Each shell runs under a lock of its own, so the counter's is a nested one.
    let mut shells: Vec<_> =
        (0..50).map(|shell| lock(&cluster, &[&format!("shell{shell}")], &script)).collect();
    // On a busy machine the whole run outlasts one wait, so each round is waited for by itself.
    (1..=20).for_each(|turn| _ = shells[0].prints(&format!("turn {turn}.")));
    shells.iter_mut().for_each(|shell| drop(shell.finish().exits(0)));
    assert_eq!(cluster.redistinto(&["get", "n"]).stdout, "1000\n");
    let fences = std::fs::read_to_string(cluster.dir().join("fences")).unwrap();
    let fences: Vec<u64> = fences.lines().map(|fence| fence.parse().unwrap()).collect();
    assert!(fences.len() == 1000 && fences.is_sorted_by(|a, b| a < b));
}

#[test]
fn grants_follow_arrival_and_a_dead_waiter_delays_no_one() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let mut first = holder(&cluster, &["--label", "first\n", "k"]);
    let mut waiters = Vec::new();
    for number in 0..6 {
        waiters.push(lock(&cluster, &["k"], &format!("printf {number} >> order")));
        wait_for_queue(&cluster, number + 1);
    }
    waiters.remove(0).signal(Signal::KILL).finish();
    waiters.remove(2).signal(Signal::TERM).finish().dies_of(Signal::TERM);
    let token = wait_for_queue(&cluster, 4);
    assert_eq!(token["holder"], r"client first\n");
    assert!(token["waiting"][0].as_str().unwrap().ends_with(&format!(":{}", waiters[0].id())));
    first.finish().exits(0);
    waiters.iter_mut().for_each(|waiter| drop(waiter.finish().exits(0)));
    assert_eq!(std::fs::read_to_string(cluster.dir().join("order")).unwrap(), "1245");
    assert_eq!(cluster.redistinto(&["locks"]).stdout, "no token is held\n");
}

#[test]
fn the_short_flags_mean_what_they_mean_to_flock() {
    let cluster = Cluster::with_instance(&[]);
    let mut held = holder(&cluster, &["k"]);
    lock(&cluster, &["-n", "k"], "true").finish().exits(1).says("k is busy");
    lock(&cluster, &["-w", "1", "-E", "42", "k"], "true").finish().exits(42);
    assert_eq!(
        lock(&cluster, &["-w", "0", "-E", "0", "k"], "echo ran").finish().exits(0).stdout,
        ""
    );
    cluster.redistinto(&["put", "-w", "1", "k", "v"]).exits(1).says("k is busy");
    wait_for_queue(&cluster, 0);
    held.finish().exits(0);
    lock(&cluster, &["-n", "k"], "true").finish().exits(0);
}

#[test]
fn the_commands_status_is_passed_on() {
    let cluster = Cluster::start(&[]);
    lock(&cluster, &["k"], "test $REDISTINTO_KEY = k && exit 7").finish().exits(7);
    lock(&cluster, &["k"], "kill -KILL $$").finish().dies_of(Signal::KILL);
    cluster.redistinto(&["lock", "k", "--", "./missing"]).exits(127).says("cannot run ./missing");
    cluster.redistinto(&["lock", "k", "/"]).exits(126);
    lock(&cluster, &["k"], "redistinto lock k -- true").finish().exits(2).says("wait for itself");
    let mut trapping = lock(&cluster, &["k"], "trap 'exit 9' TERM; echo held; read line");
    trapping.prints("held").signal(Signal::TERM);
    // Closing its input first would race the signal.
    lock(&cluster, &["k"], "true").finish().exits(0);
    trapping.finish().exits(9);
}

#[test]
fn values_cross_byte_for_byte() {
    let cluster = Cluster::with_instance(&[]);
    cluster.redistinto(&["get", "k"]).exits(1).says("k has no value");
    assert_eq!(cluster.redistinto(&["get", "k", "--default", "-1"]).exits(0).stdout, "-1\n");
    let put = |bytes: &[u8]| cluster.spawn("redistinto", &["put", "k", "-"]).types(bytes).finish();
    for value in ["", " two\nlines\u{1b}\n", &"ñ".repeat(1 << 19)] {
        put(value.as_bytes()).exits(0);
        assert!(cluster.redistinto(&["get", "k"]).stdout == format!("{value}\n"));
    }
    put(&vec![b'x'; (1 << 20) + 1]).exits(2).says("1 MiB");
    put(b"\xff").exits(2).says("UTF-8");
    cluster.redistinto(&["put", "k", "-5"]).exits(0);
    assert_eq!(std::fs::read(cluster.dir().join("data/Inst1/k")).unwrap(), b"-5");
    cluster.redistinto(&["get", "two words"]).exits(2);
}

#[test]
fn a_counter_whose_instance_is_down_never_starts_over() {
    let mut cluster = Cluster::with_instance(&[]);
    lock(&cluster, &["n"], ADD_ONE).finish().exits(0);
    cluster.start_instance("Inst2", &[]);
    cluster.stop_instance("Inst1", Signal::KILL);
    for _ in 0..2 {
        lock(&cluster, &["n"], ADD_ONE).finish().exits(69).says("key_unreachable");
        cluster.redistinto(&["put", "n", "0"]).exits(69);
        cluster.restart_coordinator(&[]).logs("Inst2 joined");
    }
    cluster.start_instance("Inst1", &[]);
    lock(&cluster, &["n"], ADD_ONE).finish().exits(0);
    assert_eq!(cluster.redistinto(&["get", "n"]).stdout, "2\n");
}

#[test]
fn an_esi_and_a_client_wait_for_each_other() {
    let cluster = Cluster::complete(&[], &["--blocked-keys", "gate"]);
    let mut client = holder(&cluster, &["--label", "one", "k"]);
    let mut esi = cluster.esi("GET k\nSET k from the ESI\nGET gate\nSTORE k");
    cluster.ctl("settle");
    let mut reader = lock(&cluster, &["--label", "two", "k"], "redistinto get k");
    wait_for_queue(&cluster, 2);
    let status = cluster.ctl("status k");
    assert_eq!(
        [&status["holder"], &status["waiting"]],
        [&json!("client one"), &json!(["ESI 1", "client two"])]
    );
    cluster.redistinto(&["ctl", "list", "k"]).says("2. client two (for ");
    client.finish().exits(0);
    cluster.ctl("resume");
    assert_eq!(wait_for_queue(&cluster, 1)["holder"], "ESI 1");
    cluster.redistinto(&["unlock", "gate"]).exits(0);
    esi.finish().exits(0);
    assert_eq!(reader.finish().exits(0).stdout, "from the ESI\n");
}

#[test]
fn the_command_reads_the_terminal_and_gets_ctrl_c() {
    let cluster = Cluster::start(&[]);
    let script = "trap 'echo caught; exit 3' INT; read name </dev/tty; echo hello $name; read more";
    let mut shell =
        Process::on_terminal(&cluster.command("redistinto", &["lock", "k", "sh", "-c", script]));
    shell.types("world\n").prints("hello world").types("\x03");
    shell.finish().exits(3).says("caught");
    lock(&cluster, &["-n", "k"], "true").finish().exits(0);
}
