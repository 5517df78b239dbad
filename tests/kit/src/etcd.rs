//! A real etcd on loopback, killed when dropped.

use crate::{Cluster, Finished, Process, Signal, run};
use std::net::TcpListener;
use std::process::Command;
use tempfile::TempDir;

pub struct Etcd {
    pub members: Vec<Process>,
    /// For clients, one for each member.
    pub urls: Vec<String>,
    commands: Vec<Command>,
    _folder: TempDir,
}

impl Etcd {
    pub fn is_installed() -> bool {
        ["etcd", "etcdctl"].iter().all(|name| Command::new(name).arg("--help").output().is_ok())
    }

    /// Starts that many members with these flags, and waits until they serve. With `--cert-file`
    /// among the flags, they serve https on 127.0.0.1.
    pub fn start(members: usize, flags: &[&str]) -> Self {
        let folder = TempDir::with_prefix("redistinto-etcd-").unwrap();
        let is_tls = flags.contains(&"--cert-file");
        let host = if is_tls { "127.0.0.1:0".into() } else { Cluster::any_port() };
        let free: Vec<_> = (0..2 * members).map(|_| TcpListener::bind(&host).unwrap()).collect();
        let url =
            |scheme, index: usize| format!("{scheme}://{}", free[index].local_addr().unwrap());
        let urls: Vec<_> =
            (0..members).map(|i| url(if is_tls { "https" } else { "http" }, i)).collect();
        let peers: Vec<_> = (0..members).map(|index| url("http", members + index)).collect();
        drop(free);
        let all: Vec<_> = peers.iter().enumerate().map(|(i, url)| format!("m{i}={url}")).collect();
        let mut commands = Vec::new();
        for (index, (client, peer)) in urls.iter().zip(&peers).enumerate() {
            let (command, name) = (commands.push_mut(Command::new("etcd")), format!("m{index}"));
            command.args(["--name", &name, "--initial-cluster", &all.join(",")]);
            command.args(["--listen-client-urls", client, "--advertise-client-urls", client]);
            command.args(["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]);
            command.arg("--data-dir").arg(folder.path().join(name)).args(flags);
        }
        let mut members: Vec<_> = commands.iter_mut().map(Process::spawn).collect();
        members.iter_mut().for_each(|member| _ = member.logs("ready to serve client"));
        Self { members, urls, commands, _folder: folder }
    }

    /// The value of `--etcd`.
    pub fn list(&self) -> String {
        self.urls.join(",")
    }

    /// Kills a member if it runs, and starts it again on its data, without waiting.
    pub fn restart(&mut self, index: usize) {
        self.members[index].signal(Signal::KILL).finish();
        self.members[index] = Process::spawn(&mut self.commands[index]);
    }

    /// Runs `etcdctl` to its end, and asserts that it worked.
    #[track_caller]
    pub fn ctl(&self, arguments: &[&str]) -> Finished {
        let mut command = Command::new("etcdctl");
        command.args(["--endpoints", &self.list(), "--dial-timeout=30s", "--command-timeout=30s"]);
        run(command.args(arguments)).exits(0)
    }

    /// The member that is etcd's own leader.
    pub fn leader(&self) -> usize {
        let table = self.ctl(&["endpoint", "status"]).stdout;
        let row = table.lines().find(|row| row.split(", ").nth(4) == Some("true")).unwrap();
        self.urls.iter().position(|url| row.split(", ").next() == Some(url)).unwrap()
    }
}
