//! Why a CPU does not do what the answer says, from the planner's own events up to that moment.

use super::run::Run;
use super::tokens::Name;
use super::words::Sentence;
use crate::schedule::Slot;
use redistinto_core::planner::Policy;
use redistinto_protocol::event::{Choice, Ending, Event, Reason, Standing, Wait};
use redistinto_protocol::text::{figure, printable};
use redistinto_protocol::{EsiId, Tick, Time};
use redistinto_view::report::explain;
use redistinto_view::timeline::Timeline;
use std::collections::BTreeMap;

/// The planner just after its choices at one time.
pub struct Moment<'a> {
    run: &'a Run,
    policy: &'a Policy,
    names: &'a [String],
    time: Time,
    /// Those that have arrived.
    esis: BTreeMap<EsiId, Esi<'a>>,
    /// Each CPU's latest choice.
    choices: Vec<Option<&'a Choice>>,
}

struct Esi<'a> {
    /// The latest event that changed its state.
    last: &'a Event,
    estimate: f64,
    /// The ticks that it has run of its present burst.
    burst: Tick,
    standing: Standing,
}

/// The tick and the ESI of an event that changes an ESI's state.
fn change(event: &Event) -> Option<(Tick, EsiId)> {
    match *event {
        Event::Dispatch(ref choice) => Some((choice.tick, choice.winner.esi)),
        Event::Held { tick, esi }
        | Event::Ready { tick, esi, .. }
        | Event::Loaded { tick, esi }
        | Event::Blocked { tick, esi, .. }
        | Event::IoStarted { tick, esi, .. }
        | Event::End { tick, esi, .. } => Some((tick, esi)),
        _ => None,
    }
}

impl<'a> Moment<'a> {
    pub fn new(run: &'a Run, policy: &'a Policy, names: &'a [String], time: Time) -> Self {
        let (now, mut esis) = (policy.scale.ticks(time), BTreeMap::new());
        let mut choices = vec![None; policy.cpus];
        for event in &run.events {
            if let Some((_, esi)) = change(event).filter(|(tick, _)| *tick <= now) {
                let new =
                    Esi { last: event, estimate: 0.0, burst: 0, standing: Standing::default() };
                let esi = esis.entry(esi).or_insert(new);
                esi.last = event;
                match event {
                    Event::Ready { reason, estimate, standing, .. } => {
                        (esi.estimate, esi.standing) = (*estimate, *standing);
                        if matches!(reason, Reason::New | Reason::Woken) {
                            esi.burst = 0;
                        }
                    }
                    Event::Dispatch(choice) => {
                        choices[choice.cpu.unwrap_or(1) - 1] = Some(&**choice)
                    }
                    _ => {}
                }
            }
            match *event {
                Event::Statement { tick, esi, .. } if tick < now => {
                    esis.entry(esi).and_modify(|esi| {
                        esi.burst += 1;
                        esi.standing.quantum = esi.standing.quantum.map(|it| it.saturating_sub(1));
                    });
                }
                Event::Boost { tick } if tick <= now => {
                    esis.values_mut().for_each(|esi| esi.standing.level = Some(0));
                }
                _ => {}
            }
        }
        Self { run, policy, names, time, esis, choices }
    }

    /// Why the job of this name is not running where the answer has it.
    pub fn absence(&self, name: Name) -> Option<Sentence> {
        let (job, at) = (self.names[name].clone(), |tick| self.policy.scale.time(tick));
        let now = self.policy.scale.ticks(self.time);
        let Some(esi) = self.called(name) else {
            let mut changes = self.run.events.iter().filter_map(change);
            return Some(match changes.find(|(_, esi)| self.run.name_of[esi] == name) {
                Some((tick, _)) => Sentence::NotArrived { job, time: at(tick) },
                None => Sentence::NeverArrives { job },
            });
        };
        Some(match *self.esis[&esi].last {
            Event::Held { .. } => Sentence::Held { job, limit: self.policy.multiprogramming },
            Event::End { tick, ending: Ending::Finished, .. } => {
                Sentence::Finished { job, time: at(tick) }
            }
            Event::End { tick, .. } => Sentence::Stopped { job, time: at(tick) },
            Event::IoStarted { tick, ticks, .. } => {
                Sentence::InIo { job, from: at(tick), to: at(tick + ticks) }
            }
            Event::Blocked { tick, on: Wait::Io(_), .. } => {
                Sentence::QueuedForIo { job, since: at(tick) }
            }
            Event::Blocked { tick, on: Wait::Token(ref key) | Wait::Parked(ref key), .. } => {
                Sentence::Blocked { job, key: printable(key.as_str()).to_string(), since: at(tick) }
            }
            _ if self.time >= self.end() => Sentence::RunIsOver { time: self.end() },
            Event::Ready { tick, reason: Reason::Quantum, .. } if tick == now => {
                Sentence::QuantumEnded { job, time: at(tick) }
            }
            Event::Ready { tick, reason: Reason::Preempted, .. } if tick == now => {
                Sentence::Preempted { job, time: at(tick) }
            }
            Event::Ready { .. } => return None,
            Event::Dispatch(ref choice) if choice.switch > Some(0) => {
                Sentence::Loading { job, cost: self.policy.switch_time }
            }
            _ => {
                let mut rows = self.run.rows.iter();
                let cpu = 1 + rows.position(|row| row.at(self.time) == Slot::Runs(esi))?;
                Sentence::OnOtherCpu { job, cpu }
            }
        })
    }

    /// Why `cpu` has the job that it has. `said` is the job that the answer puts there.
    pub fn presence(&self, cpu: usize, said: Option<Name>) -> Vec<String> {
        let (Some(turn), Some(choice)) = (self.run.rows[cpu].turn_at(self.time), self.choices[cpu])
        else {
            return Vec::new();
        };
        let is_ready = |esi: &EsiId| matches!(self.esis[esi].last, Event::Ready { .. });
        let rival = said.and_then(|name| self.called(name)).filter(is_ready);
        let (esi, chosen) = (choice.winner.esi, self.policy.scale.time(choice.tick));
        let job = self.name(esi);
        if said.is_some() && rival.is_none() {
            return Vec::new();
        }
        // The rival lost this choice, unless it became ready only afterwards.
        let just_loaded = self.time == turn.from || turn.slot == Slot::Switch;
        let ready_since = rival.and_then(|it| change(self.esis[&it].last));
        let competed = ready_since.is_none_or(|(tick, _)| tick <= choice.tick);
        if chosen == self.time || (just_loaded && competed) {
            let heading = Sentence::Chosen { job, time: chosen }.to_string();
            let lines = self.explanation(choice).into_iter().map(|line| format!("  {line}"));
            return [heading].into_iter().chain(lines).collect();
        }
        let sentences = match turn.slot {
            Slot::Runs(_) => [
                Some(Sentence::GoesOn { job, since: turn.from, to: turn.to }),
                rival.map(|rival| self.no_preemption(esi, rival)),
            ],
            _ => [Some(Sentence::Loading { job, cost: self.policy.switch_time }), None],
        };
        sentences.iter().flatten().map(Sentence::to_string).collect()
    }

    pub fn name(&self, esi: EsiId) -> String {
        self.names[self.run.name_of[&esi]].clone()
    }

    /// Why a ready ESI does not take the CPU from a running one.
    fn no_preemption(&self, running: EsiId, rival: EsiId) -> Sentence {
        let Policy { algorithm, scale, .. } = *self.policy;
        let (job, said) = (self.name(running), self.name(rival));
        let (ours, theirs) = (&self.esis[&running], &self.esis[&rival]);
        let both = (ours.standing, theirs.standing);
        let preempts = algorithm.preempts.is_some();
        let algorithm = algorithm.names[0];
        if !preempts {
            return match ours.standing.quantum {
                Some(left) => Sentence::QuantumLeft { job, left: scale.time(left), algorithm },
                None => Sentence::NeverPreempts { algorithm },
            };
        }
        match (both.0.priority.zip(both.1.priority), both.0.level.zip(both.1.level)) {
            (Some((ours, theirs)), _) => Sentence::NotMoreUrgent { said, theirs, job, ours },
            (_, Some((ours, theirs))) => Sentence::NotHigher { said, theirs, job, ours },
            (None, None) => {
                let remaining = |it: &Esi| (it.estimate - it.burst as f64).max(0.0);
                let [ours, theirs] = [ours, theirs].map(|it| figure(scale.units(remaining(it))));
                Sentence::NotShorter { said, theirs, job, ours }
            }
        }
    }

    /// What `--explain` says of a choice.
    fn explanation(&self, choice: &Choice) -> Vec<String> {
        let mut timeline = Timeline::new(self.policy.cpus, self.policy.scale);
        self.run.name_of.keys().for_each(|esi| timeline.lane(*esi).name = self.name(*esi));
        explain(&Event::Dispatch(choice.clone().into()), &timeline)
    }

    /// An ESI of this name that has arrived. Of several, it is one that is ready or else has not ended.
    fn called(&self, name: Name) -> Option<EsiId> {
        let named = self.esis.iter().filter(|(esi, _)| self.run.name_of[esi] == name);
        let best = named.min_by_key(|(_, esi)| match esi.last {
            Event::Ready { .. } => 0,
            Event::End { .. } => 2,
            _ => 1,
        });
        best.map(|(esi, _)| *esi)
    }

    fn end(&self) -> Time {
        self.run.rows.iter().map(|row| row.end()).max().unwrap_or_default()
    }
}
