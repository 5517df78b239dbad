//! The instance's settings.

use clap::Parser;
use redistinto_config::InstanceRules;
use redistinto_settings::{CoordinatorArgs, seconds};
use redistinto_store::EtcdArgs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Stores values for the coordinator: in a table of entries in memory, and in one file for each key.
#[derive(Clone, Debug, Parser)]
#[command(name = "instance", version, allow_negative_numbers = true)]
#[command(after_help = "Example:\n  instance --name Inst2 --replacement LRU")]
pub struct Settings {
    #[command(flatten)]
    pub rules: InstanceRules,
    /// The folder of key files [default: data/NAME]
    #[arg(long, env = "REDISTINTO_MOUNT", value_name = "DIR")]
    pub mount: Option<PathBuf>,
    /// How often changed values are made durable; 0 for only at a clean stop
    #[arg(long, env = "REDISTINTO_DUMP_INTERVAL_S", value_name = "SECONDS")]
    #[arg(default_value = "10", value_parser = seconds)]
    pub dump_interval_s: Duration,
    #[command(flatten)]
    pub member: CoordinatorArgs,
    /// Start with no keys, and set the old ones aside
    #[arg(long)]
    pub fresh: bool,
    /// Stop when standard input ends
    #[arg(long, hide = true)]
    pub lifeline: bool,
    #[command(flatten)]
    pub etcd: EtcdArgs,
}

impl Settings {
    pub fn mount(&self) -> PathBuf {
        self.mount.clone().unwrap_or_else(|| Path::new("data").join(self.rules.name.as_str()))
    }
}
