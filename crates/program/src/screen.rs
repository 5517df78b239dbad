//! Output that never holds up a server.
//!
//! A terminal can be slow or stopped, and a pipe can be left unread. So logs and running commentary
//! go through a bounded queue to a thread of their own, and what does not fit is counted and skipped.

use crate::exit::{Code, Fatal};
use redistinto_protocol::lang::{Lang, tr};
use redistinto_protocol::text::printable;
use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, Mutex, mpsc};
use std::time::Duration;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder};
use tracing_subscriber::fmt::format::{DefaultFields, FormatFields, Writer};
use tracing_subscriber::{field::RecordFields, filter::Targets, prelude::*};

const QUEUED_LINES: usize = 4096;
/// The longest wait for a write, which blocks if the terminal is stopped or the pipe is unread.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Prints one line, newline included, above the line being typed.
pub type Printer = Box<dyn FnMut(String) + Send>;

// The first character of a queued line says what to do with it. One queue keeps all of them in order.
const STDOUT: char = 'o';
const STDERR: char = 'e';
const DRAIN: char = 'd';

static QUEUE: LazyLock<NonBlocking> = LazyLock::new(|| {
    let (queue, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES).finish(Streams::default());
    // Dropping the guard would stop the thread.
    std::mem::forget(guard);
    queue
});
static PRINTER: Mutex<Option<Printer>> = Mutex::new(None);
/// Those who wait in [`drain`], one for each `DRAIN` in the queue. Dropping a sender wakes its waiter.
static DRAINING: Mutex<Vec<mpsc::Sender<()>>> = Mutex::new(Vec::new());

/// Whether a person is watching standard output.
pub fn is_watched() -> bool {
    io::stdout().is_terminal()
}

/// Writes a result to standard output at once. A reader that has left is no error, as with `head`.
pub fn print(line: impl Display) -> Result<(), Fatal> {
    write(format_args!("{line}\n"))
}

/// Like [`print()`], with no newline added.
pub fn write(text: impl Display) -> Result<(), Fatal> {
    let mut out = io::stdout().lock();
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Code::Failed.because(tr!(
            "cannot write to standard output: {error}",
            "no se puede escribir en la salida estándar: {error}"
        ))),
        _ => Ok(()),
    }
}

/// Like [`print()`], for a server's first line: it goes ahead of the queue, is never skipped, and
/// holds the server up for a second at most. The line means that the server is ready, so systemd
/// is told too.
pub fn announce(line: String) -> Result<(), Fatal> {
    notify_ready();
    with_timeout(move || print(line)).unwrap_or(Ok(()))
}

/// Tells systemd that this server has started, if it runs as a service of `Type=notify`.
pub fn notify_ready() {
    if let Err(error) = sd_notify::notify(&[sd_notify::NotifyState::Ready]) {
        tracing::warn!("cannot tell the service manager that this server is ready: {error}");
    }
}

/// Runs `write` on a thread of its own, and waits for it until the timeout.
pub(crate) fn with_timeout<T: Send + 'static>(
    write: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (done, written) = mpsc::channel();
    std::thread::spawn(move || done.send(write()));
    written.recv_timeout(TIMEOUT).ok()
}

/// Queues a line of commentary for standard output.
pub fn show(line: impl Display) {
    enqueue(format!("{STDOUT}{line}\n"));
}

/// Queues a line for standard error.
pub fn log(line: impl Display) {
    enqueue(format!("{STDERR}{line}\n"));
}

/// Sends every later line that is bound for the terminal through `printer`.
pub fn redirect(printer: Printer) {
    *PRINTER.lock().expect("a panic aborts") = Some(printer);
}

/// Waits up to a second for the queued lines to be written.
pub fn drain() {
    let (done, drained) = mpsc::channel();
    if LazyLock::get(&QUEUE).is_some() {
        DRAINING.lock().expect("a panic aborts").push(done);
        enqueue(DRAIN.into());
        let _ = drained.recv_timeout(TIMEOUT);
    }
}

/// Sends `tracing`'s output to standard error, at the levels that `RUST_LOG` gives.
pub(crate) fn start_logging() {
    let asked = std::env::var("RUST_LOG").ok().filter(|levels| !levels.is_empty());
    let levels = asked.and_then(|levels| levels.parse().ok());
    let levels = levels.unwrap_or_else(|| Targets::new().with_default(LevelFilter::INFO));
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(|| LogWriter);
    let lines = lines.fmt_fields(InEnglish);
    tracing_subscriber::registry().with(lines).with(levels).init();
}

/// Logs are in English, the errors that they quote included.
struct InEnglish;

impl<'a> FormatFields<'a> for InEnglish {
    fn format_fields<R: RecordFields>(&self, writer: Writer<'a>, fields: R) -> fmt::Result {
        Lang::English.scope(|| DefaultFields::new().format_fields(writer, fields))
    }
}

/// `tracing` hands over each entry in one write.
struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        log(printable(String::from_utf8_lossy(entry).trim_end()));
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A full queue drops the line, and counts it.
fn enqueue(line: String) {
    let _ = QUEUE.clone().write(line.as_bytes());
}

/// Where the queue's thread writes. It hands over one line in each `write`, and calls `flush`
/// whenever the queue is empty.
#[derive(Default)]
struct Streams {
    reported_dropped: usize,
}

impl Write for Streams {
    fn write(&mut self, queued: &[u8]) -> io::Result<usize> {
        let (tag, line) = (char::from(queued[0]), &queued[1..]);
        match &mut *PRINTER.lock().expect("a panic aborts") {
            _ if tag == DRAIN => DRAINING.lock().expect("a panic aborts").clear(),
            Some(printer) if tag == STDOUT || io::stderr().is_terminal() => {
                printer(String::from_utf8_lossy(line).into());
            }
            _ if tag == STDOUT => drop(io::stdout().write_all(line)),
            _ => drop(io::stderr().write_all(line)),
        }
        Ok(queued.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let dropped = QUEUE.error_counter().dropped_lines();
        match dropped - std::mem::replace(&mut self.reported_dropped, dropped) {
            0 => Ok(()),
            lines => {
                let note = tr!(
                    "{lines} lines came too fast to show",
                    "{lines} líneas llegaron demasiado rápido para mostrarlas"
                );
                self.write_all(format!("{STDERR}({note})\n").as_bytes())
            }
        }
    }
}
