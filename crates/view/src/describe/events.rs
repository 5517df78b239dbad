//! One sentence for each event.

use super::scheduling::{self, duration, score};
use redistinto_protocol::event::{
    Choice, ClusterEvent, Ending, Event, Outcome, Reason, Wait, WaitsFor,
};
use redistinto_protocol::lang::{counted, pick, tr};
use redistinto_protocol::text::listed;
use redistinto_protocol::{EsiId, Label, Scale, Tick};

/// The console's line for an event. Some have none: joining or losing the coordinator is logged,
/// and the line for a block or a switch already says what follows it.
pub fn event(event: &Event, scale: Scale) -> Option<String> {
    let Sentence { tick, esi, text } = sentence(event, scale)?;
    let when = tick.map_or_else(String::new, |tick| format!("t={}", scale.time(tick)));
    let who = esi.map_or_else(String::new, |esi| format!("ESI {esi} "));
    Some(format!("{when:>6}  {who}{text}"))
}

/// The line for an event on the terminal of the ESI that it is about, between its statements.
pub fn own_change(event: &Event, scale: Scale) -> Option<String> {
    let Sentence { tick, text, .. } = sentence(event, scale)?;
    Some(format!("        t={}  {text}", scale.time(tick?)))
}

/// An event in parts, for a caller with a layout of its own.
pub struct Sentence {
    pub tick: Option<Tick>,
    pub esi: Option<EsiId>,
    pub text: String,
}

pub fn sentence(event: &Event, scale: Scale) -> Option<Sentence> {
    let of = |tick: &Tick, esi: &EsiId, text| Sentence { tick: Some(*tick), esi: Some(*esi), text };
    Some(match event {
        Event::Admitted { tick, esi, name, .. } => of(tick, esi, tr!("is {name}", "es {name}")),
        Event::Ready { tick, esi, reason, estimate, standing, .. } => {
            let figures = match standing.is_empty() {
                true => tr!("estimate {}", "estimación {}", scheduling::estimate(*estimate, scale)),
                false => scheduling::standing(standing, scale),
            };
            let reason = match reason {
                Reason::New => pick("new", "nuevo"),
                Reason::Woken => pick("woken", "desbloqueado"),
                Reason::Preempted => pick("preempted", "desalojado"),
                Reason::Quantum => pick("quantum used up", "fin de quantum"),
            };
            of(tick, esi, tr!("ready ({reason}, {figures})", "listo ({reason}, {figures})"))
        }
        Event::Held { tick, esi } => {
            of(tick, esi, tr!("waits for admission", "espera su admisión"))
        }
        Event::Dispatch(choice) => of(&choice.tick, &choice.winner.esi, dispatch(choice, scale)),
        Event::Loaded { tick, esi } => of(
            tick,
            esi,
            tr!("running, now that it is loaded", "en ejecución, tras el cambio de contexto"),
        ),
        Event::Boost { tick } => {
            let text = tr!(
                "boost: everyone returns to the top level",
                "promoción: todos vuelven al nivel más alto"
            );
            Sentence { tick: Some(*tick), esi: None, text }
        }
        Event::Statement { tick, esi, line, what, outcome } => {
            let what =
                what.as_ref().map_or(tr!("a bad line", "una línea inválida"), |(op, key)| {
                    format!("{op} {key}")
                });
            let how = match outcome {
                Outcome::Ok => "",
                Outcome::Blocked => pick(" must wait", " debe esperar"),
                Outcome::Error => pick(" failed", " falló"),
            };
            of(tick, esi, tr!("  line {line}: {what}{how}", "  línea {line}: {what}{how}"))
        }
        Event::Blocked { tick, esi, on } => of(tick, esi, wait(on, scale)),
        Event::IoStarted { queued: 0, .. } | Event::Idle { switching: true, .. } => return None,
        Event::IoStarted { tick, esi, queued, .. } => of(
            tick,
            esi,
            tr!(
                "begins its I/O, after {} in the queue",
                "comienza su E/S, tras {} en la cola",
                duration(*queued, scale)
            ),
        ),
        Event::End { tick, esi, name, ending, .. } => of(tick, esi, end(*esi, name, ending)),
        Event::Idle { tick, ticks, .. } => {
            let text = tr!("idle for {}", "CPU ociosa durante {}", duration(*ticks, scale));
            Sentence { tick: Some(*tick), esi: None, text }
        }
        Event::Cluster(event) => Sentence { tick: None, esi: None, text: cluster(event) },
        Event::Coordinator { .. } => return None,
    })
}

pub fn cluster(event: &ClusterEvent) -> String {
    match event {
        ClusterEvent::Placed { key, instance } => {
            tr!("{key} placed on {instance}", "{key} se ubica en {instance}")
        }
        ClusterEvent::Evicted { victim, instance } => {
            let fate = if victim.kept {
                pick("to disk", "pasa al disco")
            } else {
                pick("and dropped", "se pierde")
            };
            tr!(
                "{} evicted from {instance} {fate}",
                "{} se reemplaza en {instance} y {fate}",
                victim.key
            )
        }
        ClusterEvent::Compacted { instance } => tr!(
            "every instance compacted, for {instance}",
            "todas las instancias compactan, a pedido de {instance}"
        ),
        ClusterEvent::Instance { instance, connected: true } => {
            tr!("{instance} joined", "{instance} se conectó")
        }
        ClusterEvent::Instance { instance, connected: false } => {
            tr!("{instance} left", "{instance} se desconectó")
        }
        ClusterEvent::Deadlock(steps) => {
            tr!(
                "deadlock: {}. `kill` one of them",
                "deadlock: {}. Finalice uno con `kill`",
                listed(steps.iter().map(edge))
            )
        }
    }
}

fn dispatch(Choice { algorithm, winner, cpu, switch, .. }: &Choice, scale: Scale) -> String {
    let score = score(algorithm, winner, scale);
    match (cpu, switch.filter(|ticks| *ticks > 0).map(|ticks| duration(ticks, scale))) {
        (None, None) => tr!("running ({score})", "en ejecución ({score})"),
        (Some(cpu), None) => {
            tr!("running on CPU {cpu} ({score})", "en ejecución en la CPU {cpu} ({score})")
        }
        (None, Some(time)) => {
            tr!("switching in for {time} ({score})", "cambio de contexto de {time} ({score})")
        }
        (Some(cpu), Some(time)) => tr!(
            "switching in on CPU {cpu} for {time} ({score})",
            "cambio de contexto de {time} en la CPU {cpu} ({score})"
        ),
    }
}

fn end(esi: EsiId, name: &Label, ending: &Ending) -> String {
    let Ending::Aborted { line, failure, tokens } = ending else {
        return self::ending(ending).into();
    };
    let mut text =
        tr!("aborted at {name}:{line}: {failure}", "abortado en {name}:{line}: {failure}");
    if *tokens > 0 {
        let tokens = counted(*tokens, ["token", "tokens"], ["clave", "claves"]);
        text += &tr!(
            " The console keeps its {tokens}: `unblock KEY` frees one, `kill {esi}` frees all.",
            " La consola se queda con {tokens}: `desbloquear CLAVE` libera una, y `kill {esi}`, todas."
        );
    }
    text
}

/// How an ESI ended, in a word.
pub fn ending(ending: &Ending) -> &'static str {
    match ending {
        Ending::Finished => pick("finished", "finalizado"),
        Ending::Aborted { .. } => pick("aborted", "abortado"),
        Ending::Killed => pick("killed", "matado"),
        Ending::Lost => pick("lost", "perdido"),
    }
}

pub fn wait(on: &Wait, scale: Scale) -> String {
    match on {
        Wait::Token(key) => tr!("blocked on {key}", "bloqueado por la clave {key}"),
        Wait::Parked(key) => tr!("parked on {key}", "bloqueado desde la consola en {key}"),
        Wait::Io(ticks) => {
            tr!("blocked on I/O of {}", "bloqueado por E/S de {}", duration(*ticks, scale))
        }
    }
}

pub fn edge(step: &WaitsFor) -> String {
    tr!(
        "ESI {} waits for {} (held by ESI {})",
        "ESI {} espera {} (tomada por ESI {})",
        step.esi,
        step.key,
        step.holder
    )
}
