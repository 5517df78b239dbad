//! One connection to a planner: its events, the pages' commands, and the snapshots.

use super::picture::{INSTANCES, Snapshot, TOKENS, VALUES};
use super::{Board, Order, past::Past};
use redistinto_planner::console::Operator;
use redistinto_protocol::RequestId;
use redistinto_protocol::console::{Answer, Command, Query, Reply};
use redistinto_protocol::limits::UNANSWERED;
use redistinto_protocol::messages::operator::News;
use redistinto_protocol::net::LinkError;
use std::collections::HashMap;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

/// The pause after a snapshot is this many times what it took, within these bounds. So a cluster
/// that is slow to describe is asked less often.
const REST_FACTOR: u32 = 50;
const SHORTEST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(5);

/// The questions that begin a snapshot. Their answers say which details to ask for.
const OVERVIEW: [Command; 4] = [
    Command::Ask(Query::Instances),
    Command::Ask(Query::Locks { most: TOKENS }),
    Command::Ask(Query::Deadlock),
    Command::Ps,
];

/// How many details may be asked for at once.
const DETAILS: usize = 2 * INSTANCES;

enum Asked {
    Order(oneshot::Sender<Reply>),
    Overview,
    /// An instance's entries, or a token that an ESI awaits and the overview left out.
    Detail(Query),
}

#[derive(Clone, Copy)]
enum Phase {
    /// No page is open.
    Idle,
    /// The overview was asked for then. It is `stale` if a command has ended since.
    Asking {
        since: Instant,
        stale: bool,
    },
    /// Only details are missing. A frozen instance must not freeze the page, so they are waited
    /// for no longer than a rest.
    Finishing {
        since: Instant,
    },
    Resting {
        until: Instant,
    },
}

pub struct Session<'a> {
    operator: Operator,
    board: &'a Board,
    /// How many connections to a planner there have been, this one included.
    connection: u64,
    asked: HashMap<RequestId, Asked>,
    phase: Phase,
    past: Past,
    snapshot: Snapshot,
}

impl<'a> Session<'a> {
    pub fn new(operator: Operator, board: &'a Board, connection: u64) -> Self {
        let (asked, past, snapshot) = Default::default();
        Self { operator, board, connection, asked, phase: Phase::Idle, past, snapshot }
    }

    /// Returns when the planner is lost.
    pub async fn run(mut self, orders: &mut mpsc::Receiver<Order>) -> LinkError {
        self.begin_snapshot();
        loop {
            let due = match self.phase {
                Phase::Finishing { since } => Some(since + SHORTEST_REST),
                Phase::Resting { until } => Some(until),
                Phase::Idle | Phase::Asking { .. } => None,
            };
            tokio::select! {
                news = self.operator.next() => match news {
                    Ok(News::Event(event)) => self.past.note(event),
                    Ok(News::Reply(id, reply)) => self.answered(id, reply),
                    Err(lost) => return lost,
                },
                Some(order) = orders.recv() => self.order(order),
                () = self.board.page_opened.notified(), if matches!(self.phase, Phase::Idle) => {
                    self.begin_snapshot();
                }
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    match self.phase {
                        Phase::Finishing { .. } => self.publish(SHORTEST_REST),
                        _ => self.begin_snapshot(),
                    }
                }
            }
        }
    }

    fn order(&mut self, (command, reply): Order) {
        // The planner closes a connection that has too many open, so a snapshot's share is kept.
        const ORDERS: usize = UNANSWERED - OVERVIEW.len() - DETAILS;
        if self.count(|asked| matches!(asked, Asked::Order(_))) < ORDERS {
            self.ask(command, Asked::Order(reply));
        } else {
            let refusal = format!("{ORDERS} commands are unanswered, which is the limit");
            let _ = reply.send(Err(refusal));
        }
    }

    fn begin_snapshot(&mut self) {
        if self.board.pages() == 0 {
            self.phase = Phase::Idle;
            return self.board.clear();
        }
        self.phase = Phase::Asking { since: Instant::now(), stale: false };
        self.snapshot.refusal = None;
        OVERVIEW.into_iter().for_each(|question| self.ask(question, Asked::Overview));
    }

    fn answered(&mut self, id: RequestId, reply: Reply) {
        match self.asked.remove(&id) {
            Some(Asked::Order(asker)) => {
                let _ = asker.send(reply);
                // Whoever pressed a button is waiting to see what it did.
                match &mut self.phase {
                    Phase::Asking { stale, .. } => *stale = true,
                    _ => self.begin_snapshot(),
                }
            }
            Some(Asked::Overview) => self.learn(reply),
            // An instance that has just left refuses, and the next overview says that it is down.
            Some(Asked::Detail(_)) if reply.is_ok() => self.learn(reply),
            Some(Asked::Detail(_)) | None => {}
        }
        if let Phase::Asking { since, stale } = self.phase
            && self.count(|asked| matches!(asked, Asked::Overview)) == 0
        {
            self.phase = Phase::Finishing { since };
            if stale {
                self.publish(Duration::ZERO);
            }
        }
        if let Phase::Finishing { since } = self.phase
            && self.count(|asked| matches!(asked, Asked::Detail(_))) == 0
        {
            self.publish((since.elapsed() * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST));
        }
    }

    fn learn(&mut self, reply: Reply) {
        match reply {
            Ok(Answer::Instances(all)) => {
                for instance in all.iter().take(INSTANCES).filter(|instance| instance.connected) {
                    self.ask_detail(Query::Entries {
                        instance: instance.name.clone(),
                        most: VALUES,
                    });
                }
                self.snapshot.instances = all;
            }
            Ok(Answer::Locks(tokens, held)) => {
                (self.snapshot.tokens, self.snapshot.held) = (tokens, held);
            }
            Ok(Answer::Deadlock(found)) => self.snapshot.deadlocks = found,
            Ok(Answer::Ps(processes)) => {
                self.past.timeline.complete(&processes);
                for key in self.snapshot.awaited_but_unlisted(&processes) {
                    self.ask_detail(Query::List(key));
                }
                self.snapshot.processes = Some(processes);
            }
            Ok(Answer::Entries(name, table)) => _ = self.snapshot.tables.insert(name, table),
            Ok(Answer::List(key, Some(token))) if !self.snapshot.lists(&key) => {
                self.snapshot.tokens.push(*token);
            }
            Ok(_) => {}
            Err(refusal) => self.snapshot.refusal = Some(refusal),
        }
    }

    fn ask_detail(&mut self, query: Query) {
        let open = self.count(|asked| matches!(asked, Asked::Detail(_)));
        let again = self.count(|asked| matches!(asked, Asked::Detail(other) if *other == query));
        if open < DETAILS && again == 0 {
            self.ask(Command::Ask(query.clone()), Asked::Detail(query));
        }
    }

    fn publish(&mut self, rest: Duration) {
        match self.snapshot.picture(&self.past, self.connection) {
            Ok(picture) => self.board.show(&picture),
            Err(trouble) => self.board.show_trouble(trouble),
        }
        self.phase = Phase::Resting { until: Instant::now() + rest };
    }

    fn ask(&mut self, command: Command, asked: Asked) {
        self.asked.insert(self.operator.send(command), asked);
    }

    fn count(&self, wanted: impl Fn(&Asked) -> bool) -> usize {
        self.asked.values().filter(|asked| wanted(asked)).count()
    }
}
