//! The clock, the CPUs, and each ESI's way from its arrival to its end.
//!
//! One tick has these steps:
//!
//! | Step | File |
//! |---|---|
//! | 1. I/O ends, and each CPU gives up an ESI that has ended, blocked or used its quantum | `tick.rs` |
//! | 2. Arrivals are admitted, while there is room | `entering.rs` |
//! | 3. Those who became ready enter the queue in groups, and a boost may come | `entering.rs` |
//! | 4. The best ready ESIs take the free CPUs | `dispatch.rs` |
//! | 5. Under a preemptive algorithm, better ones displace those that run | `dispatch.rs` |
//! | 6. An ESI that is new to its CPU waits for the context switch | `dispatch.rs` |
//! | 7. Each CPU runs one statement | `tick.rs` |
//!
//! Steps 1 and 2 happen as soon as the clock moves. The rest wait for [`Scheduler::next_order`], so
//! that whatever is done during a pause counts as part of that tick.

mod dispatch;
mod entering;
mod process;
mod state;
#[cfg(test)]
mod tests;
mod tick;
mod views;

pub use process::State;
pub use state::Scheduler;
