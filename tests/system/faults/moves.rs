//! A key moves from `Old` to `New`, and a process is killed at each message on the way.

use super::ClusterExt;
use redistinto_testkit::{Cluster, Process, Relay, Signal};

const MOVE: &str = "GET a\nSET a new\nGET done";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Coordinator,
    Old,
    New,
}

/// `a` is "old" on `Old`, which is dead, and an ESI has found that out. `New` is behind the relay.
fn cluster_with_movable_key() -> (Cluster, Relay) {
    let mut cluster = Cluster::start(&[]);
    let relay = Relay::to(&cluster.address);
    cluster.start_instance("Old", &[]);
    cluster.put("a", "old");
    cluster.start_instance("New", &["--coordinator", &relay.address]);
    cluster.start_planner(&[]);
    cluster.crash_instance("Old");
    cluster.esi(MOVE).finish().exits(1).says("stdin:2: key_unreachable").says("on Old");
    cluster.ctl("kill 1");
    // `New` answers this after it has saved the new roster, so no more messages cross the relay.
    cluster.ctl("entries New");
    (cluster, relay)
}

/// Starts `Old` through a relay of its own, and stops its join after this many messages.
fn rejoin(cluster: &Cluster, messages: usize) -> (Process, Relay) {
    let relay = Relay::to(&cluster.address);
    relay.allow(messages);
    let old = cluster.spawn("instance", &["--name", "Old", "--coordinator", &relay.address]);
    relay.wait_for_dropped_message();
    (old, relay)
}

/// Kills everything, and starts `Old` first, when its stale copy is most likely to be served.
/// Returns what `a` reads as then (`None` if it is unreachable), and after `New` has joined too.
fn restart_all(cluster: &mut Cluster) -> [Option<String>; 2] {
    cluster.instances.clear();
    cluster.restart_coordinator(&[]);
    cluster.start_instance("Old", &[]);
    let alone = cluster.client().get("a").ok().map(|value| value.expect("a key is never empty"));
    cluster.start_instance("New", &[]);
    [alone, cluster.get("a")]
}

#[track_caller]
fn assert_moved(cluster: &mut Cluster, case: impl std::fmt::Debug) {
    assert_eq!(restart_all(cluster), [None, Some("new".into())], "{case:?}");
    assert!(!cluster.path("data/Old/a").exists(), "{case:?}");
    assert!(cluster.set_aside("Old", "a").contains(&"old".into()), "{case:?}");
}

#[test]
fn a_moving_set_is_durable_without_a_store() {
    let (mut cluster, _relay) = cluster_with_movable_key();
    assert!(cluster.client().put("a", "only ESIs move keys").is_err());
    cluster.set("a", "new");
    assert_eq!(cluster.ctl("status a")["instance"], "New");
    assert_moved(&mut cluster, ());
}

#[test]
fn a_key_is_no_longer_movable_once_its_instance_returns() {
    let (mut cluster, _relay) = cluster_with_movable_key();
    cluster.start_instance("Old", &[]);
    cluster.crash_instance("Old");
    cluster.esi(MOVE).finish().exits(1).says("key_unreachable");
}

#[test]
fn a_move_that_was_cut_short_leaves_one_copy() {
    // The `SET` is lost on its way, or its answer is.
    for allowed in [0, 1] {
        for victim in [Victim::Coordinator, Victim::New] {
            let (mut cluster, relay) = cluster_with_movable_key();
            relay.allow(allowed);
            let mut esi = cluster.esi(MOVE);
            relay.wait_for_dropped_message();
            if victim == Victim::New {
                cluster.crash_instance("New");
                esi.finish().exits(1).says("outcome_unknown");
            } else {
                cluster.coordinator.signal(Signal::KILL);
                esi.finish().exits(69);
            }
            let old = Some("old".to_string());
            assert_eq!(restart_all(&mut cluster), [old.clone(), old], "{allowed} {victim:?}");
            assert!(!cluster.path("data/New/a").exists());
            assert_eq!(cluster.set_aside("New", "a"), vec!["new"; allowed]);
        }
    }
}

#[test]
fn the_old_value_never_returns_wherever_its_instances_return_is_cut() {
    // A join is hello, welcome, roster, offer, end of offer, set aside, done, joined.
    for messages in 2..8 {
        for victim in [Victim::Coordinator, Victim::Old, Victim::New] {
            let (mut cluster, _relay) = cluster_with_movable_key();
            cluster.set("a", "new");
            let (mut old, relay) = rejoin(&cluster, messages);
            match victim {
                Victim::Coordinator => _ = cluster.restart_coordinator(&[]),
                Victim::Old => {
                    old = {
                        drop(old);
                        relay.reset();
                        cluster.spawn("instance", &["--name", "Old"])
                    }
                }
                Victim::New => _ = cluster.start_instance("New", &[]),
            }
            relay.reset();
            old.prints("joined ");
            let read = cluster.client().get("a");
            assert!(read.iter().all(|value| value.as_deref() == Some("new")), "{read:?}");
            drop(old);
            assert_moved(&mut cluster, (messages, victim));
        }
    }
}

#[test]
fn the_old_copy_is_not_adopted_even_when_the_new_one_is_given_up() {
    let (mut cluster, _relay) = cluster_with_movable_key();
    cluster.set("a", "new");
    cluster.start_instance("New", &["--fresh"]);
    cluster.restart_coordinator(&[]);
    cluster.start_instance("Old", &[]);
    assert_eq!(cluster.get("a"), None);
    assert_eq!(cluster.set_aside("Old", "a"), ["old"]);
}
