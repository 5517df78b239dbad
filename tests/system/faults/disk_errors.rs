//! A store whose files cannot grow. `scripts/disk-test` has the faults that need root.
#![cfg(target_os = "linux")]

use super::{ClusterExt, contents};
use redistinto_testkit::{Cluster, Finished, Process};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use std::process::Command;

const LIMIT: u64 = 8 << 20;

fn limit_file_size(process: &Process, bytes: Option<u64>) {
    let limit = Rlimit { current: bytes, ..getrlimit(Resource::Fsize) };
    prlimit(Pid::from_raw(process.id() as i32), Resource::Fsize, limit).unwrap();
}

/// `Inst1`, with SIGXFSZ ignored, so that a write past the limit on file size fails with an error.
fn start_instance(cluster: &Cluster) -> Process {
    let instance = cluster.command("instance", &[]);
    let mut shell = Command::new("sh");
    shell.args(["-c", "trap '' XFSZ; exec \"$0\""]).arg(instance.get_program());
    shell.current_dir(cluster.dir()).env("REDISTINTO_COORDINATOR", &cluster.address);
    let mut instance = Process::spawn(&mut shell);
    instance.prints("joined ");
    instance
}

fn try_put(cluster: &Cluster, key: &str, value: &str) -> Finished {
    cluster.spawn("redistinto", &["put", key, "-"]).types(value).finish()
}

#[test]
fn a_failed_checkpoint_is_logged_refuses_writes_and_does_not_fill_the_disk() {
    let mut cluster = Cluster::start(&[]);
    let mut instance = start_instance(&cluster);
    limit_file_size(&instance, Some(LIMIT));
    let value = "v".repeat(1 << 20);
    let put = |n: usize| try_put(&cluster, &format!("k{n}"), &value);
    let written = (0..20).position(|n| put(n).code != 0).expect("the database reached the limit");
    instance.logs("the store in \"data/Inst1\" failed");

    let used = || contents(&cluster.path("data/Inst1")).values().map(Vec::len).sum::<usize>();
    let before = used();
    for n in written..written + 3 {
        put(n).exits(1).says("storage_failed");
    }
    assert_eq!(used(), before);
    assert!(cluster.get("k0").unwrap() == value);

    limit_file_size(&instance, getrlimit(Resource::Fsize).current);
    put(written).exits(0);
    drop(instance);
    cluster.start_instance("Inst1", &[]).logs("0 files differed");
    assert!((0..=written).all(|n| cluster.get(&format!("k{n}")).unwrap() == value));
}

#[test]
fn a_failed_write_is_logged_and_the_store_is_checked_before_the_next_is_confirmed() {
    let mut cluster = Cluster::start(&[]);
    let mut instance = start_instance(&cluster);
    cluster.put("a", "confirmed");
    limit_file_size(&instance, Some(1));
    try_put(&cluster, "a", "lost").exits(69).says("outcome_unknown");
    instance.logs("the store in \"data/Inst1\" failed");
    try_put(&cluster, "a", "refused").exits(1).says("storage_failed");

    limit_file_size(&instance, getrlimit(Resource::Fsize).current);
    cluster.put("b", "after");
    instance.logs("has been checked, and is whole");
    drop(instance);
    cluster.start_instance("Inst1", &[]);
    assert_eq!(cluster.get("b").unwrap(), "after");
    assert!(["confirmed", "lost"].contains(&&*cluster.get("a").unwrap()));
}
