//! One ESI's states through time.
//!
//! A lane is exact until it has changed state a few thousand times. Then neighbouring spans are
//! merged, keeping only the total for each state, so memory does not grow with the length of a run.
//! A merged span is still narrower than a column of any chart.

use redistinto_protocol::event::{Ending, Figures, Wait};
use redistinto_protocol::lang::pick;
use redistinto_protocol::{Key, Tick};
use strum::EnumCount;

const MAX_SPANS: usize = 4096;

/// `into` gives its CSS class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Running,
    /// Being loaded on a CPU.
    Switching,
    Ready,
    /// In a key's queue.
    Blocked,
    Io,
    /// Waiting for the device, which is busy with another job.
    #[strum(serialize = "queued")]
    QueuedForIo,
    /// Waiting for room under `multiprogramming`.
    Held,
}

impl State {
    pub fn label(self) -> &'static str {
        match self {
            Self::Blocked => pick("blocked on a key", "bloqueado por una clave"),
            Self::Io => pick("I/O", "E/S"),
            Self::QueuedForIo => pick("queued for I/O", "en la cola de E/S"),
            Self::Switching => pick("context switch", "cambio de contexto"),
            Self::Held => pick("waiting for admission", "en espera de admisión"),
            Self::Running => pick("running", "en ejecución"),
            Self::Ready => pick("ready", "listo"),
        }
    }
}

#[derive(Clone)]
pub struct Span {
    pub from: Tick,
    pub to: Tick,
    /// Ticks in each [`State`]. Only a merged span has more than one state.
    pub ticks: [Tick; State::COUNT],
    /// The key that it was blocked on.
    pub key: Option<Key>,
    /// The CPU that it was on, if there are several and this span is not merged.
    pub cpu: Option<usize>,
}

pub struct End {
    pub tick: Tick,
    pub ending: Ending,
    pub figures: Figures,
}

#[derive(Default)]
pub struct Lane {
    /// Safe to print.
    pub name: String,
    pub is_job: bool,
    pub arrival: Option<Tick>,
    pub end: Option<End>,
    /// What it is blocked on now.
    pub wait: Option<Wait>,
    /// Its state now, and since when.
    pub(super) current: Option<(State, Tick)>,
    /// The CPU that it was last given, if there are several.
    pub(super) cpu: Option<usize>,
    /// Oldest first.
    pub past: Vec<Span>,
    /// When the first of its past spans on a CPU began. A merged span could not tell.
    first_ran: Option<Tick>,
}

impl Lane {
    pub fn finished(&self) -> Option<&End> {
        self.end.as_ref().filter(|end| end.ending == Ending::Finished)
    }

    /// Oldest first. The current state comes last, and lasts until `now`.
    pub fn spans(&self, now: Tick) -> impl Iterator<Item = Span> {
        self.past.iter().cloned().chain(self.current_span(now))
    }

    /// The time spent in `state` until `now`.
    pub fn ticks(&self, state: State, now: Tick) -> Tick {
        self.spans(now).map(|span| span.ticks[state as usize]).sum()
    }

    pub fn is_held(&self) -> bool {
        matches!(self.current, Some((State::Held, _)))
    }

    /// When it ran its first statement, if that was before `now`.
    pub fn first_ran(&self, now: Tick) -> Option<Tick> {
        let running =
            self.current.filter(|(state, since)| *state == State::Running && *since < now);
        self.first_ran.or(running.map(|(_, since)| since))
    }

    /// When its latest turn on the CPU began.
    pub fn last_ran(&self) -> Option<Tick> {
        match self.current {
            Some((State::Running, since)) => Some(since),
            _ => Some(self.past.iter().rfind(|span| span.ticks[State::Running as usize] > 0)?.from),
        }
    }

    pub(super) fn enter(&mut self, state: Option<State>, wait: Option<Wait>, now: Tick) {
        if self.past.len() == MAX_SPANS {
            self.merge_spans(now);
        }
        self.first_ran = self.first_ran(now);
        self.past.extend(self.current_span(now));
        (self.current, self.wait) = (state.map(|state| (state, now)), wait);
    }

    fn current_span(&self, now: Tick) -> Option<Span> {
        let (state, from) = self.current.filter(|(_, from)| *from < now)?;
        let mut ticks = [0; State::COUNT];
        ticks[state as usize] = now - from;
        let key = match &self.wait {
            Some(Wait::Token(key) | Wait::Parked(key)) => Some(key.clone()),
            _ => None,
        };
        let cpu = self.cpu.filter(|_| matches!(state, State::Running | State::Switching));
        Some(Span { from, to: now, ticks, key, cpu })
    }

    /// Afterwards any two neighbours together exceed `longest`, so at most half of the spans remain.
    fn merge_spans(&mut self, now: Tick) {
        let longest = (now - self.past[0].from).div_ceil(MAX_SPANS as Tick / 4);
        self.past.dedup_by(|next, span| {
            let merges = next.to - span.from <= longest;
            if merges {
                (span.to, span.cpu) = (next.to, None);
                span.ticks.iter_mut().zip(next.ticks).for_each(|(sum, more)| *sum += more);
            }
            merges
        });
    }
}
