//! The coordinator is killed and started again while every session holds a key.

use crate::{Bench, median, millis, timed};
use redistinto_client::{Client, Guard};
use redistinto_testkit::{Cluster, Signal};
use serde_json::json;
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

/// How many clients connect at once while the sessions are set up.
const BATCH: usize = 500;

pub fn row(bench: &Bench) {
    let (mut cluster, runtime) = (Cluster::start(&[]), Runtime::new().unwrap());
    let holders = runtime.block_on(hold(&cluster.address, bench.sessions));
    let fences: BTreeSet<_> = holders.iter().map(|(_, guard)| guard.fence()).collect();
    let mut restart = || {
        cluster.coordinator.signal(Signal::KILL).finish();
        // It grants nothing until every session has resumed and reclaimed its key.
        let time = timed(|| _ = cluster.restart_coordinator(&[]).logs("back or over"));
        let tokens = runtime.block_on(holders[0].0.locks()).unwrap();
        let kept = tokens.iter().filter_map(|token| Some(token.fence?.0));
        assert!(kept.collect::<BTreeSet<_>>() == fences, "every grant is reclaimed");
        assert!(holders.iter().all(|(_, guard)| guard.loss().is_none()), "no lock is lost");
        time
    };
    let times: Vec<_> = (0..bench.runs).map(|_| restart()).collect();
    let worst = millis(*times.iter().max().unwrap());
    let figures = json!({
        "sessions": bench.sessions, "all_resumed_ms": millis(median(times, Duration::as_secs_f64)),
        "worst_ms": worst,
    });
    bench.row("restart under sessions", figures);
}

async fn hold(address: &str, sessions: usize) -> Vec<(Client, Guard)> {
    let mut holders = Vec::new();
    while holders.len() < sessions {
        let mut batch = JoinSet::new();
        for number in (holders.len()..sessions).take(BATCH) {
            let address = address.to_owned();
            batch.spawn(async move {
                let client = Client::connect(address).await.unwrap();
                let guard = client.lock(&format!("key{number}")).await.unwrap();
                (client, guard)
            });
        }
        holders.extend(batch.join_all().await);
    }
    holders
}
