//! Records what was written and what was confirmed, and checks each read against that.
//!
//! The writes to a key are numbered in the order of its token, and a value is made from its key and
//! number. So a torn, mixed or invented value can be recognised from the value alone.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub struct Checker(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    keys: BTreeMap<String, History>,
    fences: HashSet<u64>,
    highest_fence: u64,
    reads: u64,
}

#[derive(Clone, Copy, Default)]
struct History {
    issued: u64,
    confirmed: u64,
}

/// Mostly small, and now and then large enough to force evictions and checkpoints.
fn value(key: &str, number: u64) -> String {
    let repeats = if number.is_multiple_of(13) { 8000 } else { 1 + number * 37 % 400 };
    format!("{number}:{key};").repeat(repeats as usize)
}

impl Checker {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().expect("an earlier check failed")
    }

    pub fn keys(&self) -> Vec<String> {
        self.seen().keys.keys().cloned().collect()
    }

    /// The next write of a key: its number and its value.
    pub fn issue(&self, key: &str) -> (u64, String) {
        let mut seen = self.seen();
        let history = seen.keys.entry(key.into()).or_default();
        history.issued += 1;
        (history.issued, value(key, history.issued))
    }

    pub fn confirm(&self, key: &str, number: u64) {
        let mut seen = self.seen();
        let history = seen.keys.entry(key.into()).or_default();
        history.confirmed = history.confirmed.max(number);
    }

    /// Checks that a read finds the last write confirmed before it began, or a later one.
    pub fn read<E>(
        &self,
        key: &str,
        read: impl FnOnce() -> Result<Option<String>, E>,
    ) -> Result<(u64, Option<String>), E> {
        let history = || self.seen().keys.get(key).copied().unwrap_or_default();
        let confirmed = history().confirmed;
        let found = read()?;
        let number = found.as_deref().map_or(0, |found| {
            let number = found.split(':').next().and_then(|number| number.parse().ok());
            let written = |&n: &u64| n <= history().issued && found == value(key, n);
            number.filter(written).unwrap_or_else(|| panic!("{key}: no one wrote {found:.80}"))
        });
        assert!(
            number >= confirmed,
            "{key}: write {confirmed} was confirmed, but {number} was read"
        );
        self.seen().reads += 1;
        Ok((number, found))
    }

    /// Checks that a grant's fencing number is new, and above all that were known before it.
    pub fn grant<G, E>(
        &self,
        lock: impl FnOnce() -> Result<G, E>,
        fence: impl FnOnce(&G) -> u64,
    ) -> Result<G, E> {
        let earlier = self.seen().highest_fence;
        let guard = lock()?;
        let (fence, mut seen) = (fence(&guard), self.seen());
        assert!(fence > earlier && seen.fences.insert(fence), "fence {fence} after {earlier}");
        seen.highest_fence = seen.highest_fence.max(fence);
        Ok(guard)
    }

    pub fn summary(&self) -> String {
        let seen = self.seen();
        format!("{} reads and {} fencing numbers checked", seen.reads, seen.fences.len())
    }
}
