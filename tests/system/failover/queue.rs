//! A holder keeps its lock and its fence, and waiters their places, across each kind of takeover.

use super::nodes::{Nodes, has_etcd};
use redistinto_testkit::{Process, Signal, eventually};
use serde_json::Value;

const FAULTS: [Signal; 3] = [Signal::TERM, Signal::KILL, Signal::STOP];

#[test]
fn the_queue_outlives_its_coordinator() {
    for fault in FAULTS {
        the_queue_outlives(|nodes| {
            nodes.coordinators[0].signal(fault);
            nodes.coordinators[1].logs("active in term 2").logs("back or over");
        });
    }
}

#[test]
fn the_queue_outlives_its_instance() {
    for fault in FAULTS {
        the_queue_outlives(|nodes| {
            nodes.instances[0].signal(fault);
            nodes.instances[1].prints("joined ");
        });
    }
}

#[test]
fn the_queue_outlives_the_machine_with_etcds_leader_and_both_active_servers() {
    for fault in [Signal::KILL, Signal::STOP] {
        the_queue_outlives(|nodes| {
            let leader = nodes.etcd.leader();
            nodes.etcd.members[leader].signal(fault);
            nodes.coordinators[0].signal(fault);
            nodes.instances[0].signal(fault);
            nodes.instances[1].prints("joined ");
        });
    }
}

#[test]
fn the_queue_outlives_a_takeover_and_the_return_of_the_deposed_coordinator() {
    the_queue_outlives(|nodes| {
        nodes.coordinators[0].signal(Signal::STOP);
        nodes.coordinators[1].logs("active in term 2");
        nodes.coordinators[0].signal(Signal::CONT).logs("stepped down").logs("standing by");
        nodes.coordinators[1].signal(Signal::KILL);
        nodes.coordinators[0].logs("active in term 3");
    });
}

#[test]
fn the_queue_outlives_a_loss_of_the_majority_that_is_shorter_than_the_lease() {
    the_queue_outlives(|nodes| {
        nodes.etcd.members[..2].iter_mut().for_each(|member| _ = member.signal(Signal::STOP));
        nodes.coordinators[0].logs("stepped down");
        nodes.instances[0].logs("stepped down");
        nodes.etcd.members[..2].iter_mut().for_each(|member| _ = member.signal(Signal::CONT));
    });
}

/// Queues a holder and three waiters, each of which appends its number to the value.
fn the_queue_outlives(takeover: impl FnOnce(&mut Nodes)) {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::pairs();
    nodes.redistinto(&["put", "k", "order:"]).exits(0);
    let mut jobs = [0, 1, 2, 3].map(|n| {
        let script = format!(
            "echo fence $REDISTINTO_FENCE; read _; redistinto put k $(redistinto get k){n}"
        );
        let lock = ["lock", "--label", &format!("job{n}"), "k", "sh", "-c", &script];
        let job = Process::spawn(&mut nodes.command("redistinto", &lock));
        token_with_waiters(&nodes, n);
        job
    });
    let before = token_with_waiters(&nodes, 3);

    takeover(&mut nodes);
    assert_eq!(nodes.get("k"), "order:");
    let after = token_with_waiters(&nodes, 3);
    assert_eq!((&after["holder"], &after["fence"]), (&before["holder"], &before["fence"]));
    nodes.redistinto(&["lock", "-n", "k", "true"]).exits(1).says("busy");

    let fences = jobs.each_mut().map(|job| {
        let fence: u64 = job.line_after("fence ").parse().unwrap();
        job.types("\n").finish().exits(0);
        fence
    });
    assert!(fences[0] == before["fence"] && fences.is_sorted_by(|a, b| a < b), "{fences:?}");
    assert_eq!(nodes.get("k"), "order:0123");
}

/// The only held token, once it has that many waiters.
fn token_with_waiters(nodes: &Nodes, waiters: usize) -> Value {
    eventually("the queue has its length", || {
        let token = nodes.redistinto(&["locks", "--json"]).json().pop()?;
        (token["waiting"].as_array()?.len() == waiters && token["fence"].is_u64()).then_some(token)
    })
}
