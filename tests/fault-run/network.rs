//! One cluster's network. A machine is a bridge, with an uplink to the switch. Each server on it has
//! its own network namespace, as in a container, so that it can also be cut off alone.

use std::ffi::OsStr;
use std::process::Command;

/// A virtual cable, of which one end is plugged into a bridge.
#[derive(Clone)]
pub struct Cable {
    name: String,
    bridge: String,
}

impl Cable {
    /// Packets vanish, and no one is told.
    pub fn cut(&self) {
        ip(&format!("link set {} nomaster", self.name));
    }

    pub fn mend(&self) {
        ip(&format!("link set {} master {}", self.name, self.bridge));
    }
}

/// A network namespace with one address.
#[derive(Clone)]
pub struct Host {
    pub address: String,
    pub cable: Cable,
}

impl Host {
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--net=/run/netns/{}", self.cable.name)).arg(program);
        command
    }

    /// Aborts all its TCP connections, with a reset to each peer.
    pub fn reset_connections(&self) {
        let closed = output(self.command("ss").args(["-HKtn", "state", "established"]));
        assert!(!closed.is_empty(), "`ss -K` closed nothing; it needs CONFIG_INET_DIAG_DESTROY");
    }
}

pub struct Network {
    switch: String,
    hosts: u8,
    /// One for each machine.
    pub uplinks: Vec<Cable>,
}

impl Network {
    pub fn new(name: &str, machines: usize) -> Self {
        ip(&format!("link add {name} up type bridge"));
        let uplink = |machine| {
            let (bridge, cable) = (format!("{name}m{machine}"), format!("{name}up{machine}"));
            ip(&format!("link add {bridge} up type bridge"));
            ip(&format!("link add {cable} up master {name} type veth peer name {cable}b"));
            ip(&format!("link set {cable}b up master {bridge}"));
            Cable { name: cable, bridge: name.into() }
        };
        Self { switch: name.into(), hosts: 0, uplinks: (0..machines).map(uplink).collect() }
    }

    /// On that machine, or else directly on the switch.
    pub fn add_host(&mut self, machine: Option<usize>) -> Host {
        self.hosts += 1;
        let Self { switch, hosts, .. } = self;
        let (name, address) = (format!("{switch}h{hosts}"), format!("10.0.0.{hosts}"));
        let bridge = machine.map_or(switch.clone(), |machine| format!("{switch}m{machine}"));
        ip(&format!("netns add {name}"));
        ip(&format!("link add {name} up master {bridge} type veth peer name eth0 netns {name}"));
        ip(&format!("-n {name} address add {address}/24 dev eth0"));
        ip(&format!("-n {name} link set eth0 up"));
        ip(&format!("-n {name} link set lo up"));
        Host { address, cable: Cable { name, bridge } }
    }
}

fn ip(arguments: &str) {
    output(Command::new("ip").args(arguments.split(' ')));
}

/// Runs a command that must work.
fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
