//! Evenly spaced starts. Tokio's timers tick once a millisecond, which would start cycles in bursts.

use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::unix::AsyncFd;
use tokio::sync::Semaphore;

/// Adds `per_second` permits a second to `starts`, until it is dropped.
pub async fn give_starts(per_second: u32, starts: Arc<Semaphore>) {
    let timer = time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK).unwrap();
    let period = (Duration::from_secs(1) / per_second).try_into().unwrap();
    let every = Itimerspec { it_interval: period, it_value: period };
    time::timerfd_settime(&timer, TimerfdTimerFlags::empty(), &every).unwrap();
    let (timer, mut expirations) = (AsyncFd::new(timer).unwrap(), [0; 8]);
    loop {
        timer.readable().await.unwrap().clear_ready();
        if rustix::io::read(&timer, &mut expirations).is_ok() {
            starts.add_permits(u64::from_ne_bytes(expirations) as usize);
        }
    }
}
