//! The coordinator with its disk. It can crash between any two stages of carrying out its effects.

use super::context::Context;
use super::program::{AfterTurn, Inbox, Program};
use crate::coverage::CodePath;
use crate::disk::Journal;
use crate::injector::FaultInjector;
use crate::plan::{CrashKind, FolderState};
use crate::time::LEASE;
use redistinto_core::cluster::{Network, coordinator_input, send_coordinator_output};
use redistinto_core::coordinator::{Config, Coordinator, Effects, Input, Record, Saved, SyncWhen};
use redistinto_protocol::{Distribution, Layout, Secret};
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
    /// The next start finds that its folder is a copy.
    copied: bool,
    /// With the time of its start, which is its own time zero.
    machine: Option<(Coordinator, Duration)>,
}

impl SimCoordinator {
    pub fn new(settings: Settings, injector: FaultInjector) -> Self {
        Self { settings, injector, ledger: Journal::new(), copied: false, machine: None }
    }

    /// `steps` has each input with the number of its outputs. Stops where the program crashes.
    fn carry_out(
        &mut self,
        effects: Effects,
        steps: Vec<(Input, usize)>,
        cx: &mut Context,
    ) -> Option<()> {
        let crash_point = || self.injector.survives().then_some(());
        if !effects.records.is_empty() {
            self.ledger.entries.extend(effects.records);
            crash_point()?;
        }
        if effects.sync == SyncWhen::BeforeSending {
            self.ledger.sync();
            crash_point()?;
        }
        // From here on the oracle counts the outputs as sent, even if a crash stops some of them.
        let mut outputs = &effects.outputs[..];
        for (input, count) in steps {
            cx.oracle.coordinator_step(cx.net.now, &input, outputs.split_off(..count)?);
        }
        for output in effects.outputs {
            send_coordinator_output(output, cx);
            crash_point()?;
        }
        if effects.sync == SyncWhen::AfterSending {
            self.ledger.sync();
        }
        Some(())
    }
}

impl Program for SimCoordinator {
    fn start(&mut self, cx: &mut Context) {
        let mut saved = Saved::default();
        for record in &self.ledger.entries {
            saved.apply(record.clone()).expect("the coordinator can read its own records");
        }
        if std::mem::take(&mut self.copied) {
            self.ledger.entries.extend(saved.doubt(LEASE));
        }
        self.ledger.sync();
        let Settings { distribution, delay, mut layout, changes_settings, steady_clock, .. } =
            self.settings;
        let mut lease = LEASE;
        if changes_settings {
            layout.entries += cx.rng.u64(..2);
            lease /= cx.rng.u32(1..=2);
        }
        let set_back =
            Duration::from_secs(if steady_clock || cx.rng.bool() { 0 } else { cx.rng.u64(..3600) });
        let (mut secrets, injector) = (cx.rng.fork(), self.injector.clone());
        let config = Config {
            distribution,
            layout,
            delay,
            lease,
            term: None,
            standby_wait: Duration::ZERO,
            narrate: cx.rng.u8(..8) == 0,
            audit_all: true,
            started: WALL_CLOCK + cx.now() - set_back,
            secrets: Box::new(move || Secret(secrets.u128(..))),
            room: Box::new(move || injector.room()),
        };
        if !saved.sessions.is_empty() || saved.leases.is_some() {
            cx.count(CodePath::Grace);
        }
        self.machine = Some((Coordinator::new(config, saved), cx.now()));
    }

    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> AfterTurn {
        let (machine, started) = self.machine.as_mut().expect("it has started");
        let inputs = inbox.into_iter().map(|(conn, packet)| coordinator_input(conn, packet));
        let mut steps = Vec::new();
        for input in [Input::Time].into_iter().chain(inputs) {
            let before = machine.effects().outputs.len();
            machine.step(cx.now() - *started, input.clone());
            steps.push((input, machine.effects().outputs.len() - before));
        }
        let deadline = machine.deadline().map(|at| *started + at);
        let effects = std::mem::take(machine.effects());
        self.carry_out(effects, steps, cx);
        AfterTurn::Sleeps(deadline)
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
        let (path, longest) = match with {
            FolderState::Empty => (CodePath::LostFolder, 0),
            FolderState::Backup => (CodePath::RestoredBackup, self.ledger.entries.len()),
            FolderState::Snapshot => {
                (CodePath::RolledBack, self.ledger.entries.iter().position(seen).unwrap_or(0))
            }
        };
        self.ledger.roll_back(cx.rng.usize(..=longest));
        self.copied = with == FolderState::Backup;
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
