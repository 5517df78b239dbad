//! The planner's settings.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Parser};
use redistinto_config::PlannerRules;
use redistinto_core::planner::{Config, PolicyError};
use redistinto_net::check_address;
use redistinto_protocol::DEFAULT_PLANNER;
use redistinto_settings::CoordinatorArgs;

/// The scheduler: gives ESIs one order at a time, and reads console commands (try `help`).
#[derive(Clone, Debug, Parser)]
#[command(name = "planner", version, allow_negative_numbers = true)]
#[command(after_help = "Example:\n  planner --algorithm HRRN --blocked-keys menu,till --paused")]
pub struct Settings {
    /// Where to listen; beyond loopback only with credentials
    #[arg(long, env = "REDISTINTO_LISTEN", value_name = "HOST:PORT")]
    #[arg(default_value = DEFAULT_PLANNER, value_parser = check_address)]
    pub listen: String,
    #[command(flatten)]
    pub rules: PlannerRules,
    /// Start paused
    #[arg(long, env = "REDISTINTO_PAUSED", action = ArgAction::Set, value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub paused: bool,
    #[command(flatten)]
    pub member: CoordinatorArgs,
    /// Have no console, and stop when standard input ends
    #[arg(long, hide = true)]
    pub lifeline: bool,
}

impl Settings {
    pub fn config(&self) -> Result<Config, PolicyError> {
        let policy = self.rules.policy()?;
        policy.check()?;
        Ok(Config { policy, blocked_keys: self.rules.blocked_keys(), paused: self.paused })
    }
}
