//! Grants without a connection.

use super::{holder, lock, pid, stop, wait_for_queue};
use futures_util::FutureExt;
use redistinto_client::{Acquire, Client, Error, Loss, Options};
use redistinto_testkit::{Cluster, Finished, Process, Relay, Signal, run};
use std::time::{Duration, Instant};

/// A test that waited for a lease this long would time out.
const LONG_LEASE: [&str; 2] = ["--lease-s", "3600"];
const HOUR: Duration = Duration::from_secs(3600);

fn under(cluster: &Cluster, grants: &str, arguments: &[&str]) -> Finished {
    run(cluster.command("redistinto", arguments).env("REDISTINTO_GRANTS", grants))
}

fn acquire(cluster: &Cluster, key: &str, ttl: &str) -> String {
    cluster.redistinto(&["acquire", key, "--ttl", ttl, "--label", "step 1"]).exits(0).stdout
}

#[test]
fn a_grant_spans_commands_restarts_and_a_fresh_start() {
    let mut cluster = Cluster::with_instance(&LONG_LEASE);
    let grants = acquire(&cluster, "deploy", "3600");
    let before = wait_for_queue(&cluster, 0);
    for flags in [&[][..], &["--fresh"]] {
        cluster.restart_coordinator(flags);
        cluster.redistinto(&["lock", "-n", "deploy", "true"]).exits(1);
        under(&cluster, &grants, &["renew", "deploy"]).exits(0);
        under(&cluster, &grants, &["put", "deploy", "v2"]).exits(0);
    }
    let mut next = lock(&cluster, &["deploy"], "redistinto get deploy");
    let after = wait_for_queue(&cluster, 1);
    assert_eq!((&after["holder"], &after["fence"]), (&before["holder"], &before["fence"]));
    assert!(after["holder"].to_string().contains("step 1"));
    under(&cluster, &grants, &["release", "deploy"]).exits(0);
    assert_eq!(next.finish().exits(0).stdout, "v2\n");

    cluster.restart_coordinator(&[]);
    for command in [&["renew", "deploy"][..], &["release", "deploy"], &["put", "deploy", "v3"]] {
        under(&cluster, &grants, command).exits(75);
    }
}

#[test]
fn a_grant_ends_after_its_ttl_and_never_sooner() {
    let mut cluster = Cluster::start(&LONG_LEASE);
    let grants = acquire(&cluster, "k", "3600");
    under(&cluster, &grants, &["renew", "k", "--ttl", "2"]).exits(0);
    let restarted = Instant::now();
    cluster.restart_coordinator(&[]);
    cluster.redistinto(&["lock", "k", "true"]).exits(0);
    assert!(restarted.elapsed() >= Duration::from_secs(2));
    cluster.restart_coordinator(&[]);
    under(&cluster, &grants, &["renew", "k"]).exits(75);
}

#[test]
fn it_queues_with_everyone_else_and_unlock_ends_it_at_once() {
    let cluster = Cluster::start(&LONG_LEASE);
    let mut first = holder(&cluster, &["k"]);
    let mut second = cluster.spawn("redistinto", &["acquire", "k", "--ttl", "3600", "--json"]);
    wait_for_queue(&cluster, 1);
    let mut third = lock(&cluster, &["k"], "echo $REDISTINTO_FENCE");
    wait_for_queue(&cluster, 2);
    cluster.redistinto(&["acquire", "k", "--ttl", "9", "-n", "-E", "7"]).exits(7).says("k is busy");
    first.close_input().finish().exits(0);
    let grant = second.finish().exits(0).json().remove(0);
    assert_eq!(wait_for_queue(&cluster, 1)["fence"], grant["fence"]);

    cluster.redistinto(&["unlock", "k"]).exits(0);
    let later: u64 = third.finish().exits(0).stdout.trim().parse().unwrap();
    assert!(later > grant["fence"].as_u64().unwrap());
    under(&cluster, grant["grants"].as_str().unwrap(), &["release", "k"]).exits(75);
}

#[test]
fn grants_add_up_and_misuse_is_named() {
    let cluster = Cluster::start(&LONG_LEASE);
    let outer = acquire(&cluster, "a", "3600");
    let both = under(&cluster, outer.trim(), &["acquire", "b", "--ttl", "3600"]).exits(0).stdout;
    under(&cluster, &both, &["acquire", "a", "--ttl", "5"]).exits(2).says("wait for itself");
    under(&cluster, &both, &["release", "c"]).exits(2).says("no grant of c");
    cluster.redistinto(&["put", outer.trim(), "v"]).exits(2).says("not a key");
    for key in ["a", "b"] {
        under(&cluster, &both, &["release", key]).exits(0);
    }
    for ttl in ["0.5", "604801", "soon"] {
        cluster.redistinto(&["acquire", "a", "--ttl", ttl]).exits(2).says("1 to 604800");
    }
    lock(&cluster, &["a"], "redistinto release a")
        .finish()
        .exits(1)
        .says("belongs to a connection");

    let full = std::fs::File::create("/dev/full").unwrap();
    let mut command = cluster.command("redistinto", &["acquire", "a", "--ttl", "3600"]);
    let unprinted =
        Process::spawn_with_output(&mut command, full.into(), std::process::Stdio::null()).finish();
    assert_ne!(unprinted.code, 0);
    cluster.redistinto(&["lock", "-n", "a", "true"]).exits(0);
}

#[tokio::test]
async fn a_repeated_request_id_finds_the_same_grant_also_from_the_queue() {
    let mut cluster = Cluster::start(&LONG_LEASE);
    let client = Client::connect(&cluster.address).await.unwrap();
    let ask = |id| client.acquire("k", Acquire::new(HOUR).request_id(id));
    let guard = client.lock("k").await.unwrap();
    let (first, repeat, ()) = tokio::join!(biased; ask("one"), ask("one"), async { drop(guard) });
    assert_eq!(first, repeat);
    cluster.restart_coordinator(&LONG_LEASE);
    assert_eq!(ask("one").await, first);

    let other =
        Acquire::new(HOUR).request_id("two").options(Options::new().timeout(Duration::ZERO));
    assert_eq!(client.acquire("k", other).await, Err(Error::Busy));
    for blank in ["", " "] {
        assert!(matches!(ask(blank).await, Err(Error::Invalid(_))));
    }
    let first = first.unwrap();
    client.release(&first).await.unwrap();
    assert!(ask("one").await.unwrap().fence() > first.fence());
    assert_eq!(client.renew(&first, None).await, Err(Error::Lost(Loss::Over)));
}

#[tokio::test]
async fn a_request_that_is_dropped_as_it_is_granted_strands_nothing() {
    let cluster = Cluster::start(&LONG_LEASE);
    let client = Client::connect(&cluster.address).await.unwrap();
    tokio::select! {
        biased;
        _ = client.acquire("k", Acquire::new(HOUR)) => panic!("no answer can have come yet"),
        () = std::future::ready(()) => {}
    }
    client.try_lock("k").await.unwrap().release().await.unwrap();
}

#[test]
fn an_answer_that_a_restart_loses_strands_nothing() {
    let mut cluster = Cluster::start(&LONG_LEASE);
    let relay = Relay::to(&cluster.address);
    // The hello, the welcome and the request pass.
    relay.allow(3);
    let far = ["acquire", "k", "--ttl", "3600", "--coordinator", &relay.address];
    let mut acquire = cluster.spawn("redistinto", &far);
    relay.wait_for_dropped_message();
    cluster.restart_coordinator(&LONG_LEASE);
    relay.reset();
    under(&cluster, &acquire.finish().exits(0).stdout, &["release", "k"]).exits(0);
}

#[tokio::test]
async fn a_request_that_is_cancelled_while_its_connection_is_dead_strands_nothing() {
    for (restarts, closes) in [(false, false), (true, false), (false, true), (true, true)] {
        let mut cluster = Cluster::start(&LONG_LEASE);
        let relay = Relay::to(&cluster.address);
        let client = Client::connect(&relay.address).await.unwrap();
        // The request passes, and its answer does not.
        relay.allow(1);
        let mut acquire = Box::pin(client.acquire("k", Acquire::new(HOUR)));
        assert!(acquire.as_mut().now_or_never().is_none());
        relay.wait_for_dropped_message();
        let mut closing = Box::pin(client.clone().close());
        if closes {
            assert!(closing.as_mut().now_or_never().is_none());
        }
        drop(acquire);
        cluster.redistinto(&["lock", "-n", "k", "true"]).exits(1);
        if restarts {
            cluster.restart_coordinator(&LONG_LEASE);
        }
        relay.reset();
        // Either returns only after the coordinator has read the whole resume.
        if closes {
            closing.await
        } else {
            drop(client.lock("other").await.unwrap())
        }
        cluster.redistinto(&["lock", "-n", "k", "true"]).exits(0);
    }
}

/// An `acquire` of `k` that was frozen in the queue, and whose turn has come.
fn frozen_waiter(cluster: &Cluster, ttl: &str) -> Process {
    let first = acquire(cluster, "k", "3600");
    let waiter = cluster.spawn("redistinto", &["acquire", "k", "--ttl", ttl, "--json"]);
    wait_for_queue(cluster, 1);
    stop(pid(&waiter));
    under(cluster, &first, &["release", "k"]).exits(0);
    waiter
}

#[test]
fn a_waiter_that_was_frozen_through_its_turn_queues_again() {
    let cluster = Cluster::start(&LONG_LEASE);
    let mut waiter = frozen_waiter(&cluster, "2");
    let next = acquire(&cluster, "k", "3600");
    waiter.signal(Signal::CONT);
    let held = wait_for_queue(&cluster, 1);
    under(&cluster, &next, &["release", "k"]).exits(0);
    assert!(waiter.finish().exits(0).json()[0]["fence"].as_u64() > held["fence"].as_u64());
}

#[test]
fn a_waiter_that_dies_or_stays_frozen_in_its_turn_strands_nothing() {
    let cluster = Cluster::start(&LONG_LEASE);
    frozen_waiter(&cluster, "3600").signal(Signal::KILL).finish();
    cluster.redistinto(&["lock", "k", "true"]).exits(0);

    let cluster = Cluster::start(&["--lease-s", "3"]);
    let _frozen = frozen_waiter(&cluster, "3600");
    cluster.redistinto(&["lock", "k", "true"]).exits(0);
}

#[test]
fn a_grant_stays_if_its_client_is_cut_off_once_it_has_printed_it() {
    let cluster = Cluster::start(&LONG_LEASE);
    let relay = Relay::to(&cluster.address);
    // The hello, the request and the confirmation pass, each with its answer.
    relay.allow(6);
    let far = ["acquire", "k", "--ttl", "3600", "--coordinator", &relay.address];
    let mut acquire = cluster.spawn("redistinto", &far);
    let grants = acquire.prints("\n").signal(Signal::KILL).finish().stdout;
    relay.reset();
    cluster.redistinto(&["lock", "-w", "0.5", "k", "true"]).exits(1);
    under(&cluster, &grants, &["release", "k"]).exits(0);
}

#[tokio::test]
async fn a_repeat_that_is_cancelled_does_not_undo_the_grant_that_its_caller_has() {
    let mut cluster = Cluster::start(&LONG_LEASE);
    let request = || Acquire::new(HOUR).request_id("one");
    let connect = async |address: &str| Client::connect(address).await.unwrap();
    let first = connect(&cluster.address).await;
    let grant = first.acquire("k", request()).await.unwrap();
    first.close().await;
    cluster.restart_coordinator(&LONG_LEASE);
    let repeat = connect(&cluster.address).await;
    assert!(repeat.acquire("k", request()).now_or_never().is_none());
    repeat.close().await;
    assert_eq!(connect(&cluster.address).await.renew(&grant, None).await, Ok(HOUR));
}
