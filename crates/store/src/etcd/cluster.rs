//! Repeating a call until some member of etcd answers.
//!
//! A member that is frozen or cut off is silent, and one that has lost its leader waits 7 s before
//! it says so. So after half a second the call also goes to the next member. The earlier copies go
//! on, or a call that is merely slow would never end. Repeating is safe, because every write is a
//! compare-and-swap.

use super::call::{Access, CallError};
use super::member::Member;
use crate::OpenError;
use redistinto_core::failover::election::Candidate;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;
use tokio::runtime::{Builder, Handle};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// How long a member may be silent before the next is tried.
const CALL_TIMEOUT: Duration = Duration::from_millis(500);
/// How long until its connection is replaced. After a long cut, TCP is slow to try an old one again.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(3);
/// The pause after every member has failed.
const BACK_OFF: Duration = Duration::from_millis(100);

/// An etcd cluster, and the thread that calls it.
#[derive(Clone)]
pub struct Etcd(Arc<Shared>);

struct Shared {
    access: Access,
    cluster: String,
    failover: Duration,
    runtime: Handle,
    members: Mutex<Vec<Member>>,
    /// The member that answered last, which is asked first.
    preferred: AtomicUsize,
    /// Who this server was in its last term that is over.
    retired: Mutex<Option<Candidate>>,
    /// When a failure was last logged, and its kind.
    logged: Mutex<Option<(Instant, std::mem::Discriminant<CallError>)>>,
}

impl Etcd {
    /// Contacts no one yet. `cluster` is the prefix of the keys. `failover` is how long a standby
    /// must wait for this server once it leads.
    pub(super) fn new(
        access: Access,
        cluster: String,
        failover: Duration,
    ) -> Result<Self, OpenError> {
        let failed = |cause: String| OpenError::Etcd(format!("cannot use etcd: {cause}"));
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| failed(error.to_string()))?;
        let handle = runtime.handle().clone();
        std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
        let _inside = handle.enter();
        let members: Result<_, _> = access.urls.iter().map(|it| Member::new(it, &access)).collect();
        let (members, runtime) = (Mutex::new(members.map_err(failed)?), handle.clone());
        let (preferred, retired, logged) = Default::default();
        Ok(Self(Arc::new(Shared {
            access,
            cluster,
            failover,
            runtime,
            members,
            preferred,
            retired,
            logged,
        })))
    }

    pub(super) fn cluster(&self) -> &str {
        &self.0.cluster
    }

    pub(super) fn failover(&self) -> Duration {
        self.0.failover
    }

    pub(super) fn retired(&self) -> MutexGuard<'_, Option<Candidate>> {
        self.0.retired.lock().expect("a panic ends the process")
    }

    pub(super) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.0.runtime.spawn(work);
    }

    /// Runs `work` on etcd's thread, and blocks this one until it is done.
    pub(super) fn block_on<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let (done, result) = mpsc::sync_channel(1);
        self.spawn(async move { _ = done.send(work.await) });
        result.recv().expect("etcd's thread never ends")
    }

    /// Returns the first answer. `attempt` makes each copy of the call, and is told why the last one
    /// has not been answered; it may give up with an error. A refusal by every member also ends it.
    pub(super) async fn call<T: Send + 'static, F>(
        &self,
        mut attempt: impl FnMut(Member, Option<&CallError>) -> Result<F, CallError>,
    ) -> Result<T, CallError>
    where
        F: Future<Output = Result<T, CallError>> + Send + 'static,
    {
        let (count, first) = (self.0.access.urls.len(), self.0.preferred.load(Relaxed));
        let (mut copies, mut last_error, mut tried, mut refusals) = (JoinSet::new(), None, 0, 0);
        loop {
            let index = (first + tried) % count;
            let member = self.members()[index].clone();
            let copy = attempt(member, last_error.as_ref())?;
            copies.spawn(async move { (index, timeout(CONNECTION_TIMEOUT, copy).await) });
            tried += 1;
            let deadline = Instant::now() + CALL_TIMEOUT;
            let error = loop {
                let Ok(Some(Ok((from, result)))) = timeout_at(deadline, copies.join_next()).await
                else {
                    break CallError::Unreachable("no answer".into());
                };
                match result {
                    Ok(Ok(answer)) => {
                        self.note_answer(from);
                        return Ok(answer);
                    }
                    Ok(Err(error)) if from == index => break error,
                    Ok(Err(_)) => {}
                    Err(_) => self.reconnect(from),
                }
            };
            let error = error.at(&self.0.access.urls[index]);
            refusals = if matches!(error, CallError::Refused(_)) { refusals + 1 } else { 0 };
            if refusals == count {
                return Err(error);
            }
            if tried >= count || matches!(error, CallError::Full) {
                self.log(&error);
            }
            if tried % count == 0 && copies.is_empty() {
                sleep(BACK_OFF).await;
            }
            last_error = Some(error);
        }
    }

    fn members(&self) -> MutexGuard<'_, Vec<Member>> {
        self.0.members.lock().expect("a panic ends the process")
    }

    fn reconnect(&self, index: usize) {
        // It cannot fail: the same settings made the member that it replaces.
        if let Ok(member) = Member::new(&self.0.access.urls[index], &self.0.access) {
            self.members()[index] = member;
        }
    }

    fn note_answer(&self, from: usize) {
        self.0.preferred.store(from, Relaxed);
        let mut logged = self.0.logged.lock().expect("a panic ends the process");
        let unreachable = std::mem::discriminant(&CallError::Unreachable(String::new()));
        // A full etcd still answers reads.
        if logged.take_if(|(_, kind)| *kind == unreachable).is_some() {
            tracing::info!("etcd answers again");
        }
    }

    /// Logs a lasting failure once a minute.
    fn log(&self, error: &CallError) {
        let mut logged = self.0.logged.lock().expect("a panic ends the process");
        let kind = std::mem::discriminant(error);
        // A member that is away is no news while another one says what is wrong.
        let may_be_news = !matches!(error, CallError::Unreachable(_));
        if logged
            .is_none_or(|(at, last)| (may_be_news && last != kind) || at.elapsed().as_secs() >= 60)
        {
            tracing::error!("{error}");
            *logged = Some((Instant::now(), kind));
        }
    }
}
