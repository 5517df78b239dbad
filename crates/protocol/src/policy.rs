//! The names of the algorithms. Each is implemented by the program that applies it.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("choose one of {}", .0.join(", "))]
pub struct UnknownChoice(&'static [&'static str]);

macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal $(| $alias:literal)*,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $text),+ })
            }
        }

        impl FromStr for $name {
            type Err = UnknownChoice;

            fn from_str(text: &str) -> Result<Self, UnknownChoice> {
                $(if [$text $(, $alias)*].iter().any(|name| name.eq_ignore_ascii_case(text.trim())) {
                    return Ok(Self::$variant);
                })+
                Err(UnknownChoice(&[$($text),+]))
            }
        }
    };
}

choice! {
    /// How the planner chooses the next ESI.
    Algorithm {
        /// First in, first out.
        Fifo = "FIFO" | "FCFS",
        /// Shortest job first, without preemption (*sin desalojo*).
        SjfSd = "SJF-SD",
        /// Shortest job first, with preemption (*con desalojo*).
        SjfCd = "SJF-CD",
        /// Highest response ratio next.
        Hrrn = "HRRN",
    }
}

choice! {
    /// How the coordinator chooses a new key's instance.
    Distribution {
        /// Equitative load: each in turn.
        El = "EL",
        /// Least space used.
        Lsu = "LSU",
        /// Key explicit: by the key's first letter.
        Ke = "KE",
    }
}

choice! {
    /// How a full instance chooses a victim.
    Replacement {
        /// Circular.
        Circ = "CIRC",
        /// Least recently used.
        Lru = "LRU",
        /// Biggest space used.
        Bsu = "BSU",
    }
}

choice! {
    /// What becomes of a victim.
    Eviction {
        /// It goes to disk and is still the key's value.
        Keep = "keep",
        /// It is gone, and the key is forgotten.
        Drop = "drop",
    }
}

/// The memory that the coordinator prescribes to every instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub entries: u64,
    pub entry_size: u64,
    pub evicted: Eviction,
}

impl Layout {
    /// The adjacent entries that a value of this size fills.
    pub fn entries_for(&self, bytes: usize) -> u64 {
        (bytes as u64).div_ceil(self.entry_size).max(1)
    }
}
