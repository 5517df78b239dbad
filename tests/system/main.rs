//! The five programs as users run them: real processes on real sockets.

mod console;
mod esis;
mod failover;
mod faults;
mod http;
mod locks;
mod manual;
mod operations;
mod reports;
mod scenarios;
mod settings;
mod spanish;
mod terminals;
mod web;
