//! Evenly spaced starts. Tokio's timers tick once a millisecond, which would start cycles in bursts.

use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::Semaphore;

/// Adds `per_second` permits a second to `starts`, until it is dropped.
pub async fn give_starts(per_second: u32, starts: Arc<Semaphore>) {
    let timer = time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK).unwrap();
    let period = (Duration::from_secs(1) / per_second).try_into().unwrap();
    let every = Itimerspec { it_interval: period, it_value: period };
    time::timerfd_settime(&timer, TimerfdTimerFlags::empty(), &every).unwrap();
    // A read gives the number of expirations. Spare room in the buffer saves tokio a second read.
    let (mut timer, mut read) = (pipe::Receiver::from_owned_fd_unchecked(timer).unwrap(), [0; 16]);
    while timer.read(&mut read).await.unwrap() > 0 {
        starts.add_permits(u64::from_ne_bytes(*read.first_chunk().unwrap()) as usize);
    }
}
