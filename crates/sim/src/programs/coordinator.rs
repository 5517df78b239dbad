//! The coordinator's loop, which can crash between any two stages of carrying out its effects.

use super::{Context, Inbox, Life, Program};
use crate::Path;
use crate::disk::{Hardware, Journal};
use crate::net::Packet;
use crate::plan::{How, LEASE};
use redistinto_coordinator::{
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
}

pub struct Shell {
    settings: Settings,
    hardware: Hardware,
    ledger: Journal<Record>,
    /// With the time of its start, which is its own time zero.
    machine: Option<(Coordinator, Duration)>,
}

impl Shell {
    pub fn new(settings: Settings, hardware: Hardware) -> Self {
        Self { settings, hardware, ledger: Journal::new(), machine: None }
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
        self.ledger.sync();
        let mut saved = Saved::default();
        for record in &self.ledger.entries {
            saved.apply(record.clone()).expect("the coordinator can read its own records");
        }
        let Settings { distribution, delay, mut layout, fickle } = self.settings;
        let mut lease = LEASE;
        if fickle {
            layout.entries += cx.rng.u64(..2);
            lease /= cx.rng.u32(1..=2);
        }
        let set_back = Duration::from_secs(if cx.rng.bool() { cx.rng.u64(..3600) } else { 0 });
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
