//! Which faults there are, and which cluster gets each.

use crate::cluster::Kind;
use crate::process::Role;
use redistinto_testkit::Rng;

/// They run side by side, since each mostly waits.
const CLUSTERS: [Kind; 5] =
    [Kind::Embedded, Kind::Etcd, Kind::Etcd, Kind::EtcdWithClients, Kind::EtcdWithClients];
const RESET_ROLES: [Role; 3] = [Role::Coordinator, Role::Instance, Role::Counter];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harm {
    Terminate,
    Kill,
    Freeze,
    Cut,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// All connections of the active server of that role, or of the clients elsewhere.
    Reset(Role),
    /// The embedded coordinator ends, and is started again.
    Restart(Harm),
    /// The active server of that role. For etcd, its leader.
    Active(Role, Harm),
    EtcdFollower(Harm),
    /// The machine with etcd's leader, the active coordinator and the active instance.
    Machine(Harm),
    /// The same, with clients on it whose sessions do not come back.
    MachineWithClients(Harm),
    /// Two of etcd's three members, for longer than a lease.
    Majority(Harm),
}

impl Fault {
    fn fits(self, kind: Kind) -> bool {
        match self {
            Self::Reset(_) => true,
            Self::Restart(_) => kind == Kind::Embedded,
            Self::Machine(_) => kind == Kind::Etcd,
            Self::MachineWithClients(_) => kind == Kind::EtcdWithClients,
            _ => kind != Kind::Embedded,
        }
    }

    /// About how long it takes, to share the work evenly.
    fn seconds(self) -> u32 {
        match self {
            Self::Reset(_) | Self::Restart(_) | Self::Active(_, Harm::Terminate) => 1,
            Self::Active(..) | Self::EtcdFollower(_) => 4,
            Self::Machine(_) => 8,
            Self::MachineWithClients(_) | Self::Majority(_) => 17,
        }
    }
}

pub struct Plan {
    pub kind: Kind,
    pub faults: Vec<Fault>,
    /// For the times and the targets that the faults leave open.
    pub rng: Rng,
}

/// `count` faults on etcd, in rounds that have every kind. Every fourth brings a reset on etcd, and a
/// reset and a restart of the embedded cluster, which are not counted.
pub fn plans(count: usize, seed: u64) -> Vec<Plan> {
    let mut rng = Rng::with_seed(seed);
    let mut plans = CLUSTERS.map(|kind| Plan { kind, faults: Vec::new(), rng: rng.fork() });
    let mut round = Vec::new();
    for number in 0..count {
        if round.is_empty() {
            round = one_round();
            rng.shuffle(&mut round);
        }
        assign(&mut plans, round.pop().unwrap());
        if number % 4 == 0 {
            let reset = Fault::Reset(RESET_ROLES[number / 4 % 3]);
            let restart = Fault::Restart([Harm::Kill, Harm::Kill, Harm::Terminate][rng.usize(..3)]);
            let (embedded, on_etcd) = plans.split_at_mut(1);
            embedded[0].faults.extend([reset, restart]);
            assign(on_etcd, reset);
        }
    }
    plans.into_iter().filter(|plan| !plan.faults.is_empty()).collect()
}

/// `count` of the faults whose names contain `name`, shared among one cluster of each kind.
pub fn plans_of_only(name: &str, count: usize, seed: u64) -> Vec<Plan> {
    let mut rng = Rng::with_seed(seed);
    let mut plans = [Kind::Embedded, Kind::Etcd, Kind::EtcdWithClients].map(|kind| Plan {
        kind,
        faults: Vec::new(),
        rng: rng.fork(),
    });
    let mut faults = one_round();
    faults.extend(RESET_ROLES.map(Fault::Reset));
    faults.extend([Harm::Kill, Harm::Terminate].map(Fault::Restart));
    faults.retain(|fault| format!("{fault:?}").contains(name));
    assert!(!faults.is_empty(), "no fault has {name:?} in its name; try Reset or 'Majority(Cut)'");
    for _ in 0..count {
        assign(&mut plans, faults[rng.usize(..faults.len())]);
    }
    plans.into_iter().filter(|plan| !plan.faults.is_empty()).collect()
}

/// 33 faults.
fn one_round() -> Vec<Fault> {
    let mut round = Vec::new();
    for harm in [Harm::Terminate, Harm::Kill, Harm::Freeze, Harm::Cut] {
        round.extend(
            [Role::Coordinator, Role::Instance].map(|it| Fault::Active(it, harm)).repeat(2),
        );
        round.extend([Fault::Active(Role::Etcd, harm), Fault::EtcdFollower(harm)]);
        if harm != Harm::Terminate {
            round.extend(
                [Fault::Machine, Fault::MachineWithClients, Fault::Majority].map(|it| it(harm)),
            );
        }
    }
    round
}

fn assign(plans: &mut [Plan], fault: Fault) {
    let load = |plan: &&mut Plan| plan.faults.iter().map(|fault| fault.seconds()).sum::<u32>();
    plans
        .iter_mut()
        .filter(|plan| fault.fits(plan.kind))
        .min_by_key(load)
        .unwrap()
        .faults
        .push(fault);
}
