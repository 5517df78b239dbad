//! A grant, lent to another process.

use crate::Error;
use redistinto_protocol::messages::client::Pass;
use redistinto_protocol::{Fence, Key, Secret};
use std::str::FromStr;

/// The environment variable that passes grants on to a child process, with spaces between them.
pub const GRANTS_VARIABLE: &str = "REDISTINTO_GRANTS";
/// Every grant's text starts with this, so that it can be told from a key.
const PREFIX: &str = "rdgrant";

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
        format!("{}:{}", self.encode_without_key(), self.key.as_str())
    }

    /// The same without the `:KEY` at its end. It is ASCII, so it fits in any header.
    pub fn encode_without_key(&self) -> String {
        format!("{PREFIX}{}:{:032x}", self.pass.fence, self.pass.secret.0)
    }

    /// Reads either of those texts as a grant of `key`. If it is another key's, the coordinator refuses it.
    pub fn decode_for(key: &str, text: &str) -> Result<Self, Error> {
        Ok(Self { key: key.parse()?, pass: split(text).ok_or_else(no_grant)?.0 })
    }

    /// The grants that this process runs under, outermost first, from [`GRANTS_VARIABLE`].
    pub fn inherited() -> Result<Vec<Self>, Error> {
        let words = std::env::var_os(GRANTS_VARIABLE).unwrap_or_default();
        let spoiled = |why| Error::Invalid(format!("a word of {GRANTS_VARIABLE} is wrong: {why}"));
        let words = words.to_string_lossy();
        words.split_whitespace().map(|word| word.parse().map_err(spoiled)).collect()
    }
}

impl FromStr for Delegation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let no_key = || Error::Invalid("a grant from the HTTP API needs `:KEY` after it".into());
        let (pass, key) = split(text).ok_or_else(no_grant)?;
        Ok(Self { key: key.ok_or_else(no_key)?.parse()?, pass })
    }
}

/// A caller's key. A grant in its place is refused, since keys are stored and shown to everyone.
pub(crate) fn parse_key(text: &str) -> Result<Key, Error> {
    match split(text.trim()) {
        Some(_) => Err(Error::Invalid("that text is a grant, which is a secret, not a key".into())),
        None => Ok(text.parse()?),
    }
}

/// A grant's pass, and its key if the text has one.
fn split(text: &str) -> Option<(Pass, Option<&str>)> {
    let mut parts = text.strip_prefix(PREFIX)?.splitn(3, ':');
    let fence = Fence(parts.next()?.parse().ok()?);
    let digits = parts.next().filter(|digits| digits.len() == 32)?;
    let secret = Secret(u128::from_str_radix(digits, 16).ok()?);
    Some((Pass { fence, secret }, parts.next()))
}

fn no_grant() -> Error {
    Error::Invalid("that text is no grant".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_is_read_back_and_is_never_taken_for_a_key() {
        let pass = Pass { fence: Fence(7), secret: Secret(1) };
        let grant = Delegation { key: "order:ñ".parse().unwrap(), pass };
        assert_eq!(grant.encode().parse(), Ok(grant.clone()));
        for text in [grant.encode(), grant.encode_without_key()] {
            assert_eq!(Delegation::decode_for(grant.key(), &text), Ok(grant.clone()));
            assert!(parse_key(&text).is_err());
        }
        for key in ["1798905600000000:5f3c9a7e1b2d4c6f8a0e7d5b3c1f9a24:k", "rdgrant1:f:k"] {
            assert_eq!(parse_key(key).unwrap().as_str(), key);
        }
    }
}
