//! Leases: how a token comes back from a holder that has died, without there ever being two holders.
//!
//! The coordinator cannot tell a dead client from one that is cut off. So a grant lasts only while
//! the client keeps *renewing* it, and both sides count the time:
//!
//! - The coordinator keeps the token in place for a whole lease after it last *heard* the client.
//! - The client counts from when it *sent* the last renewal that was answered, which is earlier. And
//!   it gives up a fifth of a lease sooner still.
//!
//! ```text
//!  0.0 s   The client sends a renewal. The lease is 10 s.
//!  0.1 s   The coordinator hears it, and answers. Then the client is cut off.
//!  8.0 s   The client gives up, and stops its work.
//! 10.1 s   The coordinator hands the token on.
//! ```
//!
//! So the client learns of a loss, and has time to stop its work, before the token can move. The two
//! clocks need not agree. They need only run at about the same rate.

use std::time::Duration;

/// All times are on one clock of the caller's.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    length: Duration,
    /// When the last answered renewal was sent.
    confirmed: Duration,
    last_sent: Duration,
    expiry: Duration,
    held_until: Duration,
}

impl Lease {
    /// A session holds nothing yet when it is welcomed, so the lease can start then.
    pub fn new(length: Duration, now: Duration) -> Self {
        let mut lease =
            Self { length, confirmed: now, last_sent: now, expiry: now, held_until: now };
        lease.extend();
        lease
    }

    pub fn length(&self) -> Duration {
        self.length
    }

    /// A restarted coordinator may have another length. A longer one counts from the next answered
    /// renewal. A shorter one counts at once, because a new grant is kept for no longer.
    pub fn set_length(&mut self, length: Duration, now: Duration) {
        let from_now = Self::new(length, now);
        self.length = length;
        self.expiry = self.expiry.min(from_now.expiry);
        self.held_until = self.held_until.min(from_now.held_until);
    }

    /// When the client must treat every token as lost, unless a renewal is answered first.
    pub fn expiry(&self) -> Duration {
        self.expiry
    }

    /// Until then the coordinator moves no token whose revocation has not been heard of yet.
    ///
    /// It answered the last confirmed renewal before it sent any such revocation, and both a
    /// revocation and a silence leave the token in place for a whole lease. A hundredth of the
    /// lease is left out, because the coordinator's clock may run faster than this one.
    pub fn held_until(&self) -> Duration {
        self.held_until
    }

    /// When the last answered renewal was sent. Any news that follows that answer is younger.
    pub fn confirmed(&self) -> Duration {
        self.confirmed
    }

    /// Five times a lease, and at least every `longest_interval`.
    pub fn next_renewal(&self, longest_interval: Duration) -> Duration {
        self.last_sent + longest_interval.min(self.length / 5)
    }

    /// The number of a renewal is its time of sending, so nothing needs to be remembered about it.
    pub fn renew(&mut self, now: Duration) -> u64 {
        self.last_sent = now.max(self.last_sent + Duration::from_nanos(1));
        self.last_sent.as_nanos() as u64
    }

    pub fn renewed(&mut self, number: u64) {
        self.confirmed = Duration::from_nanos(number).clamp(self.confirmed, self.last_sent);
        self.extend();
    }

    fn extend(&mut self) {
        let end = self.confirmed + self.length;
        self.expiry = self.expiry.max(end - self.length / 5);
        self.held_until = self.held_until.max(end - self.length / 100);
    }

    /// Whether the renewal with this number, or a later one, has been answered.
    pub fn has_confirmed(&self, number: u64) -> bool {
        self.confirmed >= Duration::from_nanos(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_counts_from_the_sending_of_the_last_answered_renewal() {
        let second = Duration::from_secs;
        let mut lease = Lease::new(second(10), second(0));
        let first = lease.renew(second(2));
        lease.renew(second(4));
        assert_eq!((lease.expiry(), lease.next_renewal(Duration::MAX)), (second(8), second(6)));
        lease.renewed(first);
        assert_eq!(lease.expiry(), second(10));

        lease.set_length(second(20), second(5));
        assert_eq!(lease.expiry(), second(10), "a longer lease waits for a renewal");
        lease.set_length(second(5), second(5));
        assert_eq!(lease.expiry(), second(9), "a shorter one does not");
    }
}
