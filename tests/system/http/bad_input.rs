//! Malformed, huge, slow and numerous requests: each is refused, and others are served meanwhile.

use super::caller::{Answer, Api, cluster};
use redistinto_testkit::{Cluster, Process, Signal, eventually, program};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

const WAIT: &str = r#"{"ttl_s": 600, "wait_s": 600}"#;
const MIB: usize = 1 << 20;

#[test]
fn a_malformed_request_is_refused_with_its_cause() {
    let (_cluster, api) = cluster();
    for (body, says) in [
        ("", "missing field `ttl_s`"),
        ("[60]", "JSON object"),
        ("ttl_s=60", "JSON object"),
        (r#"{"ttl_s": 60"#, "EOF"),
        (r#"{"ttl_s": 60} x"#, "trailing"),
        (r#"{"ttl_s": "60"}"#, "ttl_s: invalid type"),
        (r#"{"ttl_s": 0.5}"#, "ttl_s: write a number of seconds from 1 to 604800"),
        (r#"{"ttl_s": 1e300}"#, "from 1 to 604800"),
        (r#"{"ttl_s": 1, "wait_s": -1}"#, "wait_s: write a number of seconds from 0"),
        (r#"{"ttl_s": 1, "wait": 1}"#, "unknown field `wait`"),
    ] {
        api.call("POST /v1/locks/k", body).fails(400, "syntax", says);
    }
    for (request, says) in [
        ("GET /v1/values/a%20b", "U+0020"),
        ("GET /v1/values/a%0D%0Ab", "U+000D"),
        ("GET /v1/values/%FF", "UTF-8"),
        ("GET /v1/values?limit=0", "from 1 to 1000"),
        ("GET /v1/values?prefx=a", "unknown field `prefx`"),
        ("DELETE /v1/locks/k", "Redistinto-Grant"),
        ("POST /v1/locks/k?wait_s=5", "no query"),
        ("DELETE /v1/values/what?", "%3F"),
        ("GET /v1/locks?prefix=a", "no query"),
    ] {
        api.call(request, "").fails(400, "syntax", says);
    }
    // An unset shell variable must not turn a write under a grant into one without.
    for grant in ["", "null", "1xf:other"] {
        let header = format!("Redistinto-Grant: {grant}\r\n");
        Answer::read(api.send("PUT /v1/values/k", &header, r#"{"value": "1"}"#)).fails(
            400,
            "syntax",
            "holds no grant",
        );
    }
    api.call(&format!("GET /v1/values/{}", "k".repeat(513)), "").fails(400, "key_too_long", "512");
    api.call("GET /v1/values/a/b", "").fails(404, "not_found", "%2F");
    let wrong = api.call("POST /v1/values/k", "").fails(405, "method_not_allowed", "");
    assert!(wrong.head.contains("allow: get,head,put,delete"), "{wrong:#?}");
    Answer::read(api.send_raw("\0\u{1}\r\n\r\n")).is(400);
    assert_eq!(api.call("GET /v1/locks", "").text, "[]\n");
}

#[test]
fn keys_and_labels_stay_text() {
    let (_cluster, api) = cluster();
    let (key, path) = ("ñ/\"<b>:%41?#", "%C3%B1%2F%22%3Cb%3E:%2541%3F%23");
    let body = json!({"ttl_s": 600, "label": "a\r\nX-Evil: 1\u{1b}[2J"}).to_string();
    let held = api.call(&format!("POST /v1/locks/{path}"), &body).is(200);
    assert!(held.json["grant"].as_str().unwrap().is_ascii());
    let busy = api.call(&format!("POST /v1/locks/{path}"), &body).fails(409, "busy", "");
    assert_eq!(busy.json["holder"], r"client a\r\nX-Evil: 1\u{1b}[2J");
    assert!(!busy.head.contains("evil") && busy.head.contains("nosniff"));
    api.under(&held, &format!("PUT /v1/values/{path}"), r#"{"value": ""}"#).is(204);
    assert_eq!(api.call("GET /v1/values", "").json, json!({"keys": [key]}));
    assert!(!api.call("GET /metrics", "").is(200).text.contains("Evil"));
}

#[test]
fn the_largest_value_fits_however_it_is_escaped_and_more_is_refused() {
    let (_cluster, api) = cluster();
    let put = |value: &str| api.call("PUT /v1/values/k", &json!({"value": value}).to_string());
    let largest = "\0".repeat(MIB);
    put(&largest).is(204);
    put(&"x".repeat(MIB + 1)).fails(413, "value_too_large", "1 MiB");
    assert!(api.call("GET /v1/values/k", "").json["value"] == largest);

    // The caller sends all of this before it reads, and still gets the refusal.
    api.call("POST /v1/locks/k", &" ".repeat(8 * MIB)).fails(413, "value_too_large", "8192 bytes");
    let head = "PUT /v1/values/k HTTP/1.1\r\nHost: localhost\r\n";
    Answer::read(api.send_raw(format!("{head}Content-Length: 99999999999\r\n\r\n"))).is(413);
    let chunks = format!("100000\r\n{}\r\n", " ".repeat(MIB)).repeat(7);
    Answer::read(api.send_raw(format!("{head}Transfer-Encoding: chunked\r\n\r\n{chunks}"))).is(413);
    Answer::read(api.send_raw(format!("{head}Long: {}\r\n\r\n", "x".repeat(20_000)))).is(431);
}

#[test]
fn large_bodies_share_a_bounded_memory_of_which_waiters_get_a_quarter() {
    let (mut cluster, api) = cluster();
    api.lock("k");
    // Each of these counts as 6 MiB. So 64 MiB has room for 10, and 256 MiB for 42.
    let body = format!(r#"{{"value": "", "wait_s": 600}}{}"#, " ".repeat(6 * MIB));
    let wait = |place| {
        let waiter = api.send("PUT /v1/values/k", "", &body);
        api.until_queued("k", place);
        waiter
    };
    let waiters: Vec<_> = (1..=10).map(wait).collect();
    api.call("PUT /v1/values/k", &body).fails(503, "unavailable", "too many requests wait");
    api.call("PUT /v1/values/other", &body).is(204);

    cluster.instance("Inst1").signal(Signal::STOP);
    let writes: Vec<_> =
        (0..32).map(|n| api.send(&format!("PUT /v1/values/{n}"), "", &body)).collect();
    eventually("all are read", || {
        (api.call("GET /v1/locks", "").json.as_array()?.len() == 33).then_some(())
    });
    api.call("PUT /v1/values/other", &body).fails(503, "unavailable", "too many large requests");
    api.lock("small");
    cluster.instance("Inst1").signal(Signal::CONT);
    writes.into_iter().for_each(|write| drop(Answer::read(write).is(204)));
    drop(waiters);
    api.until_queued("k", 0);
    wait(1);
}

#[test]
fn slow_senders_and_readers_are_dropped_and_delay_no_one() {
    let (_cluster, api) = cluster();
    api.call("PUT /v1/values/large", &json!({"value": "x".repeat(MIB)}).to_string()).is(204);
    let get = "GET /v1/values/large HTTP/1.1\r\nHost: localhost\r\n\r\n";
    let mut not_reading = api.send_raw(get.repeat(64));
    let head = "POST /v1/locks/k HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n";
    let (silent, half_head) = (api.send_raw(""), api.send_raw(head));
    let half_body = api.send_raw(format!("{head}\r\n{{"));
    let held = api.lock("k");
    let waiter = api.send("POST /v1/locks/k", "", WAIT);

    Answer::read(half_body).fails(408, "timeout", "10s");
    for mut socket in [silent, half_head] {
        assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    }
    eventually("the server has closed the connection that is not read", || {
        api.call("GET /health", "").is(200);
        not_reading.write_all(b"\n").err()
    });
    // Waiting for a lock is not slowness.
    api.under(&held, "DELETE /v1/locks/k", "").is(204);
    Answer::read(waiter).is(200);
}

#[test]
fn thousands_of_waiters_that_hang_up_leave_nothing_behind() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let count = limit.maximum.map_or(2000, |most| 2000.min(most as usize / 4));
    let (_cluster, api) = cluster();
    let held = api.lock("k");
    let waiters: Vec<_> = (0..count).map(|_| api.send("POST /v1/locks/k", "", WAIT)).collect();
    api.until_queued("k", count);
    api.call("PUT /v1/values/other", r#"{"value": "1"}"#).is(204);
    drop(waiters);
    api.until_queued("k", 0);
    api.under(&held, "DELETE /v1/locks/k", "").is(204);
    api.lock("k");
}

#[test]
fn past_its_limits_it_refuses_and_leaves_descriptors_for_other_clients() {
    // 96 descriptors are spare, and the API gets half of the rest: 80, of which 60 may wait.
    let folder = tempfile::tempdir().unwrap();
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 256 && exec "$@""#, "sh"]).env_clear().current_dir(&folder);
    limited.arg(program("coordinator").get_program());
    let mut coordinator =
        Process::spawn(limited.args(["--listen", &Cluster::any_port(), "--http", "127.0.0.1:0"]));
    let address = coordinator.line_after("listening on ");
    let api = Api::of(&mut coordinator);
    api.lock("k");
    let wait = |_| api.send("POST /v1/locks/k", "", WAIT);
    let _waiters: Vec<TcpStream> = (0..60).map(wait).collect();
    api.until_queued("k", 60);
    api.call("POST /v1/locks/k", WAIT).fails(503, "unavailable", "too many requests wait");
    api.call("POST /v1/locks/free", WAIT).is(200);

    let mut idle = Vec::new();
    let refused = eventually("the connections are used up", || {
        idle.push(api.send_raw(""));
        Some(api.call("GET /v1/locks/free", "")).filter(|answer| answer.status != 200)
    });
    refused.fails(503, "unavailable", "limit of 80 connections");
    let mut lock = program("redistinto");
    redistinto_testkit::run(lock.args(["lock", "--coordinator", &address, "x", "--", "true"]))
        .exits(0);
}
