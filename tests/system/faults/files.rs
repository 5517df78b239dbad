//! The key files: when they are written, and whether they or the store win at a start.

use super::ClusterExt;
use redistinto_testkit::{Cluster, Signal, eventually};
use std::fs;
use std::os::unix::fs::symlink;

#[test]
fn either_signal_stops_each_server_cleanly_and_dumps() {
    for signal in [Signal::INT, Signal::TERM] {
        // The second value pushes the first out of memory.
        let mut cluster = Cluster::start(&["--entries", "1"]);
        cluster.start_instance("Inst1", &["--dump-interval-s", "0"]);
        cluster.start_planner(&[]);
        cluster.set("a", "evicted");
        cluster.set("b", "in memory");
        assert!(!cluster.path("data/Inst1/b").exists());
        cluster.stop_instance("Inst1", signal).exits(0);
        cluster.planner().signal(signal).finish().exits(0);
        cluster.coordinator.signal(signal).finish().exits(0);
        assert_eq!(
            ["a", "b"].map(|key| cluster.read(&format!("data/Inst1/{key}"))),
            ["evicted", "in memory"]
        );

        cluster.restart_coordinator(&[]);
        cluster.start_instance("Inst1", &[]).logs("recovered 2 keys").logs("after a clean stop");
        assert_eq!(cluster.get("a").unwrap(), "evicted");
    }
}

#[test]
fn the_periodic_dump_makes_a_set_survive_a_crash() {
    let mut cluster = Cluster::start(&[]);
    cluster.start_instance("Inst1", &["--dump-interval-s", "0.05"]);
    cluster.start_planner(&[]);
    for value in ["first", "second"] {
        cluster.set("a", value);
        eventually("the value is dumped", || {
            cluster.get("a");
            fs::read_to_string(cluster.path("data/Inst1/a")).ok().filter(|file| file == value)
        });
    }
    cluster.crash_instance("Inst1");
    cluster.start_instance("Inst1", &[]);
    assert_eq!(cluster.get("a").unwrap(), "second");
}

#[test]
fn after_a_clean_stop_the_files_count() {
    let mut cluster = Cluster::with_instance(&[]);
    ["edited", "removed", "kept"].into_iter().for_each(|key| cluster.put(key, "old"));
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.write("data/Inst1/edited", "new\n");
    cluster.write("data/Inst1/a%2Fb", "added");
    cluster.write("data/Inst1/empty", "");
    fs::remove_file(cluster.path("data/Inst1/removed")).unwrap();

    // The second start follows a crash, so it shows that the store imported every edit.
    for said in ["4 files differed", "0 files differed"] {
        cluster.start_instance("Inst1", &[]).logs("recovered 4 keys").logs(said);
        let values = ["edited", "a/b", "empty", "kept", "removed"].map(|key| cluster.get(key));
        let expected = [Some("new\n"), Some("added"), Some(""), Some("old"), None];
        assert_eq!(values.each_ref().map(Option::as_deref), expected);
        cluster.crash_instance("Inst1");
    }
}

#[test]
fn files_that_were_there_before_the_first_start_count() {
    let mut cluster = Cluster::start(&[]);
    fs::create_dir_all(cluster.path("data/Inst1")).unwrap();
    cluster.write("data/Inst1/menu", "soup");
    cluster.start_instance("Inst1", &[]);
    assert_eq!(cluster.get("menu").unwrap(), "soup");
}

#[test]
fn a_file_that_can_be_no_key_or_value_is_skipped_and_never_lost() {
    let mut cluster = Cluster::with_instance(&[]);
    cluster.put("stored", "value");
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    let outside = cluster.write("outside", "private");
    cluster.write("data/Inst1/two words", "x");
    cluster.write("data/Inst1/binary", b"\xff");
    cluster.write("data/Inst1/stored", b"\xfe");
    cluster.write("data/Inst1/huge", "x".repeat((1 << 20) + 1));
    fs::create_dir(cluster.path("data/Inst1/folder")).unwrap();
    symlink(&outside, cluster.path("data/Inst1/link")).unwrap();

    let instance = cluster.start_instance("Inst1", &[]);
    for warning in ["can be no key's", "not UTF-8", "not a plain file", "1 MiB", "it is a link"] {
        instance.logs(warning);
    }
    assert_eq!([cluster.get("stored").unwrap(), cluster.read("data/Inst1/stored")], ["value"; 2]);
    for key in ["binary", "folder", "huge", "link"] {
        assert_eq!(cluster.get(key), None);
        cluster.put(key, "written");
        assert_eq!(cluster.read(&format!("data/Inst1/{key}")), "written");
    }
    assert_eq!([cluster.read("outside"), cluster.read("data/Inst1/two words")], ["private", "x"]);
    for key in ["binary", "huge", "stored"] {
        assert_eq!(cluster.set_aside("Inst1", key).len(), 1, "{key}");
    }
}

#[test]
fn what_is_put_in_a_files_place_while_the_instance_runs_is_set_aside() {
    let mut cluster = Cluster::with_instance(&[]);
    symlink(cluster.write("outside", "private"), cluster.path("data/Inst1/link")).unwrap();
    fs::create_dir(cluster.path("data/Inst1/folder")).unwrap();
    cluster.write("data/Inst1/folder/notes", "mine");
    for key in ["link", "folder"] {
        cluster.put(key, "written");
        assert_eq!(cluster.read(&format!("data/Inst1/{key}")), "written");
    }
    assert_eq!(cluster.read("outside"), "private");
    assert_eq!(cluster.set_aside("Inst1", "notes"), ["mine"]);
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
}

#[test]
fn after_a_crash_the_store_counts_and_what_differed_is_set_aside() {
    let mut cluster = Cluster::with_instance(&[]);
    ["torn", "missing"].into_iter().for_each(|key| cluster.put(key, "whole value"));
    // An earlier clean stop must not make the files count after a later crash.
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.start_instance("Inst1", &[]);
    cluster.crash_instance("Inst1");
    cluster.write("data/Inst1/torn", "whole\0\0");
    cluster.write("data/Inst1/stray", "never written");
    fs::remove_file(cluster.path("data/Inst1/missing")).unwrap();

    cluster
        .start_instance("Inst1", &[])
        .logs("after a crash, so the store counts; 3 files differed");
    for key in ["torn", "missing"] {
        let file = cluster.read(&format!("data/Inst1/{key}"));
        assert_eq!([cluster.get(key).unwrap(), file], ["whole value"; 2]);
    }
    assert!(cluster.get("stray").is_none() && !cluster.path("data/Inst1/stray").exists());
    assert_eq!(cluster.set_aside("Inst1", "torn"), ["whole\0\0"]);
    assert_eq!(cluster.set_aside("Inst1", "stray"), ["never written"]);
}

#[test]
fn a_dropped_value_does_not_return_after_a_crash() {
    let mut cluster = Cluster::with_instance(&["--entries", "1", "--evicted", "drop"]);
    cluster.put("a", "dropped");
    cluster.put("b", "kept");
    cluster.crash_instance("Inst1");
    cluster.start_instance("Inst1", &[]);
    assert_eq!([cluster.get("a"), cluster.get("b")], [None, Some("kept".into())]);
}

/// Enough files for several threads to read them.
#[test]
fn every_change_among_many_files_is_taken_over() {
    let mut cluster = Cluster::start(&[]);
    let file = |cluster: &Cluster, number: u32| cluster.path(&format!("data/Inst1/k{number}"));
    fs::create_dir_all(cluster.path("data/Inst1")).unwrap();
    (100..1100).for_each(|number| fs::write(file(&cluster, number), "old").unwrap());
    cluster.start_instance("Inst1", &[]).logs("recovered 1000 keys");
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    // `k0` sorts before every stored key, and `k9999` after.
    for number in [0, 500, 9999] {
        fs::write(file(&cluster, number), "new").unwrap();
    }
    fs::remove_file(file(&cluster, 700)).unwrap();
    cluster.start_instance("Inst1", &[]).logs("recovered 1001 keys").logs("4 files differed");
    let values =
        ["k0", "k500", "k9999", "k700", "k701"].map(|key| cluster.get(key).unwrap_or_default());
    assert_eq!(values, ["new", "new", "new", "", "old"]);
}

#[test]
fn a_keys_file_may_be_moved_away_between_writes() {
    let cluster = Cluster::with_instance(&[]);
    cluster.put("busy", "old");
    fs::rename(cluster.path("data/Inst1/busy"), cluster.path("backup")).unwrap();
    cluster.put("busy", "new");
    assert_eq!([cluster.read("data/Inst1/busy"), cluster.read("backup")], ["new", "old"]);
}
