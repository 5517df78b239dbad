//! Output that never holds up a server.
//!
//! A terminal can be slow or stopped, and a pipe can be left unread. So logs and running commentary
//! go through a bounded queue to a thread of their own, and what does not fit is counted and skipped.

use crate::{Code, Fatal};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

const QUEUED_LINES: usize = 4096;
/// How long anyone waits for a reader that may never come.
const PATIENCE: Duration = Duration::from_secs(1);

/// Prints one line, newline included, around the line being typed.
pub type Printer = Box<dyn FnMut(String) + Send>;

enum Item {
    Out(String),
    Err(String),
    Redirect(Printer),
    Drained(mpsc::Sender<()>),
}

static QUEUE: OnceLock<SyncSender<Item>> = OnceLock::new();
static SKIPPED: AtomicUsize = AtomicUsize::new(0);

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
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Code::Failed.because(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Like [`print()`], for a server's first line: it goes ahead of the queue, is never skipped, and
/// holds the server up for a moment at most.
pub fn announce(line: String) -> Result<(), Fatal> {
    briefly(move || print(line)).unwrap_or(Ok(()))
}

/// Waits a moment for a write, and then leaves it to finish by itself.
pub(crate) fn briefly<T: Send + 'static>(write: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (done, written) = mpsc::channel();
    std::thread::spawn(move || done.send(write()));
    written.recv_timeout(PATIENCE).ok()
}

/// Queues a line of commentary for standard output.
pub fn show(line: impl Display) {
    offer(Item::Out(format!("{line}\n")));
}

/// Queues a line for standard error.
pub fn log(line: impl Display) {
    offer(Item::Err(format!("{line}\n")));
}

/// Sends every later line that is bound for the terminal through `printer`.
pub fn redirect(printer: Printer) {
    let _ = queue().send(Item::Redirect(printer));
}

/// Waits a moment for the queued lines to be written.
pub fn drain() {
    let (done, drained) = mpsc::channel();
    if QUEUE.get().is_some_and(|queue| queue.try_send(Item::Drained(done)).is_ok()) {
        let _ = drained.recv_timeout(PATIENCE);
    }
}

/// Sends `tracing`'s output to standard error, at the levels that `RUST_LOG` gives.
pub(crate) fn start_logging() {
    let asked = std::env::var("RUST_LOG").ok().filter(|levels| !levels.is_empty());
    let levels = asked.and_then(|levels| levels.parse().ok());
    let levels = levels.unwrap_or_else(|| Targets::new().with_default(LevelFilter::INFO));
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(|| LogWriter);
    tracing_subscriber::registry().with(lines).with(levels).init();
}

/// `tracing` hands over each entry in one write.
struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        log(redistinto_protocol::text::printable(String::from_utf8_lossy(entry).trim_end()));
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn offer(item: Item) {
    if queue().try_send(item).is_err() {
        SKIPPED.fetch_add(1, Ordering::Relaxed);
    }
}

fn queue() -> &'static SyncSender<Item> {
    QUEUE.get_or_init(|| {
        let (queue, items) = mpsc::sync_channel(QUEUED_LINES);
        std::thread::spawn(move || write_all(&items));
        queue
    })
}

fn write_all(items: &mpsc::Receiver<Item>) {
    let mut printer: Option<Printer> = None;
    let logs_on_terminal = io::stderr().is_terminal();
    loop {
        let Ok(item) = items.try_recv().or_else(|_| match SKIPPED.swap(0, Ordering::Relaxed) {
            0 => items.recv(),
            lines => Ok(Item::Err(format!("({lines} lines came too fast to show)\n"))),
        }) else {
            return;
        };
        match (item, &mut printer) {
            (Item::Out(line), Some(printer)) => printer(line),
            (Item::Err(line), Some(printer)) if logs_on_terminal => printer(line),
            (Item::Out(line), _) => drop(io::stdout().write_all(line.as_bytes())),
            (Item::Err(line), _) => drop(io::stderr().write_all(line.as_bytes())),
            (Item::Redirect(new), _) => printer = Some(new),
            (Item::Drained(done), _) => drop(done),
        }
    }
}
