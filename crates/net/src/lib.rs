//! Connections: TCP, optional mutual TLS, frames and heartbeats.
//!
//! A server owns a [`Hub`]; everyone else calls [`Endpoint::dial`] and gets a [`Link`].

mod alarm;
mod busy_poll;
mod clock;
mod credentials;
mod descriptors;
mod dial;
mod error;
pub mod frame;
mod hub;
mod link;
mod listen;
mod poll_policy;
mod preamble;
mod standby_probe;

pub use alarm::Alarm;
pub use busy_poll::{BusyPoll, DEFAULT_POLL_US, MAX_POLL_US};
pub use clock::Clock;
pub use credentials::{CREDENTIALS_BYTES, Credentials, CredentialsError, check_host, random};
pub use descriptors::reserve_descriptors;
pub use dial::{DialError, Endpoint, check_address, check_addresses};
pub use error::{LinkError, Service};
pub use hub::{Hub, HubEvent, ListenError};
pub use link::{HeartbeatThread, Link, Sender};
pub use listen::{ListenAddresses, accept_any, is_loopback_host};
pub use standby_probe::{FAST_BEAT, StandbyProbe, longest_silence};
