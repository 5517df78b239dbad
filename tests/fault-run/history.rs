//! What the clients of one cluster saw. Each appends lines of JSON to the same file.

use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

/// On the monotonic clock, which all processes of the run share.
pub type Seconds = f64;

pub fn now() -> Seconds {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub client: String,
    pub key: String,
    pub fence: u64,
    /// When the lock was asked for. A command under `redistinto lock` does not know, and says 0.
    pub asked: Seconds,
    pub at: Seconds,
    pub fact: Fact,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    /// The client had no reason to think that its lock was lost.
    Held,
    /// It read this count, and will now try to write the next.
    Read(u64),
    /// That write was confirmed.
    Wrote,
}

impl Event {
    /// In one write, so that the lines of different clients do not mix.
    pub fn print(&self) {
        let line = serde_json::to_string(self).unwrap() + "\n";
        std::io::stdout().write_all(line.as_bytes()).unwrap();
    }
}

pub struct History {
    file: BufReader<File>,
    partial_line: String,
    events: Vec<Event>,
}

impl History {
    pub fn create(path: &Path) -> Self {
        File::create(path).unwrap();
        let file = BufReader::new(File::open(path).unwrap());
        Self { file, partial_line: String::new(), events: Vec::new() }
    }

    /// All so far. Those of each client are in order.
    pub fn events(&mut self) -> &[Event] {
        while self.file.read_line(&mut self.partial_line).unwrap() > 0 {
            if self.partial_line.ends_with('\n') {
                self.events.push(serde_json::from_str(&self.partial_line).unwrap());
                self.partial_line.clear();
            }
        }
        &self.events
    }

    pub fn last(&mut self, client: &str, fact: Fact) -> Option<&Event> {
        self.events().iter().rfind(|event| event.fact == fact && event.client == client)
    }

    /// The longest that this client has gone without a confirmed write, from `start` to its last one.
    pub fn longest_gap(&mut self, client: &str, start: Seconds) -> Seconds {
        let writes = self.events().iter().filter(|it| it.at > start && it.fact == Fact::Wrote);
        let times = writes.filter(|event| event.client == client).map(|event| event.at);
        times.fold((0.0, start), |(longest, last), at| (f64::max(longest, at - last), at)).0
    }
}
