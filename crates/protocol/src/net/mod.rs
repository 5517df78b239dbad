//! Connections: TCP, optional mutual TLS, frames and heartbeats.
//!
//! A server owns a [`Hub`]; everyone else calls [`Endpoint::dial`] and gets a [`Link`].

mod alarm;
mod credentials;
mod dial;
pub mod frame;
mod hub;
mod link;
mod listen;
mod opening;
mod socket;

pub use alarm::Alarm;
pub use credentials::{Credentials, CredentialsError};
pub use dial::{DialError, Endpoint, check_address};
pub use hub::{Hub, HubEvent, ListenError};
pub use link::{Link, LinkError, Pulse, Sender};
pub use listen::ListenAddresses;
pub use opening::Service;
