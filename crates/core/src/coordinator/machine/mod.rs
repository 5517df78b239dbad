//! The coordinator's state machine: one input and the time in, [`Effects`] out.
//!
//! It has no socket, file or clock, and nothing that it does depends on hash order. Its only contact
//! with a disk is the question whether there is room, through [`Config::room`].
//!
//! | Module | Job |
//! |---|---|
//! | `state`, `peers`, `in_flight` | what it remembers |
//! | `step` | taking one input |
//! | `grants` | moving tokens, and telling those whom they reach |
//! | `statements` | ESIs and their statements |
//! | `console` | the planner, and the commands that change something |
//! | `queries` | the questions that change nothing |
//! | `facts`, `health` | what the metrics and the audit trail are told |
//! | `restart` | starting from the record, and the grace period |
//! | `sessions` | lock clients: resumes and leases |
//! | `claims` | their requests for tokens, and longest holds |
//! | `detached` | grants without a connection |
//! | `nesting` | deadlocks among nested commands |
//! | `calls` | their reads, writes and commands |
//! | `bulk` | listing all the keys, and restoring a backup |
//! | `writes` | a value's way to an instance and back |
//! | `updates` | the value that a grant carries, and handing a token on before the sync |
//! | `instances` | requests to instances, and their answers |
//! | `joining` | instances joining, leaving and being forgotten |

mod bulk;
mod calls;
mod claims;
mod console;
mod detached;
#[cfg(test)]
mod detached_tests;
mod effects;
mod facts;
mod grants;
mod health;
mod in_flight;
mod instances;
mod joining;
mod narration;
mod nesting;
mod peers;
mod queries;
mod recent_holds;
mod restart;
mod sessions;
mod state;
mod statements;
mod step;
mod updates;
mod writes;

pub use effects::{Effects, Operation, Output, Reply, SyncWhen};
pub use state::{Config, Coordinator};
pub use step::Input;
