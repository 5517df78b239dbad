//! The HTTP API.

mod access;
mod api;
mod bad_input;
pub mod caller;
mod recipes;
