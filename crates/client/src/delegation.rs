//! A grant, lent to another process.

use crate::Error;
use redistinto_protocol::messages::client::Pass;
use redistinto_protocol::{Fence, Key, Secret};
use std::str::FromStr;

/// The right to read and write one key under a grant, for as long as that grant lasts. Treat its text
/// as a secret.
///
/// One from [`Guard::delegate`](crate::Guard::delegate) cannot release the lock. One from
/// [`Client::acquire`](crate::Client::acquire) is all there is of its grant, and renews and releases it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delegation {
    pub(crate) key: Key,
    pub(crate) pass: Pass,
}

impl Delegation {
    pub fn key(&self) -> &str {
        self.key.as_str()
    }

    /// See [`Guard::fence`](crate::Guard::fence).
    pub fn fence(&self) -> u64 {
        self.pass.fence.0
    }

    /// One word, which [`str::parse`] reads back.
    pub fn encode(&self) -> String {
        format!("{}:{:x}:{}", self.pass.fence, self.pass.secret.0, self.key.as_str())
    }
}

impl FromStr for Delegation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let read = || {
            let mut parts = text.splitn(3, ':');
            let fence = Fence(parts.next()?.parse().ok()?);
            let secret = Secret(u128::from_str_radix(parts.next()?, 16).ok()?);
            Some(Self { key: parts.next()?.parse().ok()?, pass: Pass { fence, secret } })
        };
        read().ok_or_else(|| Error::Invalid("that text is no grant".into()))
    }
}
