//! The fault run: real clusters in network namespaces, under load, with faults that a seed picks.
//! `scripts/fault-run` starts it, and docs/reliability.md says what it checks.

mod checks;
mod clients;
mod cluster;
mod faults;
mod history;
mod network;
mod plan;
mod process;
mod report;

use clap::{Parser, Subcommand};
use cluster::Cluster;
use plan::Plan;
use report::Outcome;
use std::time::Duration;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    job: Job,
}

#[derive(Subcommand)]
enum Job {
    /// Run the clusters and their faults
    Run { faults: usize, seed: u64, only: Option<String> },
    /// Be a client that adds one to a key, again and again
    Count { client: String, key: String, interval_ms: u64 },
    /// Be a client that holds a key for as long as it can
    Hold { client: String, key: String },
    /// Be the command under `redistinto lock`
    Work { client: String, key: String },
}

fn main() {
    match Arguments::parse().job {
        Job::Run { faults, seed, only } => run(faults, seed, only.as_deref()),
        Job::Count { client, key, interval_ms } => {
            clients::count(&client, &key, Duration::from_millis(interval_ms));
        }
        Job::Hold { client, key } => clients::hold(&client, &key),
        Job::Work { client, key } => clients::work(&client, &key),
    }
}

fn run(faults: usize, seed: u64, only: Option<&str>) {
    assert!(
        std::os::unix::process::parent_id() == 1 && std::env::var_os("RIG_FOLDER").is_some(),
        "this changes the network, so start it only through scripts/fault-run"
    );
    // One failed check ends the run. The end of the rig's process namespace then stops every server.
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        std::process::exit(1);
    }));
    println!("seed {seed}");
    let start = history::now();
    let plans = match only {
        Some(name) => plan::plans_of_only(name, faults, seed),
        None => plan::plans(faults, seed),
    };
    let threads = plans.into_iter().enumerate().map(|(number, plan)| {
        let thread = std::thread::Builder::new().name(format!("c{number}"));
        thread.spawn(move || run_cluster(&format!("c{number}"), plan)).unwrap()
    });
    let (mut outcomes, mut totals) = (Vec::new(), checks::Totals::default());
    for thread in threads.collect::<Vec<_>>() {
        let (more, checked) = thread.join().unwrap();
        outcomes.extend(more);
        totals.grants += checked.grants;
        totals.writes += checked.writes;
    }
    report::print(&outcomes, totals, history::now() - start);
}

fn run_cluster(name: &str, Plan { kind, faults, mut rng }: Plan) -> (Vec<Outcome>, checks::Totals) {
    let mut cluster = Cluster::start(name, kind);
    let mut outcomes = Vec::new();
    for fault in faults {
        let outcome = faults::inject(&mut cluster, fault, &mut rng);
        println!("{name}: {fault:?} paused for {:.2} s", outcome.pause);
        outcomes.push(outcome);
    }
    let totals = checks::check(cluster.history.events());
    (outcomes, totals.unwrap_or_else(|violation| panic!("{violation}")))
}
