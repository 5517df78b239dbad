//! The clock, and the programs' lives and deaths.
//!
//! A run has three acts. Faults strike until the plan's calm. Then all work must end, and every key
//! is read. Then everything loses power, and every key is read again.

use crate::disk::Hardware;
use crate::net::{Net, Packet};
use crate::oracle::Oracle;
use crate::plan::{COORDINATOR, Fault, How, LEASE, NodeId, Part, Plan, ms, upto};
use crate::programs::{self, Audit, Context, Life, Program};
use crate::{Path, Reach};
use fastrand::Rng;
use redistinto_protocol::ConnId;
use redistinto_protocol::event::Event;
use std::collections::BTreeMap;
use std::time::Duration;

/// Far longer than any plan's work takes.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// Catches a loop in which no time passes.
const STEP_LIMIT: u32 = 2_000_000;

pub struct Outcome {
    pub reach: Reach,
    /// The planner's events, as a lockstep operator saw them.
    pub schedule: Vec<Event>,
}

struct Node {
    program: Box<dyn Program>,
    hardware: Hardware,
    state: State,
    inbox: Vec<(ConnId, Packet)>,
    /// When it next runs, or starts.
    due: Option<Duration>,
    frozen_until: Duration,
    isolated_until: Duration,
    /// How it crashes when its fuse blows, and how long it then stays down.
    doom: (How, Duration),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unborn,
    Up,
    Down,
    Done,
}

/// In the order of precedence at one time.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Next {
    Fault,
    Arrival,
    Turn(NodeId),
}

pub struct World<'a> {
    plan: &'a Plan,
    nodes: Vec<Node>,
    faults: BTreeMap<(Duration, usize), Fault>,
    cx: Context,
    trace: bool,
    steps: u32,
}

impl<'a> World<'a> {
    /// `seed` decides what the plan leaves open: delays, and what a crash loses.
    pub fn new(plan: &'a Plan, seed: u64, trace: bool) -> Self {
        if trace {
            println!("{plan:#?}");
        }
        let mut rng = Rng::with_seed(seed).fork();
        let node = |(id, (start, _)): (NodeId, &(Duration, Part))| {
            let hardware = Hardware::default();
            Node {
                program: programs::cast(plan, id, &hardware, rng.fork()),
                hardware,
                state: State::Unborn,
                inbox: Vec::new(),
                due: Some(*start),
                frozen_until: Duration::ZERO,
                isolated_until: Duration::ZERO,
                doom: (How::Kill, Duration::ZERO),
            }
        };
        let nodes = plan.cast.iter().enumerate().map(node).collect();
        let faults =
            plan.faults.iter().enumerate().map(|(n, &(at, fault))| ((at, n), fault)).collect();
        let net = Net::new(rng.fork(), plan.slowest, LEASE);
        let cx = Context::new(net, Oracle::new(plan.layout.evicted), rng);
        Self { plan, nodes, faults, cx, trace, steps: 0 }
    }

    pub fn run(mut self) -> Outcome {
        while self.next().0 < self.plan.calm {
            self.step();
        }
        for node in &self.nodes {
            node.hardware.set_fuse(None);
            node.hardware.set_ailment(None);
        }
        self.until("the work never ends", |world| {
            let works =
                |id: &NodeId| matches!(world.plan.cast[*id].1, Part::Esi(_) | Part::Client(_));
            (0..world.nodes.len()).filter(works).all(|id| world.nodes[id].state == State::Done)
        });
        self.audit();
        let schedule = std::mem::take(&mut self.cx.schedule);
        (0..self.nodes.len()).for_each(|id| self.crash(id, How::PowerLoss, ms(1)));
        self.audit();
        Outcome { reach: self.cx.oracle.reach, schedule }
    }

    fn audit(&mut self) {
        self.cx.audit = Audit::Wanted;
        self.until("a token, an ESI or a key stays stuck", |world| world.cx.audit == Audit::Passed);
    }

    fn until(&mut self, otherwise: &str, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            assert!(self.cx.now() < TIME_LIMIT, "no progress after the faults: {otherwise}");
            self.step();
        }
    }

    fn next(&self) -> (Duration, Next) {
        let turns = self
            .nodes
            .iter()
            .enumerate()
            .filter_map(|(id, node)| Some((node.due?, Next::Turn(id))));
        let fault = self.faults.keys().next().map(|(at, _)| (*at, Next::Fault));
        let arrival = self.cx.net.next_arrival().map(|at| (at, Next::Arrival));
        turns
            .chain(fault)
            .chain(arrival)
            .min()
            .expect("no progress: everyone waits for someone else")
    }

    fn step(&mut self) {
        self.steps += 1;
        assert!(self.steps < STEP_LIMIT, "no progress: the programs spin");
        let (now, next) = self.next();
        self.cx.net.now = now;
        match next {
            Next::Fault => {
                self.faults.pop_first().into_iter().for_each(|(_, fault)| self.strike(fault))
            }
            Next::Arrival => self.arrive(),
            Next::Turn(id) => self.turn(id),
        }
    }

    fn arrive(&mut self) {
        let Some((id, conn, packet)) = self.cx.net.arrive() else { return };
        let (now, node) = (self.cx.now(), &mut self.nodes[id]);
        if node.state != State::Up {
            return self.cx.net.hang_up(id);
        }
        if now < node.isolated_until && !matches!(packet, Packet::Closed) {
            return self.cx.net.isolate(id);
        }
        node.inbox.push((conn, packet));
        // A program takes a moment to wake, and what arrives meanwhile shares its turn.
        let wakes = node.frozen_until.max(now + upto(&mut self.cx.rng, ms(1) / 2));
        node.due = Some(node.due.map_or(wakes, |due| due.min(wakes)));
    }

    fn turn(&mut self, id: NodeId) {
        self.cx.me = id;
        if std::mem::replace(&mut self.nodes[id].state, State::Up) != State::Up {
            self.say(id, format_args!("starts"));
            self.nodes[id].program.start(&mut self.cx);
        }
        let inbox = std::mem::take(&mut self.nodes[id].inbox);
        inbox.iter().for_each(|(conn, packet)| self.say(id, format_args!("#{conn} {packet:?}")));
        let node = &mut self.nodes[id];
        let life = match node.hardware.survives() {
            true => node.program.turn(inbox, &mut self.cx),
            false => Life::Sleeps(None),
        };
        let now = self.cx.now();
        if now < node.isolated_until {
            self.cx.net.isolate(id);
        }
        match life {
            _ if node.hardware.has_crashed() => {
                let (how, down) = node.doom;
                self.cx.note(Path::CrashAtPoint);
                self.strike(Fault::Crash { node: id, how, down });
            }
            Life::Sleeps(until) => node.due = until.map(|at| at.max(now)),
            Life::Ends => self.bury(id, State::Done, None),
        }
        let moment = self.cx.oracle.moment.take().filter(|_| now < self.plan.calm);
        if let Some(fault) = moment.and_then(|moment| self.plan.ambush(moment, &mut self.cx.rng)) {
            self.strike(fault);
        }
    }

    fn strike(&mut self, fault: Fault) {
        let now = self.cx.now();
        if self.trace {
            println!("{now:>12.6?}  {fault:?}");
        }
        match fault {
            Fault::Crash { how: How::Blackout, down, .. } => {
                for id in 0..self.nodes.len() {
                    let down = upto(&mut self.cx.rng, down);
                    self.crash(id, How::PowerLoss, down);
                }
            }
            Fault::Crash { node, how, down } => self.crash(node, how, down),
            Fault::CrashAfter { node, points, how, down } => {
                // No program stops cleanly in the middle of a turn.
                self.nodes[node].doom = (if how == How::Stop { How::Kill } else { how }, down);
                self.nodes[node].hardware.set_fuse(Some(points));
            }
            Fault::Freeze(id, time) | Fault::Hang(id, time)
                if self.nodes[id].state == State::Up =>
            {
                let node = &mut self.nodes[id];
                node.frozen_until = node.frozen_until.max(now + time);
                node.due = node.due.map(|due| due.max(node.frozen_until));
                if matches!(fault, Fault::Freeze(..)) {
                    self.cx.net.freeze(id, time);
                    self.cx.note(Path::Freeze);
                }
            }
            Fault::Freeze(..) | Fault::Hang(..) => {}
            Fault::ReplaceFolder(with) => {
                if self.nodes[COORDINATOR].program.replace_folder(with, &mut self.cx) {
                    self.cx.oracle.values.unstored_may_be_lost();
                    self.crash(COORDINATOR, How::Kill, LEASE);
                }
            }
            Fault::Partition(id, time) => {
                self.nodes[id].isolated_until = now + time;
                self.cx.net.isolate(id);
                self.cx.note(Path::Cut);
            }
            Fault::CutOne => {
                self.cx.net.cut_one();
                self.cx.note(Path::Cut);
            }
            Fault::Disk(id, ailment) => self.nodes[id].hardware.set_ailment(ailment),
        }
    }

    fn crash(&mut self, id: NodeId, how: How, down: Duration) {
        let node = &mut self.nodes[id];
        if matches!(node.state, State::Unborn | State::Done) {
            return;
        }
        self.cx.me = id;
        node.program.crash(how, &mut self.cx);
        node.hardware.set_fuse(None);
        if how == How::PowerLoss {
            self.cx.net.isolate(id);
        }
        let (was_up, back) = (node.state == State::Up, self.cx.now() + down);
        let back = if was_up { Some(back) } else { node.due };
        if was_up {
            self.cx.note(Path::Crash);
        }
        self.bury(id, State::Down, back);
    }

    fn bury(&mut self, id: NodeId, state: State, back: Option<Duration>) {
        self.say(id, format_args!("is gone"));
        let node = &mut self.nodes[id];
        (node.state, node.due, node.frozen_until) = (state, back, Duration::ZERO);
        node.inbox.clear();
        self.cx.net.hang_up(id);
    }

    fn say(&self, id: NodeId, what: std::fmt::Arguments) {
        if self.trace {
            let name = match self.plan.cast[id].1 {
                Part::Coordinator { .. } => "coordinator",
                Part::Planner(_) => "planner",
                Part::Instance { .. } => "instance",
                Part::Esi(_) => "esi",
                Part::Client(_) => "client",
                Part::Operator { .. } => "operator",
            };
            println!("{:>12.6?}  {name:>11} {id:<2} {what}", self.cx.now());
        }
    }
}
