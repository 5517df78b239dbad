//! The flags with which `run` and `check` change a scenario.

use clap::Args;
use redistinto_launcher::{Options, Scenario};
use redistinto_program::Fatal;
use std::path::PathBuf;

#[derive(Args, Debug)]
pub struct ScenarioFlags {
    /// Short for --set planner.algorithm=NAME
    #[arg(long, value_name = "NAME")]
    algorithm: Option<String>,
    /// Short for --set planner.quantum=TIME
    #[arg(long, value_name = "TIME,...")]
    quantum: Option<String>,
    #[command(flatten)]
    options: Options,
}

impl ScenarioFlags {
    pub fn load(&self, files: &[PathBuf], jobs: &[String]) -> Result<Scenario, Fatal> {
        let mut options = self.options.clone();
        for (setting, value) in [("algorithm", &self.algorithm), ("quantum", &self.quantum)] {
            options.set.extend(value.iter().map(|value| format!("planner.{setting}={value}")));
        }
        options.load(files, jobs)
    }
}
