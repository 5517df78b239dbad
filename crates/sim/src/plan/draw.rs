//! Drawing the pieces of a plan. Keys are few and memories tiny, so that everything collides.

use super::{
    COORDINATOR, Errand, FIRST_INSTANCE, Fault, Folder, Hold, How, LEASE, Part, Task, Work, ms,
};
use crate::disk::Ailment;
use fastrand::Rng;
use redistinto_core::planner::algorithms;
use redistinto_core::planner::{Config, Policy};
use redistinto_protocol::console::{Command, Query};
use redistinto_protocol::{
    Distribution, EsiId, Eviction, Job, Key, Layout, Prediction, Replacement,
};
use std::time::Duration;
use strum::VariantArray;

pub struct Draw {
    pub rng: Rng,
    pub keys: Vec<Key>,
    pub layout: Layout,
    values: u32,
}

impl Draw {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let names = ["a", "z", "m", "ñ", "B", "t", "7"];
        let keys =
            names[..rng.usize(2..=names.len())].iter().map(|name| name.parse().unwrap()).collect();
        let evicted = if rng.bool() { Eviction::Drop } else { Eviction::Keep };
        let layout = Layout { entries: rng.u64(1..=5), entry_size: rng.u64(4..=8), evicted };
        Self { rng, keys, layout, values: 0 }
    }

    pub fn upto(&mut self, most: Duration) -> Duration {
        super::upto(&mut self.rng, most)
    }

    /// The coordinator, the planner and the instances, in that order.
    pub fn servers(&mut self, stormy: bool) -> Vec<Part> {
        let (distribution, delay) =
            (self.pick(Distribution::VARIANTS), ms(self.pick(&[0, 0, 1, 4, 12])));
        let fickle = stormy && self.one_in(3);
        let mut parts = vec![
            Part::Coordinator { distribution, delay, fickle },
            Part::Planner(self.planner(!stormy)),
        ];
        parts.extend((0..self.pick(&[1, 2, 2, 3])).map(|_| self.instance()));
        parts
    }

    /// A cluster in which the first key goes to the first of two instances.
    pub fn two_instances(&mut self, delay: Duration) -> Vec<(Duration, Part)> {
        vec![
            (ms(0), Part::Coordinator { distribution: Distribution::El, delay, fickle: false }),
            (ms(0), Part::Planner(Config { blocked_keys: Vec::new(), ..self.planner(false) })),
            (ms(0), self.instance()),
            (ms(50), self.instance()),
            (ms(150), Part::Operator { commands: Vec::new(), lockstep: false }),
        ]
    }

    fn planner(&mut self, paused: bool) -> Config {
        let policy = Policy {
            algorithm: self.pick(algorithms::ALL),
            alpha: self.pick(&[0.0, 30.0, 50.0, 100.0]),
            initial_estimate: self.pick(&[0.0, 2.5, 5.0]),
        };
        Config {
            policy,
            blocked_keys: (0..self.pick(&[0, 0, 1, 2])).map(|_| self.key()).collect(),
            paused,
        }
    }

    fn instance(&mut self) -> Part {
        let dump_every = self.rng.bool().then(|| ms(1) + self.upto(LEASE));
        Part::Instance { replacement: self.pick(Replacement::VARIANTS), dump_every }
    }

    pub fn work(&mut self) -> Work {
        if self.one_in(12) {
            let bursts = (0..self.pick(&[1, 3, 5])).map(|_| self.rng.u64(1..4)).collect();
            let arrival = self.rng.bool().then(|| self.rng.u64(..40));
            let prediction = self.pick(&[Prediction::Known, Prediction::First(2.0)]);
            return Work::Job(self.key(), Job { bursts, arrival, prediction });
        }
        // Mostly sound, since a script ends at its first mistake.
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
        Work::Script(lines.join("\n"))
    }

    pub fn errands(&mut self) -> Vec<Errand> {
        let errand = |draw: &mut Self| {
            let task = match draw.rng.u8(..10) {
                0 | 1 => Task::Read,
                2 => Task::Unlock,
                3 => Task::Borrow,
                _ => Task::Lock(draw.hold()),
            };
            Errand { pause: draw.upto(LEASE / 2), key: draw.key(), task }
        };
        (0..self.rng.u8(1..20)).map(|_| errand(self)).collect()
    }

    pub fn commands(&mut self) -> Vec<Command> {
        let command = |draw: &mut Self| {
            let esi = EsiId(draw.rng.u64(1..10));
            match draw.rng.u8(..14) {
                0 => Command::Pause,
                1..4 => Command::Step(draw.rng.u64(..6)),
                4..7 => Command::Block(draw.key(), esi),
                7 | 8 => Command::Unblock(draw.key()),
                9 => Command::Kill(esi),
                10 => Command::Ask(Query::Entries { instance: "i2".parse().unwrap(), most: 9 }),
                _ => Command::Ask(Query::Status(draw.key())),
            }
        };
        (0..self.rng.u8(..30)).map(|_| command(self)).collect()
    }

    /// Each seed has only some kinds of fault, so that the mild ones are not drowned by the others.
    pub fn faults(
        &mut self,
        servers: usize,
        programs: usize,
        calm: Duration,
    ) -> Vec<(Duration, Fault)> {
        let kinds: Vec<u8> = (0..self.rng.u8(1..6)).map(|_| self.rng.u8(..12)).collect();
        let mut faults = Vec::new();
        for _ in 0..self.rng.u8(..16) {
            let instance = self.rng.usize(FIRST_INSTANCE..servers);
            let (server, anyone) = (self.rng.usize(..servers), self.rng.usize(..programs));
            let node = self.pick(&[instance, instance, COORDINATOR, server, anyone]);
            let longest = self.pick(&[ms(3), LEASE / 2, LEASE * 4]);
            let (at, down) = (self.upto(calm), self.upto(longest));
            let how = self.pick(&[
                How::Stop,
                How::Kill,
                How::Kill,
                How::PowerLoss,
                How::PowerLoss,
                How::Blackout,
            ]);
            let fault = match self.pick(&kinds) {
                0 => Fault::Crash { node, how, down },
                1 => Fault::Crash { node: instance, how: How::PowerLoss, down },
                2 => Fault::CrashAfter { node, points: self.rng.u32(..12), how, down },
                3 => Fault::Freeze(node, down),
                4 => Fault::Partition(node, down),
                5 => Fault::CutOne,
                6 => Fault::Crash { node: instance, how: How::Kill, down: self.upto(ms(2)) },
                7 => Fault::Partition(instance, self.upto(LEASE * 4)),
                10 => Fault::Hang(instance, self.upto(LEASE * 5)),
                11 => {
                    // One instance is late for the rebuild.
                    faults.push((at + LEASE / 2, Fault::Partition(instance, down + LEASE)));
                    Fault::ReplaceFolder(self.pick(&[
                        Folder::Empty,
                        Folder::Backup,
                        Folder::Snapshot,
                    ]))
                }
                kind => {
                    let (node, down) = if kind == 8 { (instance, LEASE) } else { (node, down) };
                    faults.push((at + down + ms(1), Fault::Disk(node, None)));
                    Fault::Disk(
                        node,
                        Some(self.pick(&[Ailment::Full, Ailment::Flaky, Ailment::Flaky])),
                    )
                }
            };
            faults.push((at, fault));
        }
        faults
    }

    fn hold(&mut self) -> Hold {
        let longest = self.pick(&[ms(0), ms(5), ms(5), LEASE / 2, LEASE * 2]);
        Hold {
            wait: !self.one_in(5),
            patience: self.one_in(4).then(|| self.upto(LEASE / 4)),
            max_hold: self.one_in(4).then(|| self.upto(LEASE / 2)),
            work: self.upto(longest),
            writes: self.rng.u8(..3),
            write_and_release: self.rng.bool(),
            stubborn: self.one_in(3),
        }
    }

    /// No two are equal, so that a value tells which write it came from.
    fn value(&mut self) -> String {
        self.values += 1;
        let entries = self.pick(&[1, 1, 1, 1, 2, 2, 3]).min(self.layout.entries);
        let bytes = self.rng.u64(..=entries * self.layout.entry_size) as usize;
        format!("{:.<bytes$}", self.values)
    }

    fn key(&mut self) -> Key {
        self.keys[self.rng.usize(..self.keys.len())].clone()
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }
}
