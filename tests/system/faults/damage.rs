//! Damaged folders, harmless torn writes, and folders of a newer format.

use super::{ClusterExt, Contents, contents, replace_contents};
use redistinto_testkit::{Cluster, Finished, Signal};
use std::{fs, path::Path};

/// Each server with its folder under `data/`.
pub const SERVERS: [(&str, &str); 2] = [("coordinator", "coordinator"), ("instance", "Inst1")];
const FORMAT: &str = ".redistinto/format.toml";

/// Starts a server on these files, and expects a refusal that changes none of them.
#[track_caller]
pub fn refused(cluster: &Cluster, server: &str, files: &Contents, flags: &[&str]) -> Finished {
    let (folder, port) = (cluster.path("tried"), Cluster::any_port());
    replace_contents(&folder, files);
    let place = match server {
        "coordinator" => &["--data-dir", "tried", "--listen", &port][..],
        _ => &["--mount", "tried"],
    };
    // A server that did accept the folder stops at once, and exits 0.
    let finished = cluster.spawn(server, &[place, flags, &["--lifeline"]].concat()).finish();
    let after = contents(&folder);
    let changed =
        files.keys().chain(after.keys()).find(|path| files.get(*path) != after.get(*path));
    assert_eq!(changed, None, "{finished:#?}");
    assert!(!finished.stderr.contains("--fresh"), "{finished:#?}");
    finished.exits(2).says("\"tried")
}

/// Expects a refusal with each file of the store in turn missing, cut short and garbled.
pub fn damage_to_any_file_is_refused(cluster: &Cluster, server: &str, whole: &Contents) {
    // The count of synced commits is only a cross-check, and the lock file is empty.
    let matters = |path: &&Path| {
        path.starts_with(".redistinto") && !path.ends_with("synced") && !path.ends_with("lock")
    };
    for path in whole.keys().map(AsRef::as_ref).filter(matters) {
        let bytes = &whole[path];
        let used = &bytes[..bytes.iter().rposition(|&byte| byte != 0).unwrap()];
        let garbled = used.iter().map(|byte| byte ^ 0x55).collect();
        for damaged in [None, Some(vec![]), Some(used[..used.len() / 8].to_vec()), Some(garbled)] {
            eprintln!("{server}: {path:?} with {:?} bytes", damaged.as_ref().map(Vec::len));
            let mut files = whole.clone();
            files.remove(path);
            files.extend(damaged.map(|bytes| (path.to_owned(), bytes)));
            refused(cluster, server, &files, &[]).says("is damaged").says("tried/.redistinto");
        }
    }
}

/// Zeroes 512 bytes in the middle of the store's one run of the letter `letter`.
pub fn tear(files: &mut Contents, letter: u8) {
    let stored = files.iter_mut().filter(|(path, _)| path.starts_with(".redistinto"));
    let mut runs = stored.filter_map(|(_, bytes)| {
        let start = bytes.windows(900).position(|run| run.iter().all(|&byte| byte == letter))?;
        Some(&mut bytes[start + 200..][..512])
    });
    runs.next().expect("the store holds that value").fill(0);
}

fn files_of(cluster: &Cluster, folder: &str) -> Contents {
    contents(&cluster.path(&format!("data/{folder}")))
}

/// A cluster that has stored `a`, and whose servers have then got this signal.
fn stopped_by(signal: Signal) -> Cluster {
    let mut cluster = Cluster::with_instance(&[]);
    cluster.put("a", &"a".repeat(2000));
    cluster.stop_instance("Inst1", signal);
    cluster.coordinator.signal(signal).finish();
    cluster
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_untouched() {
    let cluster = stopped_by(Signal::TERM);
    for (server, folder) in SERVERS {
        let mut files = files_of(&cluster, folder);
        files.insert(FORMAT.into(), "format = 3\n".into());
        for flags in [&[][..], &["--fresh"]] {
            refused(&cluster, server, &files, flags)
                .says("is in format 3, and this release reads format 2");
        }
    }
}

#[test]
fn damage_to_any_file_is_refused_by_name_and_left_untouched() {
    for cluster in [Signal::TERM, Signal::KILL].map(stopped_by) {
        for (server, folder) in SERVERS {
            damage_to_any_file_is_refused(&cluster, server, &files_of(&cluster, folder));
        }
    }
}

#[test]
fn damage_inside_a_value_is_refused_and_a_fresh_start_sets_it_aside() {
    let mut cluster = stopped_by(Signal::TERM);
    let mut files = files_of(&cluster, "Inst1");
    tear(&mut files, b'a');
    refused(&cluster, "instance", &files, &[]).says("does not match its checksum");
    cluster.restart_coordinator(&[]);
    cluster.start_instance("Inst1", &["--mount", "tried", "--fresh"]).logs("old state is now in");
    assert_eq!(cluster.get("a"), None);
}

#[test]
fn another_folders_store_is_refused() {
    let [ours, theirs] = [Signal::TERM; 2].map(stopped_by);
    let mut files = files_of(&theirs, "Inst1");
    files.insert(FORMAT.into(), fs::read(ours.path("data/Inst1").join(FORMAT)).unwrap());
    refused(&ours, "instance", &files, &[]).says("another folder's store");
}

#[test]
fn a_torn_write_is_dropped_unless_it_was_confirmed() {
    let mut cluster = Cluster::with_instance(&[]);
    cluster.put("a", "confirmed");
    let before = files_of(&cluster, "Inst1");
    cluster.put("a", &"t".repeat(20_000));
    cluster.crash_instance("Inst1");
    let mut files = files_of(&cluster, "Inst1");
    tear(&mut files, b't');
    refused(&cluster, "instance", &files, &[]).says("lacks writes that it had confirmed");

    // Had the power failed during that write's sync, nothing after the sync would have happened.
    files.extend(before.into_iter().filter(|(path, _)| path.ends_with("synced") || path == "a"));
    replace_contents(&cluster.path("data/Inst1"), &files);
    cluster.start_instance("Inst1", &[]).logs("0 files differed");
    assert_eq!(cluster.get("a").unwrap(), "confirmed");
}

#[test]
fn a_garbled_count_of_synced_commits_does_not_stop_the_store_from_opening() {
    let mut cluster = stopped_by(Signal::KILL);
    for (path, bytes) in contents(cluster.dir()).iter().filter(|file| file.0.ends_with("synced")) {
        fs::write(cluster.dir().join(path), vec![0x55; bytes.len()]).unwrap();
    }
    cluster.restart_coordinator(&[]).logs("which is garbled");
    cluster.start_instance("Inst1", &[]).logs("which is garbled");
    assert_eq!(cluster.get("a").unwrap().len(), 2000);
}
