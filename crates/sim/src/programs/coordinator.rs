//! The coordinator's loop, which can crash between any two stages of carrying out its effects.

use super::{Context, Inbox, Life, Program};
use crate::Path;
use crate::disk::{Hardware, Journal};
use crate::net::Packet;
use crate::plan::{Folder, How, LEASE};
use redistinto_core::coordinator::{
    Config, Coordinator, Effects, Input, Output, Record, Saved, SyncWhen,
};
use redistinto_protocol::{Distribution, Layout, Secret};
use std::time::Duration;

/// The wall clock when a run begins.
const WALL_CLOCK: Duration = Duration::from_secs(1_800_000_000);

pub struct Settings {
    pub distribution: Distribution,
    pub delay: Duration,
    pub layout: Layout,
    pub fickle: bool,
    /// How many the plan has.
    pub instances: usize,
    /// With the folder lost, only the wall clock keeps fencing numbers rising.
    pub steady_clock: bool,
}

pub struct Shell {
    settings: Settings,
    hardware: Hardware,
    ledger: Journal<Record>,
    /// The next start finds that its folder is a copy.
    copied: bool,
    /// With the time of its start, which is its own time zero.
    machine: Option<(Coordinator, Duration)>,
}

impl Shell {
    pub fn new(settings: Settings, hardware: Hardware) -> Self {
        Self { settings, hardware, ledger: Journal::new(), copied: false, machine: None }
    }

    /// `steps` has each input with the number of its outputs. Stops where the program crashes.
    fn carry_out(
        &mut self,
        effects: Effects,
        steps: Vec<(Input, usize)>,
        cx: &mut Context,
    ) -> Option<()> {
        let crash_point = || self.hardware.survives().then_some(());
        if !effects.records.is_empty() {
            self.ledger.entries.extend(effects.records);
            crash_point()?;
        }
        if effects.sync == SyncWhen::BeforeSending {
            self.ledger.sync();
            crash_point()?;
        }
        // From here on the oracle holds the coordinator to its word, whether that arrives or not.
        let mut outputs = &effects.outputs[..];
        for (input, count) in steps {
            cx.oracle.coordinator_step(cx.net.now, &input, outputs.split_off(..count)?);
        }
        for output in effects.outputs {
            match output {
                Output::Send(conn, reply) => cx.send(conn, Packet::Reply(reply)),
                Output::Close(conn) => cx.close(conn),
                Output::Greet { conn, greeting, .. } => {
                    let refused = greeting.is_err();
                    cx.send(conn, Packet::Greeting(greeting));
                    if refused {
                        cx.close(conn);
                    }
                }
            }
            crash_point()?;
        }
        if effects.sync == SyncWhen::AfterSending {
            self.ledger.sync();
        }
        Some(())
    }
}

impl Program for Shell {
    fn start(&mut self, cx: &mut Context) {
        let mut saved = Saved::default();
        for record in &self.ledger.entries {
            saved.apply(record.clone()).expect("the coordinator can read its own records");
        }
        if std::mem::take(&mut self.copied) {
            self.ledger.entries.extend(saved.doubt());
        }
        self.ledger.sync();
        let Settings { distribution, delay, mut layout, fickle, steady_clock, .. } = self.settings;
        let mut lease = LEASE;
        if fickle {
            layout.entries += cx.rng.u64(..2);
            lease /= cx.rng.u32(1..=2);
        }
        let set_back =
            Duration::from_secs(if steady_clock || cx.rng.bool() { 0 } else { cx.rng.u64(..3600) });
        let (mut secrets, hardware) = (cx.rng.fork(), self.hardware.clone());
        let config = Config {
            distribution,
            layout,
            delay,
            lease,
            narrate: cx.rng.u8(..8) == 0,
            started: WALL_CLOCK + cx.now() - set_back,
            secrets: Box::new(move || Secret(secrets.u128(..))),
            room: Box::new(move || hardware.room()),
        };
        let machine = Coordinator::new(config, saved);
        if machine.deadline().is_some() {
            cx.note(Path::Grace);
        }
        self.machine = Some((machine, cx.now()));
    }

    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> Life {
        let (machine, started) = self.machine.as_mut().expect("it has started");
        let inputs = inbox.into_iter().map(|(conn, packet)| match packet {
            Packet::ToCoordinator(message) => Input::Message(conn, message),
            _ => Input::Closed(conn),
        });
        let mut steps = Vec::new();
        for input in [Input::Time].into_iter().chain(inputs) {
            let before = machine.effects().outputs.len();
            machine.step(cx.now() - *started, input.clone());
            steps.push((input, machine.effects().outputs.len() - before));
        }
        let deadline = machine.deadline().map(|at| *started + at);
        let effects = std::mem::take(machine.effects());
        self.carry_out(effects, steps, cx);
        Life::Sleeps(deadline)
    }

    /// Only within what the manual promises: every instance is up and knows of all the others, so
    /// none has an old copy. And a backup that passes for the original is from an earlier generation.
    fn replace_folder(&mut self, with: Folder, cx: &mut Context) -> bool {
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
            Folder::Empty => (Path::LostFolder, 0),
            Folder::Backup => (Path::RestoredBackup, self.ledger.entries.len()),
            Folder::Snapshot => {
                (Path::RolledBack, self.ledger.entries.iter().position(seen).unwrap_or(0))
            }
        };
        self.ledger.roll_back(cx.rng.usize(..=longest));
        self.copied = with == Folder::Backup;
        cx.note(path);
        true
    }

    fn crash(&mut self, how: How, cx: &mut Context) {
        if self.machine.take().is_some() && how == How::Stop {
            self.ledger.sync();
        }
        cx.oracle.coordinator_gone();
        if how == How::PowerLoss && self.ledger.lose_power(&mut cx.rng) {
            cx.note(Path::LostRecords);
            cx.oracle.values.unstored_may_be_lost();
        }
    }
}
