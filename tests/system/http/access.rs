//! Who may call: no web page, and beyond loopback only a member.

use super::caller::{Answer, Api, cluster};
use redistinto_testkit::Cluster;

#[test]
fn no_web_page_can_use_the_api() {
    let (_cluster, api) = cluster();
    for header in
        ["Origin: http://localhost\r\n", "Origin: null\r\n", "Sec-Fetch-Site: cross-site\r\n"]
    {
        Answer::read(api.send("POST /v1/locks/k", header, r#"{"ttl_s": 600}"#)).fails(
            403,
            "forbidden",
            "web pages",
        );
    }
    for host in ["Host: localhost.example\r\n", ""] {
        let request = format!("GET /v1/locks HTTP/1.0\r\n{host}\r\n");
        Answer::read(api.send_raw(request)).fails(403, "forbidden", "`Host`");
    }
    assert_eq!(api.call("GET /v1/locks", "").text, "[]\n");
}

#[test]
fn a_bad_address_is_refused_before_the_folder_is_touched() {
    let (cluster, api) = cluster();
    for (flag, address, says) in [
        ("--http", "0.0.0.0:0", "needs credentials"),
        ("--http", &api.0, "choose another with `--http`"),
        ("--http-probes", &api.0, "choose another with `--http-probes`"),
    ] {
        let flags = ["--listen", "127.0.0.1:0", "--lifeline", "--data-dir", "new", flag, address];
        cluster.spawn("coordinator", &flags).finish().exits(2).says(says);
    }
    assert!(!cluster.dir().join("new").exists());
    cluster
        .redistinto(&["keygen", "a.pem", "--host", "alpha:8443"])
        .exits(2)
        .says("without a port");
}

#[test]
fn probes_are_served_alone_and_in_the_clear_beside_credentials() {
    let mut cluster = Cluster::start(&[]);
    cluster.redistinto(&["keygen", "ours.pem"]).exits(0);
    let ours = ["--credentials", "ours.pem"];
    let coordinator =
        cluster.restart_coordinator(&[&ours[..], &["--http-probes", "127.0.0.1:0"]].concat());
    let probes = Api(coordinator.line_after("serving probes on http://"));
    cluster.start_instance("Inst1", &ours);
    cluster.redistinto(&[&["put", "secret-key", "1"], &ours[..]].concat()).exits(0);
    probes.call("GET /health", "").is(200);
    let metrics = probes.call("GET /metrics", "").is(200);
    assert!(metrics.head.contains("content-type: text/plain; version=0.0.4"), "{metrics:#?}");
    assert!(metrics.text.contains("# TYPE redistinto_") && !metrics.text.contains("secret-key"));
    for request in ["GET /v1/locks", "GET /v1/values/secret-key"] {
        probes.call(request, "").fails(404, "not_found", "");
    }
}
