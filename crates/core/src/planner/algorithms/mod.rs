//! The scheduling algorithms, one in each file.
//!
//! To add one, write a file like `sjf.rs` and add its line to the list below. The settings, the
//! console, the reports and the simulation all take it from there.

use super::algorithm::Algorithm;
use redistinto_protocol::UnknownChoice;

/// Declares each module, and lists its `ALGORITHM` in [`ALL`].
macro_rules! algorithms {
    ($($module:ident,)+) => {
        $(pub mod $module;)+
        pub const ALL: &[&Algorithm] = &[$(&$module::ALGORITHM),+];
    };
}

algorithms! {
    fifo,
    sjf,
    sjf_preemptive,
    hrrn,
    round_robin,
    virtual_round_robin,
    priority,
    priority_preemptive,
    feedback,
    mlfq,
}

/// The four that the assignment asks for.
pub const CLASSIC: [&Algorithm; 4] =
    [&fifo::ALGORITHM, &sjf::ALGORITHM, &sjf_preemptive::ALGORITHM, &hrrn::ALGORITHM];

/// The algorithm that has this name, in any letter case.
pub fn named(name: &str) -> Result<&'static Algorithm, UnknownChoice> {
    let matches = |known: &&str| known.eq_ignore_ascii_case(name.trim());
    let found = ALL.iter().copied().find(|algorithm| algorithm.names.iter().any(matches));
    found.ok_or_else(|| UnknownChoice(ALL.iter().map(|algorithm| algorithm.names[0]).collect()))
}
