//! One cluster with default settings, and its clients.

use crate::history::{Fact, History, Seconds, now};
use crate::network::{Host, Network};
use crate::process::{Process, Role, Standing, append_to};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

pub const MACHINES: usize = 3;
/// How long any one wait may take.
const TIMEOUT: Seconds = 60.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// One coordinator and one instance.
    Embedded,
    /// Each machine has a member of etcd, a coordinator and an instance.
    Etcd,
    /// Each also has a counter and a holder.
    EtcdWithClients,
}

pub struct Cluster {
    kind: Kind,
    pub network: Network,
    pub processes: Vec<Process>,
    pub history: History,
    /// The host of the clients that are on none of the machines.
    pub elsewhere: Host,
    folder: PathBuf,
    coordinators: String,
    /// The URL of each machine's member of etcd.
    members: Vec<String>,
}

impl Cluster {
    pub fn start(name: &str, kind: Kind) -> Self {
        let folder = std::path::absolute(name).unwrap();
        std::fs::create_dir(&folder).unwrap();
        let mut network = Network::new(name, MACHINES);
        let (elsewhere, history) =
            (network.add_host(None), History::create(&folder.join("history")));
        let (processes, coordinators, members) = Default::default();
        let mut cluster =
            Self { kind, network, processes, history, elsewhere, folder, coordinators, members };
        if kind != Kind::Embedded {
            cluster.add_etcd();
        }
        cluster.add_servers();
        cluster.add_clients();
        cluster.processes.iter_mut().for_each(Process::start);
        cluster.await_health();
        cluster
    }

    fn add_hosts(&mut self, count: usize) -> Vec<Host> {
        (0..count).map(|machine| self.network.add_host(Some(machine))).collect()
    }

    fn add_etcd(&mut self) {
        let hosts = self.add_hosts(MACHINES);
        let url = |machine: usize, port| format!("http://{}:{port}", hosts[machine].address);
        let peers: Vec<_> = (0..MACHINES).map(|it| format!("m{it}={}", url(it, 2380))).collect();
        for (machine, host) in hosts.iter().enumerate() {
            let (client, peer, peers) = (url(machine, 2379), url(machine, 2380), peers.join(","));
            let line = format!(
                "exec etcd --pre-vote --name m{machine} --initial-cluster {peers} \
                 --listen-client-urls {client} --advertise-client-urls {client} \
                 --listen-peer-urls {peer} --initial-advertise-peer-urls {peer}"
            );
            self.add(format!("etcd{machine}"), Role::Etcd, Some(machine), host, &line);
            self.members.push(client);
        }
    }

    fn add_servers(&mut self) {
        let (count, etcd) = match self.kind {
            Kind::Embedded => (1, String::new()),
            _ => (MACHINES, format!("--etcd {}", self.members.join(","))),
        };
        let hosts = self.add_hosts(count);
        let addresses: Vec<_> = hosts.iter().map(|host| format!("{}:8000", host.address)).collect();
        self.coordinators = addresses.join(",");
        for (at, host) in hosts.iter().enumerate() {
            let line = format!("exec coordinator --listen 0.0.0.0:8000 --data-dir c{at} {etcd}");
            self.add(format!("coordinator{at}"), Role::Coordinator, Some(at), host, &line);
        }
        for (at, host) in self.add_hosts(count).iter().enumerate() {
            let line = format!("exec instance --mount i{at} {etcd}");
            self.add(format!("instance{at}"), Role::Instance, Some(at), host, &line);
        }
    }

    /// The counters elsewhere are the quick ones, since they time the pauses.
    fn add_clients(&mut self) {
        let elsewhere = self.elsewhere.clone();
        for name in ["counterA", "counterB"] {
            let line = format!("exec \"$FAULT_RUN\" count {name} counter 50");
            self.add(name.into(), Role::Counter, None, &elsewhere, &line);
        }
        let line =
            "while :; do redistinto lock job -- \"$FAULT_RUN\" work job job; sleep 0.1; done";
        self.add_holder("job", None, &elsewhere, line);
        self.add_holder("holder", None, &elsewhere, "exec \"$FAULT_RUN\" hold holder holder");
        let machines = if self.kind == Kind::EtcdWithClients { MACHINES } else { 0 };
        for (at, host) in self.add_hosts(machines).iter().enumerate() {
            let line = format!("exec \"$FAULT_RUN\" count counter{at} counter 250");
            self.add(format!("counter{at}"), Role::Counter, Some(at), host, &line);
            let line = format!("exec \"$FAULT_RUN\" hold holder{at} holder{at}");
            self.add_holder(&format!("holder{at}"), Some(at), host, &line);
        }
    }

    /// A holder is named after its key.
    fn add_holder(&mut self, key: &str, machine: Option<usize>, host: &Host, line: &str) {
        self.add(key.into(), Role::Holder, machine, host, line);
        let line = format!("exec \"$FAULT_RUN\" count {key}-waiter {key} 250");
        self.add(format!("{key}-waiter"), Role::Waiter, None, &self.elsewhere.clone(), &line);
    }

    fn add(&mut self, name: String, role: Role, machine: Option<usize>, host: &Host, line: &str) {
        let log = self.folder.join(format!("{name}.log"));
        let is_client = matches!(role, Role::Counter | Role::Holder | Role::Waiter);
        let output = if is_client { self.folder.join("history") } else { log.clone() };
        let mut command = host.command("sh");
        command.args(["-c", line]).current_dir(&self.folder);
        command.env("REDISTINTO_COORDINATOR", &self.coordinators);
        command.stdout(append_to(&output)).stderr(append_to(&log));
        self.processes.push(Process::new(name, role, machine, host.clone(), command, log));
    }

    /// The indexes of the processes that match.
    pub fn select(&self, matches: impl Fn(&Process) -> bool) -> Vec<usize> {
        (0..self.processes.len()).filter(|&index| matches(&self.processes[index])).collect()
    }

    /// The active server of that role, once all the others stand by.
    pub fn active(&mut self, role: Role) -> usize {
        let all = self.select(|process| process.role == role);
        if self.kind == Kind::Embedded {
            return all[0];
        }
        self.wait(&format!("one {role:?} is active and the others stand by"), |cluster| {
            let standing = |index: usize| cluster.processes[index].standing();
            let mut others = all.iter().copied().filter(|&it| standing(it) != Standing::Standby);
            others.next().filter(|&it| standing(it) == Standing::Active && others.next().is_none())
        })
    }

    /// Waits until every member of etcd names the same leader, and returns that leader's machine.
    /// With `wanted`, it first moves the leadership there.
    pub fn etcd_leader(&mut self, wanted: Option<usize>) -> usize {
        self.wait("etcd has its leader", |cluster| {
            let all = cluster.etcdctl(&["endpoint", "status", "--write-out=json"])?;
            let all: serde_json::Value = serde_json::from_slice(&all).unwrap();
            let id = |machine: usize| all[machine]["Status"]["header"]["member_id"].as_u64();
            let leads = |machine| {
                (0..MACHINES).all(|it| all[it]["Status"]["leader"].as_u64() == id(machine))
            };
            let leader = (0..MACHINES).find(|&machine| leads(machine))?;
            let Some(wanted) = wanted.filter(|&wanted| wanted != leader) else {
                return Some(leader);
            };
            cluster.etcdctl(&["move-leader", &format!("{:x}", id(wanted)?)]);
            None
        })
    }

    fn etcdctl(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        let mut command = self.elsewhere.command("etcdctl");
        let output =
            command.args(["--endpoints", &self.members.join(",")]).args(arguments).output();
        Some(output.unwrap()).filter(|output| output.status.success()).map(|output| output.stdout)
    }

    /// Waits until each of these counters has been granted a lock and has written under it, from now on.
    pub fn await_writes(&mut self, counters: &[usize]) {
        let start = now();
        for &counter in counters {
            let name = self.processes[counter].name.clone();
            self.wait(&format!("{name} writes"), |cluster| {
                cluster.history.last(&name, Fact::Wrote).filter(|it| it.asked > start).map(drop)
            });
        }
    }

    /// Waits until every server is in its place, every counter counts and every holder holds.
    pub fn await_health(&mut self) {
        self.active(Role::Coordinator);
        self.active(Role::Instance);
        self.await_writes(&self.select(|process| process.role == Role::Counter));
        let start = now();
        for holder in self.select(|process| process.role == Role::Holder) {
            let name = self.processes[holder].name.clone();
            self.wait(&format!("{name} holds"), |cluster| {
                cluster.history.last(&name, Fact::Held).filter(|it| it.at > start).map(drop)
            });
        }
    }

    /// Polls until `check` gives something. No process may exit meanwhile.
    pub fn wait<T>(&mut self, what: &str, mut check: impl FnMut(&mut Self) -> Option<T>) -> T {
        let give_up = now() + TIMEOUT;
        loop {
            if let Some(found) = check(self) {
                return found;
            }
            for process in &mut self.processes {
                if let Some(status) = process.exit() {
                    panic!("{} ended by itself, with {status}", process.name);
                }
            }
            assert!(now() < give_up, "gave up waiting until {what}");
            sleep(Duration::from_millis(25));
        }
    }
}
