//! Each limit can be reached, and going past it gives an error that names it.

use super::ClusterExt;
use super::bad_peers::{client_role, coordinator, join, runtime};
use redistinto_net::LinkError;
use redistinto_protocol::limits::{CLAIMS, CONNECTIONS, UNANSWERED};
use redistinto_protocol::messages::client::{Call, Denial, News, Request, Wait};
use redistinto_protocol::messages::{Terms, ToCoordinator};
use redistinto_protocol::{FailureKind, RequestId};
use redistinto_testkit::{Cluster, Signal};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[test]
fn the_longest_key_with_the_largest_value_survives_a_crash() {
    let mut cluster = Cluster::complete(&[], &[]);
    let (key, value) = ("🔑".repeat(40), "ñ".repeat(1 << 19));
    cluster.esi(&format!("GET {key}\nSET {key} {value}\nSTORE {key}")).finish().exits(0);
    cluster.crash_instance("Inst1");
    cluster.start_instance("Inst1", &[]).logs("0 files differed");
    assert!(cluster.get(&key) == Some(value));
}

#[test]
fn a_client_with_too_many_calls_unanswered_is_dropped() {
    let mut cluster = Cluster::with_instance(&["--lease-s", "600"]);
    cluster.put("a", "1");
    // After this the value is not in the coordinator's cache, so reads wait for the instance.
    cluster.instance("Inst1").signal(Signal::TERM).finish();
    cluster.start_instance("Inst1", &[]);
    cluster.instance("Inst1").signal(Signal::STOP);
    runtime().block_on(async {
        let (mut link, _) = join(&cluster, client_role()).await;
        let read = Call::Read { key: "a".parse().unwrap(), pass: None };
        for id in (0..=UNANSWERED as u64).map(RequestId) {
            link.sender().push(&ToCoordinator::Client(Request::Call(id, read.clone())));
        }
        link.sender().flush();
        cluster.coordinator.logs("too many calls unanswered");
        while link.recv::<News>().await.is_ok() {}
    });
    cluster.instance("Inst1").signal(Signal::CONT);
    assert_eq!(cluster.get("a").unwrap(), "1");
}

#[test]
#[ignore = "makes a million requests"]
fn a_connection_gets_a_million_tokens_and_no_more() {
    let cluster = Cluster::start(&["--lease-s", "600"]);
    runtime().block_on(async {
        let (mut link, _) = join(&cluster, client_role()).await;
        for id in (0..=CLAIMS as u64).map(RequestId) {
            let key = id.to_string().parse().unwrap();
            let lock = Request::Lock {
                id,
                key,
                wait: Wait::Forever,
                max_hold: None,
                waited: Default::default(),
                label: None,
                detach: None,
                update: false,
            };
            link.sender().push(&ToCoordinator::Client(lock));
        }
        for _ in 0..CLAIMS {
            assert!(matches!(link.recv().await, Ok(News::Granted(..))));
        }
        let last = link.recv().await.unwrap();
        let News::Denied(_, Denial::Failed(failure)) = last else { panic!("{last:?}") };
        assert!(
            failure.kind == FailureKind::TooManyTokens
                && failure.cause.to_string().contains("1000000")
        );
    });
}

#[test]
#[ignore = "needs a hard limit of over 16,500 descriptors"]
fn a_server_takes_16384_connections_and_no_more() {
    let cluster = Cluster::start(&["--lease-s", "600"]);
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: Some(16_500), ..limit }).unwrap();
    runtime().block_on(async {
        let mut crowd = Vec::new();
        for _ in 0..CONNECTIONS {
            crowd.push(join(&cluster, client_role()).await);
        }
        let hello = ToCoordinator::Hello(client_role());
        let refusal = coordinator(&cluster).dial::<Terms>(&hello).await.err().unwrap();
        assert!(refusal.to_string().contains(&LinkError::Full.to_string()), "{refusal}");
    });
}
