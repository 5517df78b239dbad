//! `audit.log`.

use redistinto_client::{Acquire, Client, Config};
use redistinto_testkit::{Cluster, Process, Signal, eventually};
use serde_json::Value;
use std::fs::{self, File};
use std::time::Duration;

const LOG: &str = "data/coordinator/audit.log";

/// Waits until the trail has this many lines.
fn trail(cluster: &Cluster, lines: usize) -> Vec<Value> {
    eventually("the trail has its lines", || {
        let text = fs::read_to_string(cluster.dir().join(LOG)).ok()?;
        (text.matches('\n').count() >= lines)
            .then(|| text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    })
}

/// Each line's words, without its numbers.
fn story(cluster: &Cluster, lines: usize) -> Vec<String> {
    let words = |line: &Value| {
        let words = ["audit", "key", "holder", "how", "by"].map(|name| line[name].as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join(", ")
    };
    trail(cluster, lines).iter().map(words).collect()
}

fn holder(cluster: &Cluster, label: &str, key: &str) -> (Process, u64) {
    let script = "echo fence $REDISTINTO_FENCE; exec cat";
    let mut job = cluster.spawn("redistinto", &["lock", "--label", label, key, "sh", "-c", script]);
    let fence = job.line_after("fence ").parse().unwrap();
    (job, fence)
}

#[test]
fn by_default_it_names_whoever_forced_an_end_and_no_ordinary_hold() {
    let cluster = Cluster::start(&[]);
    cluster.redistinto(&["lock", "quiet", "true"]).exits(0);
    let (mut job, fence) = holder(&cluster, "job", "k");
    cluster.redistinto(&["unlock", "--label", "admin", "k"]).exits(0);
    job.finish().exits(75);
    cluster.redistinto(&["lock", "k", "true"]).exits(0);
    cluster
        .redistinto(&["lock", "--label", "slow", "--max-hold", "0.1", "k", "sleep", "60"])
        .exits(75);
    let expected = [
        "unlock, k, client job, client admin",
        "ended, k, client job, unlocked, client admin",
        "ended, k, client slow, max_hold",
    ];
    assert_eq!(story(&cluster, 3), expected);
    let lines = trail(&cluster, 3);
    assert_eq!([&lines[0]["fence"], &lines[1]["fence"]], [fence, fence]);
    assert!(lines[2]["held_s"].as_f64().unwrap() >= 0.1);
}

#[tokio::test]
async fn with_all_it_has_every_hold_as_text_and_no_value_or_secret() {
    let cluster = Cluster::with_instance(&["--audit", "all"]);
    let client = Client::connect(Config::new(&cluster.address).label("a\"}\n{")).await.unwrap();
    let guard = client.lock("k\"\\").await.unwrap();
    let (fence, grant) = (guard.fence(), guard.delegate().encode());
    guard.write_and_release("the value").await.unwrap();
    let (story, lines) = (story(&cluster, 2), trail(&cluster, 2));
    assert_eq!(story, [r#"granted, k"\, client a"}\n{"#, r#"ended, k"\, client a"}\n{, released"#]);
    assert_eq!([&lines[0]["fence"], &lines[1]["fence"]], [fence, fence]);
    let text = fs::read_to_string(cluster.dir().join(LOG)).unwrap();
    assert!(!text.contains("the value") && !text.contains(grant.split(':').nth(1).unwrap()));
}

/// The test's thread is blocked while it waits for the trail, so the client renews nothing.
#[tokio::test]
async fn a_lease_and_a_ttl_that_run_out_are_told_apart() {
    let cluster = Cluster::start(&["--lease-s", "2"]);
    let client = Client::connect(Config::new(&cluster.address).label("frozen")).await.unwrap();
    let ttl = Duration::from_secs(1);
    client.acquire("ci", Acquire::new(ttl).label("step")).await.unwrap();
    let _held = client.lock("k").await.unwrap();
    let expected =
        ["ended, ci, client step, ttl_expired", "ended, k, client frozen, lease_expired"];
    assert_eq!(story(&cluster, 2), expected);
}

#[test]
fn the_console_is_named_when_it_takes_a_token_from_an_esi() {
    let cluster = Cluster::complete(&[], &[]);
    cluster.ctl("pause");
    let _esi = cluster.esi("GET a\nGET b\nGET c\n");
    for command in ["step 2", "unblock a", "kill 1"] {
        cluster.ctl(command);
    }
    let expected = [
        "unlock, a, ESI 1, console",
        "ended, a, ESI 1, unlocked, console",
        "ended, b, ESI 1, killed, console",
    ];
    assert_eq!(story(&cluster, 3), expected);
}

#[test]
fn it_rotates_outlasts_a_fresh_start_and_spares_a_users_files() {
    let mut cluster = Cluster::start(&[]);
    let restart_and_lock = |cluster: &mut Cluster, key: &str, flags: &[&str]| {
        cluster.restart_coordinator(&[&["--audit", "all"], flags].concat());
        cluster.redistinto(&["lock", "--label", "me", key, "true"]).exits(0);
        // A clean stop writes all that is queued.
        cluster.coordinator.signal(Signal::TERM).finish().exits(0);
    };
    let (mine, previous) =
        (r#"{"time":"2020-01-01T00:00:00Z","event":"mine"}"#, format!("{LOG}.1"));
    cluster.write(LOG, mine);
    cluster.write(&previous, "mine too");
    restart_and_lock(&mut cluster, "a", &[]);
    restart_and_lock(&mut cluster, "b", &["--fresh"]);
    assert_eq!(trail(&cluster, 0).len(), 4);

    File::options().write(true).open(cluster.dir().join(LOG)).unwrap().set_len(1 << 30).unwrap();
    restart_and_lock(&mut cluster, "c", &[]);
    assert_eq!(story(&cluster, 0), ["granted, c, client me", "ended, c, client me, released"]);
    assert_eq!(cluster.dir().join(&previous).metadata().unwrap().len(), 1 << 30);
    let aside = cluster.dir().join("data/coordinator/.redistinto/set-aside");
    let find = |name: &str| {
        let mut folders = fs::read_dir(&aside).unwrap().flatten();
        folders.find_map(|folder| fs::read_to_string(folder.path().join(name)).ok()).unwrap()
    };
    assert_eq!([find("audit.log"), find("audit.log.1")], [mine, "mine too"]);
}
