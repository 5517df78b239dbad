//! A scenario: the settings of a cluster, and the steps to take on it.

mod host;
mod play;
mod playback;
mod read;
mod sections;

pub use host::{Host, Inline};
pub use play::{ENTRIES, ESIS, Flow, Handling, PlayError};
pub use playback::{Move, Playback, Stride};
pub use read::{Overrides, Scenario};
