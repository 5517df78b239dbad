//! What the event loop asks of every program.

use super::context::Context;
use crate::plan::{CrashKind, FolderState};
use redistinto_core::cluster::Packet;
use redistinto_protocol::ConnId;
use std::time::Duration;

pub type Inbox = Vec<(ConnId, Packet)>;

pub trait Program {
    /// Called at each start or restart, before the first turn.
    fn start(&mut self, _cx: &mut Context) {}

    /// Handles the packets that have arrived, and the timers that are due.
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> AfterTurn;

    /// Forgets all but its disk. It is also called for a power loss while the program is down.
    fn crash(&mut self, kind: CrashKind, cx: &mut Context);

    /// Its clock is about to stand still for a while.
    fn pause(&mut self, _cx: &mut Context) {}

    /// Replaces its data folder, just before a crash. Returns false if it left the folder alone.
    fn replace_folder(&mut self, _with: FolderState, _cx: &mut Context) -> bool {
        false
    }
}

/// What a program does after a turn.
pub enum AfterTurn {
    /// Until a packet comes, or until this time by its own clock.
    Sleeps(Option<Duration>),
    Exits,
}
