//! Folders of format 1. `tests/data/README.md` says what they hold.

use super::damage::{SERVERS, damage_to_any_file_is_refused, refused, tear};
use super::{ClusterExt, Contents, contents, replace_contents};
use redistinto_testkit::{Cluster, Signal, root};
use std::fs::{self, File};
use std::path::Path;

const SYNCED: &str = ".redistinto/synced";

fn fixture(folder: &str) -> Contents {
    contents(&root().join("tests/data").join(folder))
}

/// A cluster whose `data/` holds these files, with its coordinator started on them.
fn cluster_on(files: &Contents) -> Cluster {
    let mut cluster = Cluster::start(&["--data-dir", "unused"]);
    replace_contents(&cluster.path("data"), files);
    for journal in files.keys().filter(|path| path.ends_with("1.jnl")) {
        let journal = File::options().write(true).open(cluster.path("data").join(journal));
        journal.unwrap().set_len(64 << 20).unwrap();
    }
    cluster.restart_coordinator(&[]);
    cluster
}

/// The one folder that a server has set aside, as a path from the cluster's folder.
fn only_set_aside(cluster: &Cluster, folder: &str) -> String {
    let parent = format!("data/{folder}/.redistinto/set-aside");
    let mut names = fs::read_dir(cluster.path(&parent)).unwrap().map(|e| e.unwrap().file_name());
    let (Some(name), None) = (names.next(), names.next()) else { panic!("not one in {parent}") };
    format!("{parent}/{}", name.display())
}

#[track_caller]
fn assert_has_the_crashed_folders_values(cluster: &Cluster) {
    let values = ["table", "changed", "empty", "long", "last"].map(|key| cluster.get(key).unwrap());
    assert_eq!(values, ["from a table", "new", "", &"x".repeat(1000), "confirmed last"]);
    assert_eq!(cluster.get("removed"), None);
}

#[test]
fn folders_of_format_1_still_open_whole() {
    let mut cluster = cluster_on(&fixture("format-1"));
    cluster.coordinator.logs("from format 1 to format 2").logs("Inst1 (3 keys), Inst2 (1 key)");
    cluster.start_instance("Inst1", &[]).logs("after a clean stop").logs("0 files differed");
    cluster.start_instance("Inst2", &[]).logs("after a crash").logs("0 files differed");
    let values = ["menu", "a/b", "moved", "lines"].map(|key| cluster.get(key).unwrap());
    assert_eq!(values, ["caña fría", "slash", "new", "one\ntwo\n"]);
    assert_eq!(cluster.set_aside("Inst2", "moved"), ["old"]);
    cluster.put("menu", "still writable");
    assert!(cluster.read("data/Inst1/.redistinto/format.toml").starts_with("format = 2\n"));
    cluster.crash_instance("Inst1");
    cluster.start_instance("Inst1", &[]);
    assert_eq!(cluster.get("menu").unwrap(), "still writable");
}

#[test]
fn crashed_folders_of_format_1_still_open_whole() {
    let mut cluster = cluster_on(&fixture("format-1-crashed"));
    cluster.start_instance("Inst1", &[]).logs("after a crash").logs("0 files differed");
    assert_has_the_crashed_folders_values(&cluster);
    let fence = cluster.redistinto(&["lock", "held", "--", "printenv", "REDISTINTO_FENCE"]);
    assert!(fence.exits(0).stdout.trim().parse::<u64>().unwrap() > 1798899769359095);
}

#[test]
fn the_old_stores_are_set_aside_and_still_open() {
    let mut cluster = cluster_on(&fixture("format-1"));
    cluster.start_instance("Inst1", &[]).logs("the store of format 1 is now in");
    cluster.put("menu", "after the migration");
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    let [coordinator, instance] = SERVERS.map(|(_, folder)| only_set_aside(&cluster, folder));
    let format = cluster.read(&format!("{instance}/.redistinto/format.toml"));
    assert_eq!(format.as_bytes(), fixture("format-1/Inst1")[Path::new(".redistinto/format.toml")]);
    cluster.restart_coordinator(&["--data-dir", &coordinator]).logs("Inst1 (3 keys)");
    cluster.start_instance("Inst1", &["--mount", &instance]).logs("recovered 3 keys");
    assert_eq!(cluster.get("menu").unwrap(), "caña fría");
    assert_eq!(cluster.read(&format!("{instance}/menu")), "caña fría");
}

/// `scripts/migration-test` kills a migration at each of its system calls.
#[test]
fn a_migration_that_was_cut_short_is_finished() {
    let mut cluster = cluster_on(&fixture("format-1-crashed"));
    cluster.start_instance("Inst1", &[]);
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    let (old, new) = (fixture("format-1-crashed/Inst1"), contents(&cluster.path("data/Inst1")));
    // Each step renames something into place, or out of it.
    let mut files = old;
    let database = new.iter().filter(|(path, _)| path.starts_with(".redistinto/db"));
    files
        .extend(database.map(|(path, bytes)| (rename(path, "db", "unfinished/db"), bytes.clone())));
    let format = &new[Path::new(".redistinto/format.toml")];
    files.insert(".redistinto/unfinished/format.toml".into(), format.clone());
    for (from, to) in [
        ("nothing", "yet"),
        ("unfinished/db", "db"),
        ("unfinished/format.toml", "format.toml"),
        ("synced", "format-1/synced"),
        ("store", "format-1/store"),
    ] {
        let (moved, mut kept): (Contents, Contents) =
            files.into_iter().partition(|(path, _)| rename(path, from, to) != *path);
        kept.extend(moved.into_iter().map(|(path, bytes)| (rename(&path, from, to), bytes)));
        files = kept;
        replace_contents(&cluster.path("data/Inst1"), &files);
        cluster.start_instance("Inst1", &[]).logs("the store of format 1 is now in");
        assert_has_the_crashed_folders_values(&cluster);
        cluster.crash_instance("Inst1");
        let left = fs::read_dir(cluster.path("data/Inst1/.redistinto")).unwrap();
        let mut left: Vec<_> = left.map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["db", "format.toml", "set-aside"], "after {to}");
    }
}

/// What `path` becomes when `from` is renamed to `to`, both in the hidden folder.
fn rename(path: &Path, from: &str, to: &str) -> std::path::PathBuf {
    let hidden = Path::new(".redistinto");
    let rest = path.strip_prefix(hidden.join(from));
    rest.map_or(path.into(), |rest| hidden.join(to).join(rest).components().collect())
}

#[test]
fn a_torn_write_in_format_1_is_dropped_unless_it_was_confirmed() {
    let mut cluster = cluster_on(&fixture("format-1-crashed"));
    let mut files = fixture("format-1-crashed/Inst1");
    tear(&mut files, b'x');
    refused(&cluster, "instance", &files, &[]).says("lacks writes that it had confirmed");
    let synced = files.remove(Path::new(SYNCED)).unwrap();
    refused(&cluster, "instance", &files, &[]).says("is damaged");

    // As if `long` and `last` had never been confirmed.
    let synced = u64::from_be_bytes(synced.try_into().unwrap()) - 2;
    files.insert(SYNCED.into(), synced.to_be_bytes().into());
    replace_contents(&cluster.path("data/Inst1"), &files);
    cluster.start_instance("Inst1", &[]).logs("recovered 3 keys");
    assert_eq!(["changed", "empty"].map(|key| cluster.get(key).unwrap()), ["new", ""]);
}

#[test]
fn a_garbled_count_of_synced_commits_does_not_stop_the_migration() {
    let mut files = fixture("format-1-crashed");
    for (_, folder) in SERVERS {
        files.insert(Path::new(folder).join(SYNCED), vec![0x55; 8]);
    }
    let mut cluster = cluster_on(&files);
    cluster.start_instance("Inst1", &[]);
    assert_has_the_crashed_folders_values(&cluster);
}

#[test]
fn damage_to_format_1_is_refused_by_name_and_left_untouched() {
    let cluster = Cluster::start(&[]);
    for (server, folder) in SERVERS {
        damage_to_any_file_is_refused(&cluster, server, &fixture(&format!("format-1/{folder}")));
    }
    let mut files = fixture("format-1-crashed/Inst1");
    files.get_mut(Path::new(".redistinto/store/keyspaces/1/tables/1")).unwrap()[60] ^= 1;
    refused(&cluster, "instance", &files, &[]).says("is damaged");
}

#[test]
fn another_folders_store_of_format_1_is_refused() {
    let mut files = fixture("format-1/Inst2");
    let format = Path::new(".redistinto/format.toml");
    files.insert(format.into(), fixture("format-1/Inst1")[format].clone());
    refused(&Cluster::start(&[]), "instance", &files, &[]).says("another folder's store");
}
