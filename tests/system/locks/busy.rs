//! *Busy* means that someone holds the key, and never that the answer was slow.

use super::{holder, lock, wait_for_queue};
use redistinto_client::{Client, Error, Options};
use redistinto_testkit::{Cluster, Relay, TIMEOUT};
use std::time::Duration;

/// A coordinator that restarted while another key was held, and now waits out that holder's lease.
fn restarted(lease_s: &str) -> Cluster {
    let mut cluster = Cluster::start(&["--lease-s", lease_s]);
    let relay = Relay::to(&cluster.address);
    let _held = holder(&cluster, &["--coordinator", &relay.address, "other"]);
    relay.allow(0);
    cluster.restart_coordinator(&[]).logs("awaiting 1 session");
    cluster
}

#[test]
fn after_a_restart_a_job_that_does_not_wait_still_runs() {
    let cluster = restarted("3");
    let job = lock(&cluster, &["-n", "-E", "0", "backup"], "echo ran").finish();
    assert_eq!(job.exits(0).stdout, "ran\n");
}

#[tokio::test]
async fn after_a_restart_the_first_request_wins_and_the_rest_find_it_busy() {
    let cluster = restarted("3");
    let client = Client::connect(&cluster.address).await.unwrap();
    let timed = Options::new().timeout(Duration::from_secs(6));
    let (first, second, third) = tokio::join!(
        biased;
        client.try_lock("k"),
        client.try_lock("k"),
        client.lock_with("k", timed),
    );
    assert_eq!((second.unwrap_err(), third.unwrap_err()), (Error::Busy, Error::Busy));
    first.unwrap().release().await.unwrap();
    assert_eq!(client.locks().await, Ok(vec![]));
}

#[test]
fn a_wait_that_ends_before_the_earlier_leases_is_not_busy() {
    let cluster = restarted("3600");
    lock(&cluster, &["-w", "0.5", "-E", "0", "k"], "true").finish().exits(69).says("in time");
    cluster.redistinto(&["put", "-w", "0.5", "k", "v"]).exits(69).says("in time");
}

#[test]
fn a_wait_shorter_than_the_round_trip_is_not_busy() {
    let cluster = Cluster::with_instance(&[]);
    let relay = Relay::to(&cluster.address);
    relay.delay(Duration::from_millis(40));
    let far = ["-w", "0.05", "--coordinator", &relay.address, "k"];
    lock(&cluster, &far, "true").finish().exits(69).says("in time");
    cluster.redistinto(&[&["put"], &far[..], &["v"]].concat()).exits(69).says("in time");
}

#[test]
fn a_wait_whose_request_is_never_answered_is_not_busy() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let _held = holder(&cluster, &["k"]);
    let relay = Relay::to(&cluster.address);
    // The hello, the welcome and the request pass.
    relay.allow(3);
    let mut put =
        cluster.spawn("redistinto", &["put", "-w", "2", "--coordinator", &relay.address, "k", "v"]);
    put.finish().exits(69).says("in time");
    wait_for_queue(&cluster, 0);
}

#[tokio::test]
async fn an_untimed_lock_that_queues_takes_only_a_request_and_a_grant() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let relay = Relay::to(&cluster.address);
    let client = Client::connect(&relay.address).await.unwrap();
    let first = client.lock("k").await.unwrap();
    // The second request, the first one's release, and the grant.
    relay.allow(3);
    let second = tokio::time::timeout(TIMEOUT, client.lock("k"));
    let (second, ()) = tokio::join!(biased; second, async { drop(first) });
    assert!(matches!(second, Ok(Ok(_))), "{second:?}");
}
