//! What a seed stands for: the settings, the work, and what goes wrong when.

mod draw;

use crate::disk::Ailment;
use draw::Draw;
use fastrand::Rng;
use redistinto_protocol::console::Command;
use redistinto_protocol::{Distribution, Eviction, Job, Key, Layout, Replacement};
use std::time::Duration;

/// A program's place in [`Plan::cast`]. It keeps it across restarts.
pub type NodeId = usize;
pub const COORDINATOR: NodeId = 0;
pub const PLANNER: NodeId = 1;
const FIRST_INSTANCE: NodeId = 2;

/// The longest lease, by which all other times are scaled.
pub const LEASE: Duration = ms(100);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Any time from none to `most`.
pub fn upto(rng: &mut Rng, most: Duration) -> Duration {
    Duration::from_micros(rng.u64(..=most.as_micros() as u64))
}

#[derive(Debug)]
pub struct Plan {
    pub keys: Vec<Key>,
    pub layout: Layout,
    /// The programs, each with the time of its start.
    pub cast: Vec<(Duration, Part)>,
    pub faults: Vec<(Duration, Fault)>,
    /// No fault begins after this, and the disks are sound again.
    pub calm: Duration,
    /// The longest that a packet takes.
    pub slowest: Duration,
    /// Whether a [`Moment`] may bring on a fault.
    ambush: bool,
}

#[derive(Clone, Debug)]
pub enum Part {
    /// One that is `fickle` may come back from a restart with other sizes and another lease.
    Coordinator {
        distribution: Distribution,
        delay: Duration,
        fickle: bool,
    },
    Planner(redistinto_core::planner::Config),
    Instance {
        replacement: Replacement,
        dump_every: Option<Duration>,
    },
    Esi(Work),
    Client(Vec<Errand>),
    /// Time passes only when a `lockstep` operator says so, and never while a command is on its way.
    Operator {
        commands: Vec<Command>,
        lockstep: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Work {
    Script(String),
    Job(Key, Job),
}

/// One thing that a lock client does, a `pause` after it began the one before.
#[derive(Clone, Debug)]
pub struct Errand {
    pub pause: Duration,
    pub key: Key,
    pub task: Task,
}

#[derive(Clone, Copy, Debug)]
pub enum Task {
    Lock(Hold),
    Read,
    Unlock,
    /// Writes with the last pass that any holder of the key has lent, which may be old.
    Borrow,
}

#[derive(Clone, Copy, Debug)]
pub struct Hold {
    pub wait: bool,
    /// When it cancels a request that still waits.
    pub patience: Option<Duration>,
    pub max_hold: Option<Duration>,
    pub work: Duration,
    pub writes: u8,
    pub write_and_release: bool,
    /// It does not let go when told to.
    pub stubborn: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Crash {
        node: NodeId,
        how: How,
        down: Duration,
    },
    /// A crash that waits until the program has passed so many crash points.
    CrashAfter {
        node: NodeId,
        points: u32,
        how: How,
        down: Duration,
    },
    Freeze(NodeId, Duration),
    /// The program can reach no one for so long.
    Partition(NodeId, Duration),
    CutOne,
    Disk(NodeId, Option<Ailment>),
    /// An instance's disk hangs for so long, while its heartbeats go on.
    Hang(NodeId, Duration),
    /// The coordinator is killed, and started a lease later on this folder.
    ReplaceFolder(Folder),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folder {
    Empty,
    /// An older copy, which the coordinator can tell from the original.
    Backup,
    /// An older state of the original itself.
    Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum How {
    /// A clean stop.
    Stop,
    Kill,
    PowerLoss,
    /// Every program loses power at once.
    Blackout,
}

/// A time that is too short for a fault to hit it often by chance.
#[derive(Clone, Copy)]
pub enum Moment {
    Set,
    Move,
    Eviction,
}

impl Plan {
    /// The coordinator and the two instances of [`Plan::moving`].
    pub const MOVERS: [NodeId; 3] = [COORDINATOR, FIRST_INSTANCE, FIRST_INSTANCE + 1];

    /// Everything at once, with faults.
    pub fn stormy(seed: u64) -> Self {
        let (mut draw, calm) = (Draw::new(seed), LEASE * 8);
        let mut cast = Vec::new();
        for part in draw.servers(true) {
            cast.push((draw.upto(LEASE / 4), part));
        }
        let servers = cast.len();
        // ESIs come in crowds, or they would seldom meet.
        for _ in 0..draw.rng.u8(..12) {
            let at = draw.upto(calm);
            cast.extend((0..draw.rng.u8(1..5)).map(|_| (at, Part::Esi(draw.work()))));
        }
        for _ in 0..draw.rng.u8(..4) {
            cast.push((draw.upto(calm / 4), Part::Client(draw.errands())));
        }
        cast.push((Duration::ZERO, Part::Operator { commands: draw.commands(), lockstep: false }));
        let mut faults = draw.faults(servers, cast.len(), calm);
        faults.retain(|(at, _)| *at < calm);
        let (slowest, ambush) = (draw.upto(LEASE / 2), draw.rng.bool());
        Self { keys: draw.keys, layout: draw.layout, cast, faults, calm, slowest, ambush }
    }

    /// No faults and no clients, and starts so far apart that their order is the same on any network.
    pub fn quiet(seed: u64) -> Self {
        let mut draw = Draw::new(seed);
        let mut parts = draw.servers(false);
        parts.extend((0..draw.rng.u8(2..10)).map(|_| Part::Esi(draw.work())));
        parts.push(Part::Operator { commands: draw.commands(), lockstep: true });
        let cast = (0..).map(|place| LEASE * place).zip(parts).collect();
        Self::plain(draw, cast, Vec::new(), Duration::ZERO)
    }

    /// A stored key loses its instance and moves, and that instance comes back about then. `crash`
    /// is set off just before the move.
    pub fn moving(seed: u64, crash: Fault) -> Self {
        let mut draw = Draw::new(seed);
        let update = |value| script(&format!("GET a\nSET a {value}\nSTORE a"));
        let mut cast = draw.two_instances(ms(0));
        cast.extend([(ms(50), update("old")), (ms(150), update("lost")), (ms(300), update("new"))]);
        let down = ms(190) + draw.upto(ms(30));
        let faults = vec![
            (ms(110), Fault::Crash { node: FIRST_INSTANCE, how: How::Kill, down }),
            (ms(300), crash),
        ];
        Self::plain(draw, cast, faults, ms(370))
    }

    /// In a cache, a key's first home is cut off while the coordinator loses power. The key gets a
    /// newer value elsewhere, which is dropped, and then the first home returns.
    pub fn forgetting(seed: u64) -> Self {
        let mut draw = Draw::new(seed);
        draw.layout = Layout { entries: 1, entry_size: 4, evicted: Eviction::Drop };
        let mut cast = draw.two_instances(ms(0));
        cast.extend([
            (ms(50), script("GET a\nSET a old")),
            (ms(300), script("GET a\nSET a lost")),
            (ms(400), script("GET a\nSET a new\nSTORE a\nGET z\nSET z full")),
        ]);
        let faults = vec![
            (ms(99), Fault::Partition(FIRST_INSTANCE, ms(400))),
            (ms(100), Fault::Crash { node: COORDINATOR, how: How::PowerLoss, down: ms(1) }),
        ];
        Self::plain(draw, cast, faults, ms(500))
    }

    /// An instance restarts between a `SET` and its `STORE`, and comes back with the older value.
    pub fn losing(seed: u64) -> Self {
        let mut draw = Draw::new(seed);
        let mut cast = draw.two_instances(ms(100));
        cast[FIRST_INSTANCE].1 = Part::Instance { replacement: Replacement::Lru, dump_every: None };
        cast.push((ms(50), script("GET a\nSET a old\nSTORE a\nGET a\nSET a new\nSTORE a")));
        let crash = Fault::Crash { node: FIRST_INSTANCE, how: How::Kill, down: ms(1) };
        Self::plain(draw, cast, vec![(ms(610), crash)], ms(700))
    }

    pub fn instances(&self) -> usize {
        self.cast.iter().filter(|(_, part)| matches!(part, Part::Instance { .. })).count()
    }

    /// The fault that this moment brings on, if any.
    pub fn ambush(&self, moment: Moment, rng: &mut Rng) -> Option<Fault> {
        let instance = FIRST_INSTANCE + rng.usize(..self.instances());
        let (how, down) =
            (rng.choice([How::Kill, How::PowerLoss, How::Blackout])?, upto(rng, LEASE));
        let soon = |node, points, how, down| Fault::CrashAfter { node, points, how, down };
        Some(match (moment, rng.u8(..12)) {
            _ if !self.ambush => return None,
            (Moment::Move, 0..6) => soon(COORDINATOR, rng.u32(..8), how, down),
            (Moment::Move, _) => soon(instance, rng.u32(..6), how, down),
            (Moment::Eviction, 0..4) => soon(instance, 0, How::PowerLoss, down),
            (Moment::Set, 0) => Fault::Partition(instance, LEASE * 3),
            (Moment::Set, 1..3) => soon(instance, 2, How::Kill, Duration::ZERO),
            _ => return None,
        })
    }

    fn plain(
        draw: Draw,
        cast: Vec<(Duration, Part)>,
        faults: Vec<(Duration, Fault)>,
        calm: Duration,
    ) -> Self {
        Self {
            keys: draw.keys,
            layout: draw.layout,
            cast,
            faults,
            calm,
            slowest: ms(5),
            ambush: false,
        }
    }
}

fn script(text: &str) -> Part {
    Part::Esi(Work::Script(text.into()))
}
