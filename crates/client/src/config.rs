//! How to connect.

use crate::Delegation;
use redistinto_net::DEFAULT_POLL_US;
use redistinto_protocol::limits::OUTER_GRANTS;
use redistinto_protocol::messages::client::Pass;
use std::path::PathBuf;
use std::time::Instant;

/// Where the coordinator is, and who is calling.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) address: String,
    pub(crate) label: Option<String>,
    pub(crate) under: Vec<Pass>,
    pub(crate) credentials: Option<PathBuf>,
    pub(crate) deadline: Option<Instant>,
    pub(crate) poll_us: u16,
}

impl Config {
    /// `address` is a host and a port, such as `127.0.0.1:8000`. With standbys, list them all:
    /// `a:8000,b:8000`.
    pub fn new(address: impl Into<String>) -> Self {
        Self {
            address: address.into(),
            label: None,
            under: Vec::new(),
            credentials: None,
            deadline: None,
            poll_us: DEFAULT_POLL_US,
        }
    }

    /// What `redistinto locks` and the console call this client; by default its host and pid.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Says that the holder of `grant` will not release it until this client's requests are granted,
    /// as when it waits for this process. Call it for each such grant, outermost first. The coordinator
    /// can then report a deadlock that this client is part of.
    pub fn under(mut self, grant: &Delegation) -> Self {
        self.under.insert(0, grant.pass);
        self.under.truncate(OUTER_GRANTS);
        self
    }

    /// The cluster's file from `redistinto keygen`.
    pub fn credentials(self, file: impl Into<PathBuf>) -> Self {
        Self { credentials: Some(file.into()), ..self }
    }

    /// Makes [`Client::connect`](crate::Client::connect) give up with [`Error::Unreachable`](crate::Error::Unreachable) at this time. Pass the same
    /// time to [`Options::deadline`](crate::Options::deadline), and it bounds connecting and waiting together. It has no
    /// effect on later calls.
    pub fn deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// How long the client may poll for an answer before it sleeps, in microseconds: 250 by
    /// default, at most 500, and 0 for never. It polls only while that makes its calls faster.
    /// Clients that have the same setting and run on the same thread poll as one.
    pub fn poll_us(self, poll_us: u16) -> Self {
        Self { poll_us, ..self }
    }

    /// The default label of the process with this id.
    pub fn label_of(pid: u32) -> String {
        format!("{}:{pid}", rustix::system::uname().nodename().to_string_lossy())
    }
}

impl<T: Into<String>> From<T> for Config {
    fn from(address: T) -> Self {
        Self::new(address)
    }
}
