//! `update`, and the value that comes with a grant.

use super::{pid, stop};
use redistinto_client::blocking::Client;
use redistinto_client::{Error, FailureKind};
use redistinto_testkit::{Cluster, HungDisk, Relay, Signal, eventually};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

type Outcome = Result<Option<String>, Error>;

/// Starts an update on a client of its own. The channel has each value that its function is given.
fn update(
    cluster: &Cluster,
    change: impl Fn(&str) -> Option<String> + Send + 'static,
) -> (Receiver<String>, JoinHandle<Outcome>) {
    let (client, (give, given)) = (Client::connect(&cluster.address).unwrap(), mpsc::channel());
    let change = move |old: Option<&str>| {
        _ = give.send(old.unwrap_or_default().to_owned());
        change(old.unwrap_or_default())
    };
    (given, thread::spawn(move || client.update("k", change)))
}

fn append(letter: &'static str) -> impl Fn(&str) -> Option<String> {
    move |old| Some(format!("{old}{letter}"))
}

/// Waits until the coordinator has the write of the latest update, which has then left the queue.
fn wait_for_write(client: &Client) {
    eventually("the update is sent", || client.token("k").unwrap()?.fence.is_none().then_some(()));
}

fn file(cluster: &Cluster, key: &str) -> String {
    std::fs::read_to_string(cluster.dir().join("data/Inst1").join(key)).unwrap()
}

fn kind(outcome: JoinHandle<Outcome>) -> FailureKind {
    match outcome.join().unwrap() {
        Err(Error::Failed(failure)) => failure.kind,
        other => panic!("{other:?}"),
    }
}

#[test]
fn updates_locks_and_esis_lose_nothing_of_each_other() {
    let cluster = Cluster::complete(&[], &[]);
    cluster.esi("GET n\nSET n 1000").finish().exits(0);
    let add_one = |old: Option<&str>| Some((old.unwrap().parse::<u32>().unwrap() + 1).to_string());
    let mut results = thread::scope(|threads| {
        let count = |number| {
            let client = Client::connect(&cluster.address).unwrap();
            let cycle = |_| match number % 4 {
                0 => {
                    let guard = client.lock("n").unwrap();
                    let new = add_one(guard.get().unwrap().as_deref()).unwrap();
                    guard.write_and_release(&new).map(|()| new).unwrap()
                }
                _ => client.update("n", add_one).unwrap().unwrap(),
            };
            (0..25).map(cycle).collect::<Vec<_>>()
        };
        let counters: Vec<_> = (0..8).map(|number| threads.spawn(move || count(number))).collect();
        cluster.esi(&"GET n\nSTORE n\n".repeat(20)).finish().exits(0);
        counters.into_iter().flat_map(|counter| counter.join().unwrap()).collect::<Vec<_>>()
    });
    results.sort();
    assert_eq!(results, (1001..=1200).map(|n| n.to_string()).collect::<Vec<_>>());
    eventually("the file has it", || (file(&cluster, "n") == "1200").then_some(()));
}

#[test]
fn a_run_of_updates_reaches_the_file_with_no_dump_and_sets_nothing_aside() {
    let mut cluster = Cluster::start(&[]);
    cluster.start_instance("Inst1", &["--dump-interval-s", "0"]);
    let client = Client::connect(&cluster.address).unwrap();
    let run = |last: u32| {
        (0..=last).for_each(|n| _ = client.update("k", |_| Some(n.to_string())).unwrap())
    };
    run(200);
    eventually("the file has it", || (file(&cluster, "k") == "200").then_some(()));
    run(100);
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    assert_eq!(file(&cluster, "k"), "100");
    assert!(!cluster.dir().join("data/Inst1/.redistinto/set-aside").exists());
}

#[test]
fn an_update_does_not_wait_for_the_function_of_the_next() {
    let cluster = Cluster::with_instance(&[]);
    let (client, (finish, finished)) =
        (Client::connect(&cluster.address).unwrap(), mpsc::channel::<()>());
    let queued = |count| {
        let has = || (client.token("k").unwrap()?.queue.len() == count).then_some(());
        eventually("it is queued", has)
    };
    let guard = client.lock("k").unwrap();
    let (_, first) = update(&cluster, append("a"));
    queued(1);
    let (_, slow) =
        update(&cluster, move |old| finished.recv().is_err().then(|| format!("{old}b")));
    queued(2);
    drop(guard);
    eventually("the first is confirmed", || first.is_finished().then_some(()));
    drop(finish);
    assert_eq!(slow.join().unwrap().unwrap().as_deref(), Some("ab"));
}

#[test]
fn updates_go_on_during_a_sync_but_none_returns_and_no_lock_is_granted() {
    let mut cluster = Cluster::with_instance(&[]);
    let client = Client::connect(&cluster.address).unwrap();
    client.put("k", "-").unwrap();
    let disk = HungDisk::attach(cluster.instance("Inst1"));
    let (_, first) = update(&cluster, append("a"));
    disk.wait_for_sync();
    let (given, second) = update(&cluster, append("b"));
    assert_eq!(given.recv().unwrap(), "-a");
    let (given, idle) = update(&cluster, |_| None);
    assert_eq!(given.recv().unwrap(), "-ab");
    wait_for_write(&client);
    assert_eq!(client.try_lock("k").unwrap_err(), Error::Busy);
    assert!(![&first, &second, &idle].iter().any(|update| update.is_finished()));
    drop(disk);
    let results = [first, second, idle].map(|update| update.join().unwrap().unwrap().unwrap());
    assert_eq!(results, ["-a", "-ab", "-ab"]);
}

#[test]
fn an_update_behind_a_refused_one_runs_again() {
    let mut cluster = Cluster::with_instance(&["--entries", "4", "--entry-size", "4"]);
    let client = Client::connect(&cluster.address).unwrap();
    client.put("k", "-").unwrap();
    let disk = HungDisk::attach(cluster.instance("Inst1"));
    let (_, first) = update(&cluster, append("a"));
    disk.wait_for_sync();
    let (given, too_large) = update(&cluster, |_| Some("x".repeat(17)));
    given.recv().unwrap();
    let (given, behind) = update(&cluster, |old| Some(format!("{old:.2}b")));
    assert_eq!(given.recv().unwrap(), "x".repeat(17));
    wait_for_write(&client);
    drop(disk);
    assert_eq!(first.join().unwrap(), Ok(Some("-a".into())));
    assert_eq!(kind(too_large), FailureKind::NoSpace);
    assert_eq!(behind.join().unwrap(), Ok(Some("-ab".into())));
    assert_eq!(given.iter().collect::<Vec<_>>(), ["-a"]);
}

#[test]
fn an_update_whose_early_grant_was_lost_and_revoked_is_granted_again() {
    let mut cluster = Cluster::with_instance(&["--lease-s", "600"]);
    let (client, relay) = (Client::connect(&cluster.address).unwrap(), Relay::to(&cluster.address));
    client.put("k", "-").unwrap();
    let cut_off = Client::connect(&relay.address).unwrap();
    let disk = HungDisk::attach(cluster.instance("Inst1"));
    let (_, first) = update(&cluster, append("a"));
    disk.wait_for_sync();
    relay.allow(1);
    let second = thread::spawn(move || cut_off.update("k", |old| Some(format!("{}b", old?))));
    relay.wait_for_dropped_message();
    // The notice of this `unlock` to the holder is dropped too.
    let operator = client.clone();
    let unlock = thread::spawn(move || operator.unlock("k"));
    eventually("the unlock is in the audit trail", || {
        let trail = std::fs::read_to_string(cluster.dir().join("data/coordinator/audit.log"));
        trail.ok()?.contains("unlock").then_some(())
    });
    relay.reset();
    // Asking again ends the old grant and gets a new one, all before the sync.
    unlock.join().unwrap().unwrap();
    drop(disk);
    first.join().unwrap().unwrap();
    assert_eq!(second.join().unwrap(), Ok(Some("-ab".into())));
}

#[test]
fn behind_an_unknown_outcome_no_update_runs_again() {
    let mut cluster = Cluster::with_instance(&[]);
    let client = Client::connect(&cluster.address).unwrap();
    client.put("k", "-").unwrap();
    stop(pid(cluster.instance("Inst1")));
    let updates = ["a", "b"].map(|letter| {
        let (given, outcome) = update(&cluster, append(letter));
        given.recv().unwrap();
        wait_for_write(&client);
        (given, outcome)
    });
    cluster.instance("Inst1").signal(Signal::KILL).finish();
    for (given, outcome) in updates {
        assert_eq!(kind(outcome), FailureKind::OutcomeUnknown);
        assert_eq!(given.iter().count(), 0);
    }
}

#[test]
fn an_update_that_writes_nothing_makes_what_it_read_durable() {
    let mut cluster = Cluster::complete(&[], &[]);
    cluster.esi("GET k\nSET k unstored").finish().exits(0);
    assert_eq!(update(&cluster, |_| None).1.join().unwrap(), Ok(Some("unstored".into())));
    cluster.instance("Inst1").signal(Signal::KILL).finish();
    cluster.start_instance("Inst1", &[]);
    assert_eq!(cluster.redistinto(&["get", "--raw", "k"]).stdout, "unstored");
}

#[test]
fn a_grant_carries_the_value_until_it_may_be_stale() {
    let mut cluster = Cluster::complete(&[], &[]);
    let client = Client::connect(&cluster.address).unwrap();
    client.put("k", "first").unwrap();
    let guard = client.lock("k").unwrap();
    // With the coordinator stopped, a read that needed a round trip would end in a lost lease.
    stop(pid(&cluster.coordinator));
    assert_eq!(guard.get(), Ok(Some("first".into())));
    cluster.coordinator.signal(Signal::CONT);
    client.write_under(&guard.delegate(), "lent").unwrap();
    assert_eq!(guard.get(), Ok(Some("lent".into())));
    drop(guard);

    cluster.esi("GET k\nSET k set").finish().exits(0);
    assert_eq!(client.lock("k").unwrap().get(), Ok(Some("set".into())));

    client.put("k", "stored").unwrap();
    cluster.instance("Inst1").signal(Signal::TERM).finish();
    cluster.write("data/Inst1/k", "edited");
    cluster.start_instance("Inst1", &[]);
    assert_eq!(client.lock("k").unwrap().get(), Ok(Some("edited".into())));
}
