//! `redistinto unlock` moves the token of the holder that it was meant for, between two statements.

use super::{holder, lock, wait_for_queue};
use redistinto_client::Client;
use redistinto_testkit::{Cluster, Relay};
use std::time::Duration;

#[test]
fn it_moves_the_token_past_a_parked_esi() {
    let cluster = Cluster::complete(&["--lease-s", "3600"], &[]);
    cluster.ctl("pause");
    let mut held = holder(&cluster, &["--label", "old", "k"]);
    let mut esi = cluster.esi("GET other\n");
    cluster.ctl("block k 1");
    let mut next = lock(&cluster, &["--label", "next", "k"], "true");
    wait_for_queue(&cluster, 2);
    cluster.redistinto(&["unlock", "k"]).exits(0).says("k passed from client old to client next");
    held.finish().exits(75);
    next.finish().exits(0);
    cluster.ctl("resume");
    esi.finish().exits(0);
}

#[test]
fn with_a_fence_it_spares_a_later_holder() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let mut first = holder(&cluster, &["k"]);
    let old = wait_for_queue(&cluster, 0)["fence"].to_string();
    first.finish().exits(0);
    let _second = holder(&cluster, &["k"]);
    let new = wait_for_queue(&cluster, 0)["fence"].to_string();
    cluster.redistinto(&["locks"]).says(&new);
    cluster.redistinto(&["unlock", "--fence", &old, "k"]).exits(1).says(&format!("fence {new}"));
    assert_eq!(wait_for_queue(&cluster, 0)["fence"].to_string(), new);
    cluster.redistinto(&["unlock", "--fence", &new, "k"]).exits(0).says("is free");
}

#[tokio::test]
async fn it_waits_for_the_statement_that_is_at_an_instance() {
    let mut cluster = Cluster::start(&["--lease-s", "3600"]);
    let relay = Relay::to(&cluster.address);
    cluster.start_instance("Inst1", &["--coordinator", &relay.address]);
    cluster.start_planner(&[]);
    cluster.ctl("pause");
    let _esi = cluster.esi("GET a\nGET b\nSET a 1\nSTORE a\n");
    cluster.ctl("step 2");
    relay.allow(0);
    cluster.ctl("resume");
    relay.wait_for_dropped_message();

    let client = Client::connect(&cluster.address).await.unwrap();
    let (moved, ()) = tokio::join!(biased; client.unlock("b"), async {
        // The coordinator takes one connection's calls in order, so it has seen the `unlock`.
        assert_eq!(client.locks().await.unwrap().len(), 2, "b moved inside the SET");
        relay.reset();
    });
    assert!(moved.unwrap().contains("is free"));
}

#[test]
fn it_waits_for_the_statement_that_is_in_its_delay() {
    let cluster = Cluster::complete(&["--delay-ms", "3000"], &[]);
    cluster.ctl("pause");
    let mut esi = cluster.esi("GET k\nSET k kept\nGET other\n");
    cluster.ctl("step");
    cluster.ctl("resume");
    // Nothing shows that the SET has reached the coordinator, so aim at the middle of its delay.
    std::thread::sleep(Duration::from_millis(1500));
    cluster.redistinto(&["unlock", "k"]).exits(0).says("taken from ESI 1");
    esi.finish().exits(0);
    assert_eq!(cluster.redistinto(&["get", "k"]).stdout, "kept\n");
}
