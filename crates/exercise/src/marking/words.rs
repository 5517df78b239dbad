//! All that marking says. Each variant is a whole sentence, with times in units.

use crate::scenario::PlayError;
use redistinto_protocol::Time;

/// The longest answer.
pub const ANSWER_BYTES: usize = 256 << 10;

/// Why an answer got no mark. Text from the answer is safe to print.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unmarkable {
    #[error(transparent)]
    Play(#[from] PlayError),
    #[error("nothing runs in this exercise, so there is no timeline to mark")]
    NothingRuns,
    #[error("the answer is over the limit of {} KiB", ANSWER_BYTES >> 10)]
    TooLong,
    #[error("the answer is empty. Write it as `A B A - C` or as `A 0-1 B 1-2 A 2-4`")]
    Empty,
    #[error("the answer has `{word}`, which is no job of this exercise. Its jobs are {names}")]
    UnknownName { word: String, names: String },
    #[error("the answer has `{0}`, which is no time. Write a number with at most three decimals")]
    BadTime(String),
    #[error(
        "cannot read the answer at `{0}`. Write a name for each unit, as in `A B A - C`, or each turn with its start and end, as in `A 0-1 B 1-2 A 2-4`"
    )]
    Form(String),
    #[error("the answer has a turn from {from} to {to}. A turn must end after it starts")]
    Backwards { from: Time, to: Time },
    #[error("the answer has two turns on one CPU at time {0}")]
    Overlap(Time),
    #[error("the exercise has {cpus} CPUs. Write one line for each, not {lines}")]
    Lines { cpus: usize, lines: usize },
    #[error("the answer has a line for a CPU that the exercise does not have. It has {0}")]
    NoSuchCpu(usize),
}

#[derive(Debug, strum::Display)]
pub enum Sentence {
    #[strum(to_string = "Right: that is the schedule under {algorithm}.")]
    Right { algorithm: &'static str },
    #[strum(to_string = "Wrong at time {time}.")]
    Wrong { time: Time },
    #[strum(to_string = "Wrong at time {time}, on CPU {cpu}.")]
    WrongOnCpu { time: Time, cpu: usize },

    // What differs.
    #[strum(to_string = "Your answer has {said}, but {job} runs.")]
    OtherRuns { said: String, job: String },
    #[strum(to_string = "Your answer has {said}, but the CPU is idle.")]
    NoOneRuns { said: String },
    #[strum(
        to_string = "Your answer has {said}, but the CPU is in a context switch until time {to}."
    )]
    Switches { said: String, to: Time },
    #[strum(to_string = "Your answer leaves the CPU idle, but {job} runs.")]
    NotIdle { job: String },
    #[strum(to_string = "Your answer stops there, but {job} has still to run.")]
    StopsEarly { job: String },
    #[strum(to_string = "Your answer has a context switch, but {job} runs.")]
    RunsWithoutSwitch { job: String },
    #[strum(to_string = "Your answer has a context switch, but the CPU is idle.")]
    IdleWithoutSwitch,

    // Why the answer's job does not run.
    #[strum(to_string = "{job} does not arrive until time {time}.")]
    NotArrived { job: String, time: Time },
    #[strum(to_string = "{job} does not arrive in this run.")]
    NeverArrives { job: String },
    #[strum(to_string = "{job} waits for admission, as `multiprogramming` is {limit}.")]
    Held { job: String, limit: usize },
    #[strum(to_string = "{job} finished at time {time}.")]
    Finished { job: String, time: Time },
    #[strum(to_string = "{job} was killed or aborted at time {time}.")]
    Stopped { job: String, time: Time },
    #[strum(to_string = "{job} is in I/O from time {from} to {to}.")]
    InIo { job: String, from: Time, to: Time },
    #[strum(
        to_string = "{job} has been queued for I/O since time {since}: the device serves one job at a time."
    )]
    QueuedForIo { job: String, since: Time },
    #[strum(to_string = "{job} has been blocked on the key {key} since time {since}.")]
    Blocked { job: String, key: String, since: Time },
    #[strum(to_string = "{job} is still being loaded, and a context switch takes {cost}.")]
    Loading { job: String, cost: Time },
    #[strum(to_string = "{job} is on CPU {cpu}.")]
    OnOtherCpu { job: String, cpu: usize },
    #[strum(
        to_string = "{job} used up its quantum at time {time}, and went back to the ready queue."
    )]
    QuantumEnded { job: String, time: Time },
    #[strum(to_string = "{job} was preempted at time {time}.")]
    Preempted { job: String, time: Time },
    #[strum(to_string = "The scenario stops at time {time}.")]
    RunIsOver { time: Time },

    // Why the other job does.
    #[strum(to_string = "The planner chose {job} at time {time}:")]
    Chosen { job: String, time: Time },
    #[strum(to_string = "A CPU is never idle while a job is ready.")]
    NeverIdle,
    #[strum(
        to_string = "A switch takes time only if `switch_time` is set and the CPU last had a different job."
    )]
    SwitchRule,
    #[strum(to_string = "{job} has had the CPU since time {since}, and keeps it until {to}.")]
    GoesOn { job: String, since: Time, to: Time },
    #[strum(to_string = "{algorithm} never takes the CPU from a job that is running.")]
    NeverPreempts { algorithm: &'static str },
    #[strum(to_string = "{job} has {left} of its quantum left, and {algorithm} lets it use that.")]
    QuantumLeft { job: String, left: Time, algorithm: &'static str },
    #[strum(
        to_string = "Only a job with strictly less remaining takes the CPU: {said} has {theirs}, and {job} has {ours}."
    )]
    NotShorter { said: String, theirs: String, job: String, ours: String },
    #[strum(
        to_string = "Only a strictly more urgent job takes the CPU: {said} has priority {theirs}, and {job} has {ours}."
    )]
    NotMoreUrgent { said: String, theirs: i32, job: String, ours: i32 },
    #[strum(
        to_string = "Before a quantum ends, only a job of a higher level takes the CPU: {said} is at level {theirs}, {job} is at level {ours}, and 0 is the top."
    )]
    NotHigher { said: String, theirs: usize, job: String, ours: usize },
    #[strum(
        to_string = "The right jobs run then, but on other CPUs. A job keeps its CPU while it runs. When chosen, it takes the free CPU on which it is still loaded, or else the lowest."
    )]
    CpuRule,

    // Hints.
    #[strum(
        to_string = "The order of your jobs is right. Write a name for each unit of time, or give each turn's times, as in `A 0-3 B 3-5`."
    )]
    OrderOnly,
    #[strum(
        to_string = "A name stands for one whole unit, and this schedule has fractions. Give each turn's times, as in `A 0-0.5 B 0.5-2`."
    )]
    NeedsTimes,
    #[strum(to_string = "It would be right with ties = {ties}, the default, as in Stallings.")]
    DefaultTies { ties: String },
    #[strum(to_string = "It would be right with ties = {ties}, as in UTN's exams.")]
    UtnTies { ties: String },
    #[strum(to_string = "It would be right with ties = {ties}, as in OSTEP.")]
    OstepTies { ties: String },
    #[strum(to_string = "It would be right with {setting} = {value}.")]
    OtherSetting { setting: &'static str, value: String },
    #[strum(to_string = "It would be right under {algorithm}.")]
    OtherAlgorithm { algorithm: &'static str },
    #[strum(to_string = "It would be right under any of {algorithms}.")]
    OtherAlgorithms { algorithms: String },
    #[strum(to_string = "It would be right under {algorithm} with a quantum of {quantum}.")]
    OtherQuantum { algorithm: &'static str, quantum: Time },
    #[strum(
        to_string = "Changing only the tie convention or the algorithm would not make it right."
    )]
    NoAlternative,
}
