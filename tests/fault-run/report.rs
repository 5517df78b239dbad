//! The table of pauses.

use crate::checks::Totals;
use crate::history::Seconds;
use crate::plan::{Fault, Harm};
use crate::process::Role;
use std::collections::BTreeMap;

pub struct Outcome {
    pub fault: Fault,
    /// The longest that a counter elsewhere went without a confirmed write.
    pub pause: Seconds,
    /// A coordinator waited out the lease of a session that did not come back.
    pub awaited_in_vain: bool,
}

/// Its place in the table, its name, and the pause that docs/failover.md allows, in milliseconds.
fn row(outcome: &Outcome) -> (u8, &'static str, u32) {
    match outcome.fault {
        Fault::Reset(_) => (0, "Connections are reset", 200),
        Fault::Restart(_) => (1, "The embedded coordinator is started again", 500),
        Fault::Active(Role::Etcd, _) | Fault::EtcdFollower(_) => {
            (4, "One member of etcd is stopped, killed, frozen or cut off", 5000)
        }
        Fault::Active(_, Harm::Terminate) => (2, "The active server gets SIGTERM", 500),
        Fault::Active(..) => (3, "It is killed, frozen or cut off", 3000),
        Fault::Machine(_) => (5, "The machine with all three leaders is lost", 5000),
        Fault::MachineWithClients(_) => (6, "The same, with clients that do not come back", 15_000),
        Fault::Majority(_) if outcome.awaited_in_vain => {
            (8, "The same, after sessions have stopped trying to come back", 15_000)
        }
        Fault::Majority(_) => (7, "etcd's majority is lost, and comes back", 5000),
    }
}

pub fn print(outcomes: &[Outcome], Totals { grants, writes }: Totals, time: Seconds) {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    outcomes.iter().for_each(|it| rows.entry(row(it)).or_default().push(it.pause));
    println!("\n| Event | Faults | Median pause, s | Worst | Limit | Over it |");
    println!("|---|---|---|---|---|---|");
    for ((_, name, limit), mut pauses) in rows {
        pauses.sort_by(f64::total_cmp);
        let (count, limit) = (pauses.len(), f64::from(limit) / 1000.0);
        let (median, worst) = (pauses[count / 2], pauses[count - 1]);
        let over = pauses.iter().filter(|&&pause| pause > limit).count();
        println!("| {name} | {count} | {median:.2} | {worst:.2} | {limit} | {over} |");
    }
    println!(
        "\n{} faults in {time:.0} s, under {grants} grants and {writes} confirmed writes. \
         No check of safety failed.",
        outcomes.len()
    );
}
