//! The pages: a live view of a cluster, and a demonstration of the token algorithm.
//!
//! Both only draw. The live page shows what a planner says, and the demonstration what the real
//! coordinator's state machine does; no script in a page restates a rule.
//!
//! | Module | Job |
//! |---|---|
//! | `server` | the listener, and `redistinto web` |
//! | `guard` | who may ask, and what a page may do |
//! | `secret` | what a request must show when the cluster has credentials |
//! | `routes` | each address, and the files inside the program |
//! | `live` | one connection to the planner, shared by all pages |
//! | `demo` | lock clients around a coordinator, in virtual time |

mod demo;
mod guard;
mod live;
mod routes;
mod secret;
mod server;

pub use server::{DEFAULT_ADDRESS, Listener, Pages, Settings, serve};
