//! A deterministic simulation of a whole cluster.
//!
//! It runs the nodes of [`redistinto_core::cluster`], which hold the product's own state machines,
//! and adds a network and disks that fail, crashes, and an oracle that checks the product's
//! promises. A seed decides everything. A broken promise is a panic, which names its seed.
//!
//! | Module | Job |
//! |---|---|
//! | `cases` | the entry points: a random seed, and the fixed cases |
//! | `plan` | what a seed stands for: settings, work and faults |
//! | `simulation` | the event loop, which gives each program its turns and injects the faults |
//! | `net`, `disk`, `injector` | connections and disks, and how they fail |
//! | `etcd`, `time` | a model of etcd, and clocks that drift or stop |
//! | `programs` | how each program starts and crashes, and what its users do |
//! | `oracle` | the promises, checked against the messages alone |
//! | `coverage` | counts of the rare code paths taken |

mod cases;
mod coverage;
mod disk;
mod etcd;
mod injector;
mod net;
mod oracle;
mod plan;
mod programs;
mod simulation;
mod time;

pub use cases::{crash_a_move_everywhere, forget_a_dropped_key, lose_a_set, simulate};
pub use coverage::{CodePath, Coverage};
