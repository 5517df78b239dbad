//! The promises, checked from outside.
//!
//! The oracle never looks into a machine. It reads the messages that enter and leave the
//! coordinator, and is told what the disks have synced and which tokens the clients believe they
//! hold.

mod clients;
mod messages;
mod paths;
mod terms;
mod tokens;
mod updates;
mod values;

pub use messages::Oracle;
pub use terms::Terms;
