//! A plan, and the kinds of plan that there are.

use super::faults::{CrashKind, Fault, Trigger};
use super::generator::Generator;
use super::nodes::{COORDINATOR, FIRST_INSTANCE, NodeId, NodeSpec, Work};
use crate::time::{LEASE, ms, up_to};
use fastrand::Rng;
use redistinto_protocol::{Eviction, Key, Layout, Replacement};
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
    /// Whether faults are also aimed at each [`Trigger`].
    targets_triggers: bool,
}

impl Plan {
    /// The coordinator and the two instances of [`Plan::key_move`].
    pub const MOVE_NODES: [NodeId; 3] = [COORDINATOR, FIRST_INSTANCE, FIRST_INSTANCE + 1];

    /// Random ESIs, clients and commands, with random faults.
    pub fn with_faults(seed: u64) -> Self {
        let (mut generator, faults_end) = (Generator::new(seed), LEASE * 8);
        let mut nodes = Vec::new();
        for spec in generator.servers(true) {
            nodes.push((generator.up_to(LEASE / 4), spec));
        }
        let servers = nodes.len();
        // ESIs start in groups, or they would seldom compete for a key.
        for _ in 0..generator.rng.u8(..12) {
            let at = generator.up_to(faults_end);
            nodes
                .extend((0..generator.rng.u8(1..5)).map(|_| (at, NodeSpec::Esi(generator.work()))));
        }
        for _ in 0..generator.rng.u8(..4) {
            nodes.push((generator.up_to(faults_end / 4), NodeSpec::Client(generator.operations())));
        }
        nodes.push((
            Duration::ZERO,
            NodeSpec::Operator { commands: generator.commands(), lockstep: false },
        ));
        let mut faults = generator.faults(servers, nodes.len(), faults_end);
        faults.retain(|(at, _)| *at < faults_end);
        let (max_delay, targets_triggers) = (generator.up_to(LEASE / 2), generator.rng.bool());
        Self {
            keys: generator.keys,
            layout: generator.layout,
            nodes,
            faults,
            faults_end,
            max_delay,
            targets_triggers,
        }
    }

    /// No faults and no clients. The programs start so far apart that no delay changes their order.
    pub fn fault_free(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let mut specs = generator.servers(false);
        specs.extend((0..generator.rng.u8(2..10)).map(|_| NodeSpec::Esi(generator.work())));
        specs.push(NodeSpec::Operator { commands: generator.commands(), lockstep: true });
        let nodes = (0..).map(|place| LEASE * place).zip(specs).collect();
        Self::without_random_faults(generator, nodes, Vec::new(), Duration::ZERO)
    }

    /// A stored key loses its instance and moves, and that instance comes back about then. `crash`
    /// is armed just before the move.
    pub fn key_move(seed: u64, crash: Fault) -> Self {
        let mut generator = Generator::new(seed);
        let update = |value| script(&format!("GET a\nSET a {value}\nSTORE a"));
        let mut nodes = generator.two_instances(ms(0));
        nodes.extend([
            (ms(50), update("old")),
            (ms(150), update("lost")),
            (ms(300), update("new")),
        ]);
        let down = ms(190) + generator.up_to(ms(30));
        let faults = vec![
            (ms(110), Fault::Crash { node: FIRST_INSTANCE, kind: CrashKind::Kill, down }),
            (ms(300), crash),
        ];
        Self::without_random_faults(generator, nodes, faults, ms(370))
    }

    /// In a cache, a key's first instance is cut off while the coordinator loses power. The key
    /// gets a newer value elsewhere, which is dropped, and then the first instance returns.
    pub fn dropped_key(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        generator.layout = Layout { entries: 1, entry_size: 4, evicted: Eviction::Drop };
        let mut nodes = generator.two_instances(ms(0));
        nodes.extend([
            (ms(50), script("GET a\nSET a old")),
            (ms(300), script("GET a\nSET a lost")),
            (ms(400), script("GET a\nSET a new\nSTORE a\nGET z\nSET z full")),
        ]);
        let faults = vec![
            (ms(99), Fault::Partition(FIRST_INSTANCE, ms(400))),
            (ms(100), Fault::Crash { node: COORDINATOR, kind: CrashKind::PowerLoss, down: ms(1) }),
        ];
        Self::without_random_faults(generator, nodes, faults, ms(500))
    }

    /// An instance restarts between a `SET` and its `STORE`, and comes back with the older value.
    pub fn lost_set(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let mut nodes = generator.two_instances(ms(100));
        nodes[FIRST_INSTANCE].1 =
            NodeSpec::Instance { replacement: Replacement::Lru, dump_every: None };
        nodes.push((ms(50), script("GET a\nSET a old\nSTORE a\nGET a\nSET a new\nSTORE a")));
        let crash = Fault::Crash { node: FIRST_INSTANCE, kind: CrashKind::Kill, down: ms(1) };
        Self::without_random_faults(generator, nodes, vec![(ms(610), crash)], ms(700))
    }

    pub fn instances(&self) -> usize {
        self.nodes.iter().filter(|(_, spec)| matches!(spec, NodeSpec::Instance { .. })).count()
    }

    /// The fault to inject right after this trigger, if any.
    pub fn fault_after(&self, trigger: Trigger, rng: &mut Rng) -> Option<Fault> {
        let instance = FIRST_INSTANCE + rng.usize(..self.instances());
        let (kind, down) = (
            rng.choice([CrashKind::Kill, CrashKind::PowerLoss, CrashKind::ClusterPowerLoss])?,
            up_to(rng, LEASE),
        );
        let crash_after = |node, points, kind, down| Fault::CrashAfter { node, points, kind, down };
        Some(match (trigger, rng.u8(..12)) {
            _ if !self.targets_triggers => return None,
            (Trigger::Move, 0..6) => crash_after(COORDINATOR, rng.u32(..8), kind, down),
            (Trigger::Move, _) => crash_after(instance, rng.u32(..6), kind, down),
            (Trigger::Eviction, 0..4) => crash_after(instance, 0, CrashKind::PowerLoss, down),
            (Trigger::Set, 0) => Fault::Partition(instance, LEASE * 3),
            (Trigger::Set, 1..3) => crash_after(instance, 2, CrashKind::Kill, Duration::ZERO),
            _ => return None,
        })
    }

    fn without_random_faults(
        generator: Generator,
        nodes: Vec<(Duration, NodeSpec)>,
        faults: Vec<(Duration, Fault)>,
        faults_end: Duration,
    ) -> Self {
        Self {
            keys: generator.keys,
            layout: generator.layout,
            nodes,
            faults,
            faults_end,
            max_delay: ms(5),
            targets_triggers: false,
        }
    }
}

fn script(text: &str) -> NodeSpec {
    NodeSpec::Esi(Work::Script(text.into(), 0))
}
