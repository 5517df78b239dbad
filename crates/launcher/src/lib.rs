//! A [`Scenario`], and a [`Cluster`] of real processes on this machine to [`play`] it on.

mod child;
mod cluster;
mod data;
mod play;
mod scenario;

pub use cluster::{Cluster, Site};
pub use play::{events_to, play};
pub use scenario::{Options, Scenario, Source};
