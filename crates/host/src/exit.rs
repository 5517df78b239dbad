//! How a program starts its runtime and how it ends.

use crate::screen;
use redistinto_protocol::net::{CredentialsError, DialError, ListenError};
use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

/// The exit codes that all five programs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Done = 0,
    /// The work failed: an ESI aborted, a command was refused, a lock was busy.
    Failed = 1,
    /// Bad usage, setting or file.
    Usage = 2,
    /// A server could not be reached, or was lost.
    Unreachable = 69,
    LockLost = 75,
}

impl Code {
    pub fn because(self, message: impl Display) -> Fatal {
        Fatal { code: self, message: message.to_string() }
    }
}

impl From<Code> for ExitCode {
    fn from(code: Code) -> Self {
        Self::from(code as u8)
    }
}

/// An error that ends the program.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fatal {
    pub code: Code,
    pub message: String,
}

impl From<DialError> for Fatal {
    fn from(error: DialError) -> Self {
        match error {
            DialError::Unreachable { .. } => Code::Unreachable.because(error),
            DialError::Mismatch { .. } | DialError::Refused { .. } => Code::Usage.because(error),
        }
    }
}

impl From<ListenError> for Fatal {
    fn from(error: ListenError) -> Self {
        Code::Usage.because(error)
    }
}

impl From<CredentialsError> for Fatal {
    fn from(error: CredentialsError) -> Self {
        Code::Usage.because(error)
    }
}

/// Runs a program's `work` on one thread, and reports its error under the program's `name`.
pub fn run<C: Into<ExitCode> + Send + 'static>(
    name: &str,
    work: impl Future<Output = Result<C, Fatal>> + Send + 'static,
) -> ExitCode {
    // A panic means a broken invariant. No task may carry on: recovery takes over instead.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    screen::start_logging();
    let result = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            // As a task, because waking the future that `block_on` itself polls costs a system call.
            let result = runtime.block_on(runtime.spawn(work)).expect("nothing cancels the work");
            runtime.shutdown_background();
            result
        }
        Err(error) => Err(Code::Failed.because(format!("cannot start: {error}"))),
    };
    screen::drain();
    result.map(Into::into).unwrap_or_else(|fatal| {
        let line = format!("{name}: {fatal}\n");
        screen::briefly(move || std::io::stderr().write_all(line.as_bytes()));
        fatal.code.into()
    })
}
