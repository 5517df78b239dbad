//! Running the [election](redistinto_core::failover::election), and the server's proof of leading.

use super::call::{CallError, Swap};
use super::cluster::Etcd;
use super::layout::{self, COMMIT, LEADER, Prefix};
use super::member::Member;
use redistinto_core::failover::commit::CommitNumber;
use redistinto_core::failover::election::{Candidate, Claim, Election, Ending, Request, State};
use redistinto_protocol::Term;
use rustix::time::{ClockId, clock_gettime};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

/// A server that has not asked for its proof for this long is stuck, perhaps on its own disk. The
/// claim is rewritten on another thread, so it would otherwise lead for ever.
const WATCHDOG: Duration = Duration::from_secs(10);
/// How long a stopping server waits for its resignation to be confirmed.
const RESIGN_TIMEOUT: Duration = Duration::from_secs(1);

/// The right to answer for a store.
#[derive(Clone)]
pub struct Leadership(Option<Elected>);

#[derive(Clone)]
struct Elected {
    term: Term,
    shared: Arc<Shared>,
}

/// What the server's thread and the election's task share.
struct Shared {
    etcd: Etcd,
    status: watch::Sender<Status>,
    /// When the server last asked for its proof, in seconds of [`now`].
    last_asked: AtomicU64,
}

#[derive(Clone, Default)]
struct Status {
    /// The last confirmed claim, once the election is won.
    claim: Option<Claim>,
    /// Why the term, or the wait for one, has ended. That is final.
    ended: Option<String>,
    /// The task has made its last call.
    finished: bool,
}

impl Status {
    fn time_left(&self) -> Duration {
        self.claim.map_or(Duration::ZERO, |claim| claim.proven_until().saturating_sub(now()))
    }
}

impl Leadership {
    pub(crate) fn permanent() -> Self {
        Self(None)
    }

    /// `None` for an embedded store, which needs no election.
    pub fn term(&self) -> Option<Term> {
        self.0.as_ref().map(|elected| elected.term)
    }

    /// To be called before answering anyone. While it is in doubt whether this server leads, it
    /// blocks the thread, so that not even a heartbeat leaves. An error means that the term is over.
    pub fn prove(&self) -> io::Result<()> {
        let Some(Elected { shared, .. }) = &self.0 else { return Ok(()) };
        shared.last_asked.store(now().as_secs(), Relaxed);
        let is_known = |status: &Status| status.ended.is_some() || !status.time_left().is_zero();
        while !is_known(&shared.status.borrow()) {
            let mut status = shared.status.subscribe();
            shared.etcd.block_on(async move { _ = status.wait_for(is_known).await });
        }
        shared.status.borrow().ended.clone().map_or(Ok(()), |why| Err(io::Error::other(why)))
    }

    /// Whether the server should drop all that it knows, and stand by again.
    pub fn is_over(&self) -> bool {
        self.0.as_ref().is_some_and(|elected| elected.shared.status.borrow().ended.is_some())
    }

    /// Returns why the term has ended. A server must be waiting for this whenever it is idle: it
    /// calls [`prove`](Self::prove) each time the proof runs out.
    pub async fn lost(&self) -> io::Error {
        let Some(Elected { shared, .. }) = &self.0 else { return std::future::pending().await };
        loop {
            if let Err(why) = self.prove() {
                return why;
            }
            let time_left = shared.status.borrow().time_left();
            let _ = timeout(time_left.min(WATCHDOG / 10), shared.ended()).await;
        }
    }

    /// Like [`lost`](Self::lost), for a call that runs on etcd's thread while the server waits for it.
    pub(super) async fn ended(&self) -> String {
        let Some(Elected { shared, .. }) = &self.0 else { return std::future::pending().await };
        shared.ended().await
    }

    pub(super) fn end(&self, why: String) {
        self.0.iter().for_each(|elected| elected.shared.end(why.clone()));
    }
}

impl Shared {
    fn end(&self, why: String) {
        self.status.send_modify(|status| _ = status.ended.get_or_insert(why));
    }

    async fn ended(&self) -> String {
        let mut status = self.status.subscribe();
        let status = status.wait_for(|status| status.ended.is_some()).await;
        status.ok().and_then(|status| status.ended.clone()).unwrap_or_default()
    }
}

/// One election, from standby to the end of the term. Dropping it resigns.
pub struct Candidacy(Arc<Shared>);

impl Candidacy {
    pub fn start(etcd: &Etcd, prefix: Prefix) -> Self {
        let (status, last_asked) = Default::default();
        let shared = Arc::new(Shared { etcd: etcd.clone(), status, last_asked });
        let task = shared.clone();
        etcd.spawn(async move {
            let why = run(&task, &prefix).await;
            task.end(why);
            task.status.send_modify(|status| status.finished = true);
        });
        Self(shared)
    }

    /// Fails if a setting must change before this server can be elected.
    pub async fn won(&self) -> Result<(Claim, Leadership), String> {
        let mut status = self.0.status.subscribe();
        let decided = status.wait_for(|status| status.claim.is_some() || status.ended.is_some());
        let Status { claim, ended, .. } = decided.await.expect("`self` has the sender").clone();
        let claim = claim.ok_or_else(|| ended.unwrap_or_default())?;
        Ok((claim, Leadership(Some(Elected { term: claim.term, shared: self.0.clone() }))))
    }
}

impl Drop for Candidacy {
    fn drop(&mut self) {
        self.0.end("it has resigned".into());
        if let Some(claim) = self.0.status.borrow().claim {
            *self.0.etcd.retired() = Some(claim.leader);
        }
        let mut status = self.0.status.subscribe();
        self.0.etcd.block_on(async move {
            // If this times out, a standby waits for `failover` as it does after a crash.
            let _ = timeout(RESIGN_TIMEOUT, status.wait_for(|status| status.finished)).await;
        });
    }
}

/// Feeds the election until it is over, and returns why it is.
async fn run(shared: &Shared, prefix: &Prefix) -> String {
    let me = Candidate(getrandom::u64().expect("the system has random numbers"));
    let mut election = Election::new(me, shared.etcd.failover()).after(*shared.etcd.retired());
    let mut said_standby = false;
    loop {
        let is_resigning = matches!(election.state(), State::Resigning(_));
        let exchanged = tokio::select! {
            biased;
            _ = shared.ended(), if !is_resigning => {
                election.resign();
                continue;
            }
            exchanged = exchange(&shared.etcd, prefix, &mut election) => exchanged,
        };
        let found = match exchanged {
            Ok(found) => found,
            Err(why) => return why,
        };
        election.answered(now(), found);
        match election.state() {
            State::Standby => {
                if let Some(Claim { term, .. }) = election.awaited().filter(|_| !said_standby) {
                    tracing::info!("standing by while term {term} lasts");
                    said_standby = true;
                }
            }
            State::Leading(claim) => {
                if shared.status.borrow().claim.is_none() {
                    shared.last_asked.store(now().as_secs(), Relaxed);
                }
                shared.status.send_modify(|status| status.claim = Some(claim));
                let silent = now().as_secs().saturating_sub(shared.last_asked.load(Relaxed));
                if Duration::from_secs(silent) > WATCHDOG + 2 * claim.failover {
                    shared.end(format!("this server was stuck for {silent} s"));
                }
            }
            State::Resigning(_) => {}
            State::Over(Ending::Deposed) => return "another server has taken over".into(),
            State::Over(_) => return "it has resigned".into(),
        }
    }
}

/// Waits until the election's next request is due, and sends it until it is answered.
async fn exchange(
    etcd: &Etcd,
    prefix: &Prefix,
    election: &mut Election,
) -> Result<Option<Claim>, String> {
    sleep(election.deadline().saturating_sub(now())).await;
    let found = etcd.call(|member, error| {
        if error.is_some() {
            election.unanswered(now());
        }
        match (election.request(now()), error) {
            (_, Some(CallError::Full)) if election.state() != State::Standby => {
                Err(CallError::Full)
            }
            (Some(request), _) => Ok(send(member, prefix.clone(), request)),
            (None, error) => Err(error.cloned().unwrap_or(CallError::Unreachable(String::new()))),
        }
    });
    let found = found.await.map_err(|error| error.to_string())?;
    let claim = found.as_deref().map(layout::decode_claim).transpose();
    claim.map_err(|cause| format!("the key {}leader in etcd {cause}", prefix.0))
}

async fn send(
    member: Member,
    prefix: Prefix,
    request: Request,
) -> Result<Option<Vec<u8>>, CallError> {
    let key = prefix.key(LEADER);
    let (expected, new, also) = match request {
        Request::Read => return member.get(&key).await,
        Request::Rewrite { expected, new } => (Some(expected), new, Vec::new()),
        Request::TakeOver { expected, new } => {
            let first = layout::encode_commit(CommitNumber::first(&new));
            (expected, new, vec![(prefix.key(COMMIT), Some(first))])
        }
    };
    let (expected, new) = (expected.as_ref().map(layout::encode_claim), layout::encode_claim(&new));
    member.swap(&Swap { key, expected, new, also }).await
}

/// The standbys go on counting while this machine is suspended, so this clock must too.
fn now() -> Duration {
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    Duration::try_from(time).expect("it is not negative")
}
