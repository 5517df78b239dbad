//! Who was on each CPU and when: the form in which a run and an answer are compared.

use redistinto_protocol::event::Event;
use redistinto_protocol::{EsiId, Group, Scale, Tick, Time};
use std::collections::HashMap;

/// Every order in which the three groups can enter the ready queue.
pub const TIE_ORDERS: [[Group; 3]; 6] = {
    use Group::{Io, New, Quantum};
    [
        [Io, New, Quantum],
        [Quantum, Io, New],
        [Quantum, New, Io],
        [Io, Quantum, New],
        [New, Io, Quantum],
        [New, Quantum, Io],
    ]
};

/// What a CPU does. `W` names a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot<W> {
    Idle,
    Switch,
    Runs(W),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn<W> {
    pub from: Time,
    pub to: Time,
    pub slot: Slot<W>,
}

/// One CPU's turns, in order. It is idle between them and after the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row<W>(pub Vec<Turn<W>>);

impl<W: Copy + PartialEq> Row<W> {
    /// Adds a turn after the others, and joins it to the last if it continues that.
    pub fn push(&mut self, turn: Turn<W>) {
        match self.0.last_mut() {
            _ if turn.slot == Slot::Idle => {}
            Some(last) if (last.slot, last.to) == (turn.slot, turn.from) => last.to = turn.to,
            _ => self.0.push(turn),
        }
    }

    pub fn turn_at(&self, time: Time) -> Option<&Turn<W>> {
        self.0.get(self.0.partition_point(|turn| turn.to <= time)).filter(|turn| turn.from <= time)
    }

    pub fn at(&self, time: Time) -> Slot<W> {
        self.turn_at(time).map_or(Slot::Idle, |turn| turn.slot)
    }

    pub fn end(&self) -> Time {
        self.0.last().map_or(Time::ZERO, |turn| turn.to)
    }

    /// The times at which a turn begins or ends.
    pub fn changes(&self) -> impl Iterator<Item = Time> {
        self.0.iter().flat_map(|turn| [turn.from, turn.to])
    }

    /// The jobs in the order in which they run.
    pub fn jobs(&self) -> impl Iterator<Item = W> {
        self.0.iter().filter_map(|turn| match turn.slot {
            Slot::Runs(job) => Some(job),
            Slot::Idle | Slot::Switch => None,
        })
    }
}

/// A row for each CPU of a run.
pub fn rows(events: &[Event], cpus: usize, scale: Scale) -> Vec<Row<EsiId>> {
    let (mut rows, mut cpu_of) = (vec![Row(Vec::new()); cpus], HashMap::new());
    let turn = |from: Tick, ticks, slot| Turn {
        from: scale.time(from),
        to: scale.time(from + ticks),
        slot,
    };
    for event in events {
        match *event {
            Event::Dispatch(ref choice) => {
                let cpu = choice.cpu.unwrap_or(1) - 1;
                cpu_of.insert(choice.winner.esi, cpu);
                if let Some(ticks @ 1..) = choice.switch {
                    rows[cpu].push(turn(choice.tick, ticks, Slot::Switch));
                }
            }
            Event::Statement { tick, esi, .. } => {
                rows[cpu_of[&esi]].push(turn(tick, 1, Slot::Runs(esi)));
            }
            Event::Ready { esi, .. } => _ = cpu_of.remove(&esi),
            // A `kill` or a `block` cuts a switch short.
            Event::End { tick, esi, .. } | Event::Blocked { tick, esi, .. } => {
                if let Some(last) = cpu_of.remove(&esi).and_then(|cpu| rows[cpu].0.last_mut()) {
                    last.to = last.to.min(scale.time(tick));
                }
            }
            _ => {}
        }
    }
    rows
}
