//! The clock that leases run on.
//!
//! The coordinator goes on counting while this machine is suspended, so this clock must too.
//! [`std::time::Instant`] and Tokio's timers do not.

use rustix::time::{ClockId, clock_gettime};
use std::time::Duration;

#[cfg(any(target_os = "linux", target_os = "android"))]
const COUNTS_SUSPENSION: ClockId = ClockId::Boottime;
/// On macOS it is this one that goes on during sleep.
#[cfg(not(any(target_os = "linux", target_os = "android")))]
const COUNTS_SUSPENSION: ClockId = ClockId::Monotonic;

/// The time since the machine started.
pub fn now() -> Duration {
    let now = Duration::try_from(clock_gettime(COUNTS_SUSPENSION)).expect("it is not negative");
    #[cfg(test)]
    let now = now + tests::SUSPENDED.get();
    now
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Client, Loss};
    use redistinto_testkit::{Cluster, TIMEOUT};
    use std::cell::Cell;
    use std::process::Command;

    thread_local! {
        /// Added to this thread's clock, but not to Tokio's, just as a suspension would be.
        pub static SUSPENDED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    }

    #[tokio::test]
    async fn a_holder_that_resumes_past_its_lease_is_woken_with_the_loss() {
        let cluster = Cluster::start(&["--lease-s", "3600"]);
        let client = Client::connect(&cluster.address).await.unwrap();
        let guard = client.lock("k").await.unwrap();
        // No message or renewal is due for minutes, so only the client's own check can wake this.
        let holder = tokio::spawn(async move { (guard.lost().await, guard.time_left()) });
        tokio::task::yield_now().await;
        SUSPENDED.set(Duration::from_secs(3600));
        let woken = tokio::time::timeout(TIMEOUT, holder).await.expect("it was never woken");
        assert_eq!(woken.unwrap(), (Loss::LeaseExpired, Duration::ZERO));
    }

    /// The test runs itself in a time namespace, where the machine seems to have slept for ten years.
    #[test]
    fn it_counts_the_time_that_the_kernel_says_was_spent_suspended() {
        const SLEPT: Duration = Duration::from_secs(10 * 365 * 86_400);
        if std::env::var_os("IN_TIME_NAMESPACE").is_some() {
            return assert!(now() >= SLEPT);
        }
        let unshare = || {
            let mut unshare = Command::new("unshare");
            unshare.args(["--map-root-user", "--time", "--boottime", &SLEPT.as_secs().to_string()]);
            unshare
        };
        if !unshare().arg("true").output().is_ok_and(|probe| probe.status.success()) {
            return eprintln!("skipped: this user cannot make a time namespace");
        }
        let inside = unshare()
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env("IN_TIME_NAMESPACE", "1")
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&inside.stdout);
        assert!(said.contains("ok. 1 passed"), "{said}");
    }
}
