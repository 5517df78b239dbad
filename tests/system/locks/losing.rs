//! Every way in which `redistinto lock` can lose its lock. In each, the next holder checks that
//! the previous one's processes are gone.

use super::{holder, lock, named_redistinto, other_program, pid, stop, tree, wait_for_queue};
use redistinto_testkit::{Cluster, Process, Relay, Signal, run};
use rustix::process::{Pid, kill_process, kill_process_group};

/// A command, its child, and an orphan in a session of its own. All three ignore SIGTERM.
const IGNORES_SIGTERM: &str = "trap '' TERM; (setsid sleep 600 & echo $! > pids); \
    sleep 600 & echo $$ $! >> pids; echo held $PPID; wait";
/// Fails if any of those processes still exists, and otherwise prints its fencing number.
const ALL_GONE: &str =
    "for pid in $(cat pids); do ! kill -0 $pid 2>/dev/null || exit; done; echo $REDISTINTO_FENCE";

/// Returns the `lock` process and its guardian. SIGKILL follows SIGTERM after 0.1 s.
fn job_that_ignores_sigterm(cluster: &Cluster, arguments: &[&str]) -> (Process, Pid) {
    let mut job = lock(cluster, &[&["--kill-after", "0.1"], arguments].concat(), IGNORES_SIGTERM);
    let guardian = Pid::from_raw(job.line_after("held ").parse().unwrap()).unwrap();
    (job, guardian)
}

fn successor(cluster: &Cluster) -> Process {
    lock(cluster, &["k"], ALL_GONE)
}

/// A successor that is already in the queue, and so runs its check at the moment that the token moves.
fn waiting_successor(cluster: &Cluster) -> Process {
    let next = successor(cluster);
    wait_for_queue(cluster, 1);
    next
}

/// Stops them all first, so that none can react to the death of another.
fn kill_together(pids: &[Pid]) {
    pids.iter().copied().for_each(stop);
    // Children first: a parent's death can make the kernel continue its stopped children.
    pids.iter().rev().for_each(|&pid| kill_process(pid, Signal::KILL).unwrap());
}

#[test]
fn while_the_guardian_lives_a_kill_ends_the_descendants_and_does_not_wait_for_the_lease() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let kills: [fn(Pid) -> rustix::io::Result<()>; 3] = [
        |lock| kill_process(lock, Signal::KILL),
        |lock| kill_process_group(lock, Signal::KILL),
        |lock| kill_process(tree(lock)[1], Signal::KILL),
    ];
    for kill in kills {
        let (mut job, _) = job_that_ignores_sigterm(&cluster, &["k"]);
        let mut next = waiting_successor(&cluster);
        kill(pid(&job)).unwrap();
        next.finish().exits(0);
        job.finish().says("was killed. The command was ended");
    }
}

#[test]
fn a_killed_guardian_has_its_descendants_ended_before_the_token_moves() {
    let cluster = Cluster::start(&["--lease-s", "3"]);
    for with_watchdog in [false, true] {
        let (mut job, guardian) = job_that_ignores_sigterm(&cluster, &["k"]);
        let mut next = waiting_successor(&cluster);
        let watchdog = with_watchdog.then(|| tree(pid(&job))[1]);
        kill_together(&Vec::from_iter(watchdog.into_iter().chain([guardian])));
        next.finish().exits(0);
        job.finish().exits(75).says("guardian was killed");
    }
}

#[test]
fn a_kill_by_name_leaves_the_watchdog_to_end_the_command() {
    let cluster = Cluster::start(&["--lease-s", "3"]);
    let mut job = lock(&cluster, &["k"], IGNORES_SIGTERM);
    job.prints("held ");
    let mut next = waiting_successor(&cluster);
    kill_together(&named_redistinto(&job));
    next.finish().exits(0);
    job.finish().says("guardian was killed");
}

#[test]
fn a_waiter_whose_guardian_is_killed_never_runs_its_command() {
    let cluster = Cluster::start(&[]);
    let _held = holder(&cluster, &["k"]);
    let mut waiter = lock(&cluster, &["k"], "echo ran");
    wait_for_queue(&cluster, 1);
    kill_process(tree(pid(&waiter))[2], Signal::KILL).unwrap();
    assert_eq!(waiter.finish().exits(75).stdout, "");
}

#[test]
fn stopped_waiters_delay_no_one_and_run_when_continued() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    let mut first = holder(&cluster, &["k"]);
    let mut waiters: Vec<_> = (0..5).map(|_| lock(&cluster, &["k"], "echo ran")).collect();
    wait_for_queue(&cluster, 5);
    waiters.iter().map(pid).for_each(stop);
    first.finish().exits(0);
    lock(&cluster, &["k"], "true").finish().exits(0);
    for waiter in &mut waiters {
        waiter.signal(Signal::CONT).finish().exits(0).says("ran");
    }
}

/// On SIGTERM it takes a second to clean up.
const SLOW_TO_CLEAN_UP: &str =
    "trap 'sleep 1; touch clean; exit' TERM; echo held; while read line; do :; done";

#[test]
fn a_command_has_time_to_clean_up_while_the_token_stays() {
    let cluster = Cluster::start(&["--lease-s", "60"]);
    let mut job = lock(&cluster, &["k"], SLOW_TO_CLEAN_UP);
    job.prints("held");
    cluster.redistinto(&["unlock", "k"]).exits(0);
    lock(&cluster, &["k"], "rm clean").finish().exits(0);
    job.finish().exits(75);

    let mut job = lock(&cluster, &["--max-hold", "2", "k"], SLOW_TO_CLEAN_UP);
    job.prints("held");
    lock(&cluster, &["k"], "rm clean").finish().exits(0);
    job.finish().exits(75);
}

#[test]
fn a_command_has_time_to_clean_up_when_the_lease_is_running_out() {
    let mut cluster = Cluster::start(&["--lease-s", "60"]);
    let mut job = lock(&cluster, &["k"], SLOW_TO_CLEAN_UP);
    job.prints("held");
    // A coordinator with no record ends the session at once, with most of the lease still to run.
    cluster.restart_coordinator(&["--data-dir", "elsewhere"]);
    job.logs("The command was ended").finish().exits(75);
    assert!(cluster.dir().join("clean").exists());
}

#[test]
fn kill_after_never_lets_the_command_outlast_the_token() {
    let cluster = Cluster::start(&["--lease-s", "4"]);
    let mut job = lock(&cluster, &["--kill-after", "600", "k"], IGNORES_SIGTERM);
    job.prints("held ");
    let mut next = waiting_successor(&cluster);
    cluster.redistinto(&["unlock", "k"]).exits(0);
    next.finish().exits(0);
    job.finish().exits(75);
}

#[test]
fn a_process_that_we_may_not_signal_keeps_the_token_if_it_can_and_is_named() {
    let cluster = Cluster::start(&["--lease-s", "4"]);
    // Without CAP_KILL, even root may not signal another user's process.
    let job = |command: &str| {
        let line = format!(
            "exec setpriv --bounding-set -kill --inh-caps -kill redistinto lock k \
             setpriv --reuid 65534 sh -c '{command}'"
        );
        other_program(&cluster, "sh", &["-c", &line])
    };
    let probe = "test $(id -u) = 0 && setpriv --bounding-set -kill setpriv --reuid 65534 true";
    if run(&mut other_program(&cluster, "sh", &["-c", probe])).code != 0 {
        return eprintln!("skipped: this needs root and `setpriv`");
    }

    let mut killed = Process::spawn(&mut job("echo held; exec cat"));
    killed.prints("held").signal(Signal::KILL).logs("(cat); keeping k until it ends");
    lock(&cluster, &["-w", "5", "k"], "true").finish().exits(1);
    killed.finish();

    let mut unlocked = Process::spawn(&mut job("echo held; exec cat"));
    unlocked.prints("held");
    cluster.redistinto(&["unlock", "k"]).exits(0);
    unlocked.logs("The command still runs, without the lock: cannot end process");
    assert!(!unlocked.finish().exits(75).stderr.contains("was ended"));
}

#[test]
fn a_frozen_lock_is_given_up_by_its_guardian() {
    let cluster = Cluster::start(&["--lease-s", "3"]);
    let (mut job, _) = job_that_ignores_sigterm(&cluster, &["k"]);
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
    let (mut job, _) = job_that_ignores_sigterm(&cluster, &["--max-hold", "2", "k"]);
    successor(&cluster).finish().exits(0);
    job.finish().exits(75).says("longest hold");
}

#[test]
fn unlock_tells_the_holder_first_and_returns_when_the_token_has_moved() {
    let cluster = Cluster::complete(&["--lease-s", "3600"], &[]);
    for command in [&["unlock", "k"][..], &["ctl", "unblock", "k"]] {
        let (mut job, _) = job_that_ignores_sigterm(&cluster, &["--label", "job", "k"]);
        cluster.redistinto(command).exits(0).says("k was taken from client job and is free");
        lock(&cluster, &["-n", "k"], ALL_GONE).finish().exits(0);
        job.finish().exits(75);
        cluster.redistinto(command).exits(1).says("is not blocked");
    }
}

#[test]
fn a_restarted_coordinator_waits_out_the_lease_of_a_holder_that_is_cut_off_and_its_fences_rise() {
    let mut cluster = Cluster::start(&["--lease-s", "3"]);
    let mut fence = 0;
    for flags in [&["--lease-s", "3"][..], &["--lease-s", "3", "--fresh"]] {
        let relay = Relay::to(&cluster.address);
        let (mut job, _) =
            job_that_ignores_sigterm(&cluster, &["--coordinator", &relay.address, "k"]);
        let held = wait_for_queue(&cluster, 0)["fence"].as_u64().unwrap();
        relay.allow(0);
        cluster.restart_coordinator(flags).logs("awaiting 1 session");
        let next: u64 = successor(&cluster).finish().exits(0).stdout.trim().parse().unwrap();
        job.finish().exits(75).says("lease could not be renewed");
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
fn a_holder_that_is_cut_off_ends_its_command_before_the_token_moves() {
    let cluster = Cluster::start(&["--lease-s", "5"]);
    let relay = Relay::to(&cluster.address);
    let mut job = lock(&cluster, &["--coordinator", &relay.address, "k"], IGNORES_SIGTERM);
    job.prints("held ");
    let mut next = waiting_successor(&cluster);
    relay.allow(0);
    next.finish().exits(0);
    job.finish().exits(75).says("lease");
}
