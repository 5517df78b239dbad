//! The figures that an exam asks for about each ESI. Every table takes its cells from here.

use super::lane::{Lane, State};
use super::schedule::Timeline;
use redistinto_protocol::Tick;
use redistinto_protocol::event::Figures;
use redistinto_protocol::lang::pick;
use strum::IntoEnumIterator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Column {
    Arrival,
    Finish,
    Turnaround,
    Waiting,
    Running,
    Blocked,
    Admission,
    Response,
    /// The turnaround divided by the CPU time.
    Normalized,
}

impl Column {
    /// All of them, but the wait for admission only if one of these runs had any.
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a Timeline>) -> Vec<Self> {
        let waited = |lane: &Lane, now| lane.is_held() || lane.ticks(State::Held, now) > 0;
        let any =
            runs.into_iter().any(|run| run.lanes.values().any(|lane| waited(lane, run.clock)));
        Self::iter().filter(|column| any || *column != Self::Admission).collect()
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Arrival => pick("ARRIVAL", "LLEGADA"),
            Self::Finish => pick("FINISH", "FIN"),
            Self::Turnaround => pick("TURNAROUND", "RETORNO"),
            Self::Waiting => pick("WAITING", "ESPERA"),
            Self::Running => pick("RUNNING", "EJECUCIÓN"),
            Self::Blocked => pick("BLOCKED", "BLOQUEO"),
            Self::Admission => pick("ADMISSION", "ADMISIÓN"),
            Self::Response => pick("RESPONSE", "RESPUESTA"),
            Self::Normalized => "T/CPU",
        }
    }

    /// An ESI's figure in units, if it has one.
    pub fn cell(self, lane: &Lane, run: &Timeline) -> Option<String> {
        let spent =
            |states: &[State]| Some(states.iter().map(|it| lane.ticks(*it, run.clock)).sum());
        let end = lane.end.as_ref();
        let ticks: Option<Tick> = match self {
            Self::Arrival => lane.arrival,
            Self::Finish => end.map(|end| end.tick),
            Self::Turnaround => end.map(|end| end.figures.turnaround),
            Self::Waiting => spent(&[State::Ready, State::Switching]),
            Self::Running => spent(&[State::Running]),
            Self::Blocked => spent(&[State::Blocked, State::Io, State::QueuedForIo]),
            Self::Admission => spent(&[State::Held]),
            Self::Response => {
                lane.first_ran(run.clock).zip(lane.arrival).map(|(ran, came)| ran - came)
            }
            Self::Normalized => return Some(fixed(end?.figures.normalized()?, 2)),
        };
        ticks.map(|ticks| run.scale.time(ticks).to_string())
    }

    /// Whether a table gives its mean.
    pub fn has_mean(self) -> bool {
        !matches!(self, Self::Arrival | Self::Finish | Self::Running | Self::Blocked)
    }

    /// Its mean over the ESIs that finished. A time is in ticks.
    pub fn mean(self, run: &Timeline) -> Option<f64> {
        run.mean(|figures: &Figures| match self {
            Self::Turnaround => Some(figures.turnaround as f64),
            Self::Waiting => Some(figures.waiting as f64),
            Self::Admission => Some(figures.admission as f64),
            Self::Response => figures.response.map(|ticks| ticks as f64),
            Self::Normalized => figures.normalized(),
            Self::Arrival | Self::Finish | Self::Running | Self::Blocked => None,
        })
    }

    /// That mean in units, with two decimals, or with one more than the times have.
    pub fn mean_cell(self, run: &Timeline) -> Option<String> {
        let decimals = (run.scale.ticks_per_unit().ilog10() as usize + 1).max(2);
        self.mean(run).map(|mean| match self {
            Self::Normalized => fixed(mean, 2),
            _ => fixed(run.scale.units(mean), decimals),
        })
    }
}

/// Rounds a half up, as people do by hand. `format!` alone would round 2.125 to 2.12.
fn fixed(number: f64, decimals: usize) -> String {
    let shift = 10_f64.powi(decimals as i32);
    format!("{:.decimals$}", (number * shift).round() / shift)
}
