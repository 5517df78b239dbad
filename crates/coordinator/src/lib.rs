//! The `coordinator` program: sockets, a clock and a disk around the machine in `redistinto-core`.

mod audit;
mod ledger;
mod log_file;
mod metrics;
mod operations_log;
mod server;
mod settings;
mod update_batch;

pub use metrics::Metrics;
pub use server::serve;
pub use settings::Settings;
