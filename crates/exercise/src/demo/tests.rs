use super::model::{Id, Message, Plan, Run, State};
use super::play::{LEASE_S, MAX_HOLD_S, PROCESSES, run};
use std::collections::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

fn plan(processes: usize, seed: u64) -> Plan {
    Plan { processes, seed, limited: true, toggles: Vec::new() }
}

/// The steps at which a message of this kind travels, and for whom.
fn sent(run: &Run, kind: Message) -> Vec<(usize, Id)> {
    let messages = run.steps.iter().enumerate().filter_map(|(at, step)| Some((at, step.message?)));
    messages.filter(|(_, message)| message.0 == kind).map(|(at, (_, id))| (at, id)).collect()
}

fn ids(run: &Run, kind: Message) -> Vec<Id> {
    sent(run, kind).into_iter().map(|(_, id)| id).collect()
}

#[test]
fn each_process_enters_in_its_turn_for_three_messages() {
    let mut orders = HashSet::new();
    for (processes, seed) in PROCESSES.flat_map(|n| (0..60).map(move |seed| (n, seed))) {
        let run = run(&plan(processes, seed)).unwrap();
        for kind in [Message::Request, Message::Grant, Message::Release] {
            assert_eq!(ids(&run, kind), run.order, "{kind:?}, seed {seed}");
        }
        assert_eq!(run.steps.len(), 3 * processes + 2);
        assert!(run.steps.iter().any(|step| step.queue.len() > 1), "no queue to look at");
        orders.insert(run.order);
    }
    assert_eq!(orders.iter().filter(|order| order.len() == 3).count(), 6);
}

#[test]
fn the_longest_hold_and_then_the_lease_end_a_hang() {
    let order = run(&plan(4, 1)).unwrap().order;
    let run = run(&Plan { toggles: vec![(0, order[0])], ..plan(4, 1) }).unwrap();
    let revoked = 1 + MAX_HOLD_S as usize;
    assert_eq!(sent(&run, Message::Revoke), [(revoked, order[0])]);
    let taken = &run.steps[revoked + LEASE_S as usize];
    assert_eq!((taken.holder, taken.states[order[0] - 1]), (None, State::Lost));
    assert_eq!(taken.queue, order[1..]);
    assert_eq!(ids(&run, Message::Release), order[1..]);
}

#[test]
fn with_no_longest_hold_everyone_waits_until_the_holder_lets_go() {
    let order = run(&plan(5, 2)).unwrap().order;
    let mut plan = Plan { limited: false, toggles: vec![(0, order[0])], ..plan(5, 2) };
    let stuck = run(&plan).unwrap().steps;
    let last = stuck.last().unwrap();
    assert_eq!((last.holder, &last.queue[..]), (Some(order[0]), &order[1..]));
    assert!(last.caption.contains("4 processes wait, forever"), "{}", last.caption);

    plan.toggles.push((stuck.len() - 1, order[0]));
    assert_eq!(ids(&run(&plan).unwrap(), Message::Release), order);
}

#[test]
fn a_toggle_changes_no_past_step_and_never_lets_two_in() {
    for seed in 0..200 {
        let mut plan = Plan { limited: seed % 4 > 0, ..plan(3 + seed as usize % 6, seed) };
        let (mut before, mut at) = (run(&plan).unwrap().steps, 0);
        for toggle in 0..12 {
            let draw = xxh3_64_with_seed(&[toggle], seed) as usize;
            at = (at + draw % 5).min(before.len() - 1);
            plan.toggles.push((at, 1 + draw / 5 % plan.processes));
            let after = run(&plan).unwrap().steps;
            assert_eq!(after[..=at], before[..=at], "{plan:?}");
            for step in &after {
                let inside = (1..).zip(&step.states).filter(|(_, state)| {
                    matches!(state, State::Working | State::Hanging | State::Revoked)
                });
                let inside: Vec<Id> = inside.map(|(id, _)| id).collect();
                assert_eq!(inside, Vec::from_iter(step.holder), "{plan:?}");
                let waiting = step.states.iter().filter(|state| **state == State::Waiting);
                assert_eq!(waiting.count(), step.queue.len(), "{plan:?}");
            }
            before = after;
        }
    }
}

#[test]
fn a_plan_out_of_range_is_refused() {
    assert_eq!(run(&plan(9, 0)).unwrap_err(), "there are 3 to 8 processes");
    let unknown_process = Plan { toggles: vec![(0, 0)], ..plan(3, 0) };
    assert_eq!(run(&unknown_process).unwrap_err(), "there is no process 0");
}
