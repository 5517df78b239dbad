//! The `coordinator` program: sockets, a clock and a disk around the machine in `redistinto-core`.

mod ledger;
mod operations_log;
mod server;
mod settings;

pub use server::serve;
pub use settings::Settings;
