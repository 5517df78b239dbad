//! Servers on one etcd, each with a folder of its own.

use redistinto_testkit::{Cluster, Etcd, Finished, Process, eventually, program, run};
use std::io::Write;
use std::process::Command;
use tempfile::TempDir;

/// Whether these tests can run. If not it says so, past the test runner's capture of output.
pub fn has_etcd() -> bool {
    let lacking = match () {
        () if !cfg!(feature = "etcd") => "the feature `etcd` is off",
        () if !Etcd::is_installed() => "`etcd` and `etcdctl` are not on the PATH",
        () => return true,
    };
    let test = std::thread::current();
    let line = format!("skipped {}: {lacking}\n", test.name().unwrap());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    false
}

pub struct Nodes {
    pub coordinators: Vec<Process>,
    pub instances: Vec<Process>,
    pub addresses: Vec<String>,
    pub etcd: Etcd,
    pub folder: TempDir,
    /// For every server.
    flags: Vec<String>,
}

impl Nodes {
    /// A three-member etcd, and two of each server. The first of each is active.
    pub fn pairs() -> Self {
        Self::start(Etcd::start(3, &[]), 2, &[])
    }

    /// That many coordinators, and as many of `Inst1`. The first of each is active.
    pub fn start(etcd: Etcd, count: usize, flags: &[&str]) -> Self {
        let mut nodes = Self::none(etcd, flags);
        for index in 0..count {
            let mut coordinator = nodes.coordinator(index, &Cluster::any_port());
            nodes.addresses.push(coordinator.line_after("listening on "));
            coordinator.logs(if index == 0 { "active in term 1" } else { "standing by" });
            nodes.coordinators.push(coordinator);
        }
        for index in 0..count {
            let mut instance = nodes.instance(index);
            _ = if index == 0 { instance.prints("joined ") } else { instance.logs("standing by") };
            nodes.instances.push(instance);
        }
        nodes
    }

    pub fn none(etcd: Etcd, flags: &[&str]) -> Self {
        let flags = flags.iter().map(ToString::to_string).collect();
        let (coordinators, instances, addresses) = Default::default();
        Self { coordinators, instances, addresses, etcd, folder: TempDir::new().unwrap(), flags }
    }

    /// Its lease is long, so that no test passes by waiting one out.
    pub fn coordinator(&self, index: usize, address: &str) -> Process {
        let own = ["--listen", address, "--data-dir", &format!("c{index}"), "--lease-s", "600"];
        Process::spawn(&mut self.server("coordinator", &own))
    }

    pub fn instance(&self, index: usize) -> Process {
        Process::spawn(&mut self.server("instance", &["--mount", &format!("i{index}")]))
    }

    pub fn server(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(name, arguments);
        command.args(["--etcd", &self.etcd.list()]).args(&self.flags);
        command
    }

    pub fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = program(name);
        command.current_dir(&self.folder).args(arguments);
        command.env("REDISTINTO_COORDINATOR", self.addresses.join(","));
        command
    }

    pub fn redistinto(&self, arguments: &[&str]) -> Finished {
        run(&mut self.command("redistinto", arguments))
    }

    /// Runs `redistinto` until it works, which it does not while no server is active.
    pub fn retry(&self, arguments: &[&str]) -> String {
        eventually(&format!("{arguments:?} works"), || {
            Some(self.redistinto(arguments)).filter(|it| it.code == 0).map(|it| it.stdout)
        })
    }

    pub fn get(&self, key: &str) -> String {
        self.retry(&["get", key]).trim_end().into()
    }

    /// Starts a planner, and returns it with its address.
    pub fn planner(&self) -> (Process, String) {
        let mut planner =
            Process::spawn(&mut self.command("planner", &["--listen", &Cluster::any_port()]));
        let address = planner.line_after("listening on ");
        (planner, address)
    }

    /// Runs a script to its end.
    pub fn esi(&self, planner: &str, script: &str) -> Finished {
        let mut esi = self.command("esi", &["--planner", planner, "-"]);
        Process::spawn(&mut esi).types(script).finish()
    }

    /// How many transactions the present term of that server has committed.
    pub fn commits(&self, server: &str) -> u64 {
        let key = format!("redistinto/{server}/commit");
        let number = self.etcd.ctl(&["get", "--print-value-only", &key]).stdout;
        number.trim().rsplit('=').next().unwrap().parse().unwrap()
    }
}
