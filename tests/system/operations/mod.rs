//! What an operator relies on.

mod audit;
mod deadlocks;
mod health;
mod metrics;
