//! The cluster as it is at one stop of a run.

use crate::editor::Scenario;
use crate::run::Entry;
use crate::stops::Stop;
use redistinto_core::cluster::{Cluster, Output};
use redistinto_protocol::console::{Command, Reply};
use redistinto_protocol::limits::TICKS;
use redistinto_protocol::{Scale, Tick};
use redistinto_view::page::{Model, OVERVIEW};
use redistinto_view::timeline::Timeline;
use serde_json::Value;
use std::collections::VecDeque;
use std::ops::ControlFlow;

pub struct Replay<'a> {
    scenario: &'a Scenario,
    cluster: Cluster,
    model: Model,
    /// The ticks that have passed since the last complete step.
    pub ticks_into_step: Tick,
}

impl<'a> Replay<'a> {
    pub fn to(scenario: &'a Scenario, stop: Stop) -> Result<Self, String> {
        let (mut cluster, mut model) = (scenario.cluster(), Model::default());
        let mut timeline = Timeline::default();
        let complete = &scenario.steps[..stop.steps.min(scenario.steps.len())];
        let _ = scenario.take_steps(complete, &mut cluster, &mut |entry| {
            if let Entry::Event(event) = entry {
                timeline.record(&event);
                model.record(event);
            }
            ControlFlow::Continue(())
        });
        let ticks_into_step = stop.tick.saturating_sub(timeline.clock);
        let mut replay = Self { scenario, cluster, model, ticks_into_step };
        for line in steps_for(ticks_into_step, scenario.policy.scale) {
            replay.take(&line)?;
        }
        Ok(replay)
    }

    /// Takes one more step, and returns its reply. A blank line has none.
    pub fn take(&mut self, line: &str) -> Result<Option<Reply>, String> {
        let (step, mut last) = (self.scenario.parse_step(line)?, None);
        let _ = self.scenario.take_steps(step.as_slice(), &mut self.cluster, &mut |entry| {
            match entry {
                Entry::Event(event) => self.model.record(event),
                Entry::Reply(_, reply) => last = Some(reply),
                Entry::Step(_) => {}
            }
            ControlFlow::Continue(())
        });
        Ok(last)
    }

    pub fn snapshot(mut self) -> Result<Value, String> {
        snapshot(&mut self.cluster, &mut self.model)
    }
}

/// The `step`s that let this many ticks pass. One has a limit, so it may take several.
pub fn steps_for(ticks: Tick, scale: Scale) -> impl Iterator<Item = String> {
    let starts = (0..ticks).step_by(TICKS as usize);
    starts.map(move |start| format!("step {}", scale.time((ticks - start).min(TICKS))))
}

/// What the live page would show of a paused cluster, whose events `model` has seen.
pub fn snapshot(cluster: &mut Cluster, model: &mut Model) -> Result<Value, String> {
    let mut questions = VecDeque::from(OVERVIEW);
    while let Some(question) = questions.pop_front() {
        cluster.command(question);
        for output in cluster.run() {
            if let Output::Reply(reply) = output {
                questions.extend(model.update(reply).into_iter().map(Command::Ask));
            }
        }
    }
    model.snapshot(0).map_err(String::from)
}
