//! etcd itself fails: a member freezes, the majority is lost, or it fills up.

use super::nodes::{Nodes, has_etcd};
use redistinto_testkit::{Etcd, Process, Signal};

#[test]
fn a_write_finds_another_member_when_one_is_frozen() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::start(Etcd::start(3, &[]), 1, &["--failover-s", "60"]);
    for member in 0..3 {
        nodes.etcd.members[member].signal(Signal::STOP);
        nodes.redistinto(&["put", "k", &member.to_string()]).exits(0);
        nodes.etcd.members[member].signal(Signal::CONT);
        assert_eq!(nodes.get("k"), member.to_string());
    }
}

#[test]
fn without_a_majority_no_one_answers_and_with_it_all_is_back() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::pairs();
    nodes.redistinto(&["put", "k", "kept"]).exits(0);
    nodes.etcd.members[..2].iter_mut().for_each(|member| _ = member.signal(Signal::KILL));
    nodes.coordinators[0].logs("stepped down: cannot reach etcd");
    nodes.instances[0].logs("stepped down");
    nodes.redistinto(&["get", "k"]).exits(69);
    nodes.etcd.restart(0);
    assert_eq!(nodes.get("k"), "kept");
}

/// It would log that it stands by, if it waited for its own claim to grow old.
#[test]
fn a_server_that_stepped_down_for_lack_of_etcd_leads_again_without_a_wait() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::none(Etcd::start(1, &[]), &[]);
    let mut coordinator = nodes.coordinator(0, "127.0.0.1:0");
    coordinator.logs("has not been compacted");
    nodes.etcd.members[0].signal(Signal::KILL);
    coordinator.logs("stepped down: cannot reach etcd");
    nodes.etcd.restart(0);
    let log = coordinator.logs("active in term 2").signal(Signal::TERM).finish().stderr;
    assert!(!log.contains("standing by"), "{log}");
}

#[test]
fn a_server_that_starts_before_etcd_says_so_and_waits() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::none(Etcd::start(1, &[]), &[]);
    nodes.etcd.members[0].signal(Signal::KILL).finish();
    let mut coordinator = nodes.coordinator(0, "127.0.0.1:0");
    coordinator.prints("listening on ").logs("cannot reach etcd").logs("Connection refused");
    nodes.etcd.restart(0);
    coordinator.logs("active in term 1").logs("--auto-compaction-retention");
}

#[test]
fn a_full_etcd_leaves_a_write_unknown_and_no_leader_until_its_alarm_is_cleared() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::start(Etcd::start(1, &["--quota-backend-bytes", "1000000"]), 1, &[]);
    nodes.redistinto(&["put", "k", "kept"]).exits(0);
    let mut put = Process::spawn(&mut nodes.command("redistinto", &["put", "k2", "-"]));
    put.types("x".repeat(1 << 20)).finish().exits(69).says("outcome_unknown");
    nodes.instances[0].logs("stepped down: etcd is full");
    nodes.coordinators[0].logs("stepped down: etcd is full");
    nodes.redistinto(&["get", "k"]).exits(69);

    let status = nodes.etcd.ctl(&["endpoint", "status", "--write-out=json"]).json().remove(0);
    nodes.etcd.ctl(&[
        "compact",
        "--physical",
        &status[0]["Status"]["header"]["revision"].to_string(),
    ]);
    nodes.etcd.ctl(&["defrag"]);
    nodes.etcd.ctl(&["alarm", "disarm"]);
    assert_eq!(nodes.get("k"), "kept");
}

/// Its peers can still reach it, so only its own silence can send them to the successor.
#[test]
fn a_coordinator_that_is_cut_off_from_etcd_falls_silent_and_is_left() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::none(Etcd::start(3, &[]), &[]);
    let follower = (nodes.etcd.leader() + 1) % 3;
    let own = ["--listen", "127.0.0.1:0", "--lease-s", "600", "--etcd", &nodes.etcd.urls[follower]];
    let mut cut_off = Process::spawn(&mut nodes.command("coordinator", &own));
    nodes.addresses.push(cut_off.logs("active in term 1").line_after("listening on "));
    let mut standby = nodes.coordinator(1, "127.0.0.1:0");
    nodes.addresses.push(standby.logs("standing by").line_after("listening on "));
    let mut instance = nodes.instance(0);
    instance.prints("joined ");

    nodes.etcd.members[follower].signal(Signal::STOP);
    instance.logs(&format!("joined {} again", nodes.addresses[1]));
    nodes.redistinto(&["put", "k", "new"]).exits(0);
    nodes.redistinto(&["get", "--coordinator", &nodes.addresses[0], "k"]).exits(69);
    cut_off.logs("stepped down: cannot reach etcd");
}
