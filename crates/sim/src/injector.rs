//! The faults that are armed for one program: a crash at a counted point, and a failing disk.

use crate::plan::DiskFault;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

/// The simulation, a program and its disk each hold a clone, and all clones share their state.
#[derive(Clone, Default)]
pub struct FaultInjector(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// How many more crash points the program survives, if a crash is armed.
    points_left: Option<u32>,
    crashed: bool,
    disk_fault: Option<DiskFault>,
}

impl FaultInjector {
    /// Arms a crash after this many crash points, or with `None` disarms it.
    pub fn crash_after(&self, points: Option<u32>) {
        let mut state = self.state();
        (state.points_left, state.crashed) = (points, false);
    }

    /// A crash point: a place at which the program can crash. Returns whether it is still alive.
    pub fn survives(&self) -> bool {
        let mut state = self.state();
        state.crashed |= state.points_left == Some(0);
        state.points_left = state.points_left.and_then(|left| left.checked_sub(1));
        !state.crashed
    }

    pub fn has_crashed(&self) -> bool {
        self.state().crashed
    }

    pub fn set_disk_fault(&self, fault: Option<DiskFault>) {
        self.state().disk_fault = fault;
    }

    pub fn has(&self, fault: DiskFault) -> bool {
        self.state().disk_fault == Some(fault)
    }

    /// Fails while the disk is full.
    pub fn room(&self) -> io::Result<()> {
        if self.has(DiskFault::Full) { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("a panic ends the simulation")
    }
}
