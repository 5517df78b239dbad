//! The rules of Re Distinto: a folder for each program, with its algorithms and its state machine.
//!
//! This crate is pure. It opens no socket or file, reads no clock and starts no thread. A machine
//! takes one input and yields facts as data; the program around it does the I/O, and
//! `redistinto-view` finds the words.
//!
//! | To learn | Read |
//! |---|---|
//! | FIFO, SJF and HRRN | [`planner::algorithms`] |
//! | How a burst is estimated | [`planner::estimate`] |
//! | The central-server mutex | [`coordinator::token_mutex`] |
//! | Deadlock detection | [`coordinator::deadlock`] |
//! | EL, LSU and KE | [`coordinator::placement`] |
//! | CIRC, LRU and BSU | [`instance::replacement`] |
//! | Compaction | [`instance::compaction`] |
//! | Why a lock client knows of a loss first | [`client::lease`] |
//! | Leader election | [`failover::election`] |
//! | Why a deposed leader cannot write | [`failover::commit`] |
//! | How the machines fit together | [`cluster`] |

pub mod client;
pub mod cluster;
pub mod coordinator;
pub mod esi;
pub mod failover;
pub mod instance;
pub mod planner;
