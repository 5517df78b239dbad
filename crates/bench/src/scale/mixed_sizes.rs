//! Values of mixed sizes in a full instance, where most `SET`s evict and many compact.

use super::growth;
use crate::scripts::run_script;
use crate::{Bench, micros};
use redistinto_testkit::Cluster;

const ENTRY_BYTES: usize = 64;
const LONGEST: usize = 8 * ENTRY_BYTES;
const SETS: usize = 3000;

pub fn rows(bench: &Bench) {
    for rule in ["CIRC", "LRU", "BSU"] {
        let times = [6_554, 65_536].map(|entries| statement_us(rule, entries));
        bench.row(&format!("mixed sizes, {rule}"), growth(times));
    }
}

fn statement_us(rule: &str, entries: usize) -> f64 {
    let (count, size) = (entries.to_string(), ENTRY_BYTES.to_string());
    let mut cluster = Cluster::start(&["--entries", &count, "--entry-size", &size]);
    cluster.start_instance("Inst1", &["--dump-interval-s", "0", "--replacement", rule]);
    cluster.start_planner(&[]);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut set = |n| format!("GET k{n}\nSET k{n} {}\n", "v".repeat(rng.usize(1..=LONGEST)));
    // A value fills 4.5 entries on average, so these are more than fit.
    let filling = entries / 4;
    run_script(&cluster, &(0..filling).map(&mut set).collect::<String>());
    let script: String = (filling..filling + SETS).map(set).collect();
    micros(run_script(&cluster, &script)) / (2 * SETS) as f64
}
