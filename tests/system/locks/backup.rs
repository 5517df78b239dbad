//! `backup` and `restore`.

use super::holder;
use redistinto_client::blocking::Client;
use redistinto_testkit::{Cluster, Process, Signal, root};
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// It has three keys, of which `caña` is the second and the longest, and a fencing number far ahead of
/// the clock.
fn stored_backup() -> String {
    root().join("tests/data/backup-1.jsonl").to_str().unwrap().into()
}

fn names_in(cluster: &Cluster) -> Vec<String> {
    let names = fs::read_dir(cluster.dir()).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

/// The restore of the stored backup fails at `caña`, which needs more than the only entry.
fn half_restored() -> Cluster {
    let cluster = Cluster::with_instance(&["--entries", "1", "--entry-size", "4"]);
    cluster.redistinto(&["restore", &stored_backup()]).exits(1).says("can be run again");
    cluster
}

#[test]
fn a_backup_moves_every_value_to_a_cluster_of_another_size() {
    let old = Cluster::with_instance(&[]);
    let small = (0..150).map(|n| (format!("k{n}"), n.to_string()));
    let odd = [("/".repeat(512), "ñ".repeat(1 << 19)), ("\"".into(), "\0\r\n".into())];
    let values: Vec<_> = small.chain(odd).collect();
    let client = Client::connect(&old.address).unwrap();
    values.iter().for_each(|(key, value)| client.put(key, value).unwrap());
    let held = client.lock("k0").unwrap();
    let mut backup = Process::on_terminal(&old.command("redistinto", &["backup", "b"]));
    backup.prints("saving key 1 of 152").prints("saved 152 keys").finish().exits(0);
    let file = old.dir().join("b");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let totals = format!("{{\"keys\":152,\"fence\":{}}}", held.fence());
    assert_eq!(fs::read_to_string(&file).unwrap().lines().nth_back(1), Some(&totals[..]));

    let mut new = Cluster::with_instance(&[]);
    new.start_instance("Inst2", &[]);
    let restored = new.redistinto(&["restore", file.to_str().unwrap()]).exits(0);
    assert!(restored.stdout.starts_with("restored 152 keys") && restored.stderr.is_empty());
    let client = Client::connect(&new.address).unwrap();
    assert!(values.iter().all(|(key, value)| client.get(key).unwrap().as_ref() == Some(value)));
    assert!(client.try_lock("k0").unwrap().fence() > held.fence());
}

#[test]
fn a_backup_that_fails_leaves_what_was_there() {
    let mut cluster = Cluster::with_instance(&[]);
    // Too large for the coordinator's cache, so that reading it needs the instance.
    cluster.redistinto(&["put", "k", &"v".repeat(20_000)]).exits(0);
    let notes = cluster.write("notes", "mine");
    for (file, why) in [("notes", "another kind"), ("data", "not a plain"), ("no/b", "No such")] {
        cluster.redistinto(&["backup", file]).exits(2).says(why);
    }
    for _ in 0..2 {
        cluster.redistinto(&["backup", "b"]).exits(0);
    }
    let earlier = fs::read(cluster.dir().join("b")).unwrap();

    cluster.instance("Inst1").signal(Signal::STOP);
    let mut stuck = cluster.spawn("redistinto", &["backup", "b"]);
    redistinto_testkit::eventually("it has begun", || {
        (names_in(&cluster).len() == 4).then_some(())
    });
    stuck.signal(Signal::TERM).finish().exits(1).says("interrupted");
    cluster.stop_instance("Inst1", Signal::KILL);
    cluster.redistinto(&["backup", "b"]).exits(69).says("Inst1");
    assert_eq!(names_in(&cluster), ["b", "data", "notes"]);
    assert_eq!(fs::read(cluster.dir().join("b")).unwrap(), earlier);
    assert_eq!(fs::read(notes).unwrap(), b"mine");
}

#[test]
fn a_dash_and_a_dangling_link_are_refused_by_name() {
    let cluster = Cluster::with_instance(&[]);
    cluster.redistinto(&["backup", "-"]).exits(2).says("standard output");
    cluster.redistinto(&["restore", "-"]).exits(2).says("standard input");
    let link = cluster.dir().join("link");
    std::os::unix::fs::symlink("missing", &link).unwrap();
    cluster.redistinto(&["backup", "link"]).exits(2).says("symbolic link");
    assert!(link.is_symlink());
    assert_eq!(names_in(&cluster), ["data", "link"]);
}

#[test]
fn a_restore_that_is_refused_changes_nothing() {
    let (cluster, backup) = (Cluster::with_instance(&[]), stored_backup());
    let text = fs::read_to_string(&backup).unwrap();
    for (bad, why) in [
        (text.replace("soup", "soap"), "checksum"),
        (text.replace("\"version\":1", "\"version\":2"), "version 2"),
        (text.lines().take(3).collect::<Vec<_>>().join("\n"), "cut short"),
        (String::new(), "not a file that"),
    ] {
        cluster.write("bad", bad);
        cluster.redistinto(&["restore", "bad"]).exits(2).says(why);
    }
    let mut holder = holder(&cluster, &["k"]);
    cluster.redistinto(&["restore", &backup]).exits(1).says("no token is held");
    holder.close_input().finish().exits(0);
    cluster.redistinto(&["put", "k", "v"]).exits(0);
    cluster.redistinto(&["restore", &backup]).exits(1).says("has 1 key");
    assert_eq!(cluster.redistinto(&["keys"]).stdout, "k\n");
}

#[test]
fn a_half_restored_cluster_serves_nothing_until_the_restore_is_run_again() {
    let other = Cluster::with_instance(&[]);
    other.redistinto(&["backup", "b"]).exits(0);
    let mut cluster = half_restored();
    for flags in [&[][..], &["--fresh"]] {
        cluster.restart_coordinator(flags).logs("Inst1 joined");
        for command in [
            "get a/b",
            "put k v",
            "lock -n -E 0 k true",
            "acquire --ttl 9 k",
            "keys",
            "backup b",
            "health",
        ] {
            let arguments: Vec<_> = command.split(' ').collect();
            cluster.redistinto(&arguments).exits(69).says("until its restore has finished");
        }
    }
    let other = other.dir().join("b");
    cluster.redistinto(&["restore", other.to_str().unwrap()]).exits(1).says("another backup");
    cluster.start_planner(&[]);
    let mut esi = cluster.esi("GET menu\nSET menu rice\nSTORE menu");

    cluster.redistinto(&["restore", &stored_backup()]).exits(0);
    esi.finish().exits(0);
    cluster.restart_coordinator(&[]);
    cluster.redistinto(&["restore", &stored_backup()]).exits(1).says("restored here already");
    let guard = Client::connect(&cluster.address).unwrap().lock("menu").unwrap();
    assert!(guard.fence() > 4_000_000_000_000_000);
    assert_eq!(guard.get(), Ok(Some("rice".into())));
}

#[test]
fn a_fresh_cluster_abandons_a_restore() {
    let mut cluster = half_restored();
    cluster.stop_instance("Inst1", Signal::TERM);
    cluster.restart_coordinator(&["--fresh"]);
    cluster.start_instance("Inst1", &["--fresh"]);
    assert_eq!(cluster.redistinto(&["keys"]).exits(0).stdout, "");
}

#[test]
fn a_restore_does_not_finish_if_values_were_dropped() {
    let cluster = Cluster::with_instance(&["--entries", "2", "--evicted", "drop"]);
    cluster.redistinto(&["restore", &stored_backup()]).exits(1).says("has 2 of the backup's 3");
    cluster.redistinto(&["get", "a/b"]).exits(69);
}
