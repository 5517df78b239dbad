//! `redistinto up --failover`.

use super::nodes::has_etcd;
use redistinto_testkit::{Cluster, Process, eventually, program, run};
use std::process::Command;

fn up() -> Command {
    let mut up = program("redistinto");
    up.args(["up", "--failover", "--coordinator", &Cluster::any_port()]);
    up.args(["--planner", &Cluster::any_port()]);
    up
}

#[test]
fn the_trial_cluster_survives_each_node_and_leaves_nothing_behind() {
    if !has_etcd() {
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let mut up = Process::spawn(up().env("TMPDIR", temporary.path()));
    let list = up.line_after("export REDISTINTO_COORDINATOR=");
    let redistinto = |arguments: &[&str]| {
        let attempt =
            || run(program("redistinto").env("REDISTINTO_COORDINATOR", &list).args(arguments));
        eventually("the cluster answers", || Some(attempt()).filter(|it| it.code == 0)).stdout
    };
    redistinto(&["put", "k", "kept"]);
    for (command, node) in [("crash", 1), ("stop", 2), ("crash", 3)] {
        up.types(format!("{command}-node {node}\n")).prints(&format!("ed node {node}"));
        assert_eq!(redistinto(&["get", "k"]).trim(), "kept");
        up.types(format!("start-node {node}\n")).prints(&format!("started node {node}"));
    }
    up.types("crash-node 4\nquit\n").finish().exits(0).says("name one node");
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn without_etcd_it_says_what_to_install() {
    let only_a_shell = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/sh", only_a_shell.path().join("sh")).unwrap();
    run(up().env("PATH", only_a_shell.path())).exits(2).says("needs the program `etcd`");
}
