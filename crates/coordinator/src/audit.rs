//! `audit.log`: who held which key, and how each hold ended, as one JSON object on each line.
//!
//! The server's thread only moves facts to a queue. Another thread formats and writes them, so a
//! slow disk holds up no grant.

use crate::log_file::{Format, LogFile};
use crate::metrics::Total;
use jiff::Timestamp;
use redistinto_core::coordinator::{Fact, Hold, HoldEnd, HoldEndKind};
use redistinto_protocol::limits::CLAIMS;
use redistinto_protocol::{Fence, Who};
use redistinto_store::Folder;
use serde::Serialize;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::{io, mem, time::Duration};

const FORMAT: Format =
    Format { files: ["audit.log", "audit.log.1"], around_time: [r#"{"time":""#, r#"","audit":""#] };
/// The writer rests this long after each batch, so that a busy server seldom has to wake it.
const PAUSE: Duration = Duration::from_millis(20);
/// While this many lines wait for the disk, ordinary grants and releases are left out.
const ORDINARY_BACKLOG: usize = 1 << 17;
/// The same for forced ends. There is room for all the tokens of one session.
const FORCED_BACKLOG: usize = ORDINARY_BACKLOG + CLAIMS;
const LINES_PER_WRITE: usize = 1024;

/// Dropping it waits until all that was recorded is written.
pub struct Audit {
    shared: Arc<Shared>,
    writer: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    facts: Vec<(Timestamp, Fact)>,
    /// How many did not fit.
    skipped: u64,
    /// The writer is waiting for a fact, and not merely resting.
    idle: bool,
    closed: bool,
}

impl Audit {
    /// `skipped` counts the lines that are left out because the disk is too slow or refuses them.
    pub fn open(mut folder: Folder, skipped: Total) -> io::Result<Self> {
        let (file, shared) = (LogFile::open(&mut folder, FORMAT)?, Arc::<Shared>::default());
        let (writer, queue) = (Writer { folder, file, unreported: 0, skipped }, shared.clone());
        let writer =
            thread::Builder::new().name("audit".into()).spawn(move || writer.run(&queue))?;
        Ok(Self { shared, writer: Some(writer) })
    }

    /// Empties `facts`, and queues those that belong in the trail.
    pub fn record(&self, facts: &mut Vec<Fact>) {
        facts.retain(has_line);
        if facts.is_empty() {
            return;
        }
        let (time, mut queue) = (Timestamp::now(), self.shared.lock());
        for fact in facts.drain(..) {
            if queue.facts.len() < if is_forced(&fact) { FORCED_BACKLOG } else { ORDINARY_BACKLOG }
            {
                queue.facts.push((time, fact));
            } else {
                queue.skipped += 1;
            }
        }
        if mem::take(&mut queue.idle) {
            self.shared.changed.notify_one();
        }
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        self.shared.lock().closed = true;
        self.shared.changed.notify_one();
        self.writer.take().map(JoinHandle::join);
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("a panic aborts")
    }
}

struct Writer {
    folder: Folder,
    file: LogFile,
    /// Lines that were left out, and that the trail does not mention yet.
    unreported: u64,
    skipped: Total,
}

impl Writer {
    fn run(mut self, shared: &Shared) {
        let (mut batch, mut closed) = (Vec::new(), false);
        while !closed {
            let wait = shared.changed.wait_while(shared.lock(), |queue| {
                queue.idle = queue.facts.is_empty() && !queue.closed;
                queue.idle
            });
            let mut queue = wait.expect("a panic aborts");
            mem::swap(&mut queue.facts, &mut batch);
            let skipped = mem::take(&mut queue.skipped);
            closed = queue.closed;
            drop(queue);

            batch.chunks(LINES_PER_WRITE).for_each(|facts| self.write(facts));
            self.skip(skipped);
            if skipped > 0 {
                self.write(&[]);
            }
            if batch.iter().any(|(_, fact)| is_forced(fact))
                && let Err(error) = self.file.sync()
            {
                tracing::warn!("cannot sync the audit trail: {error}");
            }
            batch.clear();
            batch.shrink_to(ORDINARY_BACKLOG);
            drop(shared.changed.wait_timeout_while(shared.lock(), PAUSE, |queue| !queue.closed));
        }
    }

    fn write(&mut self, facts: &[(Timestamp, Fact)]) {
        let gap = (self.unreported > 0).then(|| {
            let time = facts.first().map_or_else(Timestamp::now, |(time, _)| *time);
            Line { lines: Some(self.unreported), ..Line::new(time, "skipped") }
        });
        let mut text = Vec::new();
        for line in gap.into_iter().chain(facts.iter().filter_map(|(time, fact)| line(*time, fact)))
        {
            serde_json::to_writer(&mut text, &line).expect("a line has only text and numbers");
            text.push(b'\n');
        }
        if self.file.write(&mut self.folder, &text) {
            self.unreported = 0;
        } else {
            self.skip(facts.len() as u64);
        }
    }

    fn skip(&mut self, lines: u64) {
        self.unreported += lines;
        self.skipped.add(lines);
    }
}

fn has_line(fact: &Fact) -> bool {
    !matches!(
        fact,
        Fact::Granted { hold: None, .. } | Fact::Ended { hold: None, .. } | Fact::Stored(_)
    )
}

fn is_forced(fact: &Fact) -> bool {
    !matches!(fact, Fact::Granted { .. } | Fact::Ended { how: HoldEnd::Released, .. })
}

/// Users rely on these names: add to them, and rename none.
#[derive(Default, Serialize)]
struct Line<'a> {
    time: String,
    audit: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    holder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fence: Option<Fence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waited_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    held_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    how: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<u64>,
}

impl Line<'_> {
    fn new(time: Timestamp, audit: &'static str) -> Self {
        Self { time: format!("{time:.6}"), audit, ..Self::default() }
    }
}

fn line<'a>(time: Timestamp, fact: &'a Fact) -> Option<Line<'a>> {
    let about = |audit, Hold { key, holder, fence }: &'a Hold| Line {
        key: Some(key.as_str()),
        holder: Some(holder.to_string()),
        fence: *fence,
        ..Line::new(time, audit)
    };
    let seconds = |time: &Duration| Some(time.as_micros() as f64 / 1e6);
    Some(match fact {
        Fact::Granted { hold, waited } => {
            Line { waited_s: seconds(waited), ..about("granted", hold.as_ref()?) }
        }
        Fact::Unlock { hold, by } => Line { by: Some(by.to_string()), ..about("unlock", hold) },
        Fact::Ended { hold, held, how } => Line {
            held_s: seconds(held),
            how: Some(HoldEndKind::from(how).into()),
            by: match how {
                HoldEnd::Unlocked(by) => Some(by.to_string()),
                HoldEnd::Killed => Some(Who::Console.to_string()),
                _ => None,
            },
            ..about("ended", hold.as_ref()?)
        },
        Fact::NeverResumed(label) => Line {
            holder: Some(Who::Client(label.clone()).to_string()),
            ..Line::new(time, "never_resumed")
        },
        Fact::Stored(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    #[test]
    fn a_flood_of_grants_is_counted_and_crowds_out_no_forced_end() {
        let (folder, skipped) = (tempfile::tempdir().unwrap(), Total::default());
        let audit = Audit::open(Folder::lock(folder.path()).unwrap(), skipped).unwrap();
        let hold = Some(Hold { key: "k".parse().unwrap(), holder: Who::Console, fence: None });
        let granted = Fact::Granted { hold: hold.clone(), waited: Duration::ZERO };
        let mut facts = vec![granted; ORDINARY_BACKLOG + 7];
        facts.push(Fact::Ended { hold, held: Duration::ZERO, how: HoldEnd::MaxHold });
        audit.record(&mut facts);
        drop(audit);

        let trail = std::fs::read_to_string(folder.path().join("audit.log")).unwrap();
        let mut last = trail.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap());
        assert_eq!(last.next().unwrap()["lines"], 7);
        assert_eq!(last.next().unwrap()["how"], "max_hold");
        assert_eq!(trail.lines().count(), ORDINARY_BACKLOG + 2);
    }
}
