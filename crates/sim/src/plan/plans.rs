//! A plan, and the kinds of plan that there are.

use super::faults::{CrashKind, Fault, Trigger};
use super::generator::Generator;
use super::nodes::{COORDINATOR, FIRST_INSTANCE, NodeId, NodeSpec, Work};
use crate::time::{LEASE, percent, up_to};
use fastrand::Rng;
use redistinto_protocol::{Eviction, Key, Layout, Replacement};
use std::ops::Range;
use std::time::Duration;

#[derive(Debug)]
pub struct Plan {
    pub keys: Vec<Key>,
    pub layout: Layout,
    /// The programs, each with the time of its start.
    pub nodes: Vec<(Duration, NodeSpec)>,
    pub faults: Vec<(Duration, Fault)>,
    /// No fault begins after this, and the disks work again.
    pub faults_end: Duration,
    /// The longest that a packet takes.
    pub max_delay: Duration,
    /// The longest wait before a program dials again.
    pub back_off: Duration,
    pub on_etcd: bool,
    /// Out of a hundred calls to etcd and answers, so many are lost or very slow.
    pub etcd_mishaps: u8,
    /// Whether the programs' clocks run at slightly different rates.
    pub drift: bool,
    /// Its faults are so mild that no lease may run out.
    pub survivable: bool,
    /// Whether faults are also aimed at each [`Trigger`].
    targets_triggers: bool,
}

const FAULTS_END: Duration = percent(800);

impl Plan {
    /// The coordinator and the two instances of [`Plan::key_move`].
    pub const MOVE_NODES: [NodeId; 3] = [COORDINATOR, FIRST_INSTANCE, FIRST_INSTANCE + 1];

    /// Random ESIs, clients and commands, with random faults.
    pub fn with_faults(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let (esi_groups, clients) = (generator.rng.u8(..12), generator.rng.usize(..4));
        let mut plan = Self::with_work(&mut generator, esi_groups, clients);
        plan.faults = generator.faults(plan.servers(), plan.nodes.len(), FAULTS_END);
        plan
    }

    /// Clients that compete for two keys, while they and the coordinator have trouble together.
    pub fn sessions(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        generator.keys.truncate(2);
        let mut plan = Self::with_work(&mut generator, 1, 4);
        plan.faults = generator.session_faults(plan.clients(), FAULTS_END / 2);
        (plan.max_delay, plan.back_off) = (plan.max_delay / 4, percent(10));
        plan
    }

    /// A cluster on etcd, with all the faults that can happen there.
    pub fn failover(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let (esi_groups, clients) = (generator.rng.u8(..6), generator.rng.usize(1..4));
        let mut plan = Self::with_work(&mut generator, esi_groups, clients);
        plan.add_standbys(&mut generator, 0);
        plan.faults = generator.faults(plan.servers(), plan.nodes.len(), FAULTS_END);
        plan.faults
            .retain(|(_, fault)| !matches!(fault, Fault::Disk(..) | Fault::ReplaceFolder(_)));
        if generator.rng.bool() {
            plan.faults.truncate(generator.rng.usize(..4));
            plan.faults.extend(generator.session_faults(plan.clients(), FAULTS_END / 2));
            plan.faults.retain(|(_, fault)| !matches!(fault, Fault::ReplaceFolder(_)));
        }
        plan.faults.extend(generator.failover_faults(plan.servers(), FAULTS_END));
        plan.etcd_mishaps = generator.pick(&[0, 2, 10]);
        plan
    }

    /// Embedded or on etcd, with only such faults as holders must survive.
    pub fn survivable(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let mut plan = Self::with_work(&mut generator, 1, 3);
        if generator.rng.bool() {
            plan.add_standbys(&mut generator, 1);
        }
        if let NodeSpec::Coordinator { changes_settings, .. } = &mut plan.nodes[COORDINATOR].1 {
            *changes_settings = false;
        }
        plan.faults = generator.survivable_faults(plan.servers(), plan.clients(), plan.on_etcd);
        (plan.max_delay, plan.back_off) = (percent(2), percent(4));
        Self { survivable: true, targets_triggers: false, ..plan }
    }

    /// The servers, the ESIs, the clients and the operator, in that order. It has no faults yet.
    fn with_work(generator: &mut Generator, esi_groups: u8, clients: usize) -> Self {
        let mut nodes = Vec::new();
        for spec in generator.servers(true) {
            nodes.push((generator.up_to(LEASE / 4), spec));
        }
        // ESIs start in groups, or they would seldom compete for a key.
        for _ in 0..esi_groups {
            let at = generator.up_to(FAULTS_END);
            nodes
                .extend((0..generator.rng.u8(1..5)).map(|_| (at, NodeSpec::Esi(generator.work()))));
        }
        for _ in 0..clients {
            nodes.push((generator.up_to(FAULTS_END / 4), NodeSpec::Client(generator.operations())));
        }
        nodes.push((
            Duration::ZERO,
            NodeSpec::Operator { commands: generator.commands(), lockstep: false },
        ));
        Self {
            max_delay: generator.up_to(LEASE / 2),
            targets_triggers: generator.rng.bool(),
            drift: true,
            ..Self::without_random_faults(generator, nodes, Vec::new(), FAULTS_END)
        }
    }

    /// Moves it to etcd. Each instance gets at least this many standbys, and at most one.
    fn add_standbys(&mut self, generator: &mut Generator, least: usize) {
        let mut seats = vec![COORDINATOR; generator.rng.usize(1..=2)];
        for instance in FIRST_INSTANCE..self.servers() {
            seats.extend(vec![instance; generator.rng.usize(least..=1)]);
        }
        let standby = |seat| (generator.up_to(LEASE / 4), NodeSpec::Standby(seat));
        self.nodes.extend(seats.into_iter().map(standby));
        (self.on_etcd, self.back_off) = (true, percent(4));
    }

    /// No faults and no clients. The programs start so far apart that no delay changes their order.
    pub fn fault_free(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let mut specs = generator.servers(false);
        specs.extend((0..generator.rng.u8(2..10)).map(|_| NodeSpec::Esi(generator.work())));
        specs.push(NodeSpec::Operator { commands: generator.commands(), lockstep: true });
        let nodes = (0..).map(|place| LEASE * place).zip(specs).collect();
        Self::without_random_faults(&generator, nodes, Vec::new(), Duration::ZERO)
    }

    /// A stored key loses its instance and moves, and that instance comes back about then. `crash`
    /// is armed just before the move.
    pub fn key_move(seed: u64, crash: Fault) -> Self {
        let mut generator = Generator::new(seed);
        let update = |value| script(&format!("GET a\nSET a {value}\nSTORE a"));
        let mut nodes = generator.two_instances(percent(0));
        nodes.extend([
            (percent(50), update("old")),
            (percent(150), update("lost")),
            (percent(300), update("new")),
        ]);
        let down = percent(190) + generator.up_to(percent(30));
        let faults = vec![
            (percent(110), Fault::Crash { node: FIRST_INSTANCE, kind: CrashKind::Kill, down }),
            (percent(300), crash),
        ];
        Self::without_random_faults(&generator, nodes, faults, percent(370))
    }

    /// In a cache, a key's first instance is cut off while the coordinator loses power. The key
    /// gets a newer value elsewhere, which is dropped, and then the first instance returns.
    pub fn dropped_key(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        generator.layout = Layout { entries: 1, entry_size: 4, evicted: Eviction::Drop };
        let mut nodes = generator.two_instances(percent(0));
        nodes.extend([
            (percent(50), script("GET a\nSET a old")),
            (percent(300), script("GET a\nSET a lost")),
            (percent(400), script("GET a\nSET a new\nSTORE a\nGET z\nSET z full")),
        ]);
        let faults = vec![
            (percent(99), Fault::Partition(FIRST_INSTANCE, percent(400))),
            (
                percent(100),
                Fault::Crash { node: COORDINATOR, kind: CrashKind::PowerLoss, down: percent(1) },
            ),
        ];
        Self::without_random_faults(&generator, nodes, faults, percent(500))
    }

    /// An instance restarts between a `SET` and its `STORE`, and comes back with the older value.
    pub fn lost_set(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let mut nodes = generator.two_instances(percent(100));
        nodes[FIRST_INSTANCE].1 =
            NodeSpec::Instance { replacement: Replacement::Lru, dump_every: None };
        nodes.push((percent(50), script("GET a\nSET a old\nSTORE a\nGET a\nSET a new\nSTORE a")));
        let crash = Fault::Crash { node: FIRST_INSTANCE, kind: CrashKind::Kill, down: percent(1) };
        Self::without_random_faults(&generator, nodes, vec![(percent(610), crash)], percent(700))
    }

    pub fn instances(&self) -> usize {
        self.nodes.iter().filter(|(_, spec)| matches!(spec, NodeSpec::Instance { .. })).count()
    }

    /// The programs that can be the coordinator.
    pub fn coordinators(&self) -> Vec<NodeId> {
        (0..self.nodes.len()).filter(|id| self.seat(*id) == COORDINATOR).collect()
    }

    /// The program whose standby this one is, or else itself.
    pub fn seat(&self, id: NodeId) -> NodeId {
        if let NodeSpec::Standby(seat) = self.nodes[id].1 { seat } else { id }
    }

    /// How many servers there are, without the standbys.
    pub fn servers(&self) -> usize {
        FIRST_INSTANCE + self.instances()
    }

    fn clients(&self) -> Range<NodeId> {
        let is_client = |(_, spec): &&(_, NodeSpec)| matches!(spec, NodeSpec::Client(_));
        let first = self.nodes.iter().take_while(|node| !is_client(node)).count();
        first..first + self.nodes.iter().filter(is_client).count()
    }

    /// The fault to inject after this trigger, if any, and how long after.
    pub fn fault_after(&self, trigger: Trigger, rng: &mut Rng) -> Option<(Duration, Fault)> {
        let instance = FIRST_INSTANCE + rng.usize(..self.instances());
        let (kind, down) = (
            rng.choice([CrashKind::Kill, CrashKind::PowerLoss, CrashKind::ClusterPowerLoss])?,
            up_to(rng, LEASE),
        );
        let crash_after = |node, points, kind, down| Fault::CrashAfter { node, points, kind, down };
        let fault = match (trigger, rng.u8(..12)) {
            _ if !self.targets_triggers => return None,
            (Trigger::Move, 0..6) => crash_after(COORDINATOR, rng.u32(..8), kind, down),
            (Trigger::Move, _) => crash_after(instance, rng.u32(..6), kind, down),
            (Trigger::Eviction, 0..4) => crash_after(instance, 0, CrashKind::PowerLoss, down),
            (Trigger::Set, 0) => Fault::Partition(instance, LEASE * 3),
            (Trigger::Set, 1..3) => crash_after(instance, 2, CrashKind::Kill, Duration::ZERO),
            (Trigger::WriteAndRelease, 0..3) => {
                crash_after(COORDINATOR, rng.u32(2..8), CrashKind::Kill, down / 8)
            }
            (Trigger::Grant, 0) => {
                let (kind, down) = (CrashKind::PowerLoss, down / 8);
                return Some((percent(3), Fault::Crash { node: COORDINATOR, kind, down }));
            }
            _ => return None,
        };
        Some((Duration::ZERO, fault))
    }

    fn without_random_faults(
        generator: &Generator,
        nodes: Vec<(Duration, NodeSpec)>,
        faults: Vec<(Duration, Fault)>,
        faults_end: Duration,
    ) -> Self {
        Self {
            keys: generator.keys.clone(),
            layout: generator.layout,
            nodes,
            faults,
            faults_end,
            max_delay: percent(5),
            back_off: LEASE / 3,
            on_etcd: false,
            etcd_mishaps: 0,
            drift: false,
            survivable: false,
            targets_triggers: false,
        }
    }
}

fn script(text: &str) -> NodeSpec {
    NodeSpec::Esi(Work::Script(text.into(), 0))
}
