//! Staying within what etcd allows in one transaction and one answer.

use super::nodes::{Nodes, has_etcd};
use redistinto_testkit::{Cluster, Etcd, Signal};

#[test]
fn a_dump_of_many_keys_and_of_the_largest_values_reaches_the_standby() {
    if !has_etcd() {
        return;
    }
    let mut nodes = Nodes::start(Etcd::start(3, &[]), 2, &["--failover-s", "60"]);
    let (_planner, planner) = nodes.planner();
    let large = |letter: &str| letter.repeat(1 << 20);
    let small = (0..300).map(|n| (format!("k{n}"), n.to_string()));
    let values = small.chain(["x", "y", "z"].map(|key| (key.into(), large(key))));
    let script: String =
        values.map(|(key, value)| format!("GET {key}\nSET {key} {value}\n")).collect();
    nodes.esi(&planner, &script).exits(0);
    nodes.instances[0].signal(Signal::TERM).finish().exits(0);
    nodes.coordinators[0].signal(Signal::TERM).finish().exits(0);
    nodes.coordinators[1].logs("recovered 303 keys").logs("Inst1 joined");
    for key in ["x", "y", "z"] {
        assert!(nodes.get(key) == large(key), "{key} differs");
    }
    for n in (0..300).step_by(23) {
        assert_eq!(nodes.get(&format!("k{n}")), n.to_string());
    }
}

#[test]
fn a_write_to_a_known_key_is_one_transaction() {
    if !has_etcd() {
        return;
    }
    let nodes = Nodes::start(Etcd::start(1, &[]), 1, &["--failover-s", "60"]);
    let (_planner, planner) = nodes.planner();
    let commits = || ["coordinator", "instances/Inst1"].map(|server| nodes.commits(server));
    let write = "GET k\nSET k v\nSTORE k\n";
    nodes.esi(&planner, write).exits(0);
    let [coordinator, instance] = commits();
    nodes.esi(&planner, &write.repeat(10)).exits(0);
    assert_eq!(commits(), [coordinator, instance + 10]);
}

#[test]
fn an_embedded_clusters_long_keys_are_restored_on_etcd_and_outlive_a_failover() {
    if !has_etcd() {
        return;
    }
    let embedded = Cluster::with_instance(&[]);
    let client = redistinto_client::blocking::Client::connect(&embedded.address).unwrap();
    let key = |n: usize| format!("{n:0512}");
    // Four of these fill an instance's memory, so the others must be read from etcd.
    let value = |n: usize| if n < 6 { "x".repeat(1 << 20) } else { n.to_string() };
    (0..200).for_each(|n| client.put(&key(n), value(n)).unwrap());
    embedded.redistinto(&["backup", "b"]).exits(0);

    let mut nodes = Nodes::start(Etcd::start(1, &[]), 2, &["--failover-s", "60"]);
    nodes.redistinto(&["restore", embedded.dir().join("b").to_str().unwrap()]).exits(0);
    nodes.redistinto(&["delete", &key(199)]).exits(0);
    nodes.instances[0].signal(Signal::TERM).finish().exits(0);
    nodes.coordinators[0].signal(Signal::TERM).finish().exits(0);
    assert!(nodes.retry(&["keys"]).lines().eq((0..199).map(key)));
    assert!([0, 2, 198].into_iter().all(|n| nodes.get(&key(n)) == value(n)));
    nodes.redistinto(&["backup", embedded.dir().join("again").to_str().unwrap()]).exits(0);
    let [before, after] =
        ["b", "again"].map(|name| std::fs::read_to_string(embedded.dir().join(name)).unwrap());
    assert!(before.lines().take(200).eq(after.lines().take(200)));
}
