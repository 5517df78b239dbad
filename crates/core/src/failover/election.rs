//! Leader election, as Kubernetes does it: how one of several servers comes to be the active one.
//!
//! etcd holds one [`Claim`], which changes only by compare-and-swap.
//!
//! - The *leader* keeps rewriting it.
//! - A *standby* keeps reading it. When it has seen the very same claim for `failover`, it swaps in
//!   its own, with the next term.
//! - The leader counts from when it *sent* its last confirmed rewrite, which is before any standby
//!   can have seen it. And it stops answering a tenth of `failover` sooner still.
//!
//! ```text
//! 0.0 s   A sends a rewrite, which is confirmed. Then A is cut off.
//! 0.1 s   B reads that claim.
//! 1.8 s   A can no longer prove that it leads, and answers nothing.
//! 2.1 s   B has seen no change for 2 s, and begins the next term.
//! ```
//!
//! The clocks need not agree. They need only run at about the same rate. etcd's own leases are not
//! used, because etcd extends them whenever its own leader changes.
//!
//! A leader whose proof has run out is not deposed yet: if a rewrite gets through before a standby's
//! swap does, it carries on in the same term. And one that has stepped down, as when etcd was away
//! for long, does not wait out its own last claim: it knows that no one answers under that.

use redistinto_protocol::Term;
use std::time::Duration;

/// How often a standby reads the claim, and so how soon it sees that the leader has resigned.
const READ_INTERVAL: Duration = Duration::from_millis(100);
const REWRITES_PER_FAILOVER: u32 = 5;

/// A random number that stands for one server in one [`Election`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Candidate(pub u64);

/// Who leads. No two writes of it are equal, so a swap that arrives late finds another and fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub term: Term,
    pub leader: Candidate,
    /// When this write was sent, by the leader's clock. To a standby it is only a number that changes.
    pub sent: Duration,
    /// How long a standby must wait. The leader's setting counts, since its proof rests on it.
    pub failover: Duration,
    /// The leader has stopped, so there is no need to wait.
    pub resigned: bool,
}

/// Each is answered with the claim that etcd holds afterwards, if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Read,
    /// If etcd holds `expected`, write `new`, and in the same transaction the new term's
    /// [first commit number](super::commit::CommitNumber::first).
    TakeOver {
        expected: Option<Claim>,
        new: Claim,
    },
    /// If etcd holds `expected`, write `new`.
    Rewrite {
        expected: Claim,
        new: Claim,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Standby,
    /// With its last confirmed claim.
    Leading(Claim),
    Resigning(Claim),
    Over(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Resigned,
    /// etcd holds another claim than this leader's.
    Deposed,
    /// No rewrite was confirmed for twice `failover`.
    CutOff,
}

/// One server's way from standby to the end of one term. To stand by again, make a new one
/// that comes [`after`](Self::after) it.
/// All times are on one clock of the caller's.
#[derive(Clone, Debug)]
pub struct Election {
    me: Candidate,
    /// Who this server was when it last led. It answers nothing more under that name.
    retired: Option<Candidate>,
    failover: Duration,
    state: State,
    /// What etcd held at its last answer.
    seen: Option<Claim>,
    /// The newest term that it has ever held.
    newest_term: Term,
    /// When a standby may take over, unless the claim changes. Unknown before the first answer.
    vacant_at: Option<Duration>,
    next_request: Duration,
}

impl Claim {
    /// Until then, by the leader's clock, no standby can have replaced this claim.
    pub fn proven_until(&self) -> Duration {
        self.sent + self.failover - self.failover / 10
    }
}

impl Election {
    pub fn new(me: Candidate, failover: Duration) -> Self {
        let (state, newest_term, next_request) = (State::Standby, Term(0), Duration::ZERO);
        let (retired, seen, vacant_at) = (None, None, None);
        Self { me, retired, failover, state, seen, newest_term, vacant_at, next_request }
    }

    /// For a server that was `earlier` in its last term, and has stopped answering for good.
    pub fn after(self, earlier: Option<Candidate>) -> Self {
        Self { retired: earlier, ..self }
    }

    pub fn candidate(&self) -> Candidate {
        self.me
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// Whether this server may answer anyone now.
    pub fn leads(&self, now: Duration) -> bool {
        matches!(self.state, State::Leading(claim) if now < claim.proven_until())
    }

    /// The claim of a leader that may still be answering, as etcd last showed it to this standby.
    pub fn awaited(&self) -> Option<Claim> {
        self.seen.filter(|claim| self.may_be_live(claim))
    }

    fn may_be_live(&self, claim: &Claim) -> bool {
        !claim.resigned && Some(claim.leader) != self.retired
    }

    /// When to send the next request.
    pub fn deadline(&self) -> Duration {
        self.next_request
    }

    /// What to send now, also in place of a request that got no answer. `None` once it is over.
    pub fn request(&self, now: Duration) -> Option<Request> {
        let rewrite = |expected: Claim, resigned| {
            let sent = now.max(expected.sent + Duration::from_nanos(1));
            Request::Rewrite { expected, new: Claim { sent, resigned, ..expected } }
        };
        Some(match self.state {
            State::Standby if self.vacant_at.is_some_and(|at| now >= at) => {
                let (term, failover) = (Term(self.newest_term.0 + 1), self.failover);
                let new = Claim { term, leader: self.me, sent: now, failover, resigned: false };
                Request::TakeOver { expected: self.seen, new }
            }
            State::Standby => Request::Read,
            State::Leading(claim) => rewrite(claim, false),
            State::Resigning(claim) => rewrite(claim, true),
            State::Over(_) => return None,
        })
    }

    /// etcd has answered that it holds `found`. If that is this server's claim, a write of its own
    /// took effect, though perhaps not the last one that it sent.
    pub fn answered(&mut self, now: Duration, found: Option<Claim>) {
        let mine = found.filter(|claim| claim.leader == self.me);
        self.state = match (self.state, mine) {
            (State::Over(_), _) => return,
            (State::Standby, None) => return self.observe(now, found),
            (State::Standby, Some(claim)) => State::Leading(claim),
            // An older claim of its own means that etcd was restored from a backup.
            (State::Leading(last), Some(claim)) if claim.sent >= last.sent => State::Leading(claim),
            (State::Leading(_), _) => State::Over(Ending::Deposed),
            (State::Resigning(_), Some(claim)) if !claim.resigned => State::Resigning(claim),
            (State::Resigning(_), _) => State::Over(Ending::Resigned),
        };
        if let State::Leading(claim) = self.state {
            self.next_request = claim.sent + claim.failover / REWRITES_PER_FAILOVER;
        }
    }

    /// A request has failed or timed out. A leader does not wait for etcd for ever, so that its
    /// callers are turned away and not left in silence.
    pub fn unanswered(&mut self, now: Duration) {
        match self.state {
            State::Leading(claim) if now >= claim.sent + 2 * claim.failover => {
                self.state = State::Over(Ending::CutOff);
            }
            State::Resigning(claim) if now >= claim.sent + claim.failover => {
                self.state = State::Over(Ending::Resigned);
            }
            _ => {}
        }
    }

    /// Lets a standby take over at once. The server must answer nothing from here on.
    pub fn resign(&mut self) {
        self.next_request = Duration::ZERO;
        match self.state {
            State::Standby => self.state = State::Over(Ending::Resigned),
            State::Leading(claim) => self.state = State::Resigning(claim),
            State::Resigning(_) | State::Over(_) => {}
        }
    }

    /// A standby's rule: the wait starts again whenever the claim has changed.
    fn observe(&mut self, now: Duration, found: Option<Claim>) {
        let vacant_at = match self.vacant_at {
            Some(at) if found == self.seen => at,
            // If someone has deleted the claim, its leader may still be answering.
            _ => match found.or(self.seen) {
                Some(claim) if self.may_be_live(&claim) => now + claim.failover,
                _ => now,
            },
        };
        self.newest_term = self.newest_term.max(found.map_or(Term(0), |claim| claim.term));
        (self.seen, self.vacant_at) = (found, Some(vacant_at));
        self.next_request = vacant_at.min(now + READ_INTERVAL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const fn ms(milliseconds: u64) -> Duration {
        Duration::from_millis(milliseconds)
    }

    fn apply(etcd: &mut Option<Claim>, request: Request) -> Option<Claim> {
        match request {
            Request::TakeOver { expected, new } if *etcd == expected => *etcd = Some(new),
            Request::Rewrite { expected, new } if *etcd == Some(expected) => *etcd = Some(new),
            _ => {}
        }
        *etcd
    }

    fn call(etcd: &mut Option<Claim>, server: &mut Election, now: u64) {
        let found = apply(etcd, server.request(ms(now)).unwrap());
        server.answered(ms(now), found);
    }

    /// A leads from time 0, and B has seen that at 100 ms. B's own `failover` is far shorter.
    fn leader_and_standby() -> (Option<Claim>, Election, Election) {
        let (mut a, mut b) =
            (Election::new(Candidate(1), ms(2000)), Election::new(Candidate(2), ms(500)));
        let mut etcd = None;
        call(&mut etcd, &mut a, 0);
        call(&mut etcd, &mut a, 0);
        call(&mut etcd, &mut b, 100);
        (etcd, a, b)
    }

    #[test]
    fn a_silent_leader_stops_answering_before_the_standby_takes_over() {
        let (mut etcd, mut a, mut b) = leader_and_standby();
        assert!(a.leads(ms(1799)) && !a.leads(ms(1800)));
        call(&mut etcd, &mut b, 2099);
        assert_eq!((b.state(), b.deadline()), (State::Standby, ms(2100)));
        call(&mut etcd, &mut b, 2100);
        assert!(b.leads(ms(2100)) && etcd.unwrap().term == Term(2));
        call(&mut etcd, &mut a, 2200);
        assert_eq!(a.state(), State::Over(Ending::Deposed));
    }

    #[test]
    fn a_rewrite_whose_answer_was_lost_counts_from_its_own_sending() {
        let (mut etcd, mut a, _) = leader_and_standby();
        apply(&mut etcd, a.request(ms(400)).unwrap());
        call(&mut etcd, &mut a, 900);
        assert!(a.leads(ms(2199)) && !a.leads(ms(2200)));
    }

    #[test]
    fn a_leader_without_proof_carries_on_if_it_is_first_and_gives_up_in_the_end() {
        let (mut etcd, mut a, mut b) = leader_and_standby();
        a.unanswered(ms(3000));
        call(&mut etcd, &mut a, 3000);
        call(&mut etcd, &mut b, 3000);
        assert!(a.leads(ms(3000)) && b.state() == State::Standby);
        a.unanswered(ms(7000));
        assert_eq!(a.state(), State::Over(Ending::CutOff));
    }

    #[test]
    fn a_server_that_has_stepped_down_waits_out_any_claim_but_its_own() {
        let (mut etcd, mut a, mut b) = leader_and_standby();
        let late = a.request(ms(400)).unwrap();
        a.unanswered(ms(4000));
        let again = || Election::new(Candidate(3), ms(2000)).after(Some(a.candidate()));
        let (mut first, mut second) = (again(), again());
        apply(&mut etcd, late);
        call(&mut etcd, &mut b, 9000);
        call(&mut etcd, &mut first, 9000);
        assert_eq!((first.deadline(), b.deadline()), (ms(9000), ms(9100)));
        assert!(matches!(first.request(ms(9000)), Some(Request::TakeOver { .. })));

        call(&mut etcd, &mut b, 11_000);
        call(&mut etcd, &mut second, 11_000);
        assert!(b.leads(ms(11_000)) && second.request(ms(11_499)) == Some(Request::Read));
    }

    #[test]
    fn a_resignation_is_not_waited_out_and_a_late_rewrite_cannot_undo_it() {
        let (mut etcd, mut a, mut b) = leader_and_standby();
        let late = a.request(ms(400)).unwrap();
        a.resign();
        assert!(!a.leads(ms(410)));
        call(&mut etcd, &mut a, 410);
        apply(&mut etcd, late);
        call(&mut etcd, &mut b, 420);
        call(&mut etcd, &mut b, 420);
        assert!(b.leads(ms(420)));
    }

    #[test]
    fn a_deleted_claim_is_waited_out_and_its_term_is_not_used_again() {
        let (_, _, mut b) = leader_and_standby();
        let mut etcd = None;
        call(&mut etcd, &mut b, 200);
        call(&mut etcd, &mut b, 2199);
        assert_eq!(etcd, None);
        call(&mut etcd, &mut b, 2200);
        assert_eq!(etcd.unwrap().term, Term(2));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn two_never_lead_at_once_whatever_is_lost_or_late(
            steps in prop::collection::vec((0..3usize, 0..8u8, 0..300u64, any::<prop::sample::Index>()), 0..300)
        ) {
            let mut candidates = (0..).map(|id| Election::new(Candidate(id), ms(500 + id % 3 * 500)));
            let mut servers: Vec<_> = candidates.by_ref().take(3).collect();
            let (mut etcd, mut now, mut sent) = (None, ms(0), Vec::new());
            let mut answers = [None; 3];
            for (who, action, pause, pick) in steps {
                now += ms(pause);
                let server = &mut servers[who];
                match (action, server.request(now)) {
                    (_, None) => {
                        let next = candidates.next().unwrap().after(Some(server.candidate()));
                        (*server, answers[who]) = (next, None);
                    }
                    (0..3, Some(request)) => {
                        sent.push(request);
                        answers[who] = Some(apply(&mut etcd, request));
                    }
                    (3, Some(request)) => {
                        sent.push(request);
                        server.unanswered(now);
                    }
                    (4, _) if !sent.is_empty() => _ = apply(&mut etcd, *pick.get(&sent)),
                    (5, _) if pause < 30 => server.resign(),
                    _ => answers[who].take().into_iter().for_each(|found| server.answered(now, found)),
                }
                prop_assert!(servers.iter().filter(|server| server.leads(now)).count() <= 1);
            }
        }
    }
}
