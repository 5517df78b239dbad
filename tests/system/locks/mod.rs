//! Lock clients.

mod backup;
mod busy;
mod detached;
mod flock;
mod keys;
mod library;
mod losing;
mod sessions;
mod shell;
mod signals;
mod time_left;
mod unlock;
mod updates;

use redistinto_testkit::{Cluster, Process, eventually};
use rustix::process::Pid;
use serde_json::Value;
use std::os::unix::process::CommandExt;

/// Runs a shell script under `redistinto lock`, whose flags and key are `arguments`. It leads a
/// process group of its own, as a shell's job does.
fn lock(cluster: &Cluster, arguments: &[&str], script: &str) -> Process {
    let arguments = [&["lock"], arguments, &["--", "sh", "-c", script]].concat();
    Process::spawn(cluster.command("redistinto", &arguments).process_group(0))
}

/// Another program, set up so that a `redistinto` that it starts finds this cluster.
fn other_program(cluster: &Cluster, program: &str, arguments: &[&str]) -> std::process::Command {
    let model = cluster.command("redistinto", &[]);
    let mut command = std::process::Command::new(program);
    command.args(arguments).current_dir(cluster.dir());
    for (name, value) in model.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

fn pid(process: &Process) -> Pid {
    Pid::from_raw(process.id() as i32).unwrap()
}

/// A line of `/proc/PID/status`, if the process exists.
fn status(pid: Pid, name: &str) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(":\t")?.into()))
}

/// The process and all its descendants, parents first.
fn tree(root: Pid) -> Vec<Pid> {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let children = pids.filter(|&pid| status(pid, "PPid") == Some(root.to_string()));
    std::iter::once(root).chain(children.flat_map(tree)).collect()
}

/// The job's processes that `pkill`, `pkill -f` or `pidof` would match as `redistinto`.
fn named_redistinto(job: &Process) -> Vec<Pid> {
    let matches = |&pid: &Pid| {
        let command_line = std::fs::read_to_string(format!("/proc/{pid}/cmdline"));
        let executable = std::fs::read_link(format!("/proc/{pid}/exe"));
        status(pid, "Name").is_some_and(|name| name.contains("redistinto"))
            || command_line.is_ok_and(|line| line.contains("redistinto") || line.contains("lock"))
            || executable.is_ok_and(|path| path.ends_with("redistinto"))
    };
    tree(pid(job)).into_iter().filter(matches).collect()
}

/// Sends SIGSTOP, and waits until it has taken effect.
fn stop(pid: Pid) {
    rustix::process::kill_process(pid, rustix::process::Signal::STOP).unwrap();
    eventually("it is stopped", || status(pid, "State")?.starts_with('T').then_some(()));
}

/// Holds the key until its standard input ends.
fn holder(cluster: &Cluster, arguments: &[&str]) -> Process {
    let mut holder = lock(cluster, arguments, "echo held $REDISTINTO_FENCE; exec cat");
    holder.prints("held ");
    holder
}

/// Waits until the only held token has this many in its queue, and returns it.
fn wait_for_queue(cluster: &Cluster, waiters: usize) -> Value {
    eventually("the queue has its length", || {
        let token = cluster.redistinto(&["locks", "--json"]).json().pop()?;
        (token["waiting"].as_array()?.len() == waiters).then_some(token)
    })
}
