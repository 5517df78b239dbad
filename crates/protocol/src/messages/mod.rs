//! The messages of each kind of connection.
//!
//! Whoever dials says hello first, and the server's first message is a [`Greeting`].
//!
//! | Dials | Server | Module |
//! |---|---|---|
//! | planner | coordinator | [`planner`] |
//! | instance | coordinator | [`instance`] |
//! | lock client | coordinator | [`client`] |
//! | ESI | both | [`esi`] |
//! | console, `ctl`, `run`, `web` | planner | [`operator`] |

pub mod bulk;
pub mod client;
mod envelope;
pub mod esi;
pub mod instance;
pub mod operator;
pub mod planner;

pub use envelope::{Greeting, Refusal, Role, Terms, ToCoordinator, ToPlanner, Welcome};
