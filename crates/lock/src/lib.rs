//! The processes of `redistinto lock`. They run a command, and see that it never outlives its lock.
//!
//! ```text
//! lock                  what the user started; exits as the command did
//! └─ watchdog           has another name, so it survives a kill by name
//!    └─ guardian        has its own session, so it survives a kill of the process group
//!       └─ command      stays in the process group of `lock`, so it keeps the terminal
//! ```
//!
//! The [`Guardian`] holds the lock and makes every decision. `lock` and the watchdog report their
//! signals to it, each over a control socket. If either is killed, the guardian ends the command
//! and then releases the token. If the guardian is killed, the coordinator keeps the token for the
//! rest of the lease, and the watchdog kills the command at once. All three are subreapers: an
//! orphan becomes the child of the nearest one, so no process escapes by forking twice.
//!
//! They are made with `fork`, so the settings are read only once, and the command inherits every
//! descriptor that `lock` did. This needs Linux and `/proc`.

mod command;
mod control;
mod exit;
mod forwarding;
mod guardian;
mod processes;
mod running;
mod signals;
mod start;
mod sys;
mod termination;
pub mod watchdog;

pub use exit::Exit;
pub use guardian::Guardian;
pub use start::{Forked, start};
