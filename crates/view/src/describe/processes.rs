//! The replies to `ps` and `why`. Their columns are the figures that the algorithm uses.

use super::events::{self, wait};
use super::scheduling::{criterion, estimate, tie};
use super::table::table;
use redistinto_protocol::console::{EsiState, EsiView, Processes};
use redistinto_protocol::event::{Candidate, Choice, Ending, Standing, Wait};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::text::{figure, listed};
use redistinto_protocol::{Scale, Tick};

/// A row of a table: each cell under its heading.
type Row = Vec<(&'static str, String)>;

pub fn ps(Processes { tick, algorithm, cpus, scale, paused, esis }: &Processes) -> String {
    let (now, pace) = (
        scale.moment(*tick),
        if *paused { pick("paused", "en pausa") } else { pick("running", "en marcha") },
    );
    let head = match cpus {
        1 => format!("{now}, {algorithm}, {pace}"),
        _ => tr!(
            "{now}, {algorithm} on {cpus} CPUs, {pace}",
            "{now}, {algorithm} en {cpus} CPU, {pace}"
        ),
    };
    let row = |view: &EsiView| {
        let name = view.name.to_string();
        let who = vec![
            ("ESI", view.esi.to_string()),
            ("SCRIPT", name),
            (pick("STATE", "ESTADO"), state(view, *scale)),
        ];
        let figures = figures(&view.standing, [view.estimate, view.remaining], view.waited, *scale);
        [who, figures, vec![(pick("TOKENS", "CLAVES"), listed(&view.tokens))]].concat()
    };
    match esis[..] {
        [] => tr!("{head}; no ESI yet", "{head}; aún no hay ningún ESI"),
        _ => format!("{head}\n{}", lay_out(esis.iter().map(row).collect())),
    }
}

pub fn why(choice: &Choice, scale: Scale) -> String {
    let Choice { tick, algorithm, winner, rivals, ready, cpu, .. } = choice;
    let row = |it: &Candidate| {
        let waited = Some((it.waited, it.ratio));
        let figures = figures(&it.standing, [it.estimate, it.remaining], waited, scale);
        [vec![("ESI", it.esi.to_string())], figures].concat()
    };
    let table = lay_out([winner].into_iter().chain(rivals).map(row).collect());
    let (when, esi, criterion) = (scale.moment(*tick), winner.esi, criterion(algorithm));
    let head = match cpu {
        None => tr!(
            "at {when} {algorithm} chose ESI {esi} of {ready} ready: {criterion}",
            "en el {when} {algorithm} eligió al ESI {esi}, de {ready} en la cola de listos: {criterion}"
        ),
        Some(cpu) => {
            tr!(
                "at {when} {algorithm} chose ESI {esi} of {ready} ready for CPU {cpu}: {criterion}",
                "en el {when} {algorithm} eligió al ESI {esi}, de {ready} en la cola de listos, para la CPU {cpu}: {criterion}"
            )
        }
    };
    let tie = tie(choice, |esi| format!("ESI {esi}"));
    [head].into_iter().chain(tie).chain([table]).collect::<Vec<_>>().join("\n")
}

fn state(view: &EsiView, scale: Scale) -> String {
    let until = scale.time(view.until.unwrap_or_default());
    match (&view.state, view.cpu) {
        (EsiState::Expected(at), _) => tr!("arrives at {}", "llega en {}", scale.time(*at)),
        (EsiState::Held, _) => tr!("waits for admission", "espera su admisión"),
        (EsiState::Ready(_), _) => tr!("ready", "listo"),
        (EsiState::Switching, None) => {
            tr!("switching in until {until}", "cambio de contexto hasta {until}")
        }
        (EsiState::Switching, Some(cpu)) => tr!(
            "switching in on CPU {cpu} until {until}",
            "cambio de contexto en la CPU {cpu} hasta {until}"
        ),
        (EsiState::Running, None) => tr!("running", "en ejecución"),
        (EsiState::Running, Some(cpu)) => {
            tr!("running on CPU {cpu}", "en ejecución en la CPU {cpu}")
        }
        (EsiState::Blocked(Wait::Io(_)), _) if view.until.is_some() => {
            tr!("blocked on I/O until {until}", "bloqueado por E/S hasta {until}")
        }
        (EsiState::Blocked(on), _) => wait(on, scale),
        (EsiState::Ended(Ending::Aborted { failure, .. }), _) => {
            tr!("aborted ({})", "abortado ({})", failure.kind.name())
        }
        (EsiState::Ended(ending), _) => events::ending(ending).into(),
    }
}

/// `waited` has the wait and the response ratio of an ESI that is ready.
fn figures(
    standing: &Standing,
    estimates: [f64; 2],
    waited: Option<(Tick, f64)>,
    scale: Scale,
) -> Row {
    let waited = waited.map(|(waited, ratio)| [scale.time(waited).to_string(), figure(ratio)]);
    let [waited, ratio] = waited.unwrap_or(["-".into(), "-".into()]);
    if standing.is_empty() {
        let [whole, remaining] = estimates.map(|ticks| estimate(ticks, scale));
        return vec![
            (pick("ESTIMATE", "ESTIMACIÓN"), whole),
            (pick("REMAINING", "RESTANTE"), remaining),
            (pick("WAIT", "ESPERA"), waited),
            (pick("RATIO", "TASA"), ratio),
        ];
    }
    let cells = [
        standing.priority.map(|priority| (pick("PRIORITY", "PRIORIDAD"), priority.to_string())),
        standing.level.map(|level| (pick("LEVEL", "NIVEL"), level.to_string())),
        standing.auxiliary.map(|it| {
            (
                pick("QUEUE", "COLA"),
                if it { pick("auxiliary", "auxiliar") } else { pick("main", "principal") }.into(),
            )
        }),
        standing.quantum.map(|left| ("QUANTUM", scale.time(left).to_string())),
        Some((pick("WAIT", "ESPERA"), waited)),
    ];
    cells.into_iter().flatten().collect()
}

/// There must be a row, and all rows have the same headings.
fn lay_out(rows: Vec<Row>) -> String {
    let headings: Vec<_> = rows[0].iter().map(|(heading, _)| *heading).collect();
    table(headings, rows.into_iter().map(|row| row.into_iter().map(|(_, cell)| cell)))
}
