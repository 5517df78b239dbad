//! Console commands and what they answer.

use crate::event::{Choice, Ending, Wait};
use crate::{Algorithm, EsiId, Fence, InstanceName, Key, Label, Layout, Replacement, Tick, Value};
use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    Pause,
    Resume,
    Step(Tick),
    Settle,
    Block(Key, EsiId),
    Unblock(Key),
    Kill(EsiId),
    Ps,
    Why,
    Help,
    Quit,
    /// A question for the coordinator, which the planner passes on.
    Ask(Query),
}

/// A question that changes nothing. `most` cuts a long answer short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Query {
    Status(Key),
    List(Key),
    Deadlock,
    Entries {
        instance: InstanceName,
        most: usize,
    },
    Locks {
        most: usize,
    },
    Instances,
    /// The first keys that start so, among those with a value or a holder.
    Keys {
        prefix: String,
    },
}

impl Command {
    /// Its English name.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Step(_) => "step",
            Self::Settle => "settle",
            Self::Block(..) => "block",
            Self::Unblock(_) => "unblock",
            Self::Kill(_) => "kill",
            Self::Ps => "ps",
            Self::Why => "why",
            Self::Help => "help",
            Self::Quit => "quit",
            Self::Ask(Query::Status(_)) => "status",
            Self::Ask(Query::List(_)) => "list",
            Self::Ask(Query::Deadlock) => "deadlock",
            Self::Ask(Query::Entries { .. }) => "entries",
            Self::Ask(Query::Locks { .. }) => "locks",
            Self::Ask(Query::Instances) => "instances",
            Self::Ask(Query::Keys { .. }) => "keys",
        }
    }
}

/// A command's answer, or the reason why it was refused.
pub type Reply = Result<Answer, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// What a command did, in words.
    Done(String),
    Status(Box<KeyStatus>),
    /// The key's token, unless it is free.
    List(Key, Option<Box<TokenView>>),
    Deadlock(Deadlocks),
    Entries(InstanceName, EntryTable),
    /// Held tokens in key order, and how many there are in all.
    Locks(Vec<TokenView>, usize),
    Instances(Vec<InstanceView>),
    Keys(Vec<Key>),
    Ps(Processes),
    Why(Choice),
}

/// Whoever holds or awaits a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Who {
    Esi(EsiId),
    Console,
    Client(Label),
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Esi(id) => write!(f, "ESI {id}"),
            Self::Console => f.write_str("console"),
            Self::Client(label) => write!(f, "client {label}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenView {
    pub key: Key,
    pub holder: Who,
    pub held_for: Duration,
    /// Only a client's grant has one.
    pub fence: Option<Fence>,
    pub queue: Vec<WaiterView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaiterView {
    pub who: Who,
    pub waited_for: Duration,
    /// Put here by `block`: it waits but does not want the token.
    pub parked: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyStatus {
    pub key: Key,
    pub value: Option<Value>,
    pub instance: Option<InstanceName>,
    /// False only if the key's instance is down, or one that may have the key has yet to join.
    pub reachable: bool,
    /// Where a new key of this name would go now.
    pub would_place: Option<InstanceName>,
    pub token: Option<TokenView>,
}

/// An edge of the wait-for graph: `esi` waits for `key`, which `holder` has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitsFor {
    pub esi: EsiId,
    pub key: Key,
    pub holder: EsiId,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadlocks {
    /// Each from its lowest id, and sorted by that id.
    pub cycles: Vec<Vec<WaitsFor>>,
    /// The ESIs behind a cycle, by id.
    pub stuck: Vec<WaitsFor>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryTable {
    pub layout: Layout,
    pub replacement: Replacement,
    pub pointer: u64,
    pub free: u64,
    /// How many separate runs the free entries form.
    pub free_runs: usize,
    /// How many values are in memory, listed or not.
    pub in_memory: usize,
    /// In memory order.
    pub values: Vec<EntryView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryView {
    pub key: Key,
    pub first: u64,
    pub count: u64,
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstanceView {
    pub name: InstanceName,
    pub connected: bool,
    pub keys: usize,
    /// As last reported.
    pub free_entries: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Processes {
    pub tick: Tick,
    pub algorithm: Algorithm,
    pub paused: bool,
    /// By id.
    pub esis: Vec<EsiView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EsiView {
    pub esi: EsiId,
    pub name: Label,
    pub state: EsiState,
    pub estimate: f64,
    pub remaining: f64,
    /// Ticks since it last became ready, and the response ratio that follows. Only while ready.
    pub waited: Option<(Tick, f64)>,
    /// For an aborted ESI, those that the console keeps.
    pub tokens: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EsiState {
    /// A job that arrives at this tick.
    Expected(Tick),
    /// With its number in the ready queue: the lower entered first.
    Ready(u64),
    Running,
    Blocked(Wait),
    Ended(Ending),
}
