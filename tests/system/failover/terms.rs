//! An older term is refused, in both directions between coordinator and instance.

use super::nodes::{Nodes, has_etcd};
use redistinto_net::{DialError, Endpoint, Service};
use redistinto_protocol::messages::instance::Hello;
use redistinto_protocol::messages::{Role, Terms, ToCoordinator};
use redistinto_protocol::{FolderId, Refused, Term};
use redistinto_testkit::{Etcd, Signal};

#[tokio::test]
async fn a_hello_that_shows_either_side_to_be_deposed_is_refused() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::start(Etcd::start(1, &[]), 2, &["--failover-s", "3600"]);
    nodes.instances[0].signal(Signal::TERM).finish().exits(0);
    nodes.instances[1].logs("active in term 2").prints("joined ");
    let identity =
        nodes.etcd.ctl(&["get", "--print-value-only", "redistinto/instances/Inst1/identity"]);
    let folder = FolderId(u64::from_str_radix(identity.stdout.trim(), 16).unwrap());
    let address = nodes.addresses[0].clone();
    let coordinator = Endpoint { service: Service::Coordinator, address, credentials: None };

    let name = || "Inst1".parse().unwrap();
    for (term, seen, expected) in [
        (1, 1, Refused::InstanceDeposed(name(), Term(2))),
        (3, 2, Refused::CoordinatorDeposed(Term(2))),
    ] {
        let (term, coordinator_term) = (Some(Term(term)), Some(Term(seen)));
        let hello =
            Hello { name: name(), folder, fresh: false, version: None, term, coordinator_term };
        match coordinator.dial::<Terms>(&ToCoordinator::Hello(Role::Instance(hello))).await {
            Err(DialError::Refused { refusal, .. }) => assert_eq!(refusal.reason, expected),
            other => panic!("not refused: {:?}", other.map(|(_, welcome)| welcome)),
        }
    }
    nodes.redistinto(&["put", "k", "the active instance is undisturbed"]).exits(0);
}
