//! `redistinto lock` in the place of `flock`: its flags, and what the command inherits.

use super::{lock, other_program};
use redistinto_testkit::{Cluster, Finished, Relay, run};
use std::os::unix::fs::PermissionsExt;

fn sh(cluster: &Cluster, script: &str) -> Finished {
    run(&mut other_program(cluster, "sh", &["-c", script]))
}

#[test]
fn a_line_is_run_by_the_users_shell() {
    let cluster = Cluster::start(&[]);
    let line = "redistinto lock -x -o -n -n k -c 'echo $0 $REDISTINTO_KEY; exit 4'";
    assert_eq!(sh(&cluster, &format!("SHELL= {line}")).exits(4).stdout, "/bin/sh k\n");
    assert_eq!(sh(&cluster, "SHELL=echo redistinto lock k --command 'a b'").stdout, "-c a b\n");
    cluster.redistinto(&["lock", "k", "-c", "true", "more"]).exits(2);
    cluster.redistinto(&["lock", "k"]).exits(2);
    // After the command's name, the flags are the command's.
    assert_eq!(cluster.redistinto(&["lock", "k", "echo", "-s", "-c"]).stdout, "-s -c\n");
}

#[test]
fn a_shared_lock_is_refused_by_name() {
    let cluster = Cluster::start(&[]);
    cluster.redistinto(&["lock", "-s", "k", "true"]).exits(2).says("(--shared) is not supported");
}

#[test]
fn a_script_needs_no_first_line() {
    let cluster = Cluster::start(&[]);
    let script = cluster.write("script", "echo ran $1");
    std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(cluster.redistinto(&["lock", "k", "./script", "it"]).exits(0).stdout, "ran it\n");
}

#[test]
fn the_status_is_kept_when_sigchld_is_ignored() {
    let cluster = Cluster::start(&[]);
    if sh(&cluster, "env --ignore-signal=CHLD true").code != 0 {
        return eprintln!("skipped: this needs an `env` with --ignore-signal");
    }
    sh(&cluster, "env --ignore-signal=CHLD redistinto lock k sh -c 'exit 7'").exits(7);
}

#[test]
fn the_command_inherits_the_same_descriptors_and_signal_mask_as_without_lock() {
    let cluster = Cluster::start(&[]);
    for command in ["ls /proc/self/fd", "grep SigBlk /proc/self/status", "cat /dev/fd/7"] {
        let output =
            |prefix| sh(&cluster, &format!("echo seven | {prefix} {command} 7<&0 </dev/null"));
        assert_eq!(output("redistinto lock k").exits(0).stdout, output("").stdout);
    }
}

#[test]
fn settings_may_come_from_a_pipe() {
    let cluster = Cluster::start(&[]);
    let script = "echo 'label = \"piped\"' | redistinto lock --config /dev/fd/3 k redistinto locks 3<&0 </dev/null";
    sh(&cluster, script).exits(0).says("client piped");
}

#[test]
fn credentials_from_a_pipe_serve_the_command_too() {
    let mut cluster = Cluster::start(&[]);
    cluster.redistinto(&["keygen", "secret"]).exits(0);
    cluster.restart_coordinator(&["--credentials", "secret"]);
    let script = "cat secret | redistinto lock --label outer --credentials /dev/fd/3 k \
        sh -c 'redistinto locks && redistinto lock inner redistinto locks' 3<&0 </dev/null";
    assert_eq!(sh(&cluster, script).exits(0).stdout.matches("client outer").count(), 2);
}

#[test]
fn a_coordinator_that_does_not_answer_in_time_is_not_busy() {
    let cluster = Cluster::start(&[]);
    let relay = Relay::to(&cluster.address);
    relay.allow(0);
    let arguments = ["-w", "0.05", "-E", "0", "--coordinator", &relay.address, "k"];
    lock(&cluster, &arguments, "true").finish().exits(69).says("in time");
}
