//! Generates the random parts of a plan. There are few keys and few entries, so that conflicts and
//! evictions are common.

use super::faults::{CrashKind, DiskFault, Fault, FolderState};
use super::nodes::{
    COORDINATOR, FIRST_INSTANCE, LockOperation, NodeSpec, Operation, OperationKind, Work,
};
use crate::time::{LEASE, percent, up_to};
use fastrand::Rng;
use redistinto_core::planner::algorithms;
use redistinto_core::planner::{Config, Policy, algorithm::Quanta};
use redistinto_protocol::console::{Command, Query};
use redistinto_protocol::{
    Distribution, EsiId, Eviction, Group, IoMode, Job, Key, Layout, MostUrgent, Prediction,
    Replacement, Time,
};
use std::time::Duration;
use strum::VariantArray;

pub struct Generator {
    pub rng: Rng,
    pub keys: Vec<Key>,
    pub layout: Layout,
    values: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let names = ["a", "z", "m", "ñ", "B", "t", "7"];
        let keys =
            names[..rng.usize(2..=names.len())].iter().map(|name| name.parse().unwrap()).collect();
        let evicted = if rng.bool() { Eviction::Drop } else { Eviction::Keep };
        let layout = Layout { entries: rng.u64(1..=5), entry_size: rng.u64(4..=8), evicted };
        Self { rng, keys, layout, values: 0 }
    }

    pub fn up_to(&mut self, most: Duration) -> Duration {
        up_to(&mut self.rng, most)
    }

    /// The coordinator, the planner and the instances, in that order.
    pub fn servers(&mut self, with_faults: bool) -> Vec<NodeSpec> {
        let (distribution, delay) =
            (self.pick(Distribution::VARIANTS), percent(self.pick(&[0, 0, 1, 4, 12])));
        let changes_settings = with_faults && self.one_in(3);
        let mut specs = vec![
            NodeSpec::Coordinator { distribution, delay, changes_settings },
            NodeSpec::Planner(self.planner(!with_faults)),
        ];
        specs.extend((0..self.pick(&[1, 2, 2, 3])).map(|_| self.instance()));
        specs
    }

    /// A cluster in which the first key goes to the first of two instances.
    pub fn two_instances(&mut self, delay: Duration) -> Vec<(Duration, NodeSpec)> {
        vec![
            (
                percent(0),
                NodeSpec::Coordinator {
                    distribution: Distribution::El,
                    delay,
                    changes_settings: false,
                },
            ),
            (
                percent(0),
                NodeSpec::Planner(Config { blocked_keys: Vec::new(), ..self.planner(false) }),
            ),
            (percent(0), self.instance()),
            (percent(50), self.instance()),
            (percent(150), NodeSpec::Operator { commands: Vec::new(), lockstep: false }),
        ]
    }

    fn planner(&mut self, paused: bool) -> Config {
        Config {
            policy: self.policy(),
            blocked_keys: (0..self.pick(&[0, 0, 1, 2])).map(|_| self.key()).collect(),
            paused,
        }
    }

    /// A third of the policies have one CPU, and the default for all that the algorithm does not need.
    fn policy(&mut self) -> Policy {
        let algorithm = self.pick(algorithms::ALL);
        let levels = algorithm.time_slicing.is_some_and(|it| it.quanta == Quanta::OneForEachLevel);
        let quanta = if levels { self.rng.u8(1..4) } else { 1 };
        let usual = Policy {
            alpha: self.pick(&[0.0, 30.0, 50.0, 100.0]),
            initial_estimate: self.pick(&[0.0, 2.5, 5.0]),
            quantum: (0..quanta).map(|_| Time::whole(self.rng.u64(1..4))).collect(),
            ..Policy::new(algorithm)
        };
        if self.one_in(3) {
            return usual;
        }
        let mut ties = [Group::Io, Group::New, Group::Quantum];
        self.rng.shuffle(&mut ties);
        Policy {
            boost: Time::whole(self.pick(&[0, 4, 9])),
            fresh_quantum: self.rng.bool(),
            most_urgent: self.pick(MostUrgent::VARIANTS),
            ties,
            io: self.pick(IoMode::VARIANTS),
            switch_time: Time::whole(self.pick(&[0, 0, 1, 3])),
            switch_at_start: self.rng.bool(),
            cpus: self.pick(&[1, 2, 3]),
            multiprogramming: self.pick(&[0, 0, 2, 4]),
            ..usual
        }
    }

    fn instance(&mut self) -> NodeSpec {
        let dump_every = self.rng.bool().then(|| percent(1) + self.up_to(LEASE));
        NodeSpec::Instance { replacement: self.pick(Replacement::VARIANTS), dump_every }
    }

    pub fn work(&mut self) -> Work {
        let priority = self.rng.i32(0..3);
        if self.one_in(12) {
            let mut bursts: Vec<_> =
                (0..self.rng.u8(1..6)).map(|_| Time::whole(self.rng.u64(1..4))).collect();
            if bursts.len() > 2 && self.one_in(4) {
                bursts[0] = Time::ZERO;
            }
            let arrival = self.rng.bool().then(|| Time::whole(self.rng.u64(..40)));
            let prediction = self.pick(&[Prediction::Known, Prediction::First(2.0)]);
            return Work::Job(self.key(), Job { bursts, arrival, priority, prediction });
        }
        // Most lines are valid, because a script ends at its first mistake.
        let (mut lines, mut held) = (Vec::new(), Vec::<Key>::new());
        for _ in 0..self.rng.u8(..14) {
            let any = self.rng.usize(..held.len().max(1));
            lines.push(match self.rng.u8(..100) {
                0 => "PUT a".into(),
                1 => format!("STORE {}", self.key()),
                2..55 if !held.is_empty() => format!("SET {} {}", held[any], self.value()),
                55..82 if !held.is_empty() => format!("STORE {}", held.remove(any)),
                _ => {
                    let key = self.key();
                    held.retain(|other| *other != key);
                    held.push(key.clone());
                    format!("GET {key}")
                }
            });
        }
        Work::Script(lines.join("\n"), priority)
    }

    pub fn operations(&mut self) -> Vec<Operation> {
        let operation = |generator: &mut Self| {
            let kind = match generator.rng.u8(..20) {
                0..3 => OperationKind::Read,
                3 | 4 => OperationKind::Unlock,
                5..8 => OperationKind::DelegatedWrite,
                8 => OperationKind::DelegatedResume,
                _ => OperationKind::Lock(generator.hold()),
            };
            Operation { pause: generator.up_to(LEASE / 2), key: generator.key(), kind }
        };
        let mut operations = Vec::new();
        for _ in 0..self.rng.u8(1..20) {
            let first = operation(self);
            let key = first.key.clone();
            operations.push(first);
            // Updates come close together, so that one is granted before another's sync.
            for _ in 0..self.pick(&[0, 0, 0, 0, 1, 4]) {
                let work = self.up_to(percent(1));
                let kind = OperationKind::Lock(LockOperation { work, update: true, ..self.hold() });
                operations.push(Operation { pause: Duration::ZERO, key: key.clone(), kind });
            }
        }
        operations
    }

    pub fn commands(&mut self) -> Vec<Command> {
        let command = |generator: &mut Self| {
            let esi = EsiId(generator.rng.u64(1..10));
            match generator.rng.u8(..14) {
                0 => Command::Pause,
                1..4 => Command::Step(Time::whole(generator.rng.u64(..6))),
                4..7 => Command::Block(generator.key(), esi),
                7 | 8 => Command::Unblock(generator.key()),
                9 => Command::Kill(esi),
                10 => Command::Ask(Query::Entries { instance: "i2".parse().unwrap(), most: 9 }),
                _ => Command::Ask(Query::Status(generator.key())),
            }
        };
        (0..self.rng.u8(..30)).map(|_| command(self)).collect()
    }

    /// Each seed has only some kinds of fault, so that severe faults do not always hide the
    /// effects of mild ones.
    pub fn faults(
        &mut self,
        servers: usize,
        programs: usize,
        faults_end: Duration,
    ) -> Vec<(Duration, Fault)> {
        let kinds: Vec<u8> = (0..self.rng.u8(1..6)).map(|_| self.rng.u8(..12)).collect();
        let mut faults = Vec::new();
        for _ in 0..self.rng.u8(..16) {
            let instance = self.rng.usize(FIRST_INSTANCE..servers);
            let (server, anyone) = (self.rng.usize(..servers), self.rng.usize(..programs));
            let node = self.pick(&[instance, instance, COORDINATOR, server, anyone]);
            let longest = self.pick(&[percent(3), LEASE / 2, LEASE * 4]);
            let (at, down) = (self.up_to(faults_end), self.up_to(longest));
            let kind = self.pick(&[
                CrashKind::Stop,
                CrashKind::Kill,
                CrashKind::Kill,
                CrashKind::PowerLoss,
                CrashKind::PowerLoss,
                CrashKind::ClusterPowerLoss,
            ]);
            let fault = match self.pick(&kinds) {
                0 => Fault::Crash { node, kind, down },
                1 => Fault::Crash { node: instance, kind: CrashKind::PowerLoss, down },
                2 => Fault::CrashAfter { node, points: self.rng.u32(..12), kind, down },
                3 => Fault::Freeze(node, down),
                4 => Fault::Partition(node, down),
                5 => Fault::CutOne,
                6 => Fault::Crash {
                    node: instance,
                    kind: CrashKind::Kill,
                    down: self.up_to(percent(2)),
                },
                7 => Fault::Partition(instance, self.up_to(LEASE * 4)),
                10 => Fault::Hang(instance, self.up_to(LEASE * 5)),
                11 => {
                    // One instance is late for the rebuild.
                    faults.push((at + LEASE / 2, Fault::Partition(instance, down + LEASE)));
                    Fault::ReplaceFolder(self.pick(&[
                        FolderState::Empty,
                        FolderState::Backup,
                        FolderState::Snapshot,
                    ]))
                }
                kind => {
                    let (node, down) = if kind == 8 { (instance, LEASE) } else { (node, down) };
                    faults.push((at + down + percent(1), Fault::Disk(node, None)));
                    Fault::Disk(
                        node,
                        Some(self.pick(&[DiskFault::Full, DiskFault::Flaky, DiskFault::Flaky])),
                    )
                }
            };
            faults.push((at, fault));
        }
        faults
    }

    fn hold(&mut self) -> LockOperation {
        let longest = self.pick(&[percent(0), percent(5), percent(5), LEASE / 2, LEASE * 2]);
        LockOperation {
            wait: !self.one_in(5),
            timeout: self.one_in(4).then(|| self.up_to(LEASE / 4)),
            max_hold: self.one_in(4).then(|| self.up_to(LEASE / 2)),
            work: self.up_to(longest),
            writes: self.rng.u8(..3),
            write_and_release: self.rng.bool(),
            update: false,
            ignores_revocation: self.one_in(3),
        }
    }

    /// No two values are equal, so that a value tells which write it came from.
    fn value(&mut self) -> String {
        self.values += 1;
        let entries = self.pick(&[1, 1, 1, 1, 2, 2, 3]).min(self.layout.entries);
        let bytes = self.rng.u64(..=entries * self.layout.entry_size) as usize;
        format!("{:.<bytes$}", self.values)
    }

    fn key(&mut self) -> Key {
        self.keys[self.rng.usize(..self.keys.len())].clone()
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }
}
