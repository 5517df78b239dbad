//! Guarded commits: why neither a deposed leader nor a transaction that arrives late can write.
//!
//! Beside its records a leader keeps a [`CommitNumber`] in etcd. Every transaction compares that
//! number and raises it, and a new leader replaces it as it takes over.
//!
//! ```text
//! A sends "if 7: x = 1, and 8". No answer comes, so it sends the same again.
//! One copy takes effect. The other finds 8, which tells A that the write is done.
//! A sends "if 8: x = 2, and 9". A third copy of the first arrives now, finds 9, and does nothing.
//! ```
//!
//! Finding the next number proves that this very transaction took effect, because no other is ever
//! sent with that number. So a leader that stops waiting for an answer must end its term.
//!
//! etcd bounds a transaction. A larger commit is cut into parts, which go one at a time and in
//! order. A failover between two parts leaves a prefix of the changes, so the caller lists them in
//! an order of which every prefix is safe, and confirms nothing before the last part.

use super::election::{Candidate, Claim};
use redistinto_protocol::Term;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitNumber {
    pub term: Term,
    /// Keeps two leaders apart even if someone deletes the claim, so that a term is used twice.
    pub leader: Candidate,
    pub number: u64,
}

impl CommitNumber {
    /// What the transaction that begins a term writes.
    pub fn first(claim: &Claim) -> Self {
        Self { term: claim.term, leader: claim.leader, number: 0 }
    }

    fn next(self) -> Self {
        Self { number: self.number + 1, ..self }
    }
}

/// The most that one transaction may carry.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub changes: usize,
    pub bytes: usize,
}

impl Limits {
    /// etcd's defaults of 128 operations and 1.5 MiB, less room for the commit number and framing.
    pub const ETCD: Self = Self { changes: 127, bytes: 1400 << 10 };
}

/// If etcd holds `expected`, write `changes` and `next`. It is answered with the commit number
/// that etcd holds afterwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction<N, V> {
    pub expected: CommitNumber,
    pub next: CommitNumber,
    /// etcd refuses a transaction that names a key twice, so each name has only its last change.
    pub changes: BTreeMap<N, V>,
}

/// Another server has taken over. The transaction may have taken effect before that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deposed;

/// The writes of one term. `N` is a record's name, and `V` what is done to it.
#[derive(Clone, Debug)]
pub struct Committer<N, V> {
    limits: Limits,
    /// The number that etcd will hold once all of `unconfirmed` has taken effect.
    last: CommitNumber,
    unconfirmed: VecDeque<Transaction<N, V>>,
}

impl<N: Ord, V> Committer<N, V> {
    pub fn new(claim: &Claim, limits: Limits) -> Self {
        Self { limits, last: CommitNumber::first(claim), unconfirmed: VecDeque::new() }
    }

    /// Queues a commit. `size` gives the bytes that a change takes in a transaction.
    pub fn begin(
        &mut self,
        changes: impl IntoIterator<Item = (N, V)>,
        size: impl Fn(&N, &V) -> usize,
    ) {
        let (mut part, mut bytes) = (BTreeMap::new(), 0);
        for (name, change) in changes {
            let more = size(&name, &change);
            if part.len() == self.limits.changes || bytes + more > self.limits.bytes {
                self.queue(std::mem::take(&mut part));
                bytes = 0;
            }
            bytes += more;
            part.insert(name, change);
        }
        self.queue(part);
    }

    /// What to send, unchanged until it is answered. `None` once every commit is durable.
    pub fn request(&self) -> Option<&Transaction<N, V>> {
        self.unconfirmed.front()
    }

    /// etcd has answered that request, and holds `found`.
    pub fn answered(&mut self, found: Option<CommitNumber>) -> Result<(), Deposed> {
        self.unconfirmed.pop_front_if(|sent| found == Some(sent.next)).map(drop).ok_or(Deposed)
    }

    fn queue(&mut self, changes: BTreeMap<N, V>) {
        if !changes.is_empty() {
            let expected = self.last;
            self.last = expected.next();
            self.unconfirmed.push_back(Transaction { expected, next: self.last, changes });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::time::Duration;

    /// A record is a number, which is also its size.
    struct Etcd(CommitNumber, BTreeMap<u8, usize>);

    impl Etcd {
        fn apply(&mut self, transaction: &Transaction<u8, usize>) -> Option<CommitNumber> {
            if self.0 == transaction.expected {
                self.0 = transaction.next;
                self.1.extend(&transaction.changes);
            }
            Some(self.0)
        }
    }

    fn claim(term: u64) -> Claim {
        let (sent, failover) = (Duration::ZERO, Duration::ZERO);
        Claim { term: Term(term), leader: Candidate(term), sent, failover, resigned: false }
    }

    #[test]
    fn a_deposed_leader_writes_nothing() {
        let mut old = Committer::new(&claim(1), Limits::ETCD);
        let mut etcd = Etcd(CommitNumber::first(&claim(2)), BTreeMap::new());
        old.begin([(1, 1)], |_, size| *size);
        let found = etcd.apply(old.request().unwrap());
        assert_eq!((old.answered(found), etcd.1.len()), (Err(Deposed), 0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn parts_fit_and_leave_a_prefix_however_often_they_arrive(
            changes in prop::collection::vec((0..6u8, 0..=10usize), 0..40)
        ) {
            let mut committer = Committer::new(&claim(1), Limits { changes: 3, bytes: 10 });
            let mut etcd = Etcd(CommitNumber::first(&claim(1)), BTreeMap::new());
            let after = |count| changes[..count].iter().copied().collect::<BTreeMap<_, _>>();
            committer.begin(changes.clone(), |_, size| *size);
            let mut sent = Vec::new();
            while let Some(part) = committer.request().cloned() {
                prop_assert!(part.changes.len() <= 3 && part.changes.values().sum::<usize>() <= 10);
                // Its first answer is lost, and then every part so far arrives again, the oldest last.
                etcd.apply(&part);
                sent.push(part);
                let found = sent.iter().rev().map(|copy| etcd.apply(copy)).last().flatten();
                prop_assert_eq!(committer.answered(found), Ok(()));
                prop_assert!((0..=changes.len()).any(|count| after(count) == etcd.1));
            }
            prop_assert_eq!(etcd.1, after(changes.len()));
        }
    }
}
