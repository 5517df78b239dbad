//! The event loop: it delivers packets, gives each program its turns, and injects the faults.
//!
//! A run has three phases. First, faults are injected. Then all work must end, and every key is
//! read. Last, every program loses power, and every key is read again.

use crate::coverage::{CodePath, Coverage};
use crate::etcd::{Body, Message};
use crate::injector::FaultInjector;
use crate::plan::{COORDINATOR, CrashKind, Fault, FolderState, NodeId, NodeSpec, Plan};
use crate::programs::{self, AfterTurn, Context, FinalCheck, Inbox, Program};
use crate::time::{LEASE, percent, up_to};
use fastrand::Rng;
use redistinto_core::cluster::Packet;
use redistinto_protocol::event::Event;
use std::collections::BTreeMap;
use std::time::Duration;

/// Far longer than any plan's work takes.
const TIME_LIMIT: Duration = percent(30_000);
/// Catches a loop in which no time passes.
const STEP_LIMIT: u32 = 2_000_000;

pub struct Outcome {
    pub coverage: Coverage,
    /// The planner's events, as a lockstep operator saw them.
    pub schedule: Vec<Event>,
}

struct Node {
    program: Box<dyn Program>,
    state: State,
    inbox: Inbox,
    /// When it next runs, or starts.
    due: Option<Duration>,
    frozen_until: Duration,
    isolated_until: Duration,
    /// How it crashes at the armed crash point, and how long it then stays down.
    armed_crash: (CrashKind, Duration),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    NotStarted,
    Up,
    Down,
    Done,
}

/// Of several things that are due at the same time, the first variant goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Next {
    Fault,
    Arrival,
    Etcd,
    Turn(NodeId),
}

pub struct Simulation<'a> {
    plan: &'a Plan,
    nodes: Vec<Node>,
    faults: BTreeMap<(Duration, u32), Fault>,
    cx: Context,
    trace: bool,
    steps: u32,
}

impl<'a> Simulation<'a> {
    /// `seed` decides what the plan leaves open: delays, and what a crash loses.
    pub fn new(plan: &'a Plan, seed: u64, trace: bool) -> Self {
        if trace {
            println!("{plan:#?}");
        }
        let mut rng = Rng::with_seed(seed).fork();
        let injectors: Vec<_> = plan.nodes.iter().map(|_| FaultInjector::default()).collect();
        let node = |(id, (start, _)): (NodeId, &(Duration, NodeSpec))| Node {
            program: programs::build(plan, id, &injectors[id], rng.fork()),
            state: State::NotStarted,
            inbox: Vec::new(),
            due: Some(*start),
            frozen_until: Duration::ZERO,
            isolated_until: Duration::ZERO,
            armed_crash: (CrashKind::Kill, Duration::ZERO),
        };
        let nodes = plan.nodes.iter().enumerate().map(node).collect();
        let faults = plan.faults.iter().zip(0..).map(|(&(at, fault), n)| ((at, n), fault));
        let faults = faults.filter(|((at, _), _)| *at < plan.faults_end).collect();
        let cx = Context::new(plan, injectors, rng);
        Self { plan, nodes, faults, cx, trace, steps: 0 }
    }

    pub fn run(mut self) -> Outcome {
        while self.next().0 < self.plan.faults_end {
            self.step();
        }
        for injector in &self.cx.injectors {
            injector.crash_after(None);
            injector.set_disk_fault(None);
        }
        self.cx.etcd.mishaps = 0;
        self.run_until("the work never ends", |sim| {
            let works = |id: &NodeId| {
                matches!(sim.plan.nodes[*id].1, NodeSpec::Esi(_) | NodeSpec::Client(_))
            };
            (0..sim.nodes.len()).filter(works).all(|id| sim.nodes[id].state == State::Done)
        });
        self.check_final_state();
        if self.plan.survivable {
            self.cx.count(CodePath::Survived);
        }
        let schedule = std::mem::take(&mut self.cx.schedule);
        (0..self.nodes.len()).for_each(|id| self.crash(id, CrashKind::PowerLoss, percent(1)));
        self.check_final_state();
        Outcome { coverage: self.cx.oracle.coverage, schedule }
    }

    fn check_final_state(&mut self) {
        self.cx.final_check = FinalCheck::Wanted;
        self.run_until("a token, an ESI or a key stays stuck", |sim| {
            sim.cx.final_check == FinalCheck::Passed
        });
    }

    fn run_until(&mut self, otherwise: &str, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            assert!(self.cx.net.now < TIME_LIMIT, "no progress after the faults: {otherwise}");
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
        let etcd = self.cx.etcd.next_arrival().map(|at| (at, Next::Etcd));
        let all = turns.chain(fault).chain(arrival).chain(etcd);
        all.min().expect("no progress: no packet or timer is pending")
    }

    fn step(&mut self) {
        self.steps += 1;
        assert!(self.steps < STEP_LIMIT, "no progress: the programs loop without time passing");
        let (now, next) = self.next();
        self.cx.net.now = now;
        match next {
            Next::Fault => {
                self.faults.pop_first().into_iter().for_each(|(_, fault)| self.aim(fault))
            }
            Next::Arrival => self.arrive(),
            Next::Etcd => self.arrive_at_etcd(),
            Next::Turn(id) => self.turn(id),
        }
    }

    fn arrive(&mut self) {
        let Some((id, conn, packet)) = self.cx.net.arrive() else { return };
        let (now, node) = (self.cx.net.now, &mut self.nodes[id]);
        if node.state != State::Up {
            return self.cx.net.close_all(id);
        }
        if now < node.isolated_until && !matches!(packet, Packet::Closed) {
            return self.cx.net.isolate(id);
        }
        node.inbox.push((conn, packet));
        // A program takes a moment to wake, and what arrives meanwhile shares its turn.
        let wakes = node.frozen_until.max(now + up_to(&mut self.cx.rng, percent(1) / 2));
        node.due = Some(node.due.map_or(wakes, |due| due.min(wakes)));
    }

    /// A call has reached etcd, or an answer its caller.
    fn arrive_at_etcd(&mut self) {
        let Message { caller, id, body } = self.cx.etcd.arrive();
        let Context { net, etcd, oracle, etcd_answers, .. } = &mut self.cx;
        let (now, node) = (net.now, &mut self.nodes[caller]);
        if now < node.isolated_until {
            return;
        }
        if self.trace {
            println!("{now:>12.6?}  {:>11} {caller:<2} #{id} {body:?}", "etcd for");
        }
        match body {
            Body::Call(seat, call) => {
                if let Some(answer) = etcd.serve(now, caller, seat, call, &mut oracle.coverage) {
                    etcd.send(now, Message { caller, id, body: Body::Answer(answer) });
                }
                etcd.synced.drain(..).for_each(|(key, value)| oracle.values.synced(&key, &value));
            }
            Body::Answer(answer) if node.state == State::Up => {
                etcd_answers[caller].push((id, answer));
                node.due = Some(node.frozen_until.max(now));
            }
            Body::Answer(_) => {}
        }
    }

    fn turn(&mut self, id: NodeId) {
        self.cx.me = id;
        if std::mem::replace(&mut self.nodes[id].state, State::Up) != State::Up {
            self.log(id, format_args!("starts"));
            self.nodes[id].program.start(&mut self.cx);
        }
        let inbox = std::mem::take(&mut self.nodes[id].inbox);
        inbox.iter().for_each(|(conn, packet)| self.log(id, format_args!("#{conn} {packet:?}")));
        let node = &mut self.nodes[id];
        let status = match self.cx.injectors[id].survives() {
            true => node.program.turn(inbox, &mut self.cx),
            false => AfterTurn::Sleeps(None),
        };
        let now = self.cx.net.now;
        if now < node.isolated_until {
            self.cx.net.isolate(id);
        }
        match status {
            _ if self.cx.injectors[id].has_crashed() => {
                let (kind, down) = node.armed_crash;
                self.cx.count(CodePath::CrashAtPoint);
                self.inject(Fault::Crash { node: id, kind, down });
            }
            AfterTurn::Sleeps(until) => {
                node.due = until.map(|at| self.cx.clock().reaches(at).max(now))
            }
            AfterTurn::Exits => self.mark_stopped(id, State::Done, None),
        }
        if let Some(trigger) = self.cx.oracle.trigger.take()
            && let Some((delay, fault)) = self.plan.fault_after(trigger, &mut self.cx.rng)
            && now + delay < self.plan.faults_end
        {
            self.faults.insert((now + delay, self.steps), fault);
        }
    }

    /// Injects a fault of the plan. One that names a seat on etcd strikes whoever leads now, and
    /// one that names a client mostly strikes a holder.
    fn aim(&mut self, mut fault: Fault) {
        if let Some(node) = fault.target() {
            *node = match self.plan.nodes[*node].1 {
                NodeSpec::Client(_) if self.cx.rng.u8(..4) > 0 => {
                    self.cx.rng.choice(&self.cx.holders).copied().unwrap_or(*node)
                }
                _ => self.cx.leader(*node),
            };
        }
        self.inject(fault);
    }

    fn inject(&mut self, fault: Fault) {
        let now = self.cx.net.now;
        if self.trace {
            println!("{now:>12.6?}  {fault:?}");
        }
        match fault {
            Fault::Crash { kind: CrashKind::ClusterPowerLoss, down, .. } => {
                for id in 0..self.nodes.len() {
                    let down = up_to(&mut self.cx.rng, down);
                    self.crash(id, CrashKind::PowerLoss, down);
                }
            }
            Fault::Crash { node, kind, down } => self.crash(node, kind, down),
            Fault::CrashAfter { node, points, kind, down } => {
                // No program stops cleanly in the middle of a turn.
                self.nodes[node].armed_crash =
                    (if kind == CrashKind::Stop { CrashKind::Kill } else { kind }, down);
                self.cx.injectors[node].crash_after(Some(points));
            }
            Fault::Freeze(id, time) | Fault::Pause(id, time) | Fault::Hang(id, time)
                if self.nodes[id].state == State::Up =>
            {
                let node = &mut self.nodes[id];
                if matches!(fault, Fault::Pause(..)) {
                    self.cx.clocks[id].stopped +=
                        (now + time).saturating_sub(node.frozen_until.max(now));
                    node.program.pause(&mut self.cx);
                    self.cx.count(CodePath::Pause);
                }
                node.frozen_until = node.frozen_until.max(now + time);
                node.due = node.due.map(|due| due.max(node.frozen_until));
                if !matches!(fault, Fault::Hang(..)) {
                    self.cx.net.freeze(id, time);
                    self.cx.count(CodePath::Freeze);
                }
            }
            Fault::Freeze(..) | Fault::Pause(..) | Fault::Hang(..) => {}
            Fault::ReplaceFolder(with) => {
                if self.nodes[COORDINATOR].program.replace_folder(with, &mut self.cx) {
                    self.cx.oracle.values.unstored_may_be_lost();
                    let down = if with == FolderState::Fresh { percent(1) } else { LEASE };
                    self.crash(COORDINATOR, CrashKind::Kill, down);
                }
            }
            Fault::Partition(id, time) => {
                self.nodes[id].isolated_until = now + time;
                self.cx.net.isolate(id);
                self.cx.count(CodePath::Cut);
            }
            Fault::CutOne => {
                self.cx.net.cut_one();
                self.cx.count(CodePath::Cut);
            }
            Fault::Reset(id) => self.cx.net.reset(id),
            Fault::Stall(id, time) => self.cx.net.stall(id, time),
            Fault::EtcdOutage(time) => self.cx.etcd.down_until = now + time,
            Fault::Disk(id, fault) => self.cx.injectors[id].set_disk_fault(fault),
        }
    }

    fn crash(&mut self, id: NodeId, kind: CrashKind, down: Duration) {
        let node = &mut self.nodes[id];
        if matches!(node.state, State::NotStarted | State::Done) {
            return;
        }
        self.cx.me = id;
        node.program.crash(kind, &mut self.cx);
        self.cx.injectors[id].crash_after(None);
        if kind == CrashKind::PowerLoss {
            self.cx.net.isolate(id);
        }
        let (was_up, back) = (node.state == State::Up, self.cx.net.now + down);
        let back = if was_up { Some(back) } else { node.due };
        if was_up {
            self.cx.count(CodePath::Crash);
        }
        self.mark_stopped(id, State::Down, back);
    }

    fn mark_stopped(&mut self, id: NodeId, state: State, back: Option<Duration>) {
        self.log(id, format_args!("stops"));
        let node = &mut self.nodes[id];
        (node.state, node.due, node.frozen_until) = (state, back, Duration::ZERO);
        node.inbox.clear();
        self.cx.clocks[id].stopped = Duration::ZERO;
        self.cx.net.close_all(id);
    }

    fn log(&self, id: NodeId, what: std::fmt::Arguments) {
        if self.trace {
            let name = match self.plan.nodes[self.plan.seat(id)].1 {
                NodeSpec::Coordinator { .. } => "coordinator",
                NodeSpec::Standby(_) => "standby",
                NodeSpec::Planner(_) => "planner",
                NodeSpec::Instance { .. } => "instance",
                NodeSpec::Esi(_) => "esi",
                NodeSpec::Client(_) => "client",
                NodeSpec::Operator { .. } => "operator",
            };
            println!("{:>12.6?}  {name:>11} {id:<2} {what}", self.cx.net.now);
        }
    }
}
