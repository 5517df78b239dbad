//! Running a program from start to exit.

use crate::exit::{Code, Fatal};
use crate::screen;
use std::io::Write;
use std::process::ExitCode;

/// Runs a program's `work` on one thread, and reports its error under the program's `name`.
pub fn run(
    name: &str,
    work: impl Future<Output = Result<Code, Fatal>> + Send + 'static,
) -> ExitCode {
    // A panic means a broken invariant, so abort: the next start recovers as after any crash.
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
    let code = result.unwrap_or_else(|fatal| {
        let line = format!("{name}: {fatal}\n");
        screen::with_timeout(move || std::io::stderr().write_all(line.as_bytes()));
        fatal.code
    });
    ExitCode::from(code as u8)
}
