//! Long keys, `delete` and `keys`.

use super::holder;
use redistinto_client::{Acquire, Client, Error, Loss};
use redistinto_testkit::{Cluster, Process, Signal};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;
use tokio::task::JoinSet;

fn keys(cluster: &Cluster) -> String {
    cluster.redistinto(&["keys"]).exits(0).stdout
}

fn key_files(cluster: &Cluster) -> Vec<PathBuf> {
    let entries = fs::read_dir(cluster.dir().join("data/Inst1")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

#[test]
fn a_key_of_512_bytes_has_a_file_that_recovery_understands() {
    let mut cluster = Cluster::with_instance(&[]);
    let [one, two] = [1, 2].map(|end| format!("https://{}{end}", "/".repeat(503)));
    let get = |cluster: &Cluster, key| cluster.redistinto(&["get", "--raw", key]);
    cluster.redistinto(&["put", &format!("{one}x"), "v"]).exits(2).says("513 bytes");
    cluster.redistinto(&["put", &one, "1"]).exits(0);
    let file = key_files(&cluster).pop().unwrap();
    cluster.redistinto(&["lock", &two, "--", "redistinto", "put", &two, "2"]).exits(0);

    cluster.stop_instance("Inst1", Signal::KILL);
    fs::write(&file, "torn").unwrap();
    cluster.restart_coordinator(&[]);
    cluster.start_instance("Inst1", &[]).logs("1 file differed");
    assert_eq!(fs::read(&file).unwrap(), b"1");

    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    fs::write(&file, "edited").unwrap();
    cluster.start_instance("Inst1", &[]).logs("1 file differed");
    assert_eq!([&one, &two].map(|key| get(&cluster, key).stdout), ["edited", "2"]);
    assert_eq!(keys(&cluster), format!("{one}\n{two}\n"));

    // As if a crash had come between a delete's commit and the removal of its file.
    cluster.redistinto(&["delete", &one]).exits(0);
    cluster.stop_instance("Inst1", Signal::KILL);
    fs::write(&file, "edited").unwrap();
    cluster.start_instance("Inst1", &[]).logs("no stored key has the shortened name");
    get(&cluster, &one).exits(1);
    assert_eq!(key_files(&cluster).len(), 1);

    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.start_instance("Inst1", &["--fresh"]);
    assert_eq!((keys(&cluster), key_files(&cluster)), (String::new(), vec![]));
}

#[test]
fn a_delete_takes_the_token_and_survives_a_crash() {
    let mut cluster = Cluster::with_instance(&["--entries", "1"]);
    for key in ["evicted", "kept", "nested", "resident"] {
        cluster.redistinto(&["put", key, "v"]).exits(0);
    }
    let mut holder = holder(&cluster, &["kept"]);
    cluster.redistinto(&["delete", "-w", "0", "kept"]).exits(1).says("busy");
    holder.close_input().finish().exits(0);
    cluster.redistinto(&["lock", "nested", "--", "redistinto", "delete", "nested"]).exits(0);
    for key in ["evicted", "resident", "resident", "never"] {
        cluster.redistinto(&["delete", key]).exits(0);
    }
    assert_eq!((keys(&cluster), key_files(&cluster).len()), ("kept\n".into(), 1));

    cluster.stop_instance("Inst1", Signal::KILL);
    cluster.redistinto(&["delete", "kept"]).exits(69).says("Inst1");
    cluster.restart_coordinator(&[]);
    cluster.start_instance("Inst1", &[]).logs("0 files differed");
    assert_eq!(keys(&cluster), "kept\n");
    cluster.redistinto(&["get", "evicted"]).exits(1);
}

#[test]
fn nothing_is_listed_or_deleted_while_an_instance_is_awaited() {
    let mut cluster = Cluster::start(&[]);
    cluster.redistinto(&["keys"]).exits(69).says("none has joined");
    for (instance, key) in [("Inst1", "a"), ("Inst2", "b")] {
        cluster.start_instance(instance, &[]);
        cluster.redistinto(&["put", key, "v"]).exits(0);
    }
    cluster.stop_instance("Inst2", Signal::TERM);
    cluster.restart_coordinator(&["--fresh"]).logs("Inst1 joined");
    assert_eq!(cluster.redistinto(&["keys"]).exits(69).says("Inst2").stdout, "");
    for key in ["a", "b"] {
        cluster.redistinto(&["delete", key]).exits(69).says("Inst2");
    }
    cluster.start_instance("Inst2", &[]);
    assert_eq!(keys(&cluster), "a\nb\n");
}

#[tokio::test]
async fn writes_and_deletes_in_flight_together_leave_the_last() {
    let cluster = Cluster::with_instance(&[]);
    let client = Client::connect(&cluster.address).await.unwrap();
    let state = async || (client.get("k").await.unwrap(), client.summary().await.unwrap().keys);
    let guard = client.lock("k").await.unwrap();
    tokio::try_join!(biased; guard.write("1"), guard.delete(), guard.write("2")).unwrap();
    assert_eq!(state().await, (Some("2".into()), 1));
    tokio::try_join!(biased; guard.delete(), guard.write("3"), guard.delete()).unwrap();
    assert_eq!(state().await, (None, 0));
    let old = guard.delegate();
    guard.write_and_release("4").await.unwrap();
    assert_eq!(client.delete_under(&old, false).await, Err(Error::Lost(Loss::Over)));

    let grant = client.acquire("k", Acquire::new(Duration::from_secs(600))).await.unwrap();
    client.delete_under(&grant, true).await.unwrap();
    assert_eq!((state().await, client.locks().await), ((None, 0), Ok(vec![])));
}

#[tokio::test]
async fn keys_come_in_pages_in_order() {
    let cluster = Cluster::with_instance(&[]);
    let client = Client::connect(&cluster.address).await.unwrap();
    let many = (0..1001).map(|n| format!("b{n:0511}"));
    let all: Vec<_> =
        ["a\"".into(), "b".into()].into_iter().chain(many).chain(["ñ".into()]).collect();
    let put = |key: &String| {
        let (client, key) = (client.clone(), key.clone());
        async move { client.put(&key, "v").await.unwrap() }
    };
    all.iter().rev().map(put).collect::<JoinSet<_>>().join_all().await;
    let _held_without_a_value = client.lock("aa").await.unwrap();
    for (prefix, after, limit, range, more) in [
        ("", None, 2, 0..2, true),
        ("b", Some("a"), 1, 1..2, true),
        ("b", Some("b"), usize::MAX, 2..1002, true),
        ("b", Some(&all[1001][..]), 1, 1002..1003, false),
        ("b", Some("c"), 9, 0..0, false),
        ("c", None, 9, 0..0, false),
    ] {
        let page = client.keys(prefix, after, limit).await.unwrap();
        assert!(page.keys == all[range.clone()] && page.more == more, "{prefix} {range:?}");
    }
    assert!(keys(&cluster).lines().eq(&all));
    assert_eq!(cluster.redistinto(&["keys", "a", "--json"]).stdout, "{\"key\":\"a\\\"\"}\n");
}

#[test]
fn keys_shows_its_progress_on_a_terminal_only_while_it_writes_to_a_file() {
    let cluster = Cluster::with_instance(&[]);
    cluster.redistinto(&["put", "k", "1"]).exits(0);
    let shown = |line| {
        let mut shell = cluster.command("redistinto", &["lock", "other", "-c", line]);
        Process::on_terminal(shell.env("SHELL", "/bin/sh")).finish().exits(0).stdout
    };
    assert!(shown("redistinto keys >list").contains("listing key 1"));
    assert_eq!(fs::read_to_string(cluster.dir().join("list")).unwrap(), "k\n");
    assert_eq!(shown("redistinto keys | cat").trim(), "k");
}
