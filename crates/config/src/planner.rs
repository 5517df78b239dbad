//! The planner's settings that decide a schedule.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Parser};
use redistinto_core::planner::{Policy, PolicyError, algorithm::Algorithm, algorithms};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::limits::CPUS;
use redistinto_protocol::{
    Group, IoMode, Key, KeyError, MostUrgent, Prediction, Scale, Time, parse_choice,
};

#[derive(Clone, Debug, Parser)]
pub struct PlannerRules {
    #[arg(long, env = "REDISTINTO_ALGORITHM", default_value = "SJF-SD")]
    #[arg(value_parser = algorithms::named, help = algorithm_help())]
    pub algorithm: &'static Algorithm,
    /// How much the last burst counts in a new estimate, in percent
    #[arg(long, env = "REDISTINTO_ALPHA", default_value = "50", value_name = "PERCENT", value_parser = alpha)]
    pub alpha: f64,
    /// A new ESI's estimate
    #[arg(long, env = "REDISTINTO_INITIAL_ESTIMATE", default_value = "5", value_name = "TICKS")]
    #[arg(value_parser = Prediction::parse_estimate)]
    pub initial_estimate: f64,
    /// The length of a turn; for FB and MLFQ, one for each level or one for three levels
    #[arg(long, env = "REDISTINTO_QUANTUM", value_name = "TICKS,...", value_delimiter = ',')]
    quantum: Vec<Time>,
    /// MLFQ: how often everyone returns to the top level; 0 for never
    #[arg(long, env = "REDISTINTO_BOOST", default_value = "0", value_name = "TICKS")]
    boost: Time,
    /// MLFQ: give a job that is back from I/O a whole quantum, not the rest of its last
    #[arg(long, env = "REDISTINTO_FRESH_QUANTUM", action = ArgAction::Set, value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    fresh_quantum: bool,
    /// Which priority number runs first: lowest or highest
    #[arg(long, env = "REDISTINTO_MOST_URGENT", default_value = "lowest", value_name = "WHICH")]
    #[arg(value_parser = parse_choice::<MostUrgent>)]
    most_urgent: MostUrgent,
    /// The order in which those who become ready on one tick enter the queue
    #[arg(
        long,
        env = "REDISTINTO_TIES",
        default_value = "io,new,quantum",
        value_name = "GROUP,..."
    )]
    #[arg(value_delimiter = ',', value_parser = parse_choice::<Group>)]
    ties: Vec<Group>,
    /// How jobs do I/O: queue (for one device) or parallel
    #[arg(long, env = "REDISTINTO_IO", default_value = "queue", value_name = "HOW")]
    #[arg(value_parser = parse_choice::<IoMode>)]
    io: IoMode,
    /// What it costs to load a different ESI on a CPU
    #[arg(long, env = "REDISTINTO_SWITCH_TIME", default_value = "0", value_name = "TICKS")]
    switch_time: Time,
    /// Charge that for a CPU's first load too
    #[arg(long, env = "REDISTINTO_SWITCH_AT_START", action = ArgAction::Set, value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    switch_at_start: bool,
    /// How many CPUs share the ready queue
    #[arg(long, env = "REDISTINTO_CPUS", default_value = "1", value_name = "N")]
    #[arg(value_parser = cpus)]
    cpus: usize,
    /// The most ESIs that may be ready, running or blocked at once; 0 for no limit
    #[arg(long, env = "REDISTINTO_MULTIPROGRAMMING", default_value = "0", value_name = "N")]
    #[arg(value_parser = |text: &str| text.trim().parse::<usize>().or(Err(pick("write a whole number, or 0 for no limit", "escriba un número entero, o 0 para no limitarlo"))))]
    multiprogramming: usize,
    /// The length of a tick in units, for a scenario that has decimal times
    #[arg(long, hide = true, default_value = "1")]
    tick: Time,
    /// Keys whose tokens the console takes before any ESI runs
    #[arg(long, env = "REDISTINTO_BLOCKED_KEYS", value_name = "KEY,...", value_delimiter = ',')]
    #[arg(value_parser = listed_key)]
    blocked_keys: Vec<ListedKey>,
}

/// An item of a typed list, which may have spaces around it or be empty.
type ListedKey = Option<Key>;

impl PlannerRules {
    /// Each setting is good by itself, but whether they fit together is left to [`Policy::check`].
    pub fn policy(&self) -> Result<Policy, PolicyError> {
        Ok(Policy {
            algorithm: self.algorithm,
            alpha: self.alpha,
            initial_estimate: self.initial_estimate,
            quantum: self.quantum.clone(),
            boost: self.boost,
            fresh_quantum: self.fresh_quantum,
            most_urgent: self.most_urgent,
            ties: self.ties[..].try_into().or(Err(PolicyError::Ties))?,
            io: self.io,
            switch_time: self.switch_time,
            switch_at_start: self.switch_at_start,
            cpus: self.cpus,
            multiprogramming: self.multiprogramming,
            scale: Scale::fitting([self.tick]),
        })
    }

    pub fn blocked_keys(&self) -> Vec<Key> {
        self.blocked_keys.iter().flatten().cloned().collect()
    }
}

fn algorithm_help() -> String {
    let names: Vec<_> = algorithms::ALL.iter().map(|algorithm| algorithm.names[0]).collect();
    format!("One of {}; SD is without preemption, and CD is with it", names.join(", "))
}

fn cpus(text: &str) -> Result<usize, PolicyError> {
    text.trim().parse().ok().filter(|cpus| (1..=CPUS).contains(cpus)).ok_or(PolicyError::Cpus)
}

fn listed_key(text: &str) -> Result<ListedKey, KeyError> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose()
}

/// Reads a percentage. Textbooks give alpha as a fraction, so a bare number that could be either
/// is refused.
fn alpha(text: &str) -> Result<f64, String> {
    let percent = text.strip_suffix('%').map(str::trim_end);
    let alpha = percent.unwrap_or(text).parse().ok().filter(|alpha| (0.0..=100.0).contains(alpha));
    let alpha: f64 =
        alpha.ok_or(pick("write a number from 0 to 100", "escriba un número de 0 a 100"))?;
    if percent.is_none() && alpha > 0.0 && alpha < 1.0 {
        // Rounded, because 0.07 × 100 is 7.000000000000001 in floating point.
        let scaled = (alpha * 1e11).round() / 1e9;
        let scaled = if scaled < 1.0 { format!("\"{scaled}%\"") } else { scaled.to_string() };
        return Err(tr!(
            "alpha is a percentage. For a textbook's {alpha} write {scaled} (or \"{alpha}%\" if you mean that little)",
            "alfa es un porcentaje. Para el {alpha} de los libros escriba {scaled} (o \"{alpha}%\" si de verdad es tan poco)"
        ));
    }
    Ok(alpha)
}
