//! The HTTP API across a failover.

use super::nodes::{Nodes, has_etcd};
use crate::http::caller::{Api, HTTP};
use redistinto_testkit::{Cluster, Etcd, Process, Signal, eventually};

#[test]
fn a_standby_answers_503_and_honours_a_grant_when_it_takes_over() {
    if !has_etcd() {
        return;
    }
    let nodes = Nodes::none(Etcd::start(1, &[]), &HTTP);
    let start = |index, role| -> (Process, Api) {
        let mut coordinator = nodes.coordinator(index, &Cluster::any_port());
        let api = Api::of(coordinator.logs(role));
        (coordinator, api)
    };
    let (mut active, first) = start(0, "active in term 1");
    let (_standby, second) = start(1, "standing by");
    let serves = |api: &Api| (api.call("GET /v1/locks", "").status == 200).then_some(());
    eventually("the first serves", || serves(&first));
    let held = first.lock("k");
    for request in ["GET /health", "GET /v1/locks", "GET /v1/values/k", "DELETE /v1/values/k"] {
        second.call(request, "").fails(503, "unavailable", "standby");
    }
    second.call("GET /metrics", "").is(200);

    active.signal(Signal::STOP);
    eventually("the second serves", || serves(&second));
    second.call("POST /v1/locks/k", r#"{"ttl_s": 1}"#).fails(409, "busy", "");
    second.under(&held, "PATCH /v1/locks/k", "").is(200);
    active.signal(Signal::CONT).logs("stepped down");
    first.under(&held, "PATCH /v1/locks/k", "").fails(503, "unavailable", "standby");
    second.under(&held, "DELETE /v1/locks/k", "").is(204);
}
