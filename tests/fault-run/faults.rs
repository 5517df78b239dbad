//! Causing one fault, timing the pause, undoing the fault, and checking who kept their locks.

use crate::cluster::{Cluster, MACHINES};
use crate::history::{Fact, Seconds, now};
use crate::network::Cable;
use crate::plan::{Fault, Harm};
use crate::process::{Role, Standing};
use crate::report::Outcome;
use redistinto_testkit::Rng;
use rustix::process::Signal;
use std::thread::sleep;
use std::time::Duration;

/// The default `lease_s`.
const LEASE: Seconds = 10.0;

pub fn inject(cluster: &mut Cluster, fault: Fault, rng: &mut Rng) -> Outcome {
    // The fences are noted first, so that a lock that is lost between two faults is noticed too.
    let holders = cluster.select(|process| process.role == Role::Holder);
    let fences: Vec<_> = holders.iter().map(|&holder| last_held(cluster, holder).0).collect();
    let target = Target::of(cluster, fault, rng);
    // This spreads the faults over the cycle of renewals and rewrites.
    sleep(Duration::from_millis(rng.u64(..500)));

    let lost_before = lost_sessions(cluster);
    let mut start = now();
    match fault {
        Fault::Reset(_) => cluster.processes[target.processes[0]].host.reset_connections(),
        Fault::Restart(harm) => {
            target.harm(cluster, harm);
            sleep(Duration::from_millis(rng.u64(..1500)));
            start = now();
            target.heal(cluster, harm);
        }
        Fault::Majority(harm) => {
            target.harm(cluster, harm);
            // The coordinator goes on renewing for up to `failover_s`, which is 2 s.
            let all_ended = now() + 2.0 + LEASE;
            sleep(Duration::from_secs_f64(all_ended - now() + 0.3 + rng.f64()));
            for &holder in &holders {
                let name = cluster.processes[holder].name.clone();
                assert!(last_held(cluster, holder).1 < all_ended, "{name} outlived its lease");
            }
            start = now();
            target.heal(cluster, harm);
        }
        Fault::Active(_, harm)
        | Fault::EtcdFollower(harm)
        | Fault::Machine(harm)
        | Fault::MachineWithClients(harm) => target.harm(cluster, harm),
    }
    let pause = await_service(cluster, start);
    if let Fault::Active(_, harm)
    | Fault::EtcdFollower(harm)
    | Fault::Machine(harm)
    | Fault::MachineWithClients(harm) = fault
    {
        target.heal(cluster, harm);
    }
    if target.processes.iter().any(|&index| cluster.processes[index].role == Role::Etcd) {
        cluster.etcd_leader(None);
    }
    cluster.await_health();

    for (holder, fence) in holders.into_iter().zip(fences) {
        let may_end = matches!(fault, Fault::Majority(_))
            || matches!(fault, Fault::MachineWithClients(_)) && target.processes.contains(&holder);
        let kept = last_held(cluster, holder).0 == fence;
        assert!(kept || may_end, "{} lost its lock in {fault:?}", cluster.processes[holder].name);
    }
    Outcome { fault, pause, awaited_in_vain: lost_sessions(cluster) > lost_before }
}

fn lost_sessions(cluster: &Cluster) -> usize {
    let coordinators = cluster.processes.iter().filter(|it| it.role == Role::Coordinator);
    coordinators.map(|it| it.count_in_log("did not come back")).sum()
}

/// The fence under which it last held its lock, and when.
fn last_held(cluster: &mut Cluster, holder: usize) -> (u64, Seconds) {
    let event = cluster.history.last(&cluster.processes[holder].name, Fact::Held).unwrap();
    (event.fence, event.at)
}

fn await_service(cluster: &mut Cluster, start: Seconds) -> Seconds {
    let counters = cluster.select(|it| it.role == Role::Counter && it.machine.is_none());
    cluster.await_writes(&counters);
    let gap =
        |&counter: &usize| cluster.history.longest_gap(&cluster.processes[counter].name, start);
    counters.iter().map(gap).fold(0.0, f64::max)
}

struct Target {
    processes: Vec<usize>,
    /// If they are a whole machine.
    uplink: Option<Cable>,
}

impl Target {
    fn of(cluster: &mut Cluster, fault: Fault, rng: &mut Rng) -> Self {
        let members = cluster.select(|process| process.role == Role::Etcd);
        let processes = match fault {
            Fault::Reset(Role::Counter) => cluster.select(|it| it.machine.is_none()),
            Fault::Restart(_) => vec![cluster.active(Role::Coordinator)],
            Fault::Active(Role::Etcd, _) => vec![members[cluster.etcd_leader(None)]],
            Fault::Reset(role) | Fault::Active(role, _) => vec![cluster.active(role)],
            Fault::EtcdFollower(_) => {
                vec![members[(cluster.etcd_leader(None) + rng.usize(1..MACHINES)) % MACHINES]]
            }
            Fault::Majority(_) => {
                let spared = members[rng.usize(..MACHINES)];
                members.into_iter().filter(|&member| member != spared).collect()
            }
            Fault::Machine(_) | Fault::MachineWithClients(_) => {
                let machine = gather_leaders(cluster);
                let processes = cluster.select(|process| process.machine == Some(machine));
                return Self { processes, uplink: Some(cluster.network.uplinks[machine].clone()) };
            }
        };
        Self { processes, uplink: None }
    }

    /// A killed machine is cut off too, since one that loses power closes no connection.
    fn cables(&self, cluster: &Cluster, harm: Harm) -> Vec<Cable> {
        match (&self.uplink, harm) {
            (Some(uplink), Harm::Cut | Harm::Kill) => vec![uplink.clone()],
            (None, Harm::Cut) => {
                self.processes.iter().map(|&it| cluster.processes[it].host.cable.clone()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn harm(&self, cluster: &mut Cluster, harm: Harm) {
        self.cables(cluster, harm).iter().for_each(Cable::cut);
        let signal = match harm {
            Harm::Terminate => Signal::TERM,
            Harm::Kill => Signal::KILL,
            Harm::Freeze => Signal::STOP,
            Harm::Cut => return,
        };
        self.processes.iter().for_each(|&index| cluster.processes[index].signal(signal));
        for &index in self.processes.iter().filter(|_| harm != Harm::Freeze) {
            let process = &mut cluster.processes[index];
            let (status, is_ours) = (process.finish(), process.role != Role::Etcd);
            let must_succeed = harm == Harm::Terminate && is_ours;
            assert!(status.success() || !must_succeed, "{} ended with {status}", process.name);
        }
    }

    fn heal(&self, cluster: &mut Cluster, harm: Harm) {
        self.cables(cluster, harm).iter().for_each(Cable::mend);
        for &index in &self.processes {
            match harm {
                Harm::Terminate | Harm::Kill => cluster.processes[index].start(),
                Harm::Freeze => cluster.processes[index].signal(Signal::CONT),
                Harm::Cut => {}
            }
        }
    }
}

/// Brings etcd's leader and the active instance to the active coordinator's machine, and returns it.
fn gather_leaders(cluster: &mut Cluster) -> usize {
    let coordinator = cluster.active(Role::Coordinator);
    let machine = cluster.processes[coordinator].machine;
    let own = cluster.select(|it| it.role == Role::Instance && it.machine == machine)[0];
    if cluster.active(Role::Instance) != own {
        let processes = cluster.select(|it| it.role == Role::Instance && it.machine != machine);
        let others = Target { processes, uplink: None };
        others.harm(cluster, Harm::Terminate);
        cluster.wait("the last instance is active", |cluster| {
            (cluster.processes[own].standing() == Standing::Active).then_some(())
        });
        others.heal(cluster, Harm::Terminate);
    }
    let machine = cluster.etcd_leader(machine);
    cluster.await_health();
    machine
}
