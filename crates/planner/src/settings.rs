//! The planner's settings.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Parser};
use redistinto_core::planner::{Config, Policy, algorithm::Algorithm, algorithms};
use redistinto_net::check_address;
use redistinto_protocol::{DEFAULT_PLANNER, Key, KeyError, Prediction};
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
    /// FIFO, SJF-SD (no preemption), SJF-CD (preemption) or HRRN
    #[arg(long, env = "REDISTINTO_ALGORITHM", default_value = "SJF-SD")]
    #[arg(value_parser = algorithms::named)]
    pub algorithm: &'static Algorithm,
    /// How much the last burst counts in a new estimate, in percent
    #[arg(long, env = "REDISTINTO_ALPHA", default_value = "50", value_name = "PERCENT", value_parser = alpha)]
    pub alpha: f64,
    /// A new ESI's estimate
    #[arg(long, env = "REDISTINTO_INITIAL_ESTIMATE", default_value = "5", value_name = "TICKS")]
    #[arg(value_parser = Prediction::parse_estimate)]
    pub initial_estimate: f64,
    /// Keys whose tokens the console takes before any ESI runs
    #[arg(long, env = "REDISTINTO_BLOCKED_KEYS", value_name = "KEY,...", value_delimiter = ',')]
    #[arg(value_parser = listed_key)]
    blocked_keys: Vec<ListedKey>,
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

/// An item of a typed list, which may have spaces around it or be empty.
type ListedKey = Option<Key>;

impl Settings {
    pub fn config(&self) -> Config {
        let Self { algorithm, alpha, initial_estimate, paused, .. } = *self;
        let blocked_keys = self.blocked_keys.iter().flatten().cloned().collect();
        Config { policy: Policy { algorithm, alpha, initial_estimate }, blocked_keys, paused }
    }
}

fn listed_key(text: &str) -> Result<ListedKey, KeyError> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose()
}

/// Reads a percentage. Textbooks give alpha as a fraction, so a bare number that could be either
/// is refused.
fn alpha(text: &str) -> Result<f64, String> {
    let percent = text.strip_suffix('%').map(str::trim_end);
    let alpha = percent.unwrap_or(text).parse().ok().filter(|alpha| (0.0..=100.0).contains(alpha));
    let alpha: f64 = alpha.ok_or("write a number from 0 to 100")?;
    if percent.is_none() && alpha > 0.0 && alpha < 1.0 {
        // Rounded, because 0.07 × 100 is 7.000000000000001 in floating point.
        let scaled = (alpha * 1e11).round() / 1e9;
        let scaled = if scaled < 1.0 { format!("\"{scaled}%\"") } else { scaled.to_string() };
        return Err(format!(
            "alpha is a percentage. For a textbook's {alpha} write {scaled} (or \"{alpha}%\" if you mean that little)"
        ));
    }
    Ok(alpha)
}
