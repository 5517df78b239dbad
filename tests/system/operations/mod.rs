//! What an operator relies on.

mod audit;
mod health;
