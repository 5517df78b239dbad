//! Signals to `redistinto lock`: each process gets one exactly once, and none outlives the token.

use super::{lock, named_redistinto, other_program, pid, stop, tree, wait_for_queue};
use redistinto_testkit::{Cluster, Process, Signal, run};
use rustix::process::{Pid, kill_process, kill_process_group};

/// Prints `got` for each SIGHUP or SIGINT, and exits on SIGTERM.
const COUNTER: &str = "trap '' HUP INT; sleep 600 & trap 'echo got' HUP INT; \
    trap 'kill $!; exit 0' TERM; echo ready; while kill -0 $!; do wait; done";

/// Ends a [`COUNTER`]. The SIGTERM goes through `lock`, so it comes after any earlier signal.
fn count(job: &mut Process) -> usize {
    job.signal(Signal::TERM).finish().exits(0).stdout.matches("got").count()
}

fn send_sighup(pids: &[Pid]) {
    pids.iter().for_each(|&pid| kill_process(pid, Signal::HUP).unwrap());
}

fn send_sighup_to_group(job: &Process) {
    kill_process_group(pid(job), Signal::HUP).unwrap();
}

/// A way to send SIGHUP to a job, and its description.
type Sending = (&'static str, fn(&Process));

const TO_LOCK: [Sending; 2] = [
    ("by id", |job| send_sighup(&[pid(job)])),
    ("by name", |job| send_sighup(&named_redistinto(job))),
];
const TO_MANY: [Sending; 3] = [
    ("to the group", send_sighup_to_group),
    ("as `timeout` does", |job| {
        send_sighup(&[pid(job)]);
        send_sighup_to_group(job);
    }),
    ("as systemd does", |job| send_sighup(&tree(pid(job)))),
];

#[test]
fn a_signal_arrives_once_however_it_is_sent() {
    let cluster = Cluster::start(&[]);
    cluster.write("counter", COUNTER);
    // With `setsid`, a signal to the group does not reach the command by itself.
    for script in [COUNTER, "exec setsid sh counter"] {
        for (how, send) in TO_LOCK.into_iter().chain(TO_MANY) {
            let mut job = lock(&cluster, &["k"], script);
            send(job.prints("ready"));
            assert_eq!(count(job.prints("got")), 1, "{how}, to `{script}`");
        }
    }
}

/// Two copies that come close together can merge into one, which would hide the second.
#[test]
fn a_signal_arrives_once_even_if_lock_is_slow_to_see_it() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    for (how, send) in TO_MANY {
        let mut job = lock(&cluster, &["k"], COUNTER);
        stop(pid(job.prints("ready")));
        send(&job);
        assert_eq!(count(job.prints("got").signal(Signal::CONT)), 1, "{how}");
    }
}

#[test]
fn a_second_signal_is_passed_on_too() {
    let cluster = Cluster::start(&[]);
    let mut job = lock(&cluster, &["k"], COUNTER);
    job.prints("ready").signal(Signal::HUP).prints("got").signal(Signal::HUP).prints("got");
    assert_eq!(count(&mut job), 2);
}

#[test]
fn each_ctrl_c_arrives_once() {
    let cluster = Cluster::start(&[]);
    let mut job =
        Process::on_terminal(&cluster.command("redistinto", &["lock", "k", "sh", "-c", COUNTER]));
    job.prints("ready").types("\x03").prints("got").types("\x03").prints("got");
    assert_eq!(count(&mut job), 2);
}

#[test]
fn an_orphan_gets_the_signal_once_and_the_token_waits_for_it() {
    let cluster = Cluster::start(&[]);
    cluster.write("counter", COUNTER);
    for (how, send) in TO_LOCK.into_iter().chain(TO_MANY) {
        let mut job = lock(&cluster, &["k"], "sh -c 'sh counter; echo inner' && echo outer");
        send(job.prints("ready"));
        job.prints("got");
        lock(&cluster, &["-w", "0.5", "k"], "true").finish().exits(1);
        let finished = job.signal(Signal::TERM).finish().dies_of(Signal::HUP);
        assert_eq!(finished.stdout, "ready\ngot\n", "{how}");
    }
}

#[test]
fn the_orphans_of_a_killed_command_end_before_the_token_moves() {
    let cluster = Cluster::start(&[]);
    let mut job =
        lock(&cluster, &["k"], "sleep 600 & echo $! > pid; echo held; read go; kill -9 $$");
    job.prints("held");
    let mut next = lock(&cluster, &["k"], "! kill -0 $(cat pid)");
    wait_for_queue(&cluster, 1);
    job.types("go\n");
    next.finish().exits(0);
    job.finish().dies_of(Signal::KILL);
}

#[test]
fn without_a_signal_what_the_command_leaves_behind_runs_on() {
    let cluster = Cluster::start(&[]);
    let mut job = lock(&cluster, &["k"], "exec 3<&0; echo held; cat <&3 &");
    job.prints("held");
    lock(&cluster, &["k"], "true").finish().exits(0);
    job.types("still here\n").prints("still here").finish().exits(0);
}

#[test]
fn lock_dies_of_the_same_signal_as_its_command() {
    let cluster = Cluster::start(&[]);
    for signal in [Signal::INT, Signal::TERM, Signal::USR1, Signal::PIPE, Signal::SEGV] {
        let script = format!("ulimit -c 0; kill -{} $$", signal.as_raw());
        lock(&cluster, &["k"], &script).finish().dies_of(signal);
    }
    assert_eq!(lock(&cluster, &["k"], "exit 130").finish().exits(130).signal, None);
}

#[test]
fn a_signal_that_was_ignored_at_start_stays_ignored() {
    let cluster = Cluster::start(&[]);
    let line = "trap '' HUP; redistinto lock k sh -c 'kill -HUP 0; echo alive'";
    run(&mut other_program(&cluster, "setsid", &["-w", "sh", "-c", line])).exits(0).says("alive");
}

#[test]
fn ctrl_z_and_fg_work_on_a_pipeline() {
    let cluster = Cluster::start(&["--lease-s", "3600"]);
    // The end of the pipeline reads the terminal too, as a pager does.
    cluster.write("pager", "read line; echo paged $line; read key </dev/tty; echo pressed $key");
    let script = "set -m; redistinto lock k sh -c 'echo ready >&2; read line; echo $line' | sh pager; \
        echo stopped; redistinto lock -n k true; fg; echo ended $?";
    let mut shell = Process::on_terminal(&other_program(&cluster, "sh", &["-c", script]));
    shell.prints("ready").types("\x1a").prints("stopped").prints("k is busy");
    shell.types("text\n").prints("paged text").types("q\n").prints("pressed q").prints("ended 0");
}
