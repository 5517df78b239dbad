//! The one I/O device of textbook exercises. It serves jobs in the order in which they came.

use redistinto_protocol::{EsiId, Tick};
use std::collections::VecDeque;

#[derive(Default)]
pub struct IoDevice {
    /// Each job with the length of its burst. The first is being served.
    queue: VecDeque<(EsiId, Tick)>,
    /// When the first began.
    since: Tick,
}

impl IoDevice {
    pub fn push(&mut self, esi: EsiId, ticks: Tick, now: Tick) {
        if self.queue.is_empty() {
            self.since = now;
        }
        self.queue.push_back((esi, ticks));
    }

    /// Who is done next, and when.
    pub fn next_done(&self) -> Option<(Tick, EsiId)> {
        self.queue.front().map(|&(esi, ticks)| (self.since + ticks, esi))
    }

    /// Takes a job off the device, done or not. The next one starts `now`.
    pub fn remove(&mut self, esi: EsiId, now: Tick) {
        let Some(at) = self.queue.iter().position(|(other, _)| *other == esi) else { return };
        self.queue.remove(at);
        if at == 0 {
            self.since = now;
        }
    }
}
