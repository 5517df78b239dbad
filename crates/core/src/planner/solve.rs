//! Textbook jobs on the scheduler alone, with no process and no connection.

use super::algorithms::named;
use super::policy::Policy;
use super::scheduler::Scheduler;
use redistinto_protocol::event::Event;
use redistinto_protocol::messages::esi::Work;
use redistinto_protocol::messages::planner::{Ran, Verdict};
use redistinto_protocol::{EsiId, Job, Label, Op, Tick, Time};

/// The events of running these named jobs to their end, as a real planner would tell them. The jobs
/// are ESI 1, 2 and so on. The policy and the jobs must have passed their `check`.
///
/// The events are made as they are asked for, so a long run needs no more memory than a short one.
pub fn solve(policy: &Policy, jobs: &[(String, Job)]) -> impl Iterator<Item = Event> + use<> {
    let (mut scheduler, mut scripts) = (Scheduler::new(policy.clone()), Vec::new());
    for (esi, (name, job)) in (1..).map(EsiId).zip(jobs) {
        scheduler.add(esi, Label::new(name), Work::Job(job.clone()));
        scripts.push((Job::key(name).ok(), 1..=job.cpu_ticks(policy.scale)));
    }
    let advance = move || {
        if let Some(esi) = scheduler.next_order() {
            let (key, lines) = &mut scripts[esi.0 as usize - 1];
            let line = lines.next()?;
            let verdict = if lines.is_empty() { Verdict::Finished } else { Verdict::Ok };
            scheduler.ran(Ran { esi, line, what: key.clone().map(|key| (Op::Get, key)), verdict });
        } else if scheduler.next_wake_up().is_some() {
            scheduler.idle(Tick::MAX);
        }
        Some(std::mem::take(&mut scheduler.events)).filter(|events| !events.is_empty())
    };
    std::iter::from_fn(advance).flatten()
}

/// For examples: who runs on each tick, on one CPU, with a dot for an idle tick. The jobs are called
/// A, B and so on, and each is given as its time of arrival and its bursts.
pub fn example(algorithm: &str, quanta: &[Tick], jobs: &[(Tick, &[Tick])]) -> String {
    let times = |ticks: &[Tick]| ticks.iter().copied().map(Time::whole).collect();
    let algorithm = named(algorithm).expect("an example names an algorithm");
    let policy = Policy { quantum: times(quanta), ..Policy::new(algorithm) };
    let job = |(name, (arrival, bursts)): (char, &(Tick, &[Tick]))| {
        let arrival = Some(Time::whole(*arrival));
        (name.to_string(), Job { bursts: times(bursts), arrival, ..Job::default() })
    };
    let jobs: Vec<_> = ('A'..='Z').zip(jobs).map(job).collect();
    let letters = |event| match event {
        Event::Statement { esi, .. } => jobs[esi.0 as usize - 1].0.clone(),
        Event::Idle { ticks, .. } => ".".repeat(ticks as usize),
        _ => String::new(),
    };
    solve(&policy, &jobs).map(letters).collect()
}
