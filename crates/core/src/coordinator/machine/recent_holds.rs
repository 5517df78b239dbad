//! Lock clients' latest grants and releases, for the live page.
//!
//! The page asks for them, and they are not sent as events, because there can be tens of thousands
//! in a second.

use redistinto_protocol::console::{Answer, HoldChange};
use std::collections::VecDeque;

const KEPT: usize = 32;

#[derive(Default)]
pub(super) struct RecentHolds {
    latest: VecDeque<HoldChange>,
    total: u64,
}

impl RecentHolds {
    pub fn push(&mut self, change: HoldChange) {
        if self.latest.len() == KEPT {
            self.latest.pop_front();
        }
        self.latest.push_back(change);
        self.total += 1;
    }

    pub fn answer(&self) -> Answer {
        Answer::Holds(self.latest.iter().cloned().collect(), self.total)
    }
}
