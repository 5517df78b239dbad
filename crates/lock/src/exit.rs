//! How a process ended, and ending this one in the same way.

use crate::sys;
use nix::sys::signal::SigSet;
use redistinto_program::{Code, Fatal, screen};
use rustix::process::{DumpableBehavior, WaitStatus, set_dumpable_behavior};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    Signal(u8),
}

impl Exit {
    pub(crate) fn of(status: WaitStatus) -> Self {
        match status.terminating_signal() {
            Some(signal) => Self::Signal(signal as u8),
            None => Self::Code(status.exit_status().unwrap_or_default() as u8),
        }
    }

    /// Prints the error, and returns its exit code.
    pub fn report(fatal: Fatal) -> Self {
        screen::log(format!("redistinto: {fatal}"));
        Self::Code(fatal.code as u8)
    }

    /// Ends this process. Dying of a signal differs from exiting with 128 + n: after Ctrl-C, a shell
    /// leaves its loop or script only if the program died of SIGINT.
    pub(crate) fn exit(self) -> ! {
        screen::drain();
        let code = match self {
            Self::Code(code) => code.into(),
            Self::Signal(signal) => {
                // A core dump of this process could overwrite the command's.
                let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
                sys::restore_default_action(signal.into());
                let mut others = SigSet::all();
                if let Ok(signal) = i32::from(signal).try_into() {
                    others.remove(signal);
                    let _ = others.thread_set_mask();
                }
                sys::raise(signal.into());
                // Process 1 of a container cannot die of its own signal.
                128 + i32::from(signal)
            }
        };
        std::process::exit(code)
    }
}

pub(crate) fn cannot_start(error: std::io::Error) -> Fatal {
    Code::Usage.because(format!("cannot start the processes of `lock`: {error}"))
}
