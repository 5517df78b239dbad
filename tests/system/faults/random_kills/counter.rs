//! Checks a counter that many clients add to: no confirmed addition is lost, and none counts twice.

use redistinto_client::{Error, FailureKind};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

pub const COUNTER: &str = "counter";

#[derive(Default)]
pub struct Counter {
    pub confirmed: AtomicU64,
    /// The additions that are confirmed, under way, or of unknown outcome.
    possible: AtomicU64,
    results: Mutex<BTreeSet<u64>>,
}

pub fn number(value: Option<&str>) -> u64 {
    value.map_or(0, |value| value.parse().unwrap())
}

impl Counter {
    /// Checks what `add` returns, which is the count after its addition.
    pub fn add(&self, add: impl FnOnce() -> Result<Option<String>, Error>) -> Result<(), Error> {
        let earlier = self.results.lock().unwrap().last().copied().unwrap_or(0);
        self.possible.fetch_add(1, SeqCst);
        let count = add().inspect_err(|error| {
            if !matches!(error, Error::Failed(why) if why.kind == FailureKind::OutcomeUnknown) {
                self.possible.fetch_sub(1, SeqCst);
            }
        })?;
        let count = number(count.as_deref());
        let is_new = self.results.lock().unwrap().insert(count);
        assert!(is_new && count > earlier, "an addition was lost: {count} came after {earlier}");
        assert!(count <= self.possible.load(SeqCst), "an addition counted twice: it is at {count}");
        self.confirmed.fetch_add(1, SeqCst);
        Ok(())
    }
}
