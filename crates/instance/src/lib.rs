//! The `instance` program: a folder and a connection around the machine in `redistinto-core`.

mod comparison;
mod connection;
mod copies;
mod file_names;
mod fingerprint;
mod group_commit;
mod key_files;
mod mount;
mod recovery;
mod roster;
mod server;
mod settings;

pub use server::serve;
pub use settings::Settings;
