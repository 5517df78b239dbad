//! From events to bars.

use super::layout::bars;
use crate::timeline::State::{self, Blocked, Io, QueuedForIo, Ready};
use crate::timeline::Timeline;
use redistinto_protocol::console::{EsiState, EsiView, Processes};
use redistinto_protocol::event::{
    Candidate, Choice, Ending, Event, Figures, Reason, Standing, Wait,
};
use redistinto_protocol::{AlgorithmInfo, Criterion, EsiId, Label, Scale, Tick};
use strum::IntoEnumIterator;

fn fifo() -> AlgorithmInfo {
    AlgorithmInfo { name: "FIFO".into(), criterion: Criterion::FirstToEnter }
}

fn ready(esi: u64, tick: Tick) -> Event {
    Event::Ready {
        tick,
        esi: EsiId(esi),
        reason: Reason::Woken,
        estimate: 1.0,
        averaged: None,
        standing: Standing::default(),
    }
}

fn runs(esi: u64, tick: Tick) -> Event {
    let winner = Candidate {
        esi: EsiId(esi),
        estimate: 1.0,
        remaining: 1.0,
        waited: 0,
        ratio: 1.0,
        standing: Standing::default(),
    };
    let (rivals, tie, cpu, switch, preempted) = Default::default();
    Event::Dispatch(Box::new(Choice {
        tick,
        algorithm: fifo(),
        winner,
        rivals,
        ready: 1,
        tie,
        cpu,
        switch,
        preempted,
    }))
}

fn blocks(esi: u64, tick: Tick, on: Wait) -> Event {
    Event::Blocked { tick, esi: EsiId(esi), on }
}

fn killed(esi: u64, tick: Tick) -> Event {
    let (esi, name) = (EsiId(esi), Label::new("job"));
    Event::End { tick, esi, name, ending: Ending::Killed, figures: Figures::default() }
}

fn record(events: impl IntoIterator<Item = Event>) -> Timeline {
    let mut run = Timeline::default();
    events.into_iter().for_each(|event| run.record(&event));
    run
}

fn drawn(run: &Timeline, esi: u64) -> Vec<(Tick, Tick, State)> {
    let bars = bars(&run.lanes[&EsiId(esi)], run.clock, 1).into_iter();
    bars.map(|bar| (bar.from, bar.to, bar.other.unwrap_or(State::Running))).collect()
}

#[test]
fn a_lane_that_keeps_changing_stays_small_and_true() {
    let wait = Wait::Token("k".parse().unwrap());
    let stops = |tick| if tick < 500_000 { ready(1, tick) } else { blocks(1, tick, wait.clone()) };
    let mut run = Timeline::default();
    for tick in (0..1_000_000).step_by(4) {
        [runs(1, tick), stops(tick + 1)].iter().for_each(|event| run.record(event));
        assert!(run.lanes[&EsiId(1)].past.len() <= 4096);
    }
    let lane = &run.lanes[&EsiId(1)];
    let totals: Vec<_> = State::iter().map(|state| lane.ticks(state, 1_000_000)).collect();
    assert_eq!(totals, [250_000, 0, 375_000, 375_000, 0, 0, 0]);
    for (column, bar) in bars(lane, 1_000_000, 10_000).into_iter().enumerate() {
        assert!((bar.running - 0.25).abs() < 0.001, "{bar:?}");
        assert_eq!(bar.other, Some(if column < 50 { Ready } else { Blocked }));
    }
}

#[test]
fn a_single_tick_shows_at_any_scale() {
    let run = record([runs(1, 1_500), killed(1, 1_501)]);
    let running = bars(&run.lanes[&EsiId(1)], 2_500, 1_000).into_iter().map(|bar| bar.running);
    assert_eq!(running.collect::<Vec<_>>(), [0.0, 0.001, 0.0]);
}

#[test]
fn a_job_is_queued_until_its_io_starts() {
    let starts =
        |esi, tick| Event::IoStarted { tick, esi: EsiId(esi), ticks: 6, queued: tick - esi };
    let events = (1..=4).map(|esi| blocks(esi, esi, Wait::Io(6)));
    let idle = Event::Idle { tick: 7, ticks: 2, switching: false };
    let run = record(events.chain([starts(1, 1), killed(2, 5), starts(3, 7), ready(1, 7), idle]));
    assert_eq!(drawn(&run, 1), [(1, 7, Io), (7, 9, Ready)]);
    assert_eq!(drawn(&run, 2), [(2, 5, QueuedForIo)]);
    assert_eq!(drawn(&run, 3), [(3, 7, QueuedForIo), (7, 9, Io)]);
    assert_eq!(drawn(&run, 4), [(4, 9, QueuedForIo)]);
}

#[test]
fn trimming_forgets_the_oldest_bars_and_says_where_it_starts() {
    let mut run = record((0..=3_000).map(|tick| ready(1, tick)));
    run.keep_last(2048);
    assert_eq!(drawn(&run, 1).len(), 2048);
    assert_eq!([run.since, Some(drawn(&run, 1)[0].0)], [Some(3_000 - 2048); 2]);
}

#[test]
fn trimming_forgets_the_esis_that_ended_long_ago() {
    // Every other one ends in the tick in which it arrived, and so has no bar.
    let events = (0..100).flat_map(|n| [ready(n, n), killed(n, n + n % 2)]);
    let mut run = record(events);
    run.keep_last(8);
    assert_eq!(run.lanes.len(), 8);
}

#[test]
fn an_esi_older_than_the_known_past_gets_a_bar_across_it() {
    let mut run = record([blocks(1, 70, Wait::Io(1))]);
    let old = |(esi, state)| {
        let (esi, name) = (EsiId(esi), Label::new("old"));
        let until = matches!(state, EsiState::Blocked(_)).then_some(99);
        let (waited, standing, cpu, tokens) = Default::default();
        EsiView {
            esi,
            name,
            state,
            estimate: 5.0,
            remaining: 5.0,
            waited,
            standing,
            cpu,
            until,
            tokens,
        }
    };
    let esis = [(2, EsiState::Ready(0)), (3, EsiState::Blocked(Wait::Io(99)))].map(old).into();
    run.catch_up(&Processes {
        tick: 90,
        algorithm: fifo(),
        cpus: 1,
        scale: Scale::Whole,
        paused: true,
        esis,
    });
    let expected = [QueuedForIo, Ready, Io].map(|state| [(70, 90, state)]);
    assert_eq!([1, 2, 3].map(|esi| drawn(&run, esi)), expected);
}
