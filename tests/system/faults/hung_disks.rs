//! An instance whose disk hangs while its heartbeats go on.

use super::ClusterExt;
use redistinto_testkit::{Cluster, HungDisk, Signal};

const LEASE: [&str; 2] = ["--lease-s", "3"];

#[test]
fn a_hung_write_ends_as_outcome_unknown_and_frees_its_token() {
    let mut cluster = Cluster::with_instance(&LEASE);
    cluster.put("a", "old");
    let disk = HungDisk::attach(cluster.instance("Inst1"));
    cluster.redistinto(&["put", "a", "late"]).exits(69).says("outcome_unknown");
    disk.wait_for_sync();
    // The token is free, and no later write gets in ahead of the hung one.
    cluster.redistinto(&["put", "-w", "0", "a", "early"]).exits(69).says("key_unreachable");
    drop(disk);
    cluster.instance("Inst1").logs(" again");
    assert_eq!(cluster.get("a").unwrap(), "late");
    cluster.put("a", "last");
}

#[test]
fn the_planner_goes_on_and_a_hung_store_does_not_overtake_a_later_one() {
    let mut cluster = Cluster::complete(&LEASE, &[]);
    cluster.put("a", "old");
    cluster.start_instance("Inst2", &[]);
    let disk = HungDisk::attach(cluster.instance("Inst1"));
    let update = |value| format!("GET a\nSET a {value}\nSTORE a");
    cluster.esi(&update("late")).finish().exits(1).says("stdin:3: outcome_unknown");
    cluster.ctl("kill 1");
    cluster.esi(&update("refused")).finish().exits(1).says("key_unreachable");
    cluster.ctl("kill 2");
    cluster.esi(&update("last")).finish().exits(0);
    drop(disk);
    cluster.instance("Inst1").logs(" again");
    assert_eq!(cluster.get("a").unwrap(), "last");
    assert_eq!(cluster.set_aside("Inst1", "a"), ["late"]);
}

#[test]
fn a_reload_of_any_length_is_not_death() {
    let mut cluster = Cluster::start(&LEASE);
    cluster.start_instance("Inst1", &["--dump-interval-s", "0"]);
    cluster.start_planner(&[]);
    cluster.set("a", "only in memory");
    // A new number of entries makes the instance save its values and load them again.
    let disk = HungDisk::attach(cluster.instance("Inst1"));
    cluster.restart_coordinator(&[&LEASE[..], &["--entries", "9"]].concat());
    disk.wait_for_sync();
    // Keep the reload hung for three leases, timed by freezing another instance until it is dropped.
    cluster.start_instance("Frozen", &[]);
    for _ in 0..3 {
        cluster.instance("Frozen").signal(Signal::STOP);
        cluster.coordinator.logs("Frozen left");
        cluster.instance("Frozen").signal(Signal::CONT).logs(" again");
    }
    drop(disk);
    cluster.instance("Inst1").logs(" again");
    assert_eq!(cluster.get("a").unwrap(), "only in memory");
    let log = cluster.instance("Inst1").signal(Signal::TERM).finish().exits(0).stderr;
    assert_eq!(log.matches("lost the coordinator").count(), 1, "{log}");
}
