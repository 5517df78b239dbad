//! The benchmark: our programs, Redis, PostgreSQL, etcd and the machine's limits, measured in turn in one run.
//!
//! Every run checks its own result and panics if that is wrong. Each row is printed as it is ready.

mod cpu;
mod floor;
mod locks;
mod scale;
mod scripts;

use clap::{Parser, ValueEnum};
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

#[derive(Parser)]
#[command(name = "scripts/bench", about = "Measures Re Distinto beside Redis, PostgreSQL and etcd")]
struct Bench {
    /// What to measure [default: all but `long`]
    groups: Vec<Group>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// How long each lock run lasts
    #[arg(long, default_value = "0.5")]
    seconds: f64,
    /// Each lock or script figure is the median of this many runs
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Of the rows that have contenders, only those whose name contains this; may be repeated
    #[arg(long, value_name = "TEXT")]
    row: Vec<String>,
    /// Only these contenders, such as `redistinto,null_server`
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// How many sessions the restart has
    #[arg(long, default_value = "10000")]
    sessions: usize,
    /// How many keys the large case of `keys` has
    #[arg(long, default_value = "1000000", value_parser = clap::value_parser!(u32).range(2000..))]
    keys: u32,
    /// Be the other end of the round-trip measurement
    #[arg(long, hide = true)]
    echo: Option<String>,
    /// Be a server that does nothing but sync, or one that does nothing but relay to that one
    #[arg(long, hide = true, value_name = "SYNCING")]
    null_server: Option<Option<String>>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Group {
    /// The six lock and update rows, then the rows with slow syncs and the paced ones
    Locks,
    /// 64 tasks on one connection
    Shared,
    /// Locks over mutual TLS
    Tls,
    /// The six lock rows on a three-node etcd, beside etcd's own lock
    Etcd,
    /// A restart of the coordinator under many sessions
    Restart,
    /// Locks over HTTP, beside etcd's JSON gateway
    Http,
    /// ESI statements, beside a round trip and a sync
    Scripts,
    /// One choice of each scheduling algorithm
    Choices,
    /// Many ESIs and many clients
    Crowds,
    /// The other features, each through its own interface
    Wide,
    /// A million keys
    Keys,
    /// A script of ten million lines (several minutes)
    Long,
}

impl Bench {
    fn wants(&self, row: &str, contender: &str) -> bool {
        (self.row.is_empty() || self.row.iter().any(|text| row.contains(text)))
            && (self.only.is_empty() || self.only.iter().any(|name| name == contender))
    }

    fn row(&self, name: &str, figures: Value) {
        let mut row = Map::from_iter([("row".into(), name.into())]);
        row.extend(figures.as_object().cloned().unwrap_or_default());
        if self.json {
            return println!("{}", Value::from(row));
        }
        let figures = row.iter().skip(1).map(|(name, figure)| match figure {
            Value::Object(nested) => {
                format!("\n    {name:<22}{}", nested.iter().map(pair).collect::<String>())
            }
            _ => pair((name, figure)),
        });
        println!("{name:<26}{}", figures.collect::<String>());
    }
}

fn pair((name, figure): (&String, &Value)) -> String {
    format!("  {name} {}", figure.as_str().map_or_else(|| figure.to_string(), Into::into))
}

/// Rounds to about three significant digits, since runs vary by more than that.
fn rounded(figure: f64) -> Value {
    match figure.abs() {
        100.0.. => (figure.round() as i64).into(),
        10.0.. => ((figure * 10.0).round() / 10.0).into(),
        _ => ((figure * 100.0).round() / 100.0).into(),
    }
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

fn millis(time: Duration) -> Value {
    rounded(time.as_secs_f64() * 1e3)
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let result = work();
    let time = start.elapsed();
    drop(result);
    time
}

fn median<T>(mut runs: Vec<T>, figure: impl Fn(&T) -> f64) -> T {
    runs.sort_by(|a, b| figure(a).total_cmp(&figure(b)));
    runs.swap_remove(runs.len() / 2)
}

fn median_time(runs: impl Into<usize>, mut run: impl FnMut() -> Duration) -> Duration {
    median((0..runs.into()).map(|_| run()).collect(), Duration::as_secs_f64)
}

/// Runs async work as a spawned task on a runtime with one thread.
fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(runtime.spawn(work)).unwrap()
}

fn main() {
    let bench = Bench::parse();
    if let Some(address) = &bench.echo {
        return floor::echo(address);
    }
    if let Some(syncing) = bench.null_server {
        return block_on(locks::null_server::serve(syncing));
    }
    let descriptors = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let raised = rustix::process::Rlimit { current: descriptors.maximum, ..descriptors };
    let _ = rustix::process::setrlimit(rustix::process::Resource::Nofile, raised);
    for &group in Group::value_variants() {
        if bench.groups.contains(&group) || (bench.groups.is_empty() && group != Group::Long) {
            match group {
                Group::Locks => locks::rows(&bench),
                Group::Shared => locks::shared_rows(&bench),
                Group::Tls => locks::tls_rows(&bench),
                Group::Etcd => locks::etcd_rows(&bench),
                Group::Restart => scale::restart::row(&bench),
                Group::Http => locks::http_rows(&bench),
                Group::Scripts => scripts::rows(&bench),
                Group::Choices => scale::choices::rows(&bench),
                Group::Crowds => scale::crowds::rows(&bench),
                Group::Wide => scale::features::rows(&bench),
                Group::Keys => scale::keys::rows(&bench),
                Group::Long => scripts::long_row(&bench),
            }
        }
    }
}
