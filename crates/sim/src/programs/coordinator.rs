//! The coordinator with its disk, or on etcd. It can crash between any two stages of carrying out
//! its effects.

use super::context::Context;
use super::elected::Replica;
use super::program::{AfterTurn, Inbox, Program};
use crate::coverage::CodePath;
use crate::disk::Journal;
use crate::etcd::Entry;
use crate::injector::FaultInjector;
use crate::oracle::Terms;
use crate::plan::{CrashKind, FolderState};
use crate::time::{FAILOVER, LEASE};
use redistinto_core::cluster::{Network, coordinator_input, send_coordinator_output};
use redistinto_core::coordinator::{Config, Coordinator, Effects, Input, Record, Saved, SyncWhen};
use redistinto_protocol::{Distribution, Layout, Secret, Term};
use std::time::Duration;

/// The wall clock when a run begins.
const WALL_CLOCK: Duration = Duration::from_secs(1_800_000_000);

pub struct Settings {
    pub distribution: Distribution,
    pub delay: Duration,
    pub layout: Layout,
    pub changes_settings: bool,
    /// How many instances the plan has.
    pub instances: usize,
    /// The wall clock is never set back. A plan that replaces the folder needs this, because only
    /// the clock then keeps fencing numbers rising.
    pub steady_clock: bool,
}

pub struct SimCoordinator {
    settings: Settings,
    injector: FaultInjector,
    ledger: Journal<Record>,
    /// What has been done to its folder since its last start.
    replaced: Option<FolderState>,
    /// With the time of its start, which is its own time zero.
    machine: Option<(Coordinator, Duration)>,
    terms: Terms,
    /// On etcd, the turn whose outputs wait for a commit or for the proof of leading.
    unsent: Turn,
}

/// What the machine has done in one turn.
#[derive(Default)]
struct Turn {
    effects: Effects,
    /// Each input with the number of its outputs.
    steps: Vec<(Input, usize)>,
    /// When, in real time and by the coordinator's clock.
    real: Duration,
    now: Duration,
}

impl SimCoordinator {
    pub fn new(settings: Settings, injector: FaultInjector) -> Self {
        let (replaced, machine, terms, unsent) = Default::default();
        Self { settings, injector, ledger: Journal::new(), replaced, machine, terms, unsent }
    }

    fn boot(&mut self, saved: Saved, term: Option<Term>, cx: &mut Context) {
        let Settings { distribution, delay, mut layout, changes_settings, steady_clock, .. } =
            self.settings;
        let mut lease = LEASE;
        if changes_settings {
            layout.entries += cx.rng.u64(..2);
            lease /= cx.rng.u32(1..=3);
        }
        let set_back =
            Duration::from_secs(if steady_clock || cx.rng.bool() { 0 } else { cx.rng.u64(..3600) });
        let (mut secrets, injector) = (cx.rng.fork(), self.injector.clone());
        let config = Config {
            distribution,
            layout,
            delay,
            lease,
            term,
            rejoin_wait: Config::rejoin_wait(term.map(|_| FAILOVER)),
            narrate: cx.rng.u8(..8) == 0,
            audit_all: true,
            started: WALL_CLOCK + cx.net.now - set_back,
            secrets: Box::new(move || Secret(secrets.u128(..))),
            room: Box::new(move || injector.room()),
        };
        if !saved.sessions.is_empty() || saved.leases.is_some() {
            cx.count(CodePath::Grace);
        }
        if saved.sessions.values().any(|(_, recorded)| *recorded > lease) {
            cx.count(CodePath::ShorterLease);
        }
        let leases = saved.sessions.iter().map(|(secret, (_, lease))| (*secret, cx.now() + *lease));
        let leases = leases.collect();
        cx.oracle.coordinator_starts(leases);
        (self.machine, self.terms) =
            (Some((Coordinator::new(config, saved), cx.now())), Terms::default());
    }

    fn step(&mut self, inbox: Inbox, cx: &mut Context) -> Turn {
        let (machine, started) = self.machine.as_mut().expect("it has started");
        let inputs = inbox.into_iter().map(|(conn, packet)| coordinator_input(conn, packet));
        let (now, mut steps) = (cx.now(), Vec::new());
        for input in [Input::Time].into_iter().chain(inputs) {
            let before = machine.effects().outputs.len();
            machine.step(now - *started, input.clone());
            let outputs = &machine.effects().outputs[before..];
            self.terms.check(&input, outputs, &mut cx.oracle.coverage);
            steps.push((input, outputs.len()));
        }
        Turn { effects: std::mem::take(machine.effects()), steps, real: cx.net.now, now }
    }

    /// Stops where the program crashes, as `send` does.
    fn carry_out(&mut self, mut turn: Turn, cx: &mut Context) -> Option<()> {
        let sync = turn.effects.sync;
        if !turn.effects.records.is_empty() {
            self.ledger.entries.append(&mut turn.effects.records);
            self.crash_point()?;
        }
        if sync == SyncWhen::BeforeSending {
            self.ledger.sync();
            self.crash_point()?;
        }
        self.send(turn, cx)?;
        if sync == SyncWhen::AfterSending {
            self.ledger.sync();
        }
        Some(())
    }

    fn send(&self, Turn { effects, steps, real, now }: Turn, cx: &mut Context) -> Option<()> {
        // From here on the oracle counts the outputs as sent, even if a crash stops some of them.
        let mut outputs = &effects.outputs[..];
        cx.oracle.tokens.real_time = real;
        for (input, count) in steps {
            cx.oracle.coordinator_step(now, &input, outputs.split_off(..count)?);
        }
        for output in effects.outputs {
            send_coordinator_output(output, cx);
            self.crash_point()?;
        }
        Some(())
    }

    fn crash_point(&self) -> Option<()> {
        self.injector.survives().then_some(())
    }
}

fn replay(records: impl IntoIterator<Item = Record>) -> Saved {
    let mut saved = Saved::default();
    for record in records {
        saved.apply(record).expect("the coordinator can read its own records");
    }
    saved
}

impl Replica for SimCoordinator {
    fn begin_term(&mut self, term: Term, stored: Vec<Entry>, cx: &mut Context) {
        let records = stored.into_iter().filter_map(|entry| match entry {
            Entry::Record(record) => Some(record),
            _ => None,
        });
        cx.oracle.coordinator_crashed();
        cx.abandon_other_coordinators();
        self.boot(replay(records), Some(term), cx);
    }

    fn work(&mut self, inbox: Inbox, cx: &mut Context) -> Vec<Entry> {
        self.unsent = self.step(inbox, cx);
        let Effects { records, sync, .. } = &mut self.unsent.effects;
        match sync {
            SyncWhen::AfterSending => Vec::new(),
            _ => records.drain(..).map(Entry::Record).collect(),
        }
    }

    fn answer(&mut self, cx: &mut Context) -> Vec<Entry> {
        let mut turn = std::mem::take(&mut self.unsent);
        let records = turn.effects.records.drain(..).map(Entry::Record).collect();
        self.send(turn, cx);
        records
    }

    fn deadline(&self) -> Option<Duration> {
        let (machine, started) = self.machine.as_ref()?;
        Some(*started + machine.deadline()?)
    }
}

impl Program for SimCoordinator {
    fn start(&mut self, cx: &mut Context) {
        let mut saved = replay(self.ledger.entries.iter().cloned());
        match self.replaced.take() {
            Some(FolderState::Backup) => self.ledger.entries.extend(saved.doubt(LEASE)),
            Some(FolderState::Fresh) => {
                if !saved.sessions.is_empty() {
                    cx.count(CodePath::Fresh);
                }
                let old = std::mem::replace(&mut self.ledger, Journal::new());
                (saved, self.ledger.entries) = Saved::after_fresh(old.entries);
            }
            _ => {}
        }
        self.ledger.sync();
        self.boot(saved, None, cx);
    }

    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> AfterTurn {
        let turn = self.step(inbox, cx);
        self.carry_out(turn, cx);
        AfterTurn::Sleeps(self.deadline())
    }

    /// Does so only in the cases from which the manual promises a recovery. Every instance must be
    /// up and know of all the others, so that none has an old copy of a key. A snapshot must be from
    /// an earlier generation than the instances have seen, or nothing could show that it is old.
    fn replace_folder(&mut self, with: FolderState, cx: &mut Context) -> bool {
        let instances = self.settings.instances;
        let views = self.machine.iter().flat_map(|(machine, _)| machine.instance_views());
        let informed = cx.rosters.values().filter(|roster| roster.members.len() == instances);
        if views.filter(|view| view.connected).count() < instances || informed.count() < instances {
            return false;
        }
        let seen_by_all = cx.rosters.values().map(|roster| roster.version.generation).min();
        let seen =
            |record: &Record| matches!(record, Record::Cluster(_, at) if Some(*at) >= seen_by_all);
        self.replaced = Some(with);
        let (path, longest) = match with {
            FolderState::Fresh => return true,
            FolderState::Empty => (CodePath::LostFolder, 0),
            FolderState::Backup => (CodePath::RestoredBackup, self.ledger.entries.len()),
            FolderState::Snapshot => {
                (CodePath::RolledBack, self.ledger.entries.iter().position(seen).unwrap_or(0))
            }
        };
        self.ledger.roll_back(cx.rng.usize(..=longest));
        cx.count(path);
        true
    }

    fn crash(&mut self, kind: CrashKind, cx: &mut Context) {
        if self.machine.take().is_some() && kind == CrashKind::Stop {
            self.ledger.sync();
        }
        cx.oracle.coordinator_crashed();
        if kind == CrashKind::PowerLoss && self.ledger.lose_power(&mut cx.rng) {
            cx.count(CodePath::LostRecords);
            cx.oracle.values.unstored_may_be_lost();
        }
    }
}
