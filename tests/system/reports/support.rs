//! Helpers for tests of `redistinto run` and `up`.

use redistinto_testkit::{Finished, program, root, run};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// A folder to write scenarios in and to run `redistinto` from.
pub struct Workdir(TempDir);

impl Workdir {
    pub fn new() -> Self {
        let dir = Self(TempDir::new().unwrap());
        std::fs::create_dir(dir.path("tmp")).unwrap();
        dir
    }

    /// With these steps in `s.toml`, from its second line on, and `rest` after them.
    pub fn with_scenario(steps: &str, rest: &str) -> Self {
        let dir = Self::new();
        dir.write("s.toml", &format!("steps = '''\n{steps}\n'''\n{rest}\n"));
        dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = program("redistinto");
        command.args(arguments).current_dir(self.0.path()).env("TMPDIR", self.path("tmp"));
        command.env_remove("COLUMNS").env_remove("NO_COLOR");
        command
    }

    /// A shell command, with the same folder and environment.
    pub fn shell(&self, line: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.0.path());
        for (name, value) in self.command(&[]).get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        shell
    }

    /// `redistinto run` with these arguments, to its end.
    pub fn run(&self, arguments: &[&str]) -> Finished {
        run(self.command(&["run"]).args(arguments))
    }
}

pub fn example(name: &str) -> String {
    root().join(format!("configs/scenarios/{name}.toml")).to_str().unwrap().into()
}

/// One field of every event of one kind.
pub fn fields(events: &[Value], kind: &str, field: &str) -> Vec<Value> {
    events.iter().filter(|event| event["event"] == kind).map(|event| event[field].clone()).collect()
}
