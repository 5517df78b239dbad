//! What the machine wants done.

use crate::coordinator::fact::Fact;
use crate::coordinator::record::Record;
use redistinto_protocol::activity::{Activity, Notice};
use redistinto_protocol::messages::planner::Verdict;
use redistinto_protocol::messages::{Greeting, Terms, client, instance, planner};
use redistinto_protocol::{ConnId, EsiId};
use std::time::Duration;

/// To be carried out in this order: write `records`, sync if asked to before sending, wait for
/// `not_before`, do `outputs`, sync if asked to after. All of it comes before the next step.
#[derive(Debug, Default)]
pub struct Effects {
    pub records: Vec<Record>,
    pub sync: SyncWhen,
    /// Keeps fencing numbers from running ahead of the clock. It is seldom in the future, and then
    /// by a few milliseconds.
    pub not_before: Duration,
    pub outputs: Vec<Output>,
    /// Without this, the requests to instances may wait a moment: each is an update with another behind it.
    pub urgent: bool,
    pub operations: Vec<Operation>,
    pub facts: Vec<Fact>,
    pub activity: Vec<Activity>,
    pub log: Vec<Notice>,
}

/// A statement that has run, for the operations log.
#[derive(Clone, Debug)]
pub struct Operation {
    pub esi: EsiId,
    pub line: u64,
    /// As a script would have it, with a long value cut short. None for a line that is no statement.
    pub statement: Option<String>,
    pub verdict: Verdict,
}

/// When all records so far must be durable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SyncWhen {
    #[default]
    Never,
    /// The messages only start work whose confirmation comes in a later step, so the instance's
    /// sync and this one can overlap.
    AfterSending,
    BeforeSending,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// A refusal also closes the connection. A `trusted` peer may send and be sent long listings.
    Greet {
        conn: ConnId,
        greeting: Greeting<Terms>,
        trusted: bool,
    },
    Send(ConnId, Reply),
    Close(ConnId),
}

/// A message from the coordinator. Only what is inside goes on the wire.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Planner(planner::News),
    Instance(instance::Request),
    Client(client::News),
}

impl Effects {
    pub(super) fn send(&mut self, conn: ConnId, reply: Reply) {
        self.urgent |= matches!(reply, Reply::Instance(_));
        self.outputs.push(Output::Send(conn, reply));
    }

    /// Sends a request that may wait a moment for others to join it.
    pub(super) fn send_soon(&mut self, conn: ConnId, request: instance::Request) {
        self.outputs.push(Output::Send(conn, Reply::Instance(request)));
    }

    pub(super) fn sync(&mut self, when: SyncWhen) {
        self.sync = self.sync.max(when);
    }

    /// Writes a record that must be durable before anything is sent.
    pub(super) fn write_ahead(&mut self, record: Record) {
        self.records.push(record);
        self.sync(SyncWhen::BeforeSending);
    }
}
