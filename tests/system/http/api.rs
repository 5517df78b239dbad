//! What each request does.

use super::caller::{Answer, Api, HTTP, cluster};
use redistinto_testkit::{Cluster, Process, Signal, eventually, program, run};
use serde_json::json;
use std::io::Write;

const WAIT: &str = r#"{"ttl_s": 600, "wait_s": 600}"#;

#[test]
fn a_grant_excludes_others_until_it_is_released_and_is_then_lost() {
    let (cluster, api) = cluster();
    let held = api.call("POST /v1/locks/k", r#"{"ttl_s": 60, "label": "first"}"#).is(200);
    assert_eq!(held.json["ttl_s"], 60);
    for wait in ["0", "0.000001", "0.2"] {
        let busy = api.call("POST /v1/locks/k", &format!(r#"{{"ttl_s": 1, "wait_s": {wait}}}"#));
        assert_eq!(busy.fails(409, "busy", "").json["holder"], "client first");
    }
    cluster.redistinto(&["lock", "-n", "k", "--", "true"]).exits(1);
    let printed = &cluster.redistinto(&["locks", "--json"]).json()[0];
    for row in [&api.call("GET /v1/locks", "").json[0], &api.call("GET /v1/locks/k", "").json] {
        assert!(row.as_object().unwrap().keys().eq(printed.as_object().unwrap().keys()));
        assert_eq!((&row["holder"], &row["fence"]), (&printed["holder"], &held.json["fence"]));
    }
    assert_eq!(api.under(&held, "PATCH /v1/locks/k", "").json, json!({"ttl_s": 60}));
    assert_eq!(api.under(&held, "PATCH /v1/locks/k", r#"{"ttl_s": 90.5}"#).json["ttl_s"], 90.5);
    api.under(&held, "DELETE /v1/locks/other", "").fails(410, "lost", "");
    api.under(&held, "DELETE /v1/locks/k", "").is(204);

    assert_eq!(api.call("GET /v1/locks/k", "").is(200).json["holder"], json!(null));
    for request in ["PATCH /v1/locks/k", "DELETE /v1/locks/k", "GET /v1/values/k"] {
        api.under(&held, request, "").fails(410, "lost", "");
    }
    api.under(&held, "PUT /v1/values/k", r#"{"value": "late"}"#).fails(410, "lost", "");
    api.call("GET /v1/values/k", "").fails(404, "no_value", "k has no value");
}

#[test]
fn waiters_are_served_in_order_and_one_that_hangs_up_is_skipped() {
    let (_cluster, api) = cluster();
    let held = api.lock("k");
    let [first, gone, last] = [1, 2, 3].map(|place| {
        let waiter = api.send("POST /v1/locks/k", "", WAIT);
        api.until_queued("k", place);
        waiter
    });
    drop(gone);
    api.until_queued("k", 2);
    api.under(&held, "PATCH /v1/locks/k", r#"{"ttl_s": 1}"#).is(200);
    let first = Answer::read(first).is(200);
    api.under(&first, "DELETE /v1/locks/k", "").is(204);
    assert!(Answer::read(last).json["fence"].as_u64() > first.json["fence"].as_u64());
}

#[test]
fn a_waiter_that_hangs_up_leaves_the_queue_whatever_followed_its_body() {
    let (_cluster, api) = cluster();
    api.lock("k");
    let head =
        format!("POST /v1/locks/k HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}", WAIT.len());
    let next = "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n";
    for (at_once, later) in [("\n", ""), ("", "\r\n"), (next, next), (&next.repeat(1000), "")] {
        let mut waiter = api.send_raw(format!("{head}\r\n\r\n{WAIT}{at_once}"));
        api.until_queued("k", 1);
        waiter.write_all(later.as_bytes()).unwrap();
        api.until_queued("k", 1);
        drop(waiter);
        api.until_queued("k", 0);
    }
}

#[test]
fn a_grant_passes_between_the_commands_and_the_api() {
    let (cluster, api) = cluster();
    let printed =
        cluster.redistinto(&["acquire", "ñ:1", "--ttl", "600", "--json"]).json().remove(0);
    let header = format!("Redistinto-Grant: {}\r\n", printed["grant"].as_str().unwrap());
    Answer::read(api.send("DELETE /v1/locks/other", &header, "")).fails(410, "lost", "");
    Answer::read(api.send("DELETE /v1/locks/%C3%B1:1", &header, "")).is(204);

    let grant = api.lock("k").json["grant"].as_str().unwrap().to_owned();
    api.call(&format!("PUT /v1/values/{grant}"), r#"{"value": ""}"#).fails(
        400,
        "syntax",
        "not a key",
    );
    let release = |grants| {
        run(cluster.command("redistinto", &["release", "k"]).env("REDISTINTO_GRANTS", grants))
    };
    release(grant.clone()).exits(2).says("`:KEY`");
    release(format!("{grant}:k")).exits(0);
}

#[test]
fn a_repeated_request_id_finds_the_same_grant() {
    let (_cluster, api) = cluster();
    let ask =
        |id| api.call("POST /v1/locks/k", &json!({"ttl_s": 60, "request_id": id}).to_string());
    assert_eq!(ask("6f1d0c52-one").is(200).json, ask("6f1d0c52-one").is(200).json);
    let shorter = api.call("POST /v1/locks/k", r#"{"ttl_s": 5, "request_id": "6f1d0c52-one"}"#);
    assert_eq!(shorter.json["ttl_s"], 60);
    ask("6f1d0c52-two").fails(409, "busy", "");
    ask("").fails(400, "syntax", "request_id");
}

#[test]
fn values_are_written_and_deleted_with_a_grant_or_without() {
    let (cluster, api) = cluster();
    api.call("PUT /v1/values/k", r#"{"value": "one"}"#).is(204);
    let held = api.lock("k");
    api.call("PUT /v1/values/k", r#"{"value": "no"}"#).fails(409, "busy", "");
    api.call("DELETE /v1/values/k", "").fails(409, "busy", "");
    assert_eq!(api.under(&held, "GET /v1/values/k", "").json, json!({"value": "one"}));
    api.under(&held, "DELETE /v1/values/k", "").is(204);
    api.call("GET /v1/values/k", "").fails(404, "no_value", "");
    api.under(&held, "PUT /v1/values/k", r#"{"value": "two"}"#).is(204);
    let waiter = api.send("PUT /v1/values/k", "", r#"{"value": "last", "wait_s": 600}"#);
    api.until_queued("k", 1);
    let name = format!("client http {}", waiter.local_addr().unwrap());
    assert_eq!(api.call("GET /v1/locks/k", "").json["waiting"], json!([name]));
    api.under(&held, "PUT /v1/values/k", r#"{"value": "three", "release": true}"#).is(204);
    Answer::read(waiter).is(204);
    assert_eq!(cluster.redistinto(&["get", "k"]).stdout, "last\n");
    api.under(&api.lock("k"), "DELETE /v1/values/k", r#"{"release": true}"#).is(204);
    api.call("DELETE /v1/values/k", "").is(204);
    cluster.redistinto(&["get", "k"]).exits(1);
}

#[test]
fn keys_are_listed_in_pages() {
    let (_cluster, api) = cluster();
    for key in ["b%2F3", "a", "b%2F1", "c", "b%2F2"] {
        api.call(&format!("PUT /v1/values/{key}"), r#"{"value": ""}"#).is(204);
    }
    let page = |query: &str| api.call(&format!("GET /v1/values?{query}"), "").is(200).json;
    assert_eq!(page("prefix=&after=&limit="), json!({"keys": ["a", "b/1", "b/2", "b/3", "c"]}));
    assert_eq!(page("prefix=b%2F&limit=2"), json!({"keys": ["b/1", "b/2"], "next": "b/2"}));
    assert_eq!(page("prefix=b%2F&limit=2&after=b%2F2"), json!({"keys": ["b/3"]}));
}

#[test]
fn a_grant_outlives_a_crash_and_the_restart_waits_for_no_one() {
    let (mut cluster, api) = cluster();
    let held = api.lock("k");
    api.call("PUT /v1/values/other", r#"{"value": "1"}"#).is(204);
    let api = Api::of(cluster.restart_coordinator(&HTTP));
    // If the API's own sessions were awaited, this would take their lease of 600 s.
    api.lock("other");
    api.call("POST /v1/locks/k", r#"{"ttl_s": 1}"#).fails(409, "busy", "");
    api.under(&held, "DELETE /v1/locks/k", "").is(204);
}

#[test]
fn a_missing_instance_is_unhealthy_and_never_an_empty_value() {
    let (mut cluster, api) = cluster();
    api.call("PUT /v1/values/k", r#"{"value": "1"}"#).is(204);
    assert_eq!(api.call("GET /health", "").is(200).json, json!({"status": "ok"}));
    cluster.stop_instance("Inst1", Signal::TERM);
    api.call("GET /health", "").fails(503, "unavailable", "Inst1");
    api.call("GET /v1/values/k", "").fails(503, "key_unreachable", "Inst1");
    api.lock("k");
}

#[test]
fn reads_of_a_frozen_instance_do_not_hold_up_locks() {
    let (mut cluster, api) = cluster();
    // Too large for the coordinator's cache, so that reading it needs the instance.
    let value = "v".repeat(17_000);
    api.call("PUT /v1/values/k", &format!(r#"{{"value": "{value}"}}"#)).is(204);
    cluster.instance("Inst1").signal(Signal::STOP);
    let reads: Vec<_> = (0..200).map(|_| api.send("GET /v1/values/k", "", "")).collect();
    let held = api.lock("other");
    api.under(&held, "PATCH /v1/locks/other", "").is(200);
    api.under(&held, "DELETE /v1/locks/other", "").is(204);
    cluster.instance("Inst1").signal(Signal::CONT);
    reads.into_iter().for_each(|read| assert!(Answer::read(read).json["value"] == value));
}

#[test]
fn up_serves_the_api_and_a_scenario_cannot_open_a_port() {
    let folder = tempfile::tempdir().unwrap();
    let up = |arguments: &[&str]| {
        let mut up = program("redistinto");
        up.current_dir(&folder).arg("up").args(arguments);
        Process::spawn(up.args(["--coordinator", &Cluster::any_port(), "--planner", "127.0.0.1:0"]))
    };
    let mut running = up(&HTTP);
    let api = Api::of(&mut running);
    eventually("it is healthy", || (api.call("GET /health", "").status == 200).then_some(()));
    api.call("PUT /v1/values/k", r#"{"value": "1"}"#).is(204);
    running.types("quit\n").finish().exits(0);

    std::fs::write(folder.path().join("s.toml"), "[coordinator]\nhttp = \"127.0.0.1:0\"").unwrap();
    up(&["s.toml"]).finish().exits(2).says("a scenario cannot set `http`");
}
