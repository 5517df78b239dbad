//! Every way in which `redistinto lock` can lose its lock. In each, the next holder checks that
//! the previous one's processes are gone.

use super::{holder, lock, queued};
use redistinto_testkit::{Cluster, Process, Signal, eventually};
use rustix::process::{Pid, kill_process};

/// A child and a grandchild that ignore SIGTERM. The grandchild is an orphan.
const STUBBORN: &str =
    "trap '' TERM; (sleep 600 & echo $! > pids); echo $$ >> pids; echo held $PPID; sleep 600";
const ALL_GONE: &str =
    "for pid in $(cat pids); do ! kill -0 $pid 2>/dev/null || exit; done; echo $REDISTINTO_FENCE";

/// The `lock` process and its guardian.
fn stubborn(cluster: &Cluster, arguments: &[&str]) -> (Process, Pid) {
    let mut job = lock(cluster, arguments, STUBBORN);
    let guardian = Pid::from_raw(job.line_after("held ").parse().unwrap()).unwrap();
    (job, guardian)
}

fn successor(cluster: &Cluster) -> Process {
    lock(cluster, &["k"], ALL_GONE)
}

#[test]
fn a_killed_lock_has_its_descendants_ended_and_does_not_wait_for_the_lease() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let (mut job, _) = stubborn(&cluster, &["k"]);
    let mut next = successor(&cluster);
    queued(&cluster, 1);
    job.signal(Signal::KILL);
    next.finish().exits(0);
}

#[test]
fn a_killed_guardian_has_its_descendants_ended_by_lock() {
    let cluster = Cluster::start(&["--lease-s", "3"]);
    let (mut job, guardian) = stubborn(&cluster, &["k"]);
    kill_process(guardian, Signal::KILL).unwrap();
    job.finish().exits(75).says("guardian was killed");
    successor(&cluster).finish().exits(0);
}

#[test]
fn a_frozen_lock_is_given_up_by_its_guardian() {
    let cluster = Cluster::start(&["--lease-s", "3"]);
    let (mut job, _) = stubborn(&cluster, &["k"]);
    job.signal(Signal::STOP);
    successor(&cluster).finish().exits(0);
    job.signal(Signal::CONT).finish().exits(75);
}

#[test]
fn a_frozen_guardians_token_moves_on_and_its_grant_writes_no_more() {
    let cluster = Cluster::with_instance(&["--lease-s", "3"]);
    let mut job =
        lock(&cluster, &["k"], "echo held $PPID; read go; redistinto put k stale; echo put $?");
    let guardian = Pid::from_raw(job.line_after("held ").parse().unwrap()).unwrap();
    kill_process(guardian, Signal::STOP).unwrap();
    let newer = cluster.redistinto(&["put", "k", "newer"]);
    let refused = job.types("go\n").line_after("put ");
    kill_process(guardian, Signal::CONT).unwrap();
    // The command itself exited 0.
    job.finish().exits(75);
    assert_eq!((newer.code, refused.as_str()), (0, "75"));
    assert_eq!(cluster.redistinto(&["get", "k"]).stdout, "newer\n");
}

#[test]
fn the_longest_hold_ends_a_hung_job() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let (mut job, _) = stubborn(&cluster, &["--max-hold", "2", "k"]);
    successor(&cluster).finish().exits(0);
    job.finish().exits(75).says("longest hold");
}

#[test]
fn unlock_tells_the_holder_first_and_returns_when_the_token_has_moved() {
    let cluster = Cluster::complete(&["--lease-s", "3600"], &[]);
    for command in [&["unlock", "k"][..], &["ctl", "unblock", "k"]] {
        let (mut job, _) = stubborn(&cluster, &["--label", "job", "k"]);
        cluster.redistinto(command).exits(0).says("k was taken from client job and is free");
        lock(&cluster, &["-n", "k"], ALL_GONE).finish().exits(0);
        job.finish().exits(75);
        cluster.redistinto(command).exits(1).says("is not blocked");
    }
}

#[test]
fn a_restarted_coordinator_waits_out_the_leases_and_its_fences_rise() {
    let mut cluster = Cluster::start(&["--lease-s", "3"]);
    let mut fence = 0;
    for flags in [&["--lease-s", "3"][..], &["--lease-s", "3", "--fresh"]] {
        let (mut job, _) = stubborn(&cluster, &["k"]);
        let held = queued(&cluster, 0)["fence"].as_u64().unwrap();
        cluster.restart_coordinator(flags).logs("granting none for 3s");
        let next: u64 = successor(&cluster).finish().exits(0).stdout.trim().parse().unwrap();
        job.finish().exits(75).says("connection to the coordinator broke");
        assert!(fence < held && held < next);
        fence = next;
    }
}

#[test]
fn a_restart_with_no_client_connected_does_not_wait() {
    let mut cluster = Cluster::start(&["--lease-s", "3600"]);
    holder(&cluster, &["k"]).finish().exits(0);
    // Its answer shows that the coordinator has dealt with the holder's leaving.
    cluster.redistinto(&["locks"]);
    cluster.restart_coordinator(&[]);
    lock(&cluster, &["-n", "k"], "true").finish().exits(0);
}

#[test]
fn a_holder_cut_off_by_a_frozen_coordinator_ends_its_command_unaided() {
    let mut cluster = Cluster::start(&["--lease-s", "3"]);
    let (mut job, _) = stubborn(&cluster, &["k"]);
    cluster.coordinator.signal(Signal::STOP);
    job.finish().exits(75).says("lease");
    cluster.coordinator.signal(Signal::CONT);
    eventually("the token is free", || {
        (lock(&cluster, &["-n", "k"], ALL_GONE).finish().code == 0).then_some(())
    });
}
