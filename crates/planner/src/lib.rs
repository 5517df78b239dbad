//! The `planner` program: sockets and a console around the machine in `redistinto-core`.

mod server;
mod settings;

pub use server::serve;
pub use settings::Settings;
