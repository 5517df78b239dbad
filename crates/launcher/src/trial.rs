//! A cluster to try failover on: three nodes on this machine, and one planner. Each node stands for
//! a machine, with a member of etcd, a coordinator and an instance of each name.

use crate::child::{Server, program};
use crate::cluster::{Site, cannot_write, scratch_folder};
use crate::etcd::{Member, Urls};
use crate::scenario::Scenario;
use redistinto_net::{Endpoint, Service};
use redistinto_program::{Code, Fatal};
use redistinto_protocol::lang::tr;
use redistinto_settings::Common;
use redistinto_view::grammar::{Argument, Syntax};
use rustix::process::Signal;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;
use toml::Table;

const NODES: usize = 3;
const NODE: &[Argument] = &[Argument::Other("N", "N")];

/// What the console takes beside its own commands.
pub const NODE_COMMANDS: &[Syntax] = &[
    Syntax::new(
        [&["crash-node"], &[]],
        NODE,
        ["kill all of node 1, 2 or 3", "matar todo el nodo 1, 2 o 3"],
    ),
    Syntax::new(
        [&["stop-node"], &[]],
        NODE,
        ["stop a node cleanly", "detener un nodo ordenadamente"],
    ),
    Syntax::new([&["start-node"], &[]], NODE, ["start a node again", "iniciar de nuevo un nodo"]),
];

pub struct Trial {
    /// With the real addresses, once the servers listen.
    pub site: Site,
    scenario: Scenario,
    etcd: Urls,
    nodes: [Node; NODES],
    planner: Option<Server>,
    scratch: TempDir,
}

#[derive(Default)]
struct Node {
    /// Its coordinator's, which stays the same across restarts.
    address: String,
    /// The address of its HTTP API, and once that is served its URL. It stays the same too.
    api: Option<String>,
    instances: Vec<Server>,
    coordinator: Option<Server>,
    etcd: Option<Member>,
}

impl Trial {
    /// Starts nothing yet. Whatever happens after this, call [`stop`](Self::stop). Only the
    /// scenario's settings are used.
    pub fn new(scenario: Scenario, site: Site) -> Result<Self, Fatal> {
        let etcd = Urls::free(NODES).map_err(|error| {
            Code::Failed.because(tr!(
                "cannot find ports for etcd: {error}",
                "no se encuentran puertos para etcd: {error}"
            ))
        })?;
        let mut given = site.coordinator.split(',');
        let host =
            given.clone().next().and_then(|first| first.rsplit_once(':')).unwrap_or_default().0;
        let nodes = std::array::from_fn(|index| {
            let api = site.http.as_ref().map(|http| match http.rsplit_once(':') {
                Some((host, _)) if index > 0 => format!("{host}:0"),
                _ => http.clone(),
            });
            let address = given.next().map_or_else(|| format!("{host}:0"), String::from);
            Node { address, api, ..Node::default() }
        });
        Ok(Self { site, scenario, etcd, nodes, planner: None, scratch: scratch_folder()? })
    }

    /// Starts everything, and returns the planner's endpoint.
    pub async fn start(&mut self) -> Result<Endpoint, Fatal> {
        (0..NODES).try_for_each(|index| self.start_etcd(index))?;
        for member in self.nodes.iter_mut().flat_map(|node| &mut node.etcd) {
            member.ready().await?;
        }
        for index in 0..NODES {
            self.start_coordinator(index).await?;
        }
        self.site.coordinator = self.nodes.each_ref().map(|node| &*node.address).join(",");
        self.start_instances(0)?;
        for instance in &mut self.nodes[0].instances {
            instance.ready().await?;
        }
        (1..NODES).try_for_each(|index| self.start_instances(index))?;

        let mut command = self.command("planner", &self.scenario.planner)?;
        command.args(["--coordinator", &self.site.coordinator, "--listen", &self.site.planner]);
        self.site.planner = self.planner.insert(Server::spawn("planner", command)?).ready().await?;
        let common = Common { credentials: self.site.credentials.clone(), ..Common::default() };
        common.endpoint(Service::Planner, &self.site.planner)
    }

    /// The URL of each node's HTTP API, if that is served.
    pub fn apis(&self) -> impl Iterator<Item = &String> {
        self.nodes.iter().flat_map(|node| &node.api)
    }

    /// Runs one of [`NODE_COMMANDS`], and says what it did or why it failed.
    pub async fn perform(&mut self, line: &str) -> Result<String, String> {
        let line = line.to_lowercase();
        let [command, number @ ("1" | "2" | "3")] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(tr!("name one node: 1, 2 or 3", "indique un nodo: 1, 2 o 3"));
        };
        let index = usize::from(number.as_bytes()[0] - b'1');
        match (command, self.nodes[index].etcd.is_some()) {
            ("start-node", true) => Err(tr!(
                "node {number} is running already",
                "el nodo {number} ya está en ejecución"
            )),
            ("start-node", false) => match self.start_node(index).await {
                Ok(()) => Ok(tr!("started node {number}", "se inició el nodo {number}")),
                Err(fatal) => {
                    self.nodes[index].stop(Signal::KILL).await;
                    Err(fatal.message)
                }
            },
            (_, false) => {
                Err(tr!("node {number} is not running", "el nodo {number} no está en ejecución"))
            }
            ("stop-node", true) => {
                self.nodes[index].stop(Signal::TERM).await;
                Ok(tr!("stopped node {number}", "se detuvo el nodo {number}"))
            }
            (_, true) => {
                self.nodes[index].stop(Signal::KILL).await;
                Ok(tr!("killed node {number}", "se mató el nodo {number}"))
            }
        }
    }

    /// Leaves no process and no data behind.
    pub async fn stop(mut self) {
        let servers = self.nodes.iter().flat_map(Node::servers).chain(&self.planner);
        for server in servers {
            server.silence();
            server.signal(Signal::KILL);
        }
        for node in &mut self.nodes {
            node.stop(Signal::KILL).await;
        }
        if let Some(planner) = &self.planner {
            planner.exit().await;
        }
    }

    async fn start_node(&mut self, index: usize) -> Result<(), Fatal> {
        self.start_etcd(index)?;
        self.start_coordinator(index).await?;
        self.start_instances(index)
    }

    fn start_etcd(&mut self, index: usize) -> Result<(), Fatal> {
        let member = Member::spawn(&self.etcd, index, &self.folder(index, ".etcd"))?;
        self.nodes[index].etcd = Some(member);
        Ok(())
    }

    async fn start_coordinator(&mut self, index: usize) -> Result<(), Fatal> {
        let mut command = self.command("coordinator", &self.scenario.coordinator)?;
        command.args(["--etcd", &self.etcd.clients.join(",")]);
        command.args(["--listen", &self.nodes[index].address]);
        if let Some(api) = &self.nodes[index].api {
            command.args(["--http", api.split_once("://").map_or(api, |(_, address)| address)]);
        }
        command.arg("--data-dir").arg(self.folder(index, ".coordinator"));
        let server = Server::spawn(&format!("node {} coordinator", index + 1), command)?;
        let node = &mut self.nodes[index];
        (node.address, node.api) =
            node.coordinator.insert(server).coordinator_ready(node.api.is_some()).await?;
        Ok(())
    }

    /// Does not wait for them, since a standby has no first line.
    fn start_instances(&mut self, index: usize) -> Result<(), Fatal> {
        for (name, settings) in &self.scenario.instances {
            let mut command = self.command("instance", settings)?;
            command.args(["--etcd", &self.etcd.clients.join(",")]);
            command.args(["--coordinator", &self.site.coordinator, "--name", name.as_str()]);
            command.arg("--mount").arg(self.folder(index, name.as_str()));
            let server = Server::spawn(&format!("node {} {name}", index + 1), command)?;
            self.nodes[index].instances.push(server);
        }
        Ok(())
    }

    /// One of the programs, with `settings` and none from the environment.
    fn command(&self, name: &str, settings: &Table) -> Result<Command, Fatal> {
        let file = tempfile::NamedTempFile::new_in(&self.scratch).map_err(cannot_write)?;
        let (_, path) = file.keep().map_err(|failed| cannot_write(failed.error))?;
        std::fs::write(&path, settings.to_string()).map_err(cannot_write)?;
        let mut command = program(name)?;
        command.arg("--config").arg(path);
        for (variable, _) in std::env::vars_os() {
            if variable.as_encoded_bytes().starts_with(b"REDISTINTO_") {
                command.env_remove(variable);
            }
        }
        command.envs(self.site.polling.variable().filter(|_| !settings.contains_key("poll_us")));
        if let Some(credentials) = &self.site.credentials {
            command.arg("--credentials").arg(credentials);
        }
        Ok(command)
    }

    /// A `name` that starts with a dot can be no instance's.
    fn folder(&self, index: usize, name: &str) -> PathBuf {
        self.scratch.path().join(format!("node-{}", index + 1)).join(name)
    }
}

impl Node {
    fn servers(&self) -> impl Iterator<Item = &Server> {
        self.instances.iter().chain(&self.coordinator)
    }

    /// Its member of etcd goes last, so that the servers can still resign.
    async fn stop(&mut self, signal: Signal) {
        self.servers().for_each(|server| server.signal(signal));
        for server in self.instances.drain(..).chain(self.coordinator.take()) {
            server.exit().await;
        }
        if let Some(mut member) = self.etcd.take() {
            member.kill().await;
        }
    }
}
