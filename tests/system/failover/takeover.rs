//! A standby takes over from a server that stops, dies or freezes.

use super::nodes::{Nodes, has_etcd};
use redistinto_testkit::{Etcd, Process, Relay, Signal, eventually};
use std::fs;

fn fence(nodes: &Nodes) -> u64 {
    nodes.retry(&["lock", "f", "sh", "-c", "echo $REDISTINTO_FENCE"]).trim().parse().unwrap()
}

#[test]
fn a_standby_turns_callers_away_and_a_list_finds_the_active_one() {
    if !has_etcd() {
        return;
    }
    let nodes = Nodes::pairs();
    let (active, standby) = (&nodes.addresses[0], &nodes.addresses[1]);
    nodes.redistinto(&["put", "--coordinator", standby, "k", "1"]).exits(69).says("standby");
    nodes.redistinto(&["put", "--coordinator", &format!("{standby},{active}"), "k", "2"]).exits(0);
    assert_eq!(nodes.get("k"), "2");
}

/// With a `failover_s` of an hour, only a resignation can let the standby in.
#[test]
fn a_stopped_server_hands_over_without_a_wait_and_saves_what_was_only_set() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::start(Etcd::start(3, &[]), 2, &["--failover-s", "3600"]);
    let (_planner, planner) = nodes.planner();
    nodes.esi(&planner, "GET draft\nSET draft unsaved\n").exits(0);
    nodes.instances[0].signal(Signal::TERM).finish().exits(0);
    nodes.coordinators[0].signal(Signal::TERM).finish().exits(0);
    nodes.coordinators[1].logs("active in term 2");
    assert_eq!(nodes.get("draft"), "unsaved");
}

#[test]
fn values_and_fences_outlive_the_machine_with_etcds_leader_and_both_active_servers() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::pairs();
    nodes.redistinto(&["put", "k", "before"]).exits(0);
    let (before, leader) = (fence(&nodes), nodes.etcd.leader());
    nodes.etcd.members[leader].signal(Signal::KILL);
    nodes.coordinators[0].signal(Signal::KILL);
    nodes.instances[0].signal(Signal::KILL);
    assert_eq!(nodes.get("k"), "before");
    assert!(fence(&nodes) > before);
    nodes.retry(&["put", "k", "after"]);
    assert_eq!(nodes.get("k"), "after");
}

#[test]
fn all_follow_the_successor_of_a_frozen_coordinator_which_then_stands_by() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::pairs();
    let (mut planner, planner_address) = nodes.planner();
    nodes.esi(&planner_address, "GET k\nSET k old\nSTORE k\n").exits(0);
    nodes.coordinators[0].signal(Signal::STOP);
    planner.logs("another has taken over").logs("joined the coordinator again");
    nodes.instances[0].logs(&format!("joined {} again", nodes.addresses[1]));
    nodes.esi(&planner_address, "GET k\nSET k new\nSTORE k\n").exits(0);

    let ask_the_old = ["get", "--coordinator", &nodes.addresses[0], "k"];
    let mut stale_read = Process::spawn(&mut nodes.command("redistinto", &ask_the_old));
    nodes.coordinators[0].signal(Signal::CONT).logs("stepped down").logs("standing by");
    assert_eq!(stale_read.finish().exits(69).stdout, "");
    nodes.coordinators[1].signal(Signal::KILL);
    nodes.coordinators[0].logs("active in term 3");
    assert_eq!(nodes.get("k"), "new");
}

#[test]
fn a_frozen_instance_is_displaced_and_its_late_write_changes_nothing() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::pairs();
    nodes.redistinto(&["put", "k", "first"]).exits(0);
    nodes.instances[0].signal(Signal::STOP);
    // It waits in the frozen instance's socket until that thaws.
    nodes.redistinto(&["put", "k", "late"]).exits(69).says("outcome_unknown");
    nodes.instances[1].prints("joined ");
    nodes.redistinto(&["put", "k", "last"]).exits(0);
    nodes.instances[0].signal(Signal::CONT).logs("stepped down").logs("standing by");
    assert!(!nodes.folder.path().join("i0/k").exists(), "a standby's folder is empty");
    nodes.instances[1].signal(Signal::TERM).finish().exits(0);
    nodes.instances[0].logs("active in term 3");
    assert_eq!(nodes.get("k"), "last");
}

#[test]
fn an_instance_whose_connection_dies_silently_joins_again_without_waiting_for_a_lease() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::none(Etcd::start(1, &[]), &[]);
    let mut coordinator = nodes.coordinator(0, "127.0.0.1:0");
    nodes.addresses.push(coordinator.logs("active in term 1").line_after("listening on "));
    let relay = Relay::to(&nodes.addresses[0]);
    let mut instance =
        Process::spawn(&mut nodes.server("instance", &["--coordinator", &relay.address]));
    instance.prints("joined ");
    relay.silence();
    instance.logs("it was silent for 2.5s").logs(" again");
    nodes.redistinto(&["put", "k", "reachable"]).exits(0);
}

#[test]
fn key_files_are_copies_that_are_never_read_back() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::start(Etcd::start(1, &[]), 1, &[]);
    let file = |name| nodes.folder.path().join(name);
    let (copy, own, new_copy) = (file("i0/k"), file("i1/mine"), file("i1/k"));
    nodes.redistinto(&["put", "k", "stored"]).exits(0);
    assert_eq!(fs::read_to_string(&copy).unwrap(), "stored");
    nodes.instances[0].signal(Signal::TERM).finish().exits(0);
    fs::write(&copy, "edited").unwrap();
    nodes.instance(0).prints("joined ").signal(Signal::TERM).finish().exits(0);

    fs::create_dir(own.parent().unwrap()).unwrap();
    fs::write(&own, "not a value").unwrap();
    let mut elsewhere = nodes.instance(1);
    elsewhere.logs("\"mine\" is now").prints("joined ");
    assert_eq!(nodes.get("k"), "stored");
    nodes.redistinto(&["get", "mine"]).exits(1);
    eventually("the copy is written", || fs::read(&new_copy).ok().filter(|it| it == b"stored"));
}

#[test]
fn a_holder_keeps_its_lock_and_its_write_waits_for_the_standbys() {
    if !has_etcd() {
        return;
    }
    for fault in [Signal::TERM, Signal::KILL, Signal::STOP] {
        let mut nodes = Nodes::pairs();
        let job = ["lock", "k", "sh", "-c", "echo held; read _; redistinto put k holder"];
        let mut holder = Process::spawn(&mut nodes.command("redistinto", &job));
        holder.prints("held");
        let mut waiter = Process::spawn(
            &mut nodes.command("redistinto", &["lock", "k", "redistinto", "get", "k"]),
        );
        nodes.coordinators[0].signal(fault);
        nodes.coordinators[1].logs("active in term 2").logs("Inst1 joined");
        nodes.redistinto(&["lock", "-n", "k", "true"]).exits(1);

        nodes.instances[0].signal(Signal::KILL);
        nodes.coordinators[1].logs("Inst1 left");
        holder.types("\n").finish().exits(0);
        assert_eq!(waiter.finish().exits(0).stdout.trim(), "holder");
    }
}
