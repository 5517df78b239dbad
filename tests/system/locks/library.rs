//! The client crate against real servers.

use redistinto_client::{Client, Config, Error, FailureKind, Loss, Options, blocking};
use redistinto_testkit::{Cluster, Relay, Signal, eventually};
use std::time::{Duration, Instant};
use tokio::task::JoinSet;

#[tokio::test]
async fn many_tasks_on_one_connection_exclude_each_other() {
    let cluster = Cluster::with_instance(&[]);
    let client = Client::connect(&cluster.address).await.unwrap();
    let mut tasks = JoinSet::new();
    for task in 0..200 {
        let client = client.clone();
        tasks.spawn(async move {
            // More calls at once than one connection may have unanswered.
            client.put(&format!("own{task}"), "x").await?;
            let guard = client.lock("n").await?;
            let n: u32 = guard.get().await?.map_or(0, |n| n.parse().unwrap());
            guard.write_and_release((n + 1).to_string()).await
        });
    }
    assert_eq!(tasks.join_all().await, vec![Ok(()); 200]);
    assert_eq!(client.get("n").await, Ok(Some("200".into())));
}

#[tokio::test]
async fn a_dropped_or_late_request_leaves_nothing_behind() {
    let cluster = Cluster::start(&[]);
    let client = Client::connect(&cluster.address).await.unwrap();
    let guard = client.lock("k").await.unwrap();
    tokio::select! {
        biased;
        _ = client.lock("k") => panic!("granted twice"),
        locks = client.locks() => assert_eq!(locks.unwrap()[0].queue.len(), 1),
    }
    let soon = Options::new().deadline(Instant::now() + Duration::from_secs(1));
    assert_eq!(client.lock_with("k", soon).await.unwrap_err(), Error::Busy);
    assert_eq!(client.locks().await.unwrap()[0].queue, []);
    guard.release().await.unwrap();
    assert_eq!(client.locks().await, Ok(vec![]));
}

#[tokio::test]
async fn busy_lost_and_unreachable_are_different_errors() {
    let mut cluster = Cluster::start(&["--lease-s", "3"]);
    let client = Client::connect(&cluster.address).await.unwrap();
    let guard = client.lock("k").await.unwrap();
    assert_eq!(client.try_lock("k").await.unwrap_err(), Error::Busy);
    assert!(
        matches!(guard.write("v").await, Err(Error::Failed(f)) if f.kind == FailureKind::NoInstance)
    );
    assert!(matches!(client.lock("two words").await, Err(Error::Invalid(_))));

    cluster.coordinator.signal(Signal::KILL).finish();
    assert_eq!(guard.lost().await, Loss::LeaseExpired);
    assert_eq!(guard.write("v").await, Err(Error::Lost(Loss::LeaseExpired)));
    assert!(matches!(client.lock("k").await, Err(Error::Unreachable(_))));

    cluster.restart_coordinator(&[]);
    assert!(client.lock("k").await.unwrap().fence() > guard.fence());
}

#[tokio::test]
async fn a_closed_client_keeps_its_token_for_the_lease() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let client = Client::connect(&cluster.address).await.unwrap();
    let guard = client.lock("k").await.unwrap();
    client.close().await;
    assert_eq!(guard.loss(), Some(Loss::Disconnected));
    cluster.redistinto(&["lock", "-n", "k", "true"]).exits(1);
}

#[test]
fn a_guard_dropped_as_its_runtime_ends_still_releases() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime
        .block_on(async { drop(Client::connect(&cluster.address).await.unwrap().lock("k").await) });
    drop(runtime);
    let blocking = blocking::Client::connect(&cluster.address).unwrap();
    drop(blocking.lock_with("k", Options::new().timeout(redistinto_testkit::TIMEOUT)).unwrap());
    drop(blocking);
    cluster.redistinto(&["lock", "k", "true"]).exits(0);
}

#[tokio::test]
async fn a_deadline_bounds_connecting() {
    let cluster = Cluster::start(&[]);
    let relay = Relay::to(&cluster.address);
    relay.allow(0);
    let config = Config::new(&relay.address).deadline(Instant::now() + Duration::from_millis(50));
    let error = Client::connect(config).await.unwrap_err();
    assert!(matches!(&error, Error::Unreachable(why) if why.contains("in time")), "{error}");
}

#[test]
fn a_raw_value_is_copied_byte_for_byte() {
    let cluster = Cluster::with_instance(&[]);
    for value in ["", "no newline", "two\r\nlines\n"] {
        cluster.redistinto(&["put", "k", value]).exits(0);
        assert_eq!(cluster.redistinto(&["get", "--raw", "k"]).exits(0).stdout, value);
    }
}

#[test]
fn a_delegated_grant_opens_no_other_key_of_its_connection() {
    let cluster = Cluster::with_instance(&[]);
    let client = blocking::Client::connect(&cluster.address).unwrap();
    let (lent, other) = (client.lock("lent").unwrap(), client.lock("other").unwrap());
    let text = lent.delegate().encode();
    let altered = format!("rdgrant{}:{}:other", other.fence(), text.split(':').nth(1).unwrap());
    let written = client.write_under(&altered.parse().unwrap(), "x");
    assert_eq!(written, Err(redistinto_client::Error::Lost(redistinto_client::Loss::Over)));
    client.write_under(&text.parse().unwrap(), "x").unwrap();
}

/// Calls `work` until a renewal is answered, which raises the time that is left.
fn until_renewed(guard: &blocking::Guard, work: impl Fn()) {
    let mut before = guard.time_left();
    eventually("a renewal is answered", || {
        work();
        assert_eq!(guard.loss(), None);
        let left = guard.time_left();
        (left > std::mem::replace(&mut before, left)).then_some(())
    });
}

#[test]
fn a_blocking_client_renews_while_its_caller_computes_or_never_has_to_wait() {
    let cluster = Cluster::with_instance(&["--lease-s", "5"]);
    let client = blocking::Client::connect(&cluster.address).unwrap();
    let guard = client.lock("held").unwrap();
    until_renewed(&guard, || assert_eq!(guard.get(), Ok(None)));
    let slow = |_: Option<&str>| {
        until_renewed(&guard, || {});
        Some("new".into())
    };
    assert_eq!(client.update("k", slow), Ok(Some("new".into())));

    struct Slow<'a>(&'a blocking::Guard);
    impl From<Slow<'_>> for String {
        fn from(Slow(guard): Slow<'_>) -> Self {
            until_renewed(guard, || {});
            "converted".into()
        }
    }
    assert_eq!(guard.write(Slow(&guard)), Ok(()));
}

#[tokio::test]
async fn a_blocking_guard_can_be_dropped_in_async_code() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let address = cluster.address.clone();
    let lock = move || blocking::Client::connect(&address)?.lock("k");
    drop(tokio::task::spawn_blocking(lock).await.unwrap().unwrap());
    cluster.redistinto(&["lock", "k", "--", "true"]).exits(0);
}
