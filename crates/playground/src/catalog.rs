//! What the editor offers: the algorithms, the settings with their defaults, and the examples.

use crate::examples;
use clap::CommandFactory;
use redistinto_config::{CoordinatorRules, InstanceRules, PlannerRules};
use redistinto_core::planner::Policy;
use redistinto_core::planner::algorithm::{Algorithm, Quanta};
use redistinto_core::planner::algorithms::{ALL, CLASSIC};
use redistinto_exercise::TIE_ORDERS;
use redistinto_exercise::generator::JOBS;
use redistinto_protocol::lang::pick;
use redistinto_protocol::{Distribution, Figure, Group, Replacement};
use serde_json::{Value, json};
use strum::VariantNames;

pub fn all() -> Value {
    json!({
        "algorithms": ALL.iter().copied().map(algorithm).collect::<Value>(),
        "classic": CLASSIC.map(|algorithm| algorithm.names[0]),
        "planner": settings::<PlannerRules>(),
        "coordinator": settings::<CoordinatorRules>(),
        "instance": settings::<InstanceRules>(),
        "examples": examples::listed(),
        "job_counts": JOBS.collect::<Vec<_>>(),
    })
}

fn algorithm(algorithm: &'static Algorithm) -> Value {
    let slicing = algorithm.time_slicing;
    json!({
        "name": algorithm.names[0],
        "takes_quantum": slicing.is_some(),
        "needs_quantum": Policy::new(algorithm).check().is_err(),
        "has_levels": slicing.is_some_and(|it| it.quanta == Quanta::OneForEachLevel),
        "boosts": slicing.is_some_and(|it| it.boosts),
        "by_priority": algorithm.criterion.figure() == Figure::Priority,
    })
}

/// The settings that a scenario may have in this program's section.
fn settings<T: CommandFactory>() -> Value {
    let command = T::command();
    let settings = command.get_arguments().filter(|setting| setting.get_env().is_some());
    settings
        .map(|setting| {
            let name = setting.get_id().as_str();
            let default = setting.get_default_values().first().and_then(|it| it.to_str());
            json!({"name": name, "label": label(name), "default": default.unwrap_or(""), "choices": choices(name)})
        })
        .collect()
}

fn label(setting: &str) -> &str {
    match setting {
        "algorithm" => pick("Algorithm", "Algoritmo"),
        "alpha" => pick("Alpha, in percent", "Alfa, en porcentaje"),
        "initial_estimate" => pick("Initial estimate", "Estimación inicial"),
        "quantum" => "Quantum",
        "boost" => pick("Boost every", "Promoción cada"),
        "fresh_quantum" => {
            pick("MLFQ: a whole quantum after I/O", "MLFQ: quantum entero tras la E/S")
        }
        "most_urgent" => pick("Most urgent priority", "Prioridad más urgente"),
        "ties" => pick("Order of entering the queue together", "Orden al entrar juntos a la cola"),
        "io" => pick("I/O", "E/S"),
        "switch_time" => pick("Cost of a context switch", "Costo del cambio de contexto"),
        "switch_at_start" => pick("The first load costs it too", "También en la primera carga"),
        "cpus" => pick("CPUs", "Cantidad de CPU"),
        "multiprogramming" => {
            pick("Multiprogramming (0: no limit)", "Multiprogramación (0: sin límite)")
        }
        "blocked_keys" => pick("Keys blocked at the start", "Claves bloqueadas al inicio"),
        "distribution" => pick("Distribution", "Distribución"),
        "entries" => pick("Entries", "Entradas"),
        "entry_size" => pick("Bytes in an entry", "Bytes por entrada"),
        "evicted" => pick("An evicted value", "Un valor reemplazado"),
        "name" => pick("Instance", "Instancia"),
        "replacement" => pick("Replacement", "Reemplazo"),
        other => other,
    }
}

/// Each value with its words. A setting with none is typed.
fn choices(setting: &str) -> Value {
    let as_they_are = |names: &[&str]| names.iter().map(|name| json!([name, name])).collect();
    match setting {
        "algorithm" => ALL.iter().map(|it| json!([it.names[0], title(it.names[0])])).collect(),
        "fresh_quantum" | "switch_at_start" => {
            json!([["false", "no"], ["true", pick("yes", "sí")]])
        }
        "most_urgent" => json!([
            ["lowest", pick("the lowest number", "el menor número")],
            ["highest", pick("the highest number", "el mayor número")],
        ]),
        "io" => json!([
            ["queue", pick("one device, in turn", "un dispositivo, por turno")],
            ["parallel", pick("all at once", "todas a la vez")],
        ]),
        "evicted" => json!([
            ["keep", pick("is kept on disk", "queda en el disco")],
            ["drop", pick("is lost", "se pierde")],
        ]),
        "ties" => TIE_ORDERS.into_iter().map(tie_order).collect(),
        "distribution" => as_they_are(Distribution::VARIANTS),
        "replacement" => as_they_are(Replacement::VARIANTS),
        _ => json!([]),
    }
}

fn tie_order(order: [Group; 3]) -> Value {
    let word = |group| match group {
        Group::Io => pick("I/O", "E/S"),
        Group::New => pick("new", "nuevo"),
        Group::Quantum => "quantum",
    };
    json!([order.map(|group| group.to_string()).join(","), order.map(word).join(", ")])
}

/// An algorithm's name, and what that stands for if it is known here.
fn title(name: &str) -> String {
    let meaning = match name {
        "FIFO" => pick("first come, first served", "por orden de llegada"),
        "SJF-SD" => pick("shortest job first", "el más corto, sin desalojo"),
        "SJF-CD" => pick("shortest remaining time", "el más corto, con desalojo"),
        "HRRN" => pick("highest response ratio", "mayor tasa de respuesta"),
        "RR" => "round robin",
        "VRR" => pick("virtual round robin", "round robin virtual"),
        "PRIORITY-SD" => pick("no preemption", "sin desalojo"),
        "PRIORITY-CD" => pick("with preemption", "con desalojo"),
        "FB" => pick("feedback queues", "retroalimentación"),
        "MLFQ" => pick("multi-level feedback", "colas multinivel"),
        _ => return name.into(),
    };
    format!("{name}: {meaning}")
}
