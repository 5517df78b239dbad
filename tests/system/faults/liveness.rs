//! Start order, reconnection, and when a silent peer counts as dead.

use super::ClusterExt;
use redistinto_client::{Error, FailureKind};
use redistinto_testkit::{Cluster, Signal};

const SHORT_LEASE: [&str; 2] = ["--lease-s", "1.5"];
/// Long enough that a busy machine starves no healthy process for all of it.
const LONGER_LEASE: [&str; 2] = ["--lease-s", "3.5"];

#[test]
fn servers_start_in_any_order_and_say_once_that_they_wait() {
    let mut cluster = Cluster::start(&[]);
    cluster.coordinator.signal(Signal::KILL).finish();
    let mut instance = cluster.spawn("instance", &[]);
    instance.logs("waiting for the coordinator");
    let mut planner = cluster.spawn("planner", &["--listen", &cluster.planner_address]);
    planner.logs("waiting for the coordinator");
    // An ESI gives up after two seconds, in which the others have tried many times.
    cluster.spawn("esi", &["--job", "A 1"]).finish().exits(69).says("cannot reach the coordinator");

    cluster.restart_coordinator(&[]);
    instance.prints("joined ");
    cluster.planner_address = planner.line_after("listening on ");
    cluster.esi("GET a\nSET a 1\nSTORE a").finish().exits(0);
    for mut server in [instance, planner] {
        let finished = server.signal(Signal::TERM).finish().exits(0);
        assert_eq!(finished.stderr.matches("waiting for").count(), 1, "{finished:#?}");
    }
}

#[test]
fn a_server_that_still_waits_stops_cleanly() {
    let mut cluster = Cluster::start(&[]);
    cluster.coordinator.signal(Signal::INT).finish().exits(0);
    let planner = cluster.spawn("planner", &["--listen", &cluster.planner_address]);
    for mut server in [planner, cluster.spawn("instance", &[])] {
        server.logs("waiting for").signal(Signal::INT).finish().exits(0);
    }
}

#[test]
fn a_new_coordinator_is_rejoined_and_the_esis_of_the_old_one_end() {
    let mut cluster = Cluster::complete(&[], &["--blocked-keys", "gate"]);
    let mut esi = cluster.esi_after(3, "GET a\nSET a only in memory\nGET gate");
    cluster.restart_coordinator(&[]).logs("Inst1 joined with 1 key");
    esi.finish().exits(69).says("lost the coordinator");
    cluster.planner().logs("joined the coordinator again");
    let status = cluster.ctl("status a");
    assert!(status["value"] == "only in memory" && status["holder"].is_null(), "{status}");
    assert_eq!(cluster.ctl("status gate")["holder"], "console");
}

#[test]
fn a_dead_planner_takes_its_esis_and_their_tokens_along() {
    let mut cluster = Cluster::complete(&[], &["--blocked-keys", "gate"]);
    let mut esi = cluster.esi_after(2, "GET a\nGET gate");
    cluster.planner().signal(Signal::KILL).finish();
    esi.finish().exits(69).says("lost the");
    cluster.start_planner(&[]);
    cluster.esi("GET a\nGET gate").finish().exits(0);
}

#[test]
fn a_frozen_instance_is_dead_and_comes_back_with_its_memory() {
    let mut cluster = Cluster::complete(&LONGER_LEASE, &[]);
    cluster.set("a", "only in memory");
    cluster.instance("Inst1").signal(Signal::STOP);
    cluster.coordinator.logs("it was silent for 3.5s");
    let read = cluster.client().get("a");
    assert!(matches!(&read, Err(Error::Failed(f)) if f.kind == FailureKind::KeyUnreachable));
    cluster.instance("Inst1").signal(Signal::CONT).logs(" again");
    assert_eq!(cluster.get("a").unwrap(), "only in memory");
}

#[test]
fn a_frozen_esi_with_an_order_loses_the_cpu_and_its_tokens() {
    let cluster = Cluster::complete(&LONGER_LEASE, &[]);
    let mut frozen = cluster.esi_after(1, "GET a\nSET a stale\nSTORE a");
    frozen.signal(Signal::STOP);
    let mut successor = cluster.esi("GET a\nSET a new\nSTORE a");
    cluster.ctl("resume");
    successor.finish().exits(0);
    frozen.signal(Signal::CONT).finish().exits(69);
    assert_eq!(cluster.get("a").unwrap(), "new");
}

#[test]
fn a_frozen_planner_loses_its_tokens_and_takes_them_again() {
    let mut cluster = Cluster::complete(&LONGER_LEASE, &["--blocked-keys", "gate"]);
    let mut esi = cluster.esi("GET gate");
    cluster.planner().signal(Signal::STOP);
    cluster.client().lock("gate").unwrap().release().unwrap();
    esi.finish().exits(69);
    cluster.planner().signal(Signal::CONT).logs("joined the coordinator again");
    assert_eq!(cluster.ctl("status gate")["holder"], "console");
}

#[test]
fn a_frozen_coordinator_is_left_and_rejoined() {
    let mut cluster = Cluster::complete(&SHORT_LEASE, &[]);
    cluster.coordinator.signal(Signal::STOP);
    cluster.instance("Inst1").logs("lost the coordinator: it was silent for 1.5s");
    cluster.planner().logs("lost the coordinator: it was silent for 1.5s");
    cluster.coordinator.signal(Signal::CONT);
    cluster.instance("Inst1").logs(" again");
    cluster.planner().logs("joined the coordinator again");
}

#[test]
fn a_delay_or_a_pause_longer_than_the_lease_kills_no_one() {
    let mut delayed =
        Cluster::complete(&[&LONGER_LEASE[..], &["--delay-ms", "5000"]].concat(), &[]);
    let mut paused = Cluster::complete(&LONGER_LEASE, &[]);
    let mut waiting = paused.esi_after(2, "GET a\nSET a 1\nSTORE a");
    delayed.esi("GET a").finish().exits(0);
    paused.ctl("resume");
    waiting.finish().exits(0);
    for cluster in [&mut delayed, &mut paused] {
        let log = cluster.coordinator.signal(Signal::TERM).finish().exits(0).stderr;
        assert!(!log.contains("silent") && !log.contains("left"), "{log}");
    }
}
