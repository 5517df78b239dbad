//! Random jobs, settings and console commands, on the scheduler and on a naive model of it.

mod model;

use super::{Scheduler, State};
use crate::planner::algorithms::{ALL, named};
use crate::planner::{Policy, solve};
use model::{Case, Command, Fact};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use redistinto_protocol::event::{Ending, Event, TieRule, Wait};
use redistinto_protocol::messages::esi::Work;
use redistinto_protocol::messages::planner::{Ran, Verdict};
use redistinto_protocol::{
    EsiId, Group, IoMode, Job, Key, Label, MostUrgent, Prediction, Scale, Tick, Time,
};

/// The algorithms that the model knows.
const MODELLED: [&str; 10] =
    ["FIFO", "SJF-SD", "SJF-CD", "HRRN", "RR", "VRR", "PRIORITY-SD", "PRIORITY-CD", "FB", "MLFQ"];
const TICKS: Tick = 90;

fn times(range: std::ops::Range<u64>) -> impl Strategy<Value = Time> {
    range.prop_map(Time::whole)
}

fn jobs() -> impl Strategy<Value = Vec<Job>> {
    let prediction = select(vec![Prediction::Known, Prediction::Known, Prediction::First(2.5)]);
    let job = (vec(times(1..6), 1..6), 0..4, times(0..10), -1..2, prediction);
    let job = job.prop_map(|(mut bursts, die, arrival, priority, prediction)| {
        if die == 0 && bursts.len() > 2 {
            bursts[0] = Time::ZERO;
        }
        Job { bursts, arrival: Some(arrival), priority, prediction }
    });
    vec(job, 1..7)
}

fn policies(names: Vec<&'static str>) -> impl Strategy<Value = Policy> {
    let ties = Just([Group::Io, Group::New, Group::Quantum]).prop_shuffle();
    let quanta = (vec(times(1..4), 0..4), times(0..12));
    let machine = (select(vec![1, 1, 2, 3]), select(vec![0, 0, 1, 2, 4]), select(vec![0, 0, 1, 2]));
    let all = (select(names), quanta, ties, machine, any::<[bool; 4]>(), 0..6);
    all.prop_map(|(name, (quantum, boost), ties, (cpus, multiprogramming, switch), flags, die)| {
        let usual = Policy { quantum, ..Policy::new(named(name).unwrap()) };
        let unusual = Policy {
            boost,
            ties,
            cpus,
            multiprogramming,
            switch_time: Time::whole(switch),
            switch_at_start: flags[0],
            fresh_quantum: flags[1],
            io: if flags[2] { IoMode::Parallel } else { IoMode::Queue },
            most_urgent: if flags[3] { MostUrgent::Highest } else { MostUrgent::Lowest },
            ..usual.clone()
        };
        let mut policy = if die == 0 { usual } else { unusual };
        if policy.check().is_err() {
            policy.quantum = vec![*policy.quantum.first().unwrap_or(&Time::whole(2))];
        }
        policy
    })
}

fn cases() -> impl Strategy<Value = Case> {
    (policies(MODELLED.into()), jobs()).prop_flat_map(|(policy, jobs)| {
        let command =
            select(vec![Command::Kill, Command::Block, Command::Unblock, Command::Unblock]);
        let (commands, moments) = ((0..25u64, command, 0..jobs.len()), (0..25u64, 0..jobs.len()));
        let disturbances = (vec(commands, 0..8), vec(moments.clone(), 0..5), vec(moments, 0..30));
        disturbances.prop_map(move |(commands, blocks, wakes)| Case {
            policy: policy.clone(),
            jobs: jobs.clone(),
            commands,
            blocks,
            wakes,
        })
    })
}

/// What the real scheduler does with a case. It idles in as few steps as it can.
fn run(case: &Case) -> Vec<Fact> {
    let (esi, key) = (|job: usize| EsiId(job as u64 + 1), "k".parse::<Key>().unwrap());
    let mut scheduler = Scheduler::new(case.policy.clone());
    for (at, job) in case.jobs.iter().enumerate() {
        scheduler.add(esi(at), Label::new("job"), Work::Job(job.clone()));
    }
    let mut left: Vec<_> = case.jobs.iter().map(|job| job.cpu_ticks(Scale::Whole)).collect();
    while let now @ ..TICKS = scheduler.clock() {
        for &(_, command, job) in case.commands.iter().filter(|(tick, ..)| *tick == now) {
            match (command, scheduler.state(esi(job)).unwrap()) {
                (_, State::Ended(_))
                | (Command::Block, State::Expected | State::Held | State::Blocked(_)) => {}
                (Command::Kill, _) => scheduler.end(esi(job), Ending::Killed),
                (Command::Block, _) => scheduler.park(esi(job), key.clone()),
                (Command::Unblock, State::Blocked(Wait::Io(_))) => {}
                (Command::Unblock, _) => scheduler.wake(esi(job)),
            }
        }
        if scheduler.next_order().is_none() {
            let pauses = case.commands.iter().map(|(tick, ..)| *tick).filter(|tick| *tick > now);
            scheduler.idle(pauses.fold(TICKS, Tick::min) - now);
            continue;
        }
        let wakes = case.wakes.iter().filter(|(tick, _)| *tick == now);
        wakes.for_each(|(_, job)| scheduler.wake(esi(*job)));
        while scheduler.is_in_tick() {
            let esi = scheduler.next_order().unwrap();
            let job = esi.0 as usize - 1;
            let verdict = if case.blocks.contains(&(now, job)) {
                Verdict::Blocked(key.clone())
            } else {
                left[job] -= 1;
                if left[job] == 0 { Verdict::Finished } else { Verdict::Ok }
            };
            scheduler.ran(Ran { esi, line: 1, what: None, verdict });
        }
    }
    scheduler.events.into_iter().filter_map(fact).collect()
}

fn fact(event: Event) -> Option<Fact> {
    let job = |esi: EsiId| esi.0 as usize - 1;
    Some(match event {
        Event::Dispatch(it) => {
            let (cpu, is_switch) = (it.cpu.unwrap_or(1), it.switch.is_some());
            Fact::Dispatch { tick: it.tick, job: job(it.winner.esi), cpu, is_switch }
        }
        Event::Statement { tick, esi, .. } => Fact::Statement { tick, job: job(esi) },
        Event::End { tick, esi, figures: it, .. } => Fact::End {
            tick,
            job: job(esi),
            waiting: it.waiting,
            response: it.response,
            admission: it.admission,
        },
        _ => return None,
    })
}

fn solved(policy: &Policy, jobs: &[Job]) -> Vec<Event> {
    solve(policy, &Vec::from_iter(jobs.iter().map(|job| ("A".into(), job.clone())))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_scheduler_agrees_with_the_model(case in cases()) {
        prop_assert_eq!(run(&case), model::run(&case, TICKS));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_job_finishes_and_all_its_time_is_accounted_for(
        policy in policies(ALL.iter().map(|algorithm| algorithm.names[0]).collect()),
        jobs in jobs(),
    ) {
        let (mut in_io, mut ended) = (vec![0; jobs.len()], 0);
        for event in solved(&policy, &jobs) {
            match event {
                Event::IoStarted { esi, ticks, queued, .. } => in_io[esi.0 as usize - 1] += queued + ticks,
                Event::End { esi, figures: it, .. } => {
                    let at = esi.0 as usize - 1;
                    prop_assert_eq!(it.running, jobs[at].cpu_ticks(Scale::Whole));
                    prop_assert_eq!(it.turnaround, it.admission + it.waiting + it.running + in_io[at]);
                    ended += 1;
                }
                _ => {}
            }
        }
        prop_assert_eq!(ended, jobs.len());
    }

    #[test]
    fn times_a_tenth_as_long_give_the_same_ticks(policy in policies(MODELLED.into()), jobs in jobs()) {
        let tenth = |time: &Time| Scale::Tenths.time(Scale::Whole.ticks(*time));
        let small = |job: &Job| Job {
            bursts: job.bursts.iter().map(tenth).collect(),
            arrival: job.arrival.as_ref().map(tenth),
            prediction: if job.prediction == Prediction::Known { Prediction::Known } else { Prediction::First(0.25) },
            ..*job
        };
        let in_tenths = Policy {
            quantum: policy.quantum.iter().map(tenth).collect(),
            boost: tenth(&policy.boost),
            switch_time: tenth(&policy.switch_time),
            scale: Scale::Tenths,
            ..policy
        };
        prop_assert_eq!(solved(&in_tenths, &Vec::from_iter(jobs.iter().map(small))), solved(&policy, &jobs));
    }
}

fn job(arrival: Tick, bursts: &[Tick]) -> Job {
    let bursts = bursts.iter().copied().map(Time::whole).collect();
    Job { bursts, arrival: Some(Time::whole(arrival)), ..Job::default() }
}

#[test]
fn a_tie_names_the_rule_that_broke_it() {
    let rule_at = |tick, name, jobs: &[Job]| {
        let (quantum, boost) = (vec![Time::whole(2)], Time::whole(4));
        let policy = Policy { quantum, boost, ..Policy::new(named(name).unwrap()) };
        solved(&policy, jobs).into_iter().find_map(|event| match event {
            Event::Dispatch(choice) if choice.tick == tick => Some(choice.tie.map(|tie| tie.rule)),
            _ => None,
        })
    };
    let new_first = TieRule::Ties { winner: Group::New, rival: Group::Quantum };
    for (tick, name, jobs, rule) in [
        (0, "FIFO", vec![job(0, &[1]), job(0, &[2])], Some(TieRule::SameGroup(Group::New))),
        (0, "SJF", vec![job(0, &[1]), job(0, &[2])], None),
        (2, "RR", vec![job(0, &[3]), job(1, &[1])], None),
        (2, "RR", vec![job(0, &[3]), job(2, &[1])], Some(new_first)),
        (3, "SJF", vec![job(0, &[3]), job(2, &[1]), job(1, &[1])], Some(TieRule::EnteredEarlier)),
        (2, "SRT", vec![job(0, &[4]), job(1, &[1]), job(1, &[3])], Some(TieRule::DisplacedLast)),
        (4, "MLFQ", vec![job(0, &[9]), job(0, &[9])], Some(TieRule::Boost)),
    ] {
        assert_eq!(rule_at(tick, name, &jobs), Some(rule), "{name} at {tick}");
    }
}

#[test]
fn a_long_wait_is_one_step_however_often_boosts_come() {
    let (quantum, boost) = (vec![Time::whole(1)], Time::whole(2));
    let policy = Policy { quantum, boost, ..Policy::new(named("MLFQ").unwrap()) };
    let events = solved(&policy, &[job(0, &[1, 1_000_000, 1])]);
    assert!(events.len() < 20 && matches!(events.last(), Some(Event::End { tick: 1_000_002, .. })));
}

#[test]
fn an_esi_lost_in_the_middle_of_a_tick_costs_the_other_cpus_nothing() {
    let mut scheduler = Scheduler::new(Policy { cpus: 3, ..Policy::new(ALL[0]) });
    (1..=3).for_each(|id| scheduler.add(EsiId(id), Label::new("job"), Work::Job(job(0, &[5]))));
    let ran = |id| Ran { esi: EsiId(id), line: 1, what: None, verdict: Verdict::Ok };
    assert_eq!(scheduler.next_order(), Some(EsiId(1)));
    scheduler.ran(ran(1));
    // The first has had its statement, and the second has not.
    [1, 2].into_iter().for_each(|id| scheduler.end(EsiId(id), Ending::Lost));
    assert_eq!((scheduler.next_order(), scheduler.clock()), (Some(EsiId(3)), 0));
    scheduler.ran(ran(3));
    let ends = scheduler.events.iter().filter_map(|event| match event {
        Event::End { tick, esi, .. } => Some((esi.0, *tick)),
        _ => None,
    });
    assert_eq!((ends.collect::<Vec<_>>(), scheduler.clock()), (vec![(2, 0), (1, 1)], 1));
}
