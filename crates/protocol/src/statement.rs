//! What an ESI runs.

use crate::text::excerpt;
use crate::{Key, Value};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Statement {
    Get(Key),
    Set(Key, Value),
    Store(Key),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Op {
    Get,
    Set,
    Store,
}

impl Statement {
    pub fn op(&self) -> Op {
        match self {
            Self::Get(_) => Op::Get,
            Self::Set(..) => Op::Set,
            Self::Store(_) => Op::Store,
        }
    }

    pub fn key(&self) -> &Key {
        let (Self::Get(key) | Self::Set(key, _) | Self::Store(key)) = self;
        key
    }
}

/// As in a script, with a long value cut short.
impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.op(), self.key())?;
        match self {
            Self::Set(_, value) => write!(f, " {}", excerpt(value.as_str(), 200)),
            _ => Ok(()),
        }
    }
}
