//! Standard output, and a line of progress on standard error.

use super::style::{Style, cut, takes_escapes, width_of};
use redistinto_host::{Code, Fatal};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use tokio::{io::Interest, net::unix::pipe};

/// How long a terminal shows nothing new before progress appears, and how often that changes.
const SILENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(200);
const ERASE_TO_END: &str = "\x1b[K";

/// Why a run ended early.
pub enum Cut {
    /// As `head` does. That is no error.
    ReaderLeft,
    Fatal(Fatal),
}

impl From<Fatal> for Cut {
    fn from(fatal: Fatal) -> Self {
        Self::Fatal(fatal)
    }
}

pub struct Screen {
    style: Style,
    /// Standard output, if it can be watched. A file cannot.
    watched: Option<pipe::Sender>,
    /// When progress is drawn next, if there is a terminal for it.
    progress_due: Option<Instant>,
    shows_progress: bool,
}

impl Screen {
    pub fn open() -> Self {
        // Nothing is written through the copy, so it may stay blocking.
        let copy = io::stdout().as_fd().try_clone_to_owned();
        Self {
            style: Style::of_stdout(),
            watched: copy.and_then(pipe::Sender::from_owned_fd_unchecked).ok(),
            progress_due: takes_escapes(&io::stderr()).then(|| Instant::now() + SILENCE),
            shows_progress: false,
        }
    }

    pub fn style(&self) -> Style {
        self.style
    }

    /// Writes on another thread, so that a signal is heeded even while a pipe is full.
    pub async fn print(&mut self, text: String) -> Result<(), Cut> {
        if text.is_empty() {
            return Ok(());
        }
        // What goes down a pipe may come back to the same terminal.
        self.erase_progress();
        if io::stdout().is_terminal() {
            self.progress_due = self.progress_due.map(|_| Instant::now() + SILENCE);
        }
        let write =
            move || io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush());
        let written = tokio::task::spawn_blocking(write).await.expect("nothing cancels it");
        written.map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Cut::ReaderLeft,
            _ => Code::Failed.because(format!("cannot write to standard output: {error}")).into(),
        })
    }

    /// Returns when the pipe's reader is gone. A story that was cut short writes nothing for a
    /// long time, so a failed write would tell too late.
    pub async fn reader_left(&self) {
        match &self.watched {
            Some(pipe) if pipe.ready(Interest::ERROR).await.is_ok() => {}
            _ => std::future::pending().await,
        }
    }

    pub fn progress(&mut self, words: impl FnOnce() -> String) {
        if self.progress_due.is_some_and(|due| due <= Instant::now()) {
            let words = cut(&words(), width_of(io::stderr()).unwrap_or(80) - 1);
            // The cursor goes back, so that a log line overwrites this and does not trail it.
            let _ = io::stderr().write_all(format!("{words}{ERASE_TO_END}\r").as_bytes());
            (self.progress_due, self.shows_progress) = (Some(Instant::now() + REDRAW), true);
        }
    }

    fn erase_progress(&mut self) {
        if std::mem::take(&mut self.shows_progress) {
            let _ = io::stderr().write_all(ERASE_TO_END.as_bytes());
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.erase_progress();
    }
}
