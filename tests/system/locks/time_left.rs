//! `Guard::time_left` never promises a moment at which someone else has the token.

use redistinto_client::{Client, Guard, Loss, Options};
use redistinto_testkit::{Cluster, Relay};
use std::time::{Duration, Instant};

const LEASE: Duration = Duration::from_secs(4);

/// A holder whose messages take 300 ms each way, and another client with no delay.
async fn slow_holder(options: Options) -> (Cluster, Relay, Guard, Client) {
    let cluster = Cluster::start(&["--lease-s", "4"]);
    let relay = Relay::to(&cluster.address);
    let holder = Client::connect(&relay.address).await.unwrap();
    relay.delay(Duration::from_millis(300));
    let guard = holder.lock_with("k", options).await.unwrap();
    let other = Client::connect(&cluster.address).await.unwrap();
    (cluster, relay, guard, other)
}

/// Samples `time_left` until `other` gets the token. Returns the loss, and the
/// time that was left when the guard learned of it.
async fn assert_time_left_is_never_too_long(guard: &Guard, other: &Client) -> (Loss, Duration) {
    let (mut promised, mut lost) = (Instant::now(), None);
    let mut next = std::pin::pin!(other.lock("k"));
    let mut samples = tokio::time::interval(Duration::from_millis(20));
    loop {
        tokio::select! {
            biased;
            loss = guard.lost(), if lost.is_none() => lost = Some((loss, guard.time_left())),
            next = &mut next => break drop(next.unwrap()),
            _ = samples.tick() => promised = promised.max(Instant::now() + guard.time_left()),
        }
    }
    assert!(promised <= Instant::now(), "it moved {:?} early", promised - Instant::now());
    assert_eq!(guard.time_left(), Duration::ZERO);
    lost.expect("the holder learns of the loss first")
}

#[tokio::test]
async fn after_an_unlock_renewals_add_no_time() {
    let (_cluster, _relay, guard, other) = slow_holder(Options::new()).await;
    let ((loss, left), moved) =
        tokio::join!(assert_time_left_is_never_too_long(&guard, &other), other.unlock("k"));
    moved.unwrap();
    assert_eq!(loss, Loss::Unlocked);
    assert!(left > LEASE / 4, "{left:?}");
}

#[tokio::test]
async fn the_longest_hold_leaves_time_only_to_a_holder_that_winds_down() {
    let options = Options::new().max_hold(Duration::from_secs(1));
    let (_cluster, _relay, guard, other) = slow_holder(options).await;
    assert_eq!(
        assert_time_left_is_never_too_long(&guard, &other).await,
        (Loss::MaxHold, Duration::ZERO)
    );

    let (_cluster, _relay, guard, other) = slow_holder(options.wind_down()).await;
    let (loss, left) = assert_time_left_is_never_too_long(&guard, &other).await;
    assert_eq!(loss, Loss::MaxHold);
    assert!(left > LEASE / 4, "{left:?}");
}

#[tokio::test]
async fn a_closed_client_leaves_the_rest_of_the_lease() {
    let cluster = Cluster::start(&["--lease-s", "4"]);
    let holder = Client::connect(&cluster.address).await.unwrap();
    let guard = holder.lock("k").await.unwrap();
    holder.close().await;
    let other = Client::connect(&cluster.address).await.unwrap();
    let (loss, left) = assert_time_left_is_never_too_long(&guard, &other).await;
    assert_eq!(loss, Loss::Disconnected);
    assert!(left > LEASE / 4, "{left:?}");
}

#[tokio::test]
async fn an_expired_lease_leaves_less_than_a_fifth() {
    let (_cluster, relay, guard, other) = slow_holder(Options::new()).await;
    relay.allow(0);
    let (loss, left) = assert_time_left_is_never_too_long(&guard, &other).await;
    assert_eq!(loss, Loss::LeaseExpired);
    assert!(left < LEASE / 5, "{left:?}");
}
