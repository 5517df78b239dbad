//! A coordinator whose folder is lost, cleared, old or another cluster's.

use super::{ClusterExt, Contents, contents, replace_contents};
use redistinto_testkit::{Cluster, Finished, Signal};

const LEASE: [&str; 2] = ["--lease-s", "3"];
/// The manual's counter.
const COUNT: &str = "n=$(redistinto get invoice --default 0) && redistinto put invoice $((n + 1)) && echo $((n + 1))";

fn count(cluster: &Cluster) -> Finished {
    cluster.redistinto(&["lock", "invoice", "--", "sh", "-c", COUNT])
}

/// `near` is on `Inst1` and `invoice` on `Inst2`, which is stopped. Also returns the coordinator's
/// folder from before `invoice` was written.
fn cluster_with_invoice_unreachable() -> (Cluster, Contents) {
    let mut cluster = Cluster::with_instance(&LEASE);
    cluster.start_instance("Inst2", &[]);
    cluster.put("near", "1");
    let backup = back_up(&mut cluster);
    cluster.put("turn", "of Inst1");
    cluster.put("invoice", "501");
    assert_eq!(cluster.read("data/Inst2/invoice"), "501");
    cluster.stop_instance("Inst2", Signal::TERM).exits(0);
    (cluster, backup)
}

/// Stops the coordinator for a copy of its folder, and waits for the running instances to rejoin.
fn back_up(cluster: &mut Cluster) -> Contents {
    cluster.coordinator.signal(Signal::TERM).finish().exits(0);
    let backup = contents(&cluster.path("data/coordinator"));
    cluster.restart_coordinator(&LEASE);
    cluster.instances.values_mut().for_each(|instance| _ = instance.logs(" again"));
    backup
}

fn restore(cluster: &mut Cluster, backup: &Contents) {
    cluster.coordinator.signal(Signal::KILL).finish();
    replace_contents(&cluster.path("data/coordinator"), backup);
    cluster.restart_coordinator(&LEASE);
}

/// As when a snapshot of the file system is rolled back: the folder does not look like a copy.
fn roll_back(cluster: &mut Cluster, backup: &Contents) {
    cluster.coordinator.signal(Signal::KILL).finish();
    let folder = cluster.path("data/coordinator");
    for file in contents(&folder).keys().filter(|file| !file.ends_with("format.toml")) {
        std::fs::remove_file(folder.join(file)).unwrap();
    }
    for (file, bytes) in backup.iter().filter(|(file, _)| !file.ends_with("format.toml")) {
        std::fs::write(folder.join(file), bytes).unwrap();
    }
    cluster.restart_coordinator(&LEASE);
}

#[track_caller]
fn assert_counter_waits_for_its_instance(cluster: &mut Cluster) {
    cluster.coordinator.logs("Inst1 joined");
    assert_eq!(cluster.get("near").unwrap(), "1");
    count(cluster).exits(69).says("may be on Inst2").says("redistinto forget");
    cluster.redistinto(&["put", "invoice", "1"]).exits(69).says("key_unreachable");
    // What it has learned survives a restart.
    cluster.restart_coordinator(&LEASE).logs("Inst1 joined");
    count(cluster).exits(69).says("may be on Inst2");
    cluster.start_instance("Inst2", &[]);
    assert_eq!(count(cluster).exits(0).stdout, "502\n");
    assert_eq!(cluster.get("unused"), None);
}

#[test]
fn a_counter_does_not_start_over_under_a_coordinator_in_another_directory() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    restore(&mut cluster, &Contents::new());
    assert_counter_waits_for_its_instance(&mut cluster);
}

#[test]
fn a_counter_does_not_start_over_under_a_fresh_coordinator() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    cluster.restart_coordinator(&[&LEASE[..], &["--fresh"]].concat());
    assert_counter_waits_for_its_instance(&mut cluster);
}

#[test]
fn a_fresh_coordinator_awaits_an_instance_that_the_first_to_join_has_never_heard_of() {
    for first in ["Inst1", "Newcomer"] {
        let mut cluster = Cluster::with_instance(&LEASE);
        cluster.stop_instance("Inst1", Signal::TERM);
        cluster.start_instance("Inst2", &[]);
        cluster.put("invoice", "501");
        cluster.instances.clear();
        cluster.restart_coordinator(&["--fresh"]);
        cluster.start_instance(first, &[]);
        count(&cluster).exits(69).says("Inst2");
        cluster.start_instance("Inst2", &[]);
        assert_eq!(count(&cluster).exits(0).stdout, "502\n");
    }
}

#[test]
fn a_fresh_coordinator_and_a_fresh_instance_are_an_empty_cluster_without_the_others() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    cluster.instances.clear();
    cluster.restart_coordinator(&["--fresh"]);
    cluster.start_instance("Inst1", &["--fresh"]);
    assert_eq!(count(&cluster).exits(0).stdout, "1\n");
    cluster.spawn("instance", &["--name", "Inst2"]).finish().exits(2).says("another cluster");
    cluster.start_instance("Inst2", &["--fresh"]);
}

#[test]
fn a_restored_backup_waits_out_the_leases_that_it_knows_nothing_of() {
    let mut cluster = Cluster::start(&LEASE);
    let backup = back_up(&mut cluster);
    let guard = cluster.client().lock("k").unwrap();
    restore(&mut cluster, &backup);
    cluster.redistinto(&["lock", "k", "true"]).exits(0);
    assert!(guard.time_left().is_zero());
}

#[test]
fn a_counter_does_not_start_over_after_a_backup_is_restored() {
    let (mut cluster, backup) = cluster_with_invoice_unreachable();
    restore(&mut cluster, &backup);
    assert_counter_waits_for_its_instance(&mut cluster);
}

#[test]
fn a_counter_does_not_start_over_after_a_snapshot_is_rolled_back() {
    let (mut cluster, backup) = cluster_with_invoice_unreachable();
    roll_back(&mut cluster, &backup);
    assert_counter_waits_for_its_instance(&mut cluster);
}

#[test]
fn a_restored_backup_awaits_every_instance_even_if_the_first_is_as_old() {
    let mut cluster = Cluster::with_instance(&LEASE);
    cluster.start_instance("Inst2", &[]);
    cluster.put("near", "1");
    cluster.stop_instance("Inst1", Signal::TERM);
    cluster.instances.remove("Inst1");
    let backup = back_up(&mut cluster);
    cluster.put("invoice", "501");
    cluster.stop_instance("Inst2", Signal::TERM);
    restore(&mut cluster, &backup);
    cluster.start_instance("Inst1", &[]);
    assert_counter_waits_for_its_instance(&mut cluster);
}

#[test]
fn no_key_is_empty_before_an_instance_has_joined() {
    let mut cluster = Cluster::start(&[]);
    cluster.start_planner(&[]);
    let get = ["get", "invoice", "--default", "0"];
    cluster.redistinto(&get).exits(69).says("no instance has joined");
    assert_eq!(cluster.ctl("status invoice")["reachable"], false);
    cluster.start_instance("Inst1", &[]);
    assert_eq!(cluster.redistinto(&get).exits(0).stdout, "0\n");
    cluster.instances.clear();
    cluster.restart_coordinator(&[]);
    cluster.redistinto(&get).exits(69).says("may be on Inst1");
}

#[test]
fn after_an_ordinary_restart_new_keys_do_not_wait_for_an_instance_that_is_down() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    cluster.coordinator.signal(Signal::TERM).finish();
    std::fs::rename(cluster.path("data/coordinator"), cluster.path("renamed")).unwrap();
    cluster.restart_coordinator(&["--data-dir", "renamed"]).logs("Inst1 joined");
    assert_eq!(cluster.get("new"), None);
    cluster.put("new", "1");
    count(&cluster).exits(69).says("invoice is on Inst2");
}

#[test]
fn giving_up_on_an_instance_is_a_command() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    cluster.redistinto(&["forget", "Inst1"]).exits(1).says("Inst1 is connected");
    cluster.redistinto(&["forget", "Inst3"]).exits(1).says("there are: Inst1, Inst2");
    assert!(cluster.redistinto(&["forget", "Inst2"]).exits(0).stdout.contains("1 key"));
    assert_eq!(count(&cluster).exits(0).stdout, "1\n");
    // The other instances have forgotten it too.
    cluster.restart_coordinator(&["--fresh"]).logs("Inst1 joined");
    assert_eq!(cluster.get("unused"), None);
    // If it does come back, what was written since stands.
    cluster.start_instance("Inst2", &[]);
    assert_eq!(cluster.get("invoice").unwrap(), "1");
    assert_eq!(cluster.set_aside("Inst2", "invoice"), ["501"]);
}

#[test]
fn a_rebuild_ends_when_the_missing_instance_is_forgotten() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    cluster.restart_coordinator(&["--fresh"]).logs("`redistinto forget NAME`: Inst2");
    cluster.redistinto(&["forget", "Inst2"]).exits(0);
    cluster.restart_coordinator(&[]).logs("Inst1 joined");
    assert_eq!(cluster.get("invoice"), None);
}

#[test]
fn an_empty_folder_cannot_stand_in_for_an_awaited_instance() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    cluster.restart_coordinator(&["--fresh"]).logs("Inst1 joined");
    let mut stand_in = cluster.spawn("instance", &["--name", "Inst2", "--mount", "elsewhere"]);
    stand_in.finish().exits(2).says("knows Inst2 with another folder");
    cluster.redistinto(&["get", "invoice"]).exits(69);
}

#[test]
fn the_folders_of_two_clusters_do_not_mix() {
    let (mut other, _) = cluster_with_invoice_unreachable();
    let cluster = Cluster::with_instance(&[]);
    cluster.put("invoice", "7");
    let mount = other.path("data/Inst2");
    let flags = ["--name", "Inst2", "--mount", mount.to_str().unwrap()];
    cluster.spawn("instance", &flags).finish().exits(2).says("belongs to another cluster");
    assert_eq!(cluster.get("invoice").unwrap(), "7");
    other.start_instance("Inst2", &[]);
    assert_eq!(other.get("invoice").unwrap(), "501");
}

#[test]
fn of_two_copies_of_a_moved_key_the_newer_stands_whichever_joins_first() {
    let orders = |record| [["Old", "New"], ["New", "Old"]].map(|order| (record, order));
    for (record, order) in
        ["lost", "before the crash", "before the move"].into_iter().flat_map(orders)
    {
        let mut cluster = Cluster::start(&LEASE);
        cluster.start_instance("Old", &[]);
        cluster.put("a", "old");
        cluster.start_instance("New", &[]);
        let mut backup =
            if record == "before the crash" { back_up(&mut cluster) } else { Contents::new() };
        cluster.start_planner(&[]);
        cluster.crash_instance("Old");
        cluster.esi("GET a\nSET a new").finish().exits(1).says("key_unreachable");
        cluster.ctl("kill 1");
        if record == "before the move" {
            backup = contents(&cluster.path("data/coordinator"));
        }
        cluster.set("a", "new");
        cluster.instances.clear();
        restore(&mut cluster, &backup);
        order.iter().for_each(|name| _ = cluster.start_instance(name, &[]));
        assert_eq!(cluster.get("a").unwrap(), "new", "{record} {order:?}");
        cluster.instance("Old").logs("the old copy is now");
        assert_eq!(cluster.set_aside("Old", "a"), ["old"]);
    }
}

#[test]
fn a_key_written_elsewhere_after_its_delete_outlives_an_old_record_whichever_joins_first() {
    for order in [["Inst1", "Inst2"], ["Inst2", "Inst1"]] {
        let mut cluster = Cluster::with_instance(&LEASE);
        cluster.start_instance("Inst2", &[]);
        cluster.put("invoice", "1");
        // Copied while it runs, so that the instances see no later generation than the copy has.
        let backup = contents(&cluster.path("data/coordinator"));
        cluster.redistinto(&["delete", "invoice"]).exits(0);
        cluster.put("invoice", "501");
        assert_eq!(cluster.read("data/Inst2/invoice"), "501");
        // Frozen, it tells no instance that the other has left.
        cluster.coordinator.signal(Signal::STOP);
        cluster.instances.clear();
        restore(&mut cluster, &backup);
        order.iter().for_each(|name| _ = cluster.start_instance(name, &[]));
        assert_eq!(cluster.get("invoice").as_deref(), Some("501"), "{order:?}");
    }
}

#[test]
fn no_key_moves_during_a_rebuild() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    cluster.coordinator.signal(Signal::TERM).finish();
    let backup = contents(&cluster.path("data/coordinator"));
    restore(&mut cluster, &backup);
    cluster.coordinator.logs("Inst1 joined");
    cluster.start_planner(&[]);
    for (esi, why) in [(1, "is on Inst2"), (2, "may be on Inst2")] {
        cluster.esi("GET invoice\nSET invoice 1").finish().exits(1).says(why);
        cluster.ctl(&format!("kill {esi}"));
    }
    cluster.start_instance("Inst2", &[]);
    assert_eq!(cluster.get("invoice").unwrap(), "501");
}

#[test]
fn a_copy_whose_placement_was_lost_does_not_come_back_after_a_delete() {
    let (mut cluster, _) = cluster_with_invoice_unreachable();
    // What a write leaves behind if the coordinator loses power before its record is synced.
    cluster.write("data/Inst2/k", "unconfirmed");
    cluster.restart_coordinator(&LEASE).logs("Inst1 joined");
    cluster.put("k", "confirmed");
    cluster.redistinto(&["delete", "k"]).exits(0);
    cluster.start_instance("Inst2", &[]);
    assert_eq!(cluster.get("k"), None);
}

#[test]
fn a_coordinator_that_learns_of_a_lost_run_waits_out_its_leases() {
    let mut cluster = Cluster::with_instance(&["--lease-s", "3600"]);
    cluster.put("a", "1");
    restore(&mut cluster, &Contents::new());
    cluster.coordinator.logs("Inst1 joined");
    assert!(cluster.redistinto(&["locks"]).stdout.contains("clients that are not on record"));
    let mut waiter = cluster.spawn("redistinto", &["lock", "a", "--", "true"]);
    redistinto_testkit::eventually("the request is queued", || {
        assert!(waiter.is_running(), "it was granted a token that may still be held");
        cluster.redistinto(&["locks"]).stdout.contains("before the restart").then_some(())
    });
}
