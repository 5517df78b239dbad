//! Deadlocks among nested lock commands.

use redistinto_client::{Client, Config};
use redistinto_testkit::{Cluster, Process, eventually};
use serde_json::{Value, json};

/// Holds `outer`, and runs `inner` under it when it is given a line. Both are labelled by `outer`.
fn nest(cluster: &Cluster, outer: &str, inner: &str) -> Process {
    let script = format!("echo held; read go; REDISTINTO_LABEL=in-{outer} exec redistinto {inner}");
    let label = format!("has-{outer}");
    let mut job =
        cluster.spawn("redistinto", &["lock", "--label", &label, outer, "sh", "-c", &script]);
    job.prints("held");
    job
}

/// Waits until this many are in the queues, and returns them in the order of their keys.
fn waiters(cluster: &Cluster, count: usize) -> Vec<Value> {
    eventually("all are queued", || {
        let tokens = cluster.redistinto(&["locks", "--json"]).json();
        let all: Vec<_> =
            tokens.iter().flat_map(|it| it["queue"].as_array().unwrap()).cloned().collect();
        (all.len() == count).then_some(all)
    })
}

#[test]
fn opposite_orders_are_reported_everywhere_and_after_a_restart_until_one_is_unlocked() {
    let mut cluster = Cluster::complete(&[], &[]);
    let (mut first, mut second) =
        (nest(&cluster, "a", "lock b true"), nest(&cluster, "b", "put a 1"));
    first.types("\n");
    assert_eq!(waiters(&cluster, 1)[0].get("deadlocked_under"), None);
    assert_eq!(cluster.ctl("deadlock")["message"], "no deadlock");

    second.types("\n");
    let line = "deadlock: client in-a, under a, waits for b (held by client has-b); \
                client in-b, under b, waits for a (held by client has-a)";
    cluster.coordinator.logs(line);
    let cycle = json!([
        {"waiter": "client in-a", "under": "a", "key": "b", "holder": "client has-b"},
        {"waiter": "client in-b", "under": "b", "key": "a", "holder": "client has-a"},
    ]);
    assert_eq!(cluster.ctl("deadlock")["nested"], json!([cycle]));
    cluster.redistinto(&["ctl", "deadlock"]).says("cycle 1:\n  client in-a, under a, waits for b");
    cluster.redistinto(&["locks"]).says("(deadlocked under a)").says("(deadlocked under b)");
    assert_eq!(waiters(&cluster, 2)[0]["deadlocked_under"], "b");

    cluster.restart_coordinator(&[]).logs(line);
    cluster.redistinto(&["unlock", "b"]).exits(0);
    second.finish().exits(75);
    first.finish().exits(0);
}

#[test]
fn a_cycle_may_pass_through_an_outer_grant_and_an_esi() {
    let mut cluster = Cluster::complete(&[], &[]);
    let mut job = nest(&cluster, "a", "lock middle redistinto lock b true");
    let _esi = cluster.esi("GET b\nGET a\n");
    waiters(&cluster, 1);
    job.types("\n");
    cluster.coordinator.logs(
        "client in-a, under a, waits for b (held by ESI 1); ESI 1, under b, waits for a (held by client has-a)",
    );
    cluster.ctl("kill 1");
    job.finish().exits(0);
}

#[tokio::test]
async fn tasks_that_share_a_connection_and_forged_grants_are_no_cycle() {
    let cluster = Cluster::complete(&["--lease-s", "3600"], &[]);
    let connect = async |config: Config| Client::connect(config).await.unwrap();
    let config = Config::new(&cluster.address);
    let (one, other) = (connect(config.clone()).await, connect(config.clone()).await);
    let (a, b) = (one.lock("a").await.unwrap(), other.lock("b").await.unwrap());
    let forged = format!("rdgrant{}:{:032}:a", a.fence(), 1).parse().unwrap();
    let forger = connect(config.clone().under(&forged)).await;
    let under_b = connect(config.clone().under(&b.delegate())).await;
    let under_a = connect(config.under(&a.delegate())).await;
    let queue = async |client: &Client, key: &'static str| {
        let waiter = client.clone();
        tokio::spawn(async move { waiter.lock(key).await.map(drop) });
        tokio::task::yield_now().await;
        client.locks().await.unwrap();
    };
    for (client, key) in [(&one, "b"), (&other, "a"), (&forger, "b"), (&under_b, "a")] {
        queue(client, key).await;
    }
    waiters(&cluster, 4);
    assert_eq!(cluster.ctl("deadlock")["nested"], json!([]));
    queue(&under_a, "b").await;
    waiters(&cluster, 5);
    assert_eq!(cluster.ctl("deadlock")["nested"].as_array().unwrap().len(), 1);
}
