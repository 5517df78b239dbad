//! A cluster of real processes on this machine, for `run` and `up`.

mod child;
mod cluster;
mod data;
mod play;

pub use cluster::{Cluster, Site};
pub use play::{events_to, play};
