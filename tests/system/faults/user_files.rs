//! Files that a user wrote are never destroyed, and only edits made during a stop count.

use super::{ClusterExt, contents};
use redistinto_testkit::{Cluster, Signal};
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;

/// A coordinator, and a folder for `Inst1` that holds these files.
fn seeded(flags: &[&str], files: &[&str]) -> Cluster {
    let cluster = Cluster::start(flags);
    fs::create_dir_all(cluster.path("data/Inst1")).unwrap();
    for name in files {
        cluster.write(&format!("data/Inst1/{name}"), "mine");
    }
    cluster
}

fn is_private(path: PathBuf) -> bool {
    path.metadata().unwrap().mode() & 0o077 == 0
}

#[test]
fn a_seeded_file_is_set_aside_once_when_its_key_is_written_even_after_restarts() {
    let keys = ["now", "after-a-stop", "after-a-crash"];
    let mut cluster = seeded(&[], &keys);
    cluster.start_instance("Inst1", &[]);
    for (written, signal) in [(1, Signal::TERM), (2, Signal::KILL), (3, Signal::TERM)] {
        for value in ["mine", "first", "second"] {
            keys[..written].iter().for_each(|key| cluster.put(key, value));
        }
        cluster.stop_instance("Inst1", signal);
        cluster.start_instance("Inst1", &[]).logs("0 files differed");
    }
    for key in keys {
        assert_eq!(cluster.set_aside("Inst1", key), ["mine"], "{key}");
        assert_eq!(cluster.read(&format!("data/Inst1/{key}")), "second");
    }
}

#[test]
fn dropping_a_value_deletes_only_a_file_that_the_instance_wrote() {
    let mut cluster = seeded(&["--entries", "1", "--evicted", "drop"], &["seeded"]);
    cluster.start_instance("Inst1", &[]);
    cluster.put("edited", "1");
    cluster.write("data/Inst1/edited", "mine");
    cluster.put("untouched", "2");
    cluster.put("last", "3");
    for (key, kept) in [("seeded", &["mine"][..]), ("edited", &["mine"]), ("untouched", &[])] {
        assert!(cluster.get(key).is_none() && !cluster.path(&format!("data/Inst1/{key}")).exists());
        assert_eq!(cluster.set_aside("Inst1", key), kept, "{key}");
    }
}

#[test]
fn a_file_added_edited_or_replaced_while_the_instance_runs_is_set_aside_by_the_next_write() {
    let cluster = Cluster::with_instance(&[]);
    ["edited", "replaced"].into_iter().for_each(|key| cluster.put(key, "ours"));
    cluster.write("data/Inst1/added", "mine");
    cluster.write("data/Inst1/edited", "mine");
    fs::rename(cluster.write("draft", "mine"), cluster.path("data/Inst1/replaced")).unwrap();
    for key in ["added", "edited", "replaced"] {
        cluster.put(key, "new");
        assert_eq!(cluster.read(&format!("data/Inst1/{key}")), "new");
        assert_eq!(cluster.set_aside("Inst1", key), ["mine"], "{key}");
    }
}

#[test]
fn a_write_changes_no_other_hard_link() {
    let mut cluster = seeded(&[], &[]);
    fs::hard_link(cluster.write("notes", "mine"), cluster.path("data/Inst1/seeded")).unwrap();
    cluster.start_instance("Inst1", &[]);
    cluster.put("ours", "backed up");
    fs::hard_link(cluster.path("data/Inst1/ours"), cluster.path("backup")).unwrap();
    for key in ["seeded", "ours"] {
        cluster.put(key, "new");
        assert_eq!(cluster.read(&format!("data/Inst1/{key}")), "new");
    }
    assert_eq!([cluster.read("notes"), cluster.read("backup")], ["mine", "backed up"]);
}

#[test]
fn the_instances_own_files_are_private_and_never_set_aside() {
    // With one entry, each SET pushes the other key to the store, ahead of its file.
    let mut cluster = Cluster::complete(&["--entries", "1"], &[]);
    cluster.put("a", "a longer value");
    for (key, value) in [("a", "1"), ("b", "2"), ("a", "3"), ("b", "4")] {
        cluster.set(key, value);
    }
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    assert_eq!([cluster.read("data/Inst1/a"), cluster.read("data/Inst1/b")], ["3", "4"]);
    assert!(
        cluster.set_aside("Inst1", "a").is_empty() && cluster.set_aside("Inst1", "b").is_empty()
    );
    assert!(is_private(cluster.path("data/Inst1/a")));
    assert!(is_private(cluster.path("data/coordinator/operations.log")));
}

#[test]
fn what_is_done_to_the_files_while_the_instance_runs_does_not_count() {
    let mut cluster = Cluster::with_instance(&[]);
    let keys = ["removed", "emptied", "edited"];
    keys.into_iter().for_each(|key| cluster.put(key, "ours"));
    fs::remove_file(cluster.path("data/Inst1/removed")).unwrap();
    cluster.write("data/Inst1/emptied", "");
    cluster.write("data/Inst1/edited", "mine");
    cluster.write("data/Inst1/added", "mine");
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);

    cluster.start_instance("Inst1", &[]).logs("after a clean stop");
    assert_eq!(keys.map(|key| cluster.get(key).unwrap_or_default()), ["ours"; 3]);
    assert_eq!(cluster.get("added"), None);
    assert_eq!(["edited", "added"].map(|key| cluster.set_aside("Inst1", key)), [["mine"]; 2]);
}

#[test]
fn an_edit_during_a_stop_loses_neither_the_old_value_nor_the_edited_file() {
    let mut cluster = Cluster::with_instance(&[]);
    ["edited", "removed"].into_iter().for_each(|key| cluster.put(key, "old"));
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.write("data/Inst1/edited", "mine");
    fs::remove_file(cluster.path("data/Inst1/removed")).unwrap();

    cluster.start_instance("Inst1", &[]);
    assert_eq!(["edited", "removed"].map(|key| cluster.set_aside("Inst1", key)), [["old"]; 2]);
    let aside = cluster.path("data/Inst1/.redistinto/set-aside");
    let mut copies = contents(&aside).into_keys().filter(|path| path.ends_with("removed"));
    assert!(is_private(aside.join(copies.next().unwrap())));
    cluster.put("edited", "new");
    assert_eq!(cluster.set_aside("Inst1", "edited"), ["old", "mine"]);
}

#[test]
fn a_fresh_start_keeps_every_file() {
    let mut cluster = seeded(&[], &["notes", "two words"]);
    cluster.start_instance("Inst1", &["--fresh"]);
    cluster.put("notes", "new");
    assert_eq!(cluster.set_aside("Inst1", "notes"), ["mine"]);
    assert_eq!(cluster.read("data/Inst1/two words"), "mine");
}

#[test]
fn a_kill_during_the_first_start_keeps_the_seeded_files_as_keys() {
    let names: Vec<_> = (0..500).map(|number| format!("k{number}")).collect();
    let mut cluster = seeded(&[], &names.iter().map(String::as_str).collect::<Vec<_>>());
    // The instance is killed as soon as its store exists, and again as soon as it has imported.
    let mut first = cluster.spawn("instance", &[]);
    let format = cluster.path("data/Inst1/.redistinto/format.toml");
    while !format.exists() {
        assert!(first.is_running());
        std::thread::yield_now();
    }
    first.signal(Signal::KILL).finish();
    let mut second = cluster.spawn("instance", &[]);
    second.logs("recovered 500 keys").signal(Signal::KILL).finish();
    cluster.start_instance("Inst1", &[]).logs("recovered 500 keys");
    assert_eq!(cluster.get("k499").unwrap(), "mine");
}

#[test]
fn a_users_files_with_the_operations_logs_names_are_set_aside() {
    let mut cluster = Cluster::complete(&[], &[]);
    let [log, previous] = ["", ".1"].map(|end| format!("data/coordinator/operations.log{end}"));
    let restart_and_set = |cluster: &mut Cluster, key: &str| {
        cluster.restart_coordinator(&[]).logs("Inst1 joined");
        cluster.start_planner(&[]);
        cluster.set(key, "1");
        // The coordinator has written the lines of earlier turns by the time it answers this.
        cluster.get(key);
    };
    fs::remove_file(cluster.path(&log)).unwrap();
    symlink(cluster.write("outside", "mine"), cluster.path(&log)).unwrap();
    restart_and_set(&mut cluster, "a");
    assert_eq!(cluster.read("outside"), "mine");

    cluster.write(&log, "mine");
    cluster.write(&previous, "mine too");
    restart_and_set(&mut cluster, "b");
    // Two rotations: the first finds the user's file, and the second a log, which it replaces.
    for (key, rotated) in [("c", "GET b"), ("d", "GET c")] {
        File::options().write(true).open(cluster.path(&log)).unwrap().set_len(1 << 30).unwrap();
        restart_and_set(&mut cluster, key);
        File::options().write(true).open(cluster.path(&previous)).unwrap().set_len(200).unwrap();
        assert!(cluster.read(&previous).contains(rotated));
    }
    assert_eq!(cluster.set_aside("coordinator", "operations.log"), ["mine"]);
    assert_eq!(cluster.set_aside("coordinator", "operations.log.1"), ["mine too"]);
}
