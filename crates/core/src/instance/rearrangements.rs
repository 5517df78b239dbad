//! What evictions and compactions did to the memory. A write evicts, compacts and fills the gap in
//! one go, so without this record no one could see the holes.

use redistinto_protocol::console::Rearrangement;
use std::collections::VecDeque;

const KEPT: usize = 8;

#[derive(Default)]
pub struct Rearrangements {
    pub evictions: u64,
    pub compactions: u64,
    /// Newest first.
    pub latest: VecDeque<Rearrangement>,
}

impl Rearrangements {
    pub fn push(&mut self, rearrangement: Rearrangement) {
        self.evictions += rearrangement.evictions as u64;
        self.compactions += u64::from(rearrangement.compacted);
        self.latest.truncate(KEPT - 1);
        self.latest.push_front(rearrangement);
    }
}
