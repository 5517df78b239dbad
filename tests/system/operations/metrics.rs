//! The figures at `/metrics`.

use crate::http::caller::{Api, HTTP, cluster};
use redistinto_testkit::{Signal, eventually};

fn metric(api: &Api, name: &str) -> f64 {
    let (text, start) = (api.call("GET /metrics", "").is(200).text, format!("redistinto_{name} "));
    let value = text.lines().find_map(|line| line.strip_prefix(&start));
    value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
}

/// A slow survey is used again for a moment, so a gauge may lag.
fn reaches(api: &Api, expected: &[(&str, f64)]) {
    for (name, value) in expected {
        eventually(&format!("{name} is {value}"), || (metric(api, name) == *value).then_some(()));
    }
}

#[test]
fn they_follow_a_queue_from_its_first_grant_to_its_last_release() {
    let (mut cluster, api) = cluster();
    api.lock("k");
    api.lock("other");
    let puts = ["1", "2"].map(|value| cluster.spawn("redistinto", &["put", "k", value]));
    reaches(
        &api,
        &[
            ("leader", 1.0),
            ("healthy", 1.0),
            ("grants_total", 2.0),
            ("tokens_held", 2.0),
            ("waiters", 2.0),
            ("longest_queue", 2.0),
            ("deadlocks", 0.0),
        ],
    );
    let waited = eventually("a wait has an age", || {
        Some(metric(&api, "longest_wait_seconds")).filter(|age| *age > 0.0)
    });
    assert!(metric(&api, "longest_hold_seconds") >= waited);

    cluster.redistinto(&["unlock", "k"]).exits(0);
    puts.into_iter().for_each(|mut put| drop(put.finish().exits(0)));
    cluster.stop_instance("Inst1", Signal::KILL);
    reaches(
        &api,
        &[
            ("grants_total", 4.0),
            ("wait_seconds_count", 4.0),
            (r#"holds_ended_total{how="unlocked"}"#, 1.0),
            (r#"holds_ended_total{how="released"}"#, 2.0),
            (r#"holds_ended_total{how="lease_expired"}"#, 0.0),
            ("hold_seconds_count", 3.0),
            ("store_seconds_count", 2.0),
            ("tokens_held", 1.0),
            ("waiters", 0.0),
            ("healthy", 0.0),
            (r#"instance_up{name="Inst1"}"#, 0.0),
            (r#"instance_keys{name="Inst1"}"#, 1.0),
        ],
    );
    assert!(metric(&api, "wait_seconds_sum") >= waited);
    assert!(metric(&api, "hold_seconds_sum") >= waited);
    assert!(metric(&api, "sync_seconds_count") > 0.0);
}

#[test]
fn leases_that_are_not_on_record_count_as_one_awaited_session() {
    let (mut cluster, api) = cluster();
    reaches(&api, &[("awaited_sessions", 0.0)]);
    cluster.coordinator.signal(Signal::KILL).finish();
    std::fs::remove_dir_all(cluster.dir().join("data/coordinator")).unwrap();
    let api = Api::of(cluster.restart_coordinator(&HTTP));
    reaches(&api, &[("awaited_sessions", 1.0), ("healthy", 0.0)]);
}
