//! Standard output, and a line of progress on standard error.

use redistinto_program::{Code, Fatal};
use redistinto_protocol::lang::tr;
use redistinto_view::style::{Style, truncate};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use tokio::{io::Interest, net::unix::pipe};

/// How long a terminal shows nothing new before progress appears, and how often that changes.
const SILENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(200);
const ERASE_TO_END: &str = "\x1b[K";

/// Why a run ended early.
pub enum EarlyExit {
    /// Standard output was closed, as by `head`. That is not an error.
    ReaderLeft,
    Fatal(Fatal),
}

impl From<Fatal> for EarlyExit {
    fn from(fatal: Fatal) -> Self {
        Self::Fatal(fatal)
    }
}

pub struct Screen {
    /// Standard output, unless it is a file, which cannot be polled.
    pipe: Option<pipe::Sender>,
    /// When progress is drawn next, if there is a terminal for it.
    progress_due: Option<Instant>,
    shows_progress: bool,
}

impl Screen {
    pub fn open() -> Self {
        // Nothing is written through the copy, so it may stay blocking.
        let copy = io::stdout().as_fd().try_clone_to_owned();
        Self {
            pipe: copy.and_then(pipe::Sender::from_owned_fd_unchecked).ok(),
            progress_due: takes_escapes(&io::stderr()).then(|| Instant::now() + SILENCE),
            shows_progress: false,
        }
    }

    /// Writes on another thread, so that a signal is handled even while a pipe is full.
    pub async fn print(&mut self, text: String) -> Result<(), EarlyExit> {
        if text.is_empty() {
            return Ok(());
        }
        // Erase it even when writing to a pipe, whose reader may print to the same terminal.
        self.erase_progress();
        if io::stdout().is_terminal() {
            self.progress_due = self.progress_due.map(|_| Instant::now() + SILENCE);
        }
        let write =
            move || io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush());
        let written = tokio::task::spawn_blocking(write).await.expect("nothing cancels it");
        written.map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => EarlyExit::ReaderLeft,
            _ => Code::Failed
                .because(tr!(
                    "cannot write to standard output: {error}",
                    "no se puede escribir en la salida estándar: {error}"
                ))
                .into(),
        })
    }

    /// Returns when the pipe's reader is gone. A story that was cut short writes nothing for a
    /// long time, so a failed write would come too late.
    pub async fn reader_left(&self) {
        match &self.pipe {
            Some(pipe) if pipe.ready(Interest::ERROR).await.is_ok() => {}
            _ => std::future::pending().await,
        }
    }

    pub fn progress(&mut self, text: impl FnOnce() -> String) {
        if self.progress_due.is_some_and(|due| due <= Instant::now()) {
            let text = truncate(&text(), width_of(io::stderr()).unwrap_or(80) - 1);
            // Return to the start of the line, so that a log line overwrites this one.
            let _ = io::stderr().write_all(format!("{text}{ERASE_TO_END}\r").as_bytes());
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

pub fn stdout_style() -> Style {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let colour = takes_escapes(&io::stdout()) && variable("NO_COLOR").is_none();
    let columns = variable("COLUMNS").and_then(|columns| columns.parse().ok());
    let width = width_of(io::stdout()).or(columns).unwrap_or(80);
    Style { colour, wraps: io::stdout().is_terminal(), width: width.clamp(30, 1000) }
}

fn takes_escapes(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn width_of(terminal: impl AsFd) -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(terminal).ok()?;
    (size.ws_col > 0).then_some(size.ws_col.into())
}
