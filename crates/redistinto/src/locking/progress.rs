//! A count of keys on the last line of a terminal.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const REDRAW_EVERY: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// It shows nothing unless standard error is a terminal. Dropping it clears the line.
pub struct Progress {
    verb: &'static str,
    done: u64,
    total: Option<u64>,
    /// When to draw next. `None` without a terminal.
    due: Option<Instant>,
}

impl Progress {
    pub fn new(verb: &'static str, total: Option<u64>) -> Self {
        Self { verb, done: 0, total, due: io::stderr().is_terminal().then(Instant::now) }
    }

    pub fn count_one(&mut self) {
        self.done += 1;
        if let Some(due) = self.due.as_mut().filter(|due| **due <= Instant::now()) {
            *due = Instant::now() + REDRAW_EVERY;
            // Keys may be added during a backup, so the total can grow.
            let of = self.total.map(|total| format!(" of {}", total.max(self.done)));
            draw(&format!("{} key {}{}", self.verb, self.done, of.unwrap_or_default()));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.due.is_some() {
            draw("");
        }
    }
}

fn draw(line: &str) {
    // Ignore the error: the work goes on if its terminal has gone.
    let _ = io::stderr().write_all(format!("{CLEAR_LINE}{line}").as_bytes());
}
