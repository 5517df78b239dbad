//! The coordinator's settings.

use clap::{Parser, ValueEnum, value_parser};
use redistinto_config::CoordinatorRules;
use redistinto_http::HttpArgs;
use redistinto_net::check_address;
use redistinto_protocol::DEFAULT_COORDINATOR;
use redistinto_protocol::lang::tr;
use redistinto_settings::{Common, seconds};
use redistinto_store::EtcdArgs;
use std::{path::PathBuf, time::Duration};

/// The central server: grants each key's token in order of arrival, and places keys on instances.
#[derive(Clone, Debug, Parser)]
#[command(name = "coordinator", version, allow_negative_numbers = true)]
#[command(after_help = "Example:\n  coordinator --entries 20 --entry-size 10 --delay-ms 500")]
pub struct Settings {
    /// Where to listen; beyond loopback only with credentials
    #[arg(long, env = "REDISTINTO_LISTEN", value_name = "HOST:PORT")]
    #[arg(default_value = DEFAULT_COORDINATOR, value_parser = check_address)]
    pub listen: String,
    #[command(flatten)]
    pub rules: CoordinatorRules,
    /// A wait before each ESI statement, for watching
    #[arg(long, env = "REDISTINTO_DELAY_MS", default_value = "0", value_name = "MILLISECONDS")]
    #[arg(value_parser = value_parser!(u32).range(0..=3_600_000))]
    pub delay_ms: u32,
    /// How long any peer may be silent before it counts as dead
    #[arg(long, env = "REDISTINTO_LEASE_S", value_name = "SECONDS")]
    #[arg(default_value = "10", value_parser = lease)]
    pub lease_s: Duration,
    /// Which holds audit.log records: those that were ended by force, or all
    #[arg(long, env = "REDISTINTO_AUDIT", default_value = "forced", value_name = "HOLDS")]
    #[arg(ignore_case = true)]
    pub audit: Audited,
    /// The folder for the directory of keys, operations.log and audit.log
    #[arg(
        long,
        env = "REDISTINTO_DATA_DIR",
        default_value = "data/coordinator",
        value_name = "DIR"
    )]
    pub data_dir: PathBuf,
    #[command(flatten)]
    pub http: HttpArgs,
    #[command(flatten)]
    pub common: Common,
    /// Start knowing no key and no instance, and set the old state aside
    #[arg(long)]
    pub fresh: bool,
    /// Stop when standard input ends
    #[arg(long, hide = true)]
    pub lifeline: bool,
    #[command(flatten)]
    pub etcd: EtcdArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Audited {
    Forced,
    All,
}

fn lease(text: &str) -> Result<Duration, String> {
    let sane = Duration::from_millis(50)..=Duration::from_secs(86_400);
    let lease = seconds(text).ok().filter(|lease| sane.contains(lease));
    lease.ok_or_else(|| {
        tr!(
            "write a number of seconds from 0.05 to 86400",
            "escriba un número de segundos de 0.05 a 86400"
        )
    })
}
