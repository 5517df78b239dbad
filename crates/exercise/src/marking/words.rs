//! All that marking says. Each variant is a whole sentence, with times in units.

use crate::scenario::PlayError;
use redistinto_protocol::Time;
use redistinto_protocol::lang::tr;
use std::fmt;

/// The longest answer.
pub const ANSWER_BYTES: usize = 256 << 10;

/// Why an answer got no mark. Text from the answer is safe to print.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unmarkable {
    Play(#[from] PlayError),
    NothingRuns,
    TooLong,
    Empty,
    UnknownName { word: String, names: String },
    BadTime(String),
    Form(String),
    Backwards { from: Time, to: Time },
    Overlap(Time),
    Lines { cpus: usize, lines: usize },
    NoSuchCpu(usize),
}

impl fmt::Display for Unmarkable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Play(error) => error.to_string(),
            Self::NothingRuns => tr!(
                "nothing runs in this exercise, so there is no timeline to mark",
                "en este ejercicio no se ejecuta nada, así que no hay diagrama que corregir"
            ),
            Self::TooLong => tr!(
                "the answer is over the limit of {} KiB",
                "la respuesta supera el límite de {} KiB",
                ANSWER_BYTES >> 10
            ),
            Self::Empty => tr!(
                "the answer is empty. Write it as `A B A - C` or as `A 0-1 B 1-2 A 2-4`",
                "la respuesta está vacía. Escríbala como `A B A - C` o como `A 0-1 B 1-2 A 2-4`"
            ),
            Self::UnknownName { word, names } => tr!(
                "the answer has `{word}`, which is no job of this exercise. Its jobs are {names}",
                "la respuesta tiene `{word}`, que no es un trabajo de este ejercicio. Sus trabajos son {names}"
            ),
            Self::BadTime(text) => tr!(
                "the answer has `{text}`, which is no time. Write a number with at most three decimals",
                "la respuesta tiene `{text}`, que no es un tiempo. Escriba un número con tres decimales como máximo"
            ),
            Self::Form(text) => tr!(
                "cannot read the answer at `{text}`. Write a name for each unit, as in `A B A - C`, or each turn with its start and end, as in `A 0-1 B 1-2 A 2-4`",
                "no se entiende la respuesta en `{text}`. Escriba un nombre por unidad, como en `A B A - C`, o cada turno con su inicio y su fin, como en `A 0-1 B 1-2 A 2-4`"
            ),
            Self::Backwards { from, to } => tr!(
                "the answer has a turn from {from} to {to}. A turn must end after it starts",
                "la respuesta tiene un turno de {from} a {to}. Un turno debe terminar después de empezar"
            ),
            Self::Overlap(time) => tr!(
                "the answer has two turns on one CPU at time {time}",
                "la respuesta tiene dos turnos en una misma CPU en el instante {time}"
            ),
            Self::Lines { cpus, lines } => tr!(
                "the exercise has {cpus} CPUs. Write one line for each, not {lines}",
                "el ejercicio tiene {cpus} CPU. Escriba una línea por cada una, no {lines}"
            ),
            Self::NoSuchCpu(cpus) => tr!(
                "the answer has a line for a CPU that the exercise does not have. It has {cpus}",
                "la respuesta tiene una línea para una CPU que el ejercicio no tiene. Tiene {cpus}"
            ),
        })
    }
}

#[derive(Debug)]
pub enum Sentence {
    Right { algorithm: &'static str },
    Wrong { time: Time },
    WrongOnCpu { time: Time, cpu: usize },

    // What differs.
    OtherRuns { said: String, job: String },
    NoOneRuns { said: String },
    Switches { said: String, to: Time },
    NotIdle { job: String },
    StopsEarly { job: String },
    RunsWithoutSwitch { job: String },
    IdleWithoutSwitch,

    // Why the answer's job does not run.
    NotArrived { job: String, time: Time },
    NeverArrives { job: String },
    Held { job: String, limit: usize },
    Finished { job: String, time: Time },
    Stopped { job: String, time: Time },
    InIo { job: String, from: Time, to: Time },
    QueuedForIo { job: String, since: Time },
    Blocked { job: String, key: String, since: Time },
    Loading { job: String, cost: Time },
    OnOtherCpu { job: String, cpu: usize },
    QuantumEnded { job: String, time: Time },
    Preempted { job: String, time: Time },
    RunIsOver { time: Time },

    // Why the other job does.
    Chosen { job: String, time: Time },
    NeverIdle,
    SwitchRule,
    GoesOn { job: String, since: Time, to: Time },
    NeverPreempts { algorithm: &'static str },
    QuantumLeft { job: String, left: Time, algorithm: &'static str },
    NotShorter { said: String, theirs: String, job: String, ours: String },
    NotMoreUrgent { said: String, theirs: i32, job: String, ours: i32 },
    NotHigher { said: String, theirs: usize, job: String, ours: usize },
    CpuRule,

    // Hints.
    OrderOnly,
    DashIsIdle,
    NeedsTimes,
    DefaultTies { ties: String },
    UtnTies { ties: String },
    OstepTies { ties: String },
    OtherSetting { setting: &'static str, value: String },
    OtherAlgorithm { algorithm: &'static str },
    OtherAlgorithms { algorithms: String },
    OtherQuantum { algorithm: &'static str, quantum: Time },
    NoAlternative,
}

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Right { algorithm } => tr!(
                "Right: that is the schedule under {algorithm}.",
                "Correcto: esa es la planificación con {algorithm}."
            ),
            Self::Wrong { time } => tr!(
                "Wrong at time {time}.",
                "Incorrecto en el instante {time}."
            ),
            Self::WrongOnCpu { time, cpu } => tr!(
                "Wrong at time {time}, on CPU {cpu}.",
                "Incorrecto en el instante {time}, en la CPU {cpu}."
            ),
            Self::OtherRuns { said, job } => tr!(
                "Your answer has {said}, but {job} runs.",
                "Su respuesta tiene a {said}, pero se ejecuta {job}."
            ),
            Self::NoOneRuns { said } => tr!(
                "Your answer has {said}, but the CPU is idle.",
                "Su respuesta tiene a {said}, pero la CPU está ociosa."
            ),
            Self::Switches { said, to } => tr!(
                "Your answer has {said}, but the CPU is in a context switch until time {to}.",
                "Su respuesta tiene a {said}, pero la CPU está en un cambio de contexto hasta el instante {to}."
            ),
            Self::NotIdle { job } => tr!(
                "Your answer leaves the CPU idle, but {job} runs.",
                "Su respuesta deja la CPU ociosa, pero se ejecuta {job}."
            ),
            Self::StopsEarly { job } => tr!(
                "Your answer stops there, but {job} has still to run.",
                "Su respuesta termina ahí, pero {job} aún debe ejecutarse."
            ),
            Self::RunsWithoutSwitch { job } => tr!(
                "Your answer has a context switch, but {job} runs.",
                "Su respuesta tiene un cambio de contexto, pero se ejecuta {job}."
            ),
            Self::IdleWithoutSwitch => tr!(
                "Your answer has a context switch, but the CPU is idle.",
                "Su respuesta tiene un cambio de contexto, pero la CPU está ociosa."
            ),
            Self::NotArrived { job, time } => tr!(
                "{job} does not arrive until time {time}.",
                "{job} no llega hasta el instante {time}."
            ),
            Self::NeverArrives { job } => tr!(
                "{job} does not arrive in this run.",
                "{job} no llega en esta ejecución."
            ),
            Self::Held { job, limit } => tr!(
                "{job} waits for admission, as `multiprogramming` is {limit}.",
                "{job} espera su admisión, porque `multiprogramming` es {limit}."
            ),
            Self::Finished { job, time } => tr!(
                "{job} finished at time {time}.",
                "{job} finalizó en el instante {time}."
            ),
            Self::Stopped { job, time } => tr!(
                "{job} was killed or aborted at time {time}.",
                "{job} abortó, o se lo finalizó con `kill`, en el instante {time}."
            ),
            Self::InIo { job, from, to } => tr!(
                "{job} is in I/O from time {from} to {to}.",
                "{job} está en E/S del instante {from} al {to}."
            ),
            Self::QueuedForIo { job, since } => tr!(
                "{job} has been queued for I/O since time {since}: the device serves one job at a time.",
                "{job} está en la cola de E/S desde el instante {since}: el dispositivo atiende un trabajo a la vez."
            ),
            Self::Blocked { job, key, since } => tr!(
                "{job} has been blocked on the key {key} since time {since}.",
                "{job} está bloqueado por la clave {key} desde el instante {since}."
            ),
            Self::Loading { job, cost } => tr!(
                "{job} is still being loaded, and a context switch takes {cost}.",
                "{job} aún se está cargando, y un cambio de contexto dura {cost}."
            ),
            Self::OnOtherCpu { job, cpu } => tr!(
                "{job} is on CPU {cpu}.",
                "{job} está en la CPU {cpu}."
            ),
            Self::QuantumEnded { job, time } => tr!(
                "{job} used up its quantum at time {time}, and went back to the ready queue.",
                "{job} agotó su quantum en el instante {time}, y volvió a la cola de listos."
            ),
            Self::Preempted { job, time } => tr!(
                "{job} was preempted at time {time}.",
                "{job} fue desalojado en el instante {time}."
            ),
            Self::RunIsOver { time } => tr!(
                "The scenario stops at time {time}.",
                "El escenario termina en el instante {time}."
            ),
            Self::Chosen { job, time } => tr!(
                "The planner chose {job} at time {time}:",
                "El planificador eligió a {job} en el instante {time}:"
            ),
            Self::NeverIdle => tr!(
                "A CPU is never idle while a job is ready.",
                "Una CPU nunca está ociosa mientras hay un trabajo listo."
            ),
            Self::SwitchRule => tr!(
                "A switch takes time only if `switch_time` is set and the CPU last had a different job.",
                "Un cambio de contexto lleva tiempo solo si se fijó `switch_time` y la CPU tenía antes otro trabajo."
            ),
            Self::GoesOn { job, since, to } => tr!(
                "{job} has had the CPU since time {since}, and keeps it until {to}.",
                "{job} tiene la CPU desde el instante {since}, y la conserva hasta el {to}."
            ),
            Self::NeverPreempts { algorithm } => tr!(
                "{algorithm} never takes the CPU from a job that is running.",
                "{algorithm} nunca desaloja a un trabajo en ejecución."
            ),
            Self::QuantumLeft { job, left, algorithm } => tr!(
                "{job} has {left} of its quantum left, and {algorithm} lets it use that.",
                "El resto del quantum de {job} es {left}, y {algorithm} le permite usarlo."
            ),
            Self::NotShorter { said, theirs, job, ours } => tr!(
                "Only a job with strictly less remaining takes the CPU: {said} has {theirs}, and {job} has {ours}.",
                "Solo desaloja un trabajo con un restante estrictamente menor: el de {said} es {theirs}, y el de {job} es {ours}."
            ),
            Self::NotMoreUrgent { said, theirs, job, ours } => tr!(
                "Only a strictly more urgent job takes the CPU: {said} has priority {theirs}, and {job} has {ours}.",
                "Solo desaloja un trabajo estrictamente más urgente: {said} tiene prioridad {theirs}, y {job} tiene {ours}."
            ),
            Self::NotHigher { said, theirs, job, ours } => tr!(
                "Before a quantum ends, only a job of a higher level takes the CPU: {said} is at level {theirs}, {job} is at level {ours}, and 0 is the top.",
                "Antes del fin de un quantum, solo desaloja un trabajo de un nivel más alto: {said} está en el nivel {theirs}, {job} está en el {ours}, y el 0 es el más alto."
            ),
            Self::CpuRule => tr!(
                "The right jobs run then, but on other CPUs. A job keeps its CPU while it runs. When chosen, it takes the free CPU on which it is still loaded, or else the lowest.",
                "En ese instante se ejecutan los trabajos correctos, pero en otras CPU. Un trabajo conserva su CPU mientras se ejecuta. Al ser elegido, toma la CPU libre en la que sigue cargado o, si no, la de menor número."
            ),
            Self::DashIsIdle => tr!(
                "A dash or a dot means an idle unit. Separate names with spaces.",
                "Un guion o un punto indica una unidad ociosa. Separe los nombres con espacios."
            ),
            Self::OrderOnly => tr!(
                "The order of your jobs is right. Write a name for each unit of time, or give each turn's times, as in `A 0-3 B 3-5`.",
                "El orden de sus trabajos es correcto. Escriba un nombre por cada unidad de tiempo, o indique los tiempos de cada turno, como en `A 0-3 B 3-5`."
            ),
            Self::NeedsTimes => tr!(
                "A name stands for one whole unit, and this schedule has fractions. Give each turn's times, as in `A 0-0.5 B 0.5-2`.",
                "Un nombre vale una unidad entera, y esta planificación tiene fracciones. Indique los tiempos de cada turno, como en `A 0-0.5 B 0.5-2`."
            ),
            Self::DefaultTies { ties } => tr!(
                "It would be right with ties = {ties}, the default, as in Stallings.",
                "Sería correcta con ties = {ties}, el valor por omisión, como en Stallings."
            ),
            Self::UtnTies { ties } => tr!(
                "It would be right with ties = {ties}, as in UTN's exams.",
                "Sería correcta con ties = {ties}, como en los exámenes de la UTN."
            ),
            Self::OstepTies { ties } => tr!(
                "It would be right with ties = {ties}, as in OSTEP.",
                "Sería correcta con ties = {ties}, como en OSTEP."
            ),
            Self::OtherSetting { setting, value } => tr!(
                "It would be right with {setting} = {value}.",
                "Sería correcta con {setting} = {value}."
            ),
            Self::OtherAlgorithm { algorithm } => tr!(
                "It would be right under {algorithm}.",
                "Sería correcta con {algorithm}."
            ),
            Self::OtherAlgorithms { algorithms } => tr!(
                "It would be right under any of {algorithms}.",
                "Sería correcta con cualquiera de estos: {algorithms}."
            ),
            Self::OtherQuantum { algorithm, quantum } => tr!(
                "It would be right under {algorithm} with a quantum of {quantum}.",
                "Sería correcta con {algorithm} y un quantum de {quantum}."
            ),
            Self::NoAlternative => tr!(
                "Changing only the tie convention or the algorithm would not make it right.",
                "Cambiar solo el criterio de desempate o el algoritmo no la haría correcta."
            ),
        })
    }
}
