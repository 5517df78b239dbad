//! An instance: a memory divided into equal entries, with a disk behind it.
//!
//! Start with [`replacement`] and [`compaction`], which make room for a new value. `entry_table`
//! applies them to the memory, and [`Instance`] answers the coordinator's requests.

pub mod compaction;
mod disk;
mod entry_table;
#[cfg(test)]
mod entry_table_tests;
mod entry_tree;
mod machine;
mod rearrangements;
pub mod replacement;

pub use disk::{Change, Disk};
pub use machine::Instance;
