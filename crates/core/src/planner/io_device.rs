//! The I/O of textbook exercises: one device that serves jobs in the order in which they came, or
//! as many devices as there are jobs.

use redistinto_protocol::event::Event;
use redistinto_protocol::{EsiId, IoMode, Tick};
use std::collections::BTreeMap;

/// Counts the bursts in the order in which they came.
type Ticket = u64;

struct Burst {
    ticket: Ticket,
    ticks: Tick,
    /// When it came.
    since: Tick,
    /// When it ends, once it has begun.
    until: Option<Tick>,
}

pub struct IoDevice {
    mode: IoMode,
    last_ticket: Ticket,
    bursts: BTreeMap<EsiId, Burst>,
    queue: BTreeMap<Ticket, EsiId>,
    /// By the time at which they end.
    serving: BTreeMap<(Tick, Ticket), EsiId>,
}

impl IoDevice {
    pub fn new(mode: IoMode) -> Self {
        let (last_ticket, bursts, queue, serving) = Default::default();
        Self { mode, last_ticket, bursts, queue, serving }
    }

    /// Returns the event for its start, unless it has to queue.
    pub fn push(&mut self, esi: EsiId, ticks: Tick, now: Tick) -> Option<Event> {
        self.last_ticket += 1;
        self.bursts.insert(esi, Burst { ticket: self.last_ticket, ticks, since: now, until: None });
        self.queue.insert(self.last_ticket, esi);
        self.start_next(now)
    }

    /// Takes a job off the device, done or not. Returns the event for the start of the next one.
    pub fn remove(&mut self, esi: EsiId, now: Tick) -> Option<Event> {
        let Burst { ticket, until, .. } = self.bursts.remove(&esi)?;
        match until {
            Some(until) => self.serving.remove(&(until, ticket)),
            None => self.queue.remove(&ticket),
        };
        self.start_next(now)
    }

    /// Who is done next, and when. Of those done together, it is the one that began first.
    pub fn next_done(&self) -> Option<(Tick, EsiId)> {
        self.serving.first_key_value().map(|(&(until, _), &esi)| (until, esi))
    }

    /// When this job is done, if its burst has begun.
    pub fn done_at(&self, esi: EsiId) -> Option<Tick> {
        self.bursts.get(&esi)?.until
    }

    fn start_next(&mut self, now: Tick) -> Option<Event> {
        if self.mode == IoMode::Queue && !self.serving.is_empty() {
            return None;
        }
        let (ticket, esi) = self.queue.pop_first()?;
        let burst = self.bursts.get_mut(&esi)?;
        burst.until = Some(now + burst.ticks);
        self.serving.insert((now + burst.ticks, ticket), esi);
        Some(Event::IoStarted { tick: now, esi, ticks: burst.ticks, queued: now - burst.since })
    }
}
