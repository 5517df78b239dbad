//! One connection to the planner, shared by all live pages.

pub mod command;
mod feed;
mod publisher;
mod session;

pub use feed::Live;
