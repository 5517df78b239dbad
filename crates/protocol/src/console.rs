//! Console commands and what they answer.

use crate::event::{Choice, Ending, Standing, Victim, Wait, WaitsFor};
use crate::lang::tr;
use crate::{
    AlgorithmInfo, EsiId, Fence, InstanceName, Key, Label, Layout, Moment, Refused, Replacement,
    Scale, Tick, Time, Value, Who,
};
use serde::{Deserialize, Serialize};
use std::{fmt, ops::Range, time::Duration};
use strum::IntoStaticStr;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Command {
    Pause,
    Resume,
    Step(Time),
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
    /// `settle`, but for this long at most. The reply is [`Done::Paused`] if that was too short.
    #[strum(serialize = "settle")]
    SettleFor(Time),
    /// `unblock`, unless the token has changed since someone was shown it.
    #[strum(serialize = "unblock")]
    UnblockIf(Key, TokenState),
}

/// A question that changes nothing. `most` cuts a long answer short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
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
    /// The first keys with this prefix, among those with a value or a holder.
    Keys {
        prefix: String,
    },
    /// The latest grants to lock clients, and their ends. They are kept only while someone watches.
    Holds,
}

impl Command {
    /// Whether it starts or stops time.
    pub fn sets_pace(&self) -> bool {
        matches!(
            self,
            Self::Pause | Self::Resume | Self::Step(_) | Self::Settle | Self::SettleFor(_)
        )
    }

    /// Its English name.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Ask(query) => query.into(),
            command => command.into(),
        }
    }
}

/// A command's answer, or the reason why it was refused.
pub type Reply = Result<Answer, Refused>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Done(Done),
    Status(Box<KeyStatus>),
    /// The key's token, unless it is free.
    List(Key, Option<Box<TokenView>>),
    Deadlock(Deadlocks),
    Entries(InstanceName, EntryTable),
    /// Held tokens in key order, how many there are in all, and who is awaited.
    Locks(Vec<TokenView>, usize, Vec<Awaited>),
    Instances(Vec<InstanceView>),
    Keys(Vec<Key>),
    Ps(Processes),
    Why(Box<Choice>, Scale),
    /// Oldest first, and how many there have been in all.
    Holds(Vec<HoldChange>, u64),
}

/// What a command did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Done {
    /// There is nothing to tell.
    Quietly,
    Paused(Moment),
    Resumed(Moment),
    Settled(Moment),
    NoChoiceYet,
    Stopping,
    Killed {
        esi: EsiId,
        /// False if it had aborted, and only its tokens were left.
        was_live: bool,
        released: Vec<Key>,
        /// The key on which it was parked, if the console took that token and keeps it.
        console_keeps: Option<Key>,
    },
    /// With the key's holder, unless the console took the token.
    Parked(EsiId, Key, Option<Who>),
    /// `unblock` woke a parked ESI. With the key's holder, unless it is free now.
    Woke(EsiId, Key, Option<Who>),
    Moved(Moved),
    /// A message that the console or the launcher made itself. No server sends it.
    Locally(String),
}

/// A token that was taken from its holder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moved {
    pub key: Key,
    pub from: Who,
    pub to: Option<Who>,
}

/// The client library returns this from `unlock`.
impl fmt::Display for Moved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self { key, from, to: Some(to) } => {
                tr!("{key} passed from {from} to {to}", "{key} pasó de {from} a {to}")
            }
            Self { key, from, to: None } => {
                tr!("{key} was taken from {from} and is free", "{key} quedó libre; la tenía {from}")
            }
        })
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

impl TokenView {
    pub fn state(&self) -> TokenState {
        let parked = self.queue.first().filter(|waiter| waiter.parked);
        let parked = parked.map(|waiter| waiter.who.clone());
        TokenState { holder: self.holder.clone(), fence: self.fence, parked }
    }
}

/// All that decides whom an `unblock` affects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenState {
    pub holder: Who,
    pub fence: Option<Fence>,
    /// The first in the queue, if it is parked. `unblock` then wakes it, and the token stays.
    pub parked: Option<Who>,
}

/// A lock client got a token, or ceased to have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HoldChange {
    pub key: Key,
    pub client: Who,
    pub kind: HoldChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HoldChangeKind {
    Granted,
    Released,
    /// The hold was ended by force.
    Lost,
}

/// A session from before the coordinator started, which may hold tokens and has not come back yet.
/// After a lost or copied folder, one entry stands for all that are not on record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Awaited {
    pub label: Label,
    /// What is left of its lease.
    pub time_left: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaiterView {
    pub who: Who,
    pub waited_for: Duration,
    /// Put here by `block`: it waits but does not want the token.
    pub parked: bool,
    /// In a list of locks, the [`NestedWait::under`] of a waiter that is on such a cycle.
    pub deadlocked_under: Option<Key>,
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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadlocks {
    /// Each from its lowest id, and sorted by that id.
    pub cycles: Vec<Vec<WaitsFor>>,
    /// The ESIs behind a cycle, by id.
    pub stuck: Vec<WaitsFor>,
    /// The cycles that pass through a nested lock command. No two share a token.
    pub nested: Vec<Vec<NestedWait>>,
}

/// The token of `under` is not released until `waiter` has got that of `key` from `holder`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NestedWait {
    pub waiter: Who,
    pub under: Key,
    pub key: Key,
    pub holder: Who,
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
    /// Since the instance started.
    pub evictions: u64,
    pub compactions: u64,
    /// The latest few, newest first.
    pub rearrangements: Vec<Rearrangement>,
}

/// The evictions and the compaction that made room for one value, as seen in a range of entries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rearrangement {
    /// The value's key, unless it was another instance that needed the compaction.
    pub key: Option<Key>,
    pub evictions: usize,
    pub compacted: bool,
    pub shown: Range<u64>,
    /// The victims that lay in `shown`.
    pub victims: Vec<Victim>,
    /// The values in `shown` after the evictions, and before the compaction.
    pub with_holes: Vec<EntryView>,
    /// Those that were there in the end.
    pub after: Vec<EntryView>,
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
    pub algorithm: AlgorithmInfo,
    pub cpus: usize,
    pub scale: Scale,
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
    pub standing: Standing,
    /// The CPU that it is on, counted from 1, if there are several.
    pub cpu: Option<usize>,
    /// When its context switch or its I/O ends. A job that is queued for the device has no such time.
    pub until: Option<Tick>,
    /// For an aborted ESI, those that the console keeps.
    pub tokens: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EsiState {
    /// A job that arrives at this tick.
    Expected(Tick),
    /// It waits for room under `multiprogramming`.
    Held,
    /// With its number in the ready queue: the lower entered first.
    Ready(u64),
    /// It is being loaded on a CPU.
    Switching,
    Running,
    Blocked(Wait),
    Ended(Ending),
}
