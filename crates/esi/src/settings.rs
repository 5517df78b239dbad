//! The ESI's settings.

use clap::Parser;
use redistinto_protocol::{Job, Prediction, Priority};
use redistinto_settings::ServerArgs;
use redistinto_view::grammar::{parse_job, parse_priority};
use std::path::PathBuf;

/// Runs a script of GET, SET and STORE statements, one for each order from the planner.
#[derive(Clone, Debug, Parser)]
#[command(name = "esi", version, allow_negative_numbers = true)]
#[command(after_help = "Example:\n  printf 'GET menu\\nSET menu soup\\nSTORE menu\\n' | esi -")]
pub struct Settings {
    /// The script; `-` is standard input, read to its end first
    #[arg(required_unless_present = "job")]
    pub script: Option<PathBuf>,
    /// Replaces the planner's initial estimate
    #[arg(long, value_name = "TICKS", value_parser = Prediction::parse_estimate)]
    pub estimate: Option<f64>,
    /// Its priority, under PRIORITY-SD and PRIORITY-CD
    #[arg(long, value_name = "P", default_value = "0", value_parser = parse_priority)]
    pub priority: Priority,
    /// List every bad line, and run nothing
    #[arg(long)]
    pub check: bool,
    /// Run a textbook job instead of a script, such as "A 5,2,3 at 4"
    #[arg(long, value_parser = parse_job, conflicts_with_all = ["script", "estimate", "priority", "check"])]
    pub job: Option<(String, Job)>,
    /// What to call the script in messages [default: its path]
    #[arg(long, hide = true)]
    pub label: Option<String>,
    #[command(flatten)]
    pub servers: ServerArgs,
}
