//! The settings that decide where a value goes, and which one is evicted.

use clap::{Parser, value_parser};
use redistinto_protocol::lang::tr;
use redistinto_protocol::limits::MEMORY_BYTES;
use redistinto_protocol::{
    Distribution, Eviction, InstanceName, Layout, Replacement, parse_choice,
};

#[derive(Clone, Debug, Parser)]
pub struct CoordinatorRules {
    /// How a new key's instance is chosen: EL, LSU or KE
    #[arg(long, env = "REDISTINTO_DISTRIBUTION", default_value = "EL", value_name = "ALGORITHM")]
    #[arg(value_parser = parse_choice::<Distribution>)]
    pub distribution: Distribution,
    /// Entries in each instance's memory
    #[arg(long, env = "REDISTINTO_ENTRIES", default_value = "65536", value_name = "N")]
    #[arg(value_parser = value_parser!(i64).range(1..=MEMORY_BYTES as i64))]
    entries: i64,
    /// Bytes in one entry
    #[arg(long, env = "REDISTINTO_ENTRY_SIZE", default_value = "64", value_name = "BYTES")]
    #[arg(value_parser = value_parser!(i64).range(1..=MEMORY_BYTES as i64))]
    entry_size: i64,
    /// What becomes of an evicted value: keep (on disk) or drop
    #[arg(long, env = "REDISTINTO_EVICTED", default_value = "keep", value_name = "RULE")]
    #[arg(value_parser = parse_choice::<Eviction>)]
    evicted: Eviction,
}

impl CoordinatorRules {
    /// Fails if the two sizes together are over the limit.
    pub fn layout(&self) -> Result<Layout, String> {
        let (entries, entry_size) = (self.entries.unsigned_abs(), self.entry_size.unsigned_abs());
        if entries.saturating_mul(entry_size) > MEMORY_BYTES {
            return Err(tr!(
                "`entries` ({entries}) × `entry_size` ({entry_size}) is over an instance's limit of 16 GiB. Lower one of them",
                "`entries` ({entries}) × `entry_size` ({entry_size}) supera el límite de 16 GiB de una instancia. Reduzca uno de los dos"
            ));
        }
        Ok(Layout { entries, entry_size, evicted: self.evicted })
    }
}

#[derive(Clone, Debug, Parser)]
pub struct InstanceRules {
    /// How the coordinator knows this instance
    #[arg(long, env = "REDISTINTO_NAME", default_value = "Inst1")]
    pub name: InstanceName,
    /// How a victim is chosen when memory is full: CIRC, LRU or BSU
    #[arg(long, env = "REDISTINTO_REPLACEMENT", default_value = "CIRC", value_name = "ALGORITHM")]
    #[arg(value_parser = parse_choice::<Replacement>)]
    pub replacement: Replacement,
}
