//! A [`Scenario`], and a [`Cluster`] of real processes on this machine to [`play`] it on.

mod child;
mod cluster;
mod data;
mod etcd;
mod play;
mod player;
mod remote;
mod scenario;
mod trial;

pub use cluster::{Cluster, Site};
pub use play::{events_to, play};
pub use player::Player;
pub use remote::{Control, Remote};
pub use scenario::{Options, Scenario, Source};
pub use trial::{NODE_COMMANDS, Trial};
