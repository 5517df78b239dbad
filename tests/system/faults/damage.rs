//! Folders of this format, of a newer one, and damaged ones.

use super::{Contents, Shortcuts, contents, lay_out};
use redistinto_testkit::{Cluster, Finished, Signal, root};
use std::{fs, path::Path};

/// Each server with its folder under `data/`.
const SERVERS: [(&str, &str); 2] = [("coordinator", "coordinator"), ("instance", "Inst1")];

/// See `tests/data/README.md`.
fn format_1(folder: &str) -> Contents {
    contents(&root().join("tests/data/format-1").join(folder))
}

/// Starts a server on these files, and expects a refusal that changes none of them.
#[track_caller]
fn refused(cluster: &Cluster, server: &str, files: &Contents) -> Finished {
    let (folder, port) = (cluster.path("tried"), Cluster::any_port());
    lay_out(&folder, files);
    let flags = match server {
        "coordinator" => &["--data-dir", "tried", "--listen", &port][..],
        _ => &["--mount", "tried"],
    };
    // A server that did accept the folder stops at once, and exits 0.
    let finished = cluster.spawn(server, &[flags, &["--lifeline"]].concat()).finish();
    let after = contents(&folder);
    let changed =
        files.keys().chain(after.keys()).find(|path| files.get(*path) != after.get(*path));
    assert_eq!(changed, None, "{finished:#?}");
    finished.exits(2).says("tried/.redistinto").says("--fresh")
}

#[test]
fn folders_of_format_1_still_open_whole() {
    let mut cluster = Cluster::start(&["--data-dir", "unused"]);
    for folder in ["coordinator", "Inst1", "Inst2"] {
        lay_out(&cluster.path(&format!("data/{folder}")), &format_1(folder));
    }
    cluster.restart_coordinator(&[]).logs("Inst1 (3 keys), Inst2 (1 key)");
    cluster.start_instance("Inst1", &[]).logs("after a clean stop").logs("0 files differed");
    cluster.start_instance("Inst2", &[]).logs("after a crash").logs("0 files differed");
    let values = ["menu", "a/b", "moved", "lines"].map(|key| cluster.get(key).unwrap());
    assert_eq!(values, ["caña fría", "slash", "new", "one\ntwo\n"]);
    assert_eq!(cluster.set_aside("Inst2", "moved"), ["old"]);
    cluster.put("menu", "still writable");
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_untouched() {
    let cluster = Cluster::start(&[]);
    for (server, folder) in SERVERS {
        let mut files = format_1(folder);
        files.insert(".redistinto/format.toml".into(), "format = 2\n".into());
        refused(&cluster, server, &files).says("is in format 2, and this release reads format 1");
    }
}

#[test]
fn damage_to_any_file_is_refused_by_name_and_left_untouched() {
    let cluster = Cluster::start(&[]);
    for (server, folder) in SERVERS {
        let whole = format_1(folder);
        // The count of synced commits is only a cross-check, and the lock file is empty.
        let matters = |path: &&Path| {
            path.starts_with(".redistinto") && !path.ends_with("synced") && !path.ends_with("lock")
        };
        for path in whole.keys().map(AsRef::as_ref).filter(matters) {
            let bytes = &whole[path];
            let garbled = bytes.iter().map(|byte| byte ^ 0x55).collect();
            for damaged in [None, Some(bytes[..bytes.len() / 8].to_vec()), Some(garbled)] {
                eprintln!("{server}: {path:?} with {:?} bytes", damaged.as_ref().map(Vec::len));
                let mut files = whole.clone();
                files.remove(path);
                files.extend(damaged.map(|bytes| (path.to_owned(), bytes)));
                refused(&cluster, server, &files).says("is damaged");
            }
        }
    }
}

#[test]
fn damage_deep_in_a_table_is_refused_and_fresh_is_the_way_out() {
    let mut cluster = Cluster::with_instance(&[]);
    // Enough for the store to move values from its journal into a table.
    let tables = cluster.path("data/Inst1/.redistinto/store/keyspaces/1");
    for n in 0.. {
        cluster.put(&format!("k{}", n % 12), &"v".repeat(1 << 20));
        if n >= 12 && tables.join("v1").exists() {
            break;
        }
        assert!(n < 200, "no table was written");
    }
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.start_instance("Inst1", &[]);
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    for table in fs::read_dir(tables.join("tables")).unwrap().map(|entry| entry.unwrap().path()) {
        let mut bytes = fs::read(&table).unwrap();
        bytes[100] ^= 1;
        fs::write(table, bytes).unwrap();
    }
    // Even a refusal removes the store's superseded lists of tables, so have that done beforehand.
    cluster.spawn("instance", &["--lifeline"]).finish().exits(2);
    refused(&cluster, "instance", &contents(&cluster.path("data/Inst1"))).says("is damaged");
    cluster.start_instance("Inst1", &["--mount", "tried", "--fresh"]);
    assert_eq!(cluster.get("k0"), None);
}

#[test]
fn another_folders_store_is_refused() {
    let mut files = format_1("Inst2");
    let format = Path::new(".redistinto/format.toml");
    files.insert(format.into(), format_1("Inst1")[format].clone());
    refused(&Cluster::start(&[]), "instance", &files).says("another folder's store");
}
