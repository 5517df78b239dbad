//! A test cluster: each server is a separate process, started from its command line.

use crate::{Finished, Process, Signal, program, run};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use tempfile::TempDir;

/// Every program runs in [`dir`](Self::dir), so the default folders are under its `data/`.
pub struct Cluster {
    pub planner: Option<Process>,
    pub instances: BTreeMap<String, Process>,
    pub coordinator: Process,
    /// The coordinator's address, which stays the same across restarts.
    pub address: String,
    pub planner_address: String,
    folder: TempDir,
}

impl Cluster {
    /// A coordinator with these flags, and nothing else.
    pub fn start(flags: &[&str]) -> Self {
        let folder = TempDir::with_prefix("redistinto-test-").unwrap();
        let mut coordinator = program("coordinator");
        coordinator.current_dir(&folder).args(["--listen", &Self::any_port()]).args(flags);
        let mut coordinator = Process::spawn(&mut coordinator);
        let address = coordinator.line_after("listening on ");
        let (planner, instances, planner_address) = (None, BTreeMap::new(), Self::any_port());
        Self { planner, instances, coordinator, address, planner_address, folder }
    }

    /// A coordinator with these flags, and `Inst1`.
    pub fn with_instance(flags: &[&str]) -> Self {
        let mut cluster = Self::start(flags);
        cluster.start_instance("Inst1", &[]);
        cluster
    }

    /// A coordinator, `Inst1` and a planner.
    pub fn complete(coordinator_flags: &[&str], planner_flags: &[&str]) -> Self {
        let mut cluster = Self::with_instance(coordinator_flags);
        cluster.start_planner(planner_flags);
        cluster
    }

    /// Port 0 on a loopback address that no other test uses, so that no one takes the port while
    /// its server is down for a restart. Only Linux has more than one such address by default.
    pub fn any_port() -> String {
        static USED: AtomicU32 = AtomicU32::new(0);
        let ([.., high, low], number) =
            (std::process::id().to_be_bytes(), USED.fetch_add(1, Ordering::Relaxed));
        match cfg!(target_os = "linux") {
            true => format!("127.{high}.{low}.{}:0", 2 + number % 250),
            false => "127.0.0.1:0".into(),
        }
    }

    pub fn dir(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file in [`dir`](Self::dir).
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// One of the five programs, set up to find this cluster.
    pub fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = program(name);
        command.current_dir(self.dir()).args(arguments);
        command
            .env("REDISTINTO_COORDINATOR", &self.address)
            .env("REDISTINTO_PLANNER", &self.planner_address);
        command
    }

    pub fn spawn(&self, name: &str, arguments: &[&str]) -> Process {
        Process::spawn(&mut self.command(name, arguments))
    }

    /// Kills the coordinator if it runs, and starts another at the same address.
    pub fn restart_coordinator(&mut self, flags: &[&str]) -> &mut Process {
        self.coordinator.signal(Signal::KILL).finish();
        self.coordinator =
            self.spawn("coordinator", &[&["--listen", &self.address], flags].concat());
        self.coordinator.prints("listening on ")
    }

    /// Kills the planner if there is one, starts another and waits until it is ready.
    pub fn start_planner(&mut self, flags: &[&str]) -> &mut Process {
        self.planner = None;
        let mut planner =
            self.spawn("planner", &[&["--listen", &self.planner_address], flags].concat());
        self.planner_address = planner.line_after("listening on ");
        self.planner.insert(planner)
    }

    /// Kills the instance of that name if there is one, starts another and waits until it has joined.
    pub fn start_instance(&mut self, name: &str, flags: &[&str]) -> &mut Process {
        self.instances.remove(name);
        let instance = self.spawn("instance", &[&["--name", name], flags].concat());
        self.instances.entry(name.into()).or_insert(instance).prints("joined ")
    }

    /// Signals an instance, and waits until it has ended and the coordinator knows.
    pub fn stop_instance(&mut self, name: &str, signal: Signal) -> Finished {
        let finished = self.instance(name).signal(signal).finish();
        self.coordinator.logs(&format!("{name} left"));
        finished
    }

    pub fn instance(&mut self, name: &str) -> &mut Process {
        self.instances.get_mut(name).expect("that instance was started")
    }

    pub fn planner(&mut self) -> &mut Process {
        self.planner.as_mut().expect("a planner was started")
    }

    /// Starts an ESI on this script, and waits until the planner has it.
    pub fn esi(&self, script: &str) -> Process {
        let mut esi = self.spawn("esi", &["-"]);
        esi.types(script).close_input().prints("ESI ");
        esi
    }

    /// Runs `redistinto` to its end.
    pub fn redistinto(&self, arguments: &[&str]) -> Finished {
        run(&mut self.command("redistinto", arguments))
    }

    /// Runs a console command, and returns its `reply` object.
    pub fn ctl(&self, command: &str) -> serde_json::Value {
        let finished = self.redistinto(&["ctl", "--json", command]);
        finished.json().pop().unwrap_or_else(|| panic!("no reply to {command:?}: {finished:#?}"))
    }
}
