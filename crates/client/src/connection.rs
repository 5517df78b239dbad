//! One connection to the coordinator, and the task that drives it.
//!
//! Callers put requests into the connection's buffer and wake the driver, which writes when it next
//! runs. So a release and the request after it share a packet, and so do many tasks' requests. A
//! caller that is alone on the connection, and is about to wait for an answer, writes by itself.

use crate::{Error, Lease, Loss, Options, clock};
use foldhash::HashMap;
use redistinto_protocol::limits::UNANSWERED;
use redistinto_protocol::messages::client::{Call, Denial, Done, News, Request, Revocation, Wait};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator};
use redistinto_protocol::net::{Alarm, Endpoint, Link, LinkError, Sender};
use redistinto_protocol::{FailureKind, Fence, Key, Label, RequestId, Secret};
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use tokio::sync::{Notify, Semaphore, oneshot};
use tokio::time::Instant;

/// How often a holder reads the lease's clock. Tokio's timers stop while the machine is suspended,
/// so this is how long a holder can go on after a resume before it learns of the loss.
const RESUME_CHECK: Duration = Duration::from_millis(50);

/// The callers' end. When the last one is dropped, the connection closes.
pub struct Connection(Arc<Shared>);

struct Shared {
    sender: Sender,
    secret: Secret,
    /// Write at once, for callers that are not on the driver's thread anyway.
    eager: bool,
    state: Mutex<State>,
    /// A claim was lost, a renewal was answered, or the connection ended.
    changed: Notify,
    open_calls: Semaphore,
}

struct State {
    lease: Lease,
    last_id: u64,
    claims: HashMap<RequestId, Claim>,
    calls: HashMap<RequestId, oneshot::Sender<Result<Done, Denial>>>,
    ended: Option<(Loss, String)>,
}

struct Claim {
    grant: Option<oneshot::Sender<Result<Fence, Denial>>>,
    /// The coordinator has said that someone else holds the token.
    queued: bool,
    loss: Option<Loss>,
    wind_down: bool,
    /// The longest hold, if the token is given back as soon as that is over.
    released_after: Option<Duration>,
    /// The token may move on at this time, however long the lease is renewed.
    limit: Duration,
}

impl Connection {
    pub async fn open(endpoint: &Endpoint, label: &Label, eager: bool) -> Result<Self, Error> {
        let hello_sent = clock::now();
        let hello = ToCoordinator::Hello(Role::Client(label.clone()));
        let (link, welcome) = endpoint.dial::<Terms>(&hello).await?;
        let (last_id, claims, calls, ended) = Default::default();
        let lease = Lease::new(welcome.lease, hello_sent);
        let shared = Arc::new(Shared {
            sender: link.sender().clone(),
            secret: welcome.terms.secret,
            eager,
            state: Mutex::new(State { lease, last_id, claims, calls, ended }),
            changed: Notify::new(),
            open_calls: Semaphore::new(UNANSWERED),
        });
        tokio::spawn(Driver { shared: shared.clone(), link }.run());
        Ok(Self(shared))
    }

    pub fn secret(&self) -> Secret {
        self.0.secret
    }

    pub fn lease(&self) -> Duration {
        self.0.state().lease.length()
    }

    pub fn is_open(&self) -> bool {
        self.0.live_state().ended.is_none()
    }

    /// Queues a request for a token. Whatever comes of it, it ends with [`release`](Self::release).
    pub fn lock(
        &self,
        key: Key,
        wait: Wait,
        options: &Options,
    ) -> (RequestId, impl Future<Output = Result<Fence, Error>>) {
        let (grant, granted) = oneshot::channel();
        // Sent under the lock, since the ids must reach the coordinator in order.
        let mut state = self.0.state();
        let id = state.next_id();
        if state.ended.is_none() {
            let released_after = options.max_hold.filter(|_| !options.wind_down);
            let limit =
                released_after.map_or(Duration::MAX, |hold| clock::now().saturating_add(hold));
            let wind_down = options.wind_down;
            let claim = Claim {
                grant: Some(grant),
                queued: false,
                loss: None,
                wind_down,
                released_after,
                limit,
            };
            state.claims.insert(id, claim);
            self.0.ask(
                Request::Lock { id, key, wait, max_hold: options.max_hold },
                state.has_one_caller(),
            );
        }
        (id, async move {
            match granted.await {
                // A grant that arrives after the lease has run out is none.
                Ok(Ok(fence)) if self.is_open() => Ok(fence),
                Ok(Err(denial)) => Err(denied(denial)),
                _ => Err(self.unreachable()),
            }
        })
    }

    /// Gives back a token or a place in a queue. With `tell` false, the coordinator already knows.
    pub fn release(&self, id: RequestId, tell: bool) {
        if self.0.state().claims.remove(&id).is_some() && tell {
            self.0.send(Request::Release(id));
        }
    }

    pub async fn call(&self, call: Call) -> Result<Done, Error> {
        let writes = matches!(call, Call::Write { .. });
        let permit = self.0.open_calls.acquire().await.map_err(|_| self.unreachable())?;
        let (reply, replied) = oneshot::channel();
        let (id, alone) = {
            let mut state = self.0.state();
            let id = state.ended.is_none().then(|| state.next_id());
            (id.inspect(|&id| _ = state.calls.insert(id, reply)), state.has_one_caller())
        };
        let id = id.ok_or_else(|| self.unreachable())?;
        // The driver returns it with the answer, even if this caller has stopped waiting.
        permit.forget();
        self.0.ask(Request::Call(id, call), alone);
        match replied.await {
            Ok(result) => result.map_err(denied),
            Err(_) if writes => Err(FailureKind::OutcomeUnknown.because(self.unreachable()).into()),
            Err(_) => Err(self.unreachable()),
        }
    }

    /// Returns when the coordinator has dealt with everything sent so far.
    pub async fn catch_up(&self) -> Result<(), Error> {
        let renewal = self.0.state().lease.renew(clock::now());
        let Request::Renew(number) = renewal else { unreachable!("a renewal is a `Renew`") };
        self.0.send(renewal);
        let caught_up = |state: &State| match state.lease.has_confirmed(number) {
            true => Some(true),
            false => state.ended.as_ref().map(|_| false),
        };
        if self.until(caught_up).await { Ok(()) } else { Err(self.unreachable()) }
    }

    /// Whether the coordinator has said that someone else holds the token of this request.
    pub fn is_queued(&self, id: RequestId) -> bool {
        self.0.state().claims.get(&id).is_some_and(|claim| claim.queued)
    }

    pub fn loss(&self, id: RequestId) -> Option<Loss> {
        self.0.live_state().loss(id)
    }

    pub fn time_left(&self, id: RequestId) -> Duration {
        let state = self.0.state();
        let limit = state.claims.get(&id).map_or(Duration::ZERO, |claim| claim.limit);
        limit.min(state.lease.held_until()).saturating_sub(clock::now())
    }

    pub async fn lost(&self, id: RequestId) -> Loss {
        self.until(|state| state.loss(id)).await
    }

    /// Returns when the coordinator has seen the connection close.
    pub async fn close(&self) {
        self.0.sender.close();
        self.until(|state| state.ended.as_ref().map(drop)).await;
    }

    async fn until<T>(&self, check: impl Fn(&State) -> Option<T>) -> T {
        loop {
            let changed = self.0.changed.notified();
            if let Some(found) = check(&self.0.live_state()) {
                return found;
            }
            changed.await;
        }
    }

    fn unreachable(&self) -> Error {
        let cause = self.0.state().ended.as_ref().map(|(_, cause)| cause.clone());
        Error::Unreachable(format!("lost the coordinator: {}", cause.unwrap_or_default()))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.sender.flush();
        self.0.sender.close();
    }
}

impl State {
    fn next_id(&mut self) -> RequestId {
        self.last_id += 1;
        RequestId(self.last_id)
    }

    fn has_one_caller(&self) -> bool {
        self.claims.len() <= 1 && self.calls.len() <= 1
    }

    fn loss(&self, id: RequestId) -> Option<Loss> {
        let own = self.claims.get(&id).and_then(|claim| claim.loss);
        own.or(self.ended.as_ref().map(|(loss, _)| *loss))
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no one panics while holding the state")
    }

    /// The state, after a look at the clock: a process that has just been thawed must not go by
    /// what the driver last saw.
    fn live_state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state();
        if clock::now() >= state.lease.expiry() {
            self.end(&mut state, Loss::LeaseExpired, "it did not answer within the lease".into());
        }
        state
    }

    fn end(&self, state: &mut State, loss: Loss, cause: String) {
        if state.ended.is_none() {
            state.ended = Some((loss, cause));
            state.calls.clear();
            state.claims.values_mut().for_each(|claim| claim.grant = None);
            self.open_calls.close();
            self.changed.notify_waiters();
        }
    }

    fn send(&self, request: Request) {
        self.ask(request, false);
    }

    fn ask(&self, request: Request, alone: bool) {
        let message = ToCoordinator::Client(request);
        if self.eager || alone {
            self.sender.send(&message)
        } else {
            self.sender.send_soon(&message)
        }
    }

    fn hear(&self, news: News) {
        let state = &mut *self.state();
        if let News::Granted(id, _) = news
            && let Some(claim) = state.claims.get_mut(&id)
            && let Some(hold) = claim.released_after
        {
            // The hold runs from the grant, which came after the request and the last renewal.
            claim.limit = claim.limit.max(state.lease.confirmed().saturating_add(hold));
        }
        let mut answer_lock = |id, result| {
            let grant = state.claims.get_mut(&id).and_then(|claim| claim.grant.take());
            grant.map(|grant| grant.send(result));
        };
        let (id, result) = match news {
            News::Granted(id, fence) => return answer_lock(id, Ok(fence)),
            News::Denied(id, denial) if !state.calls.contains_key(&id) => {
                return answer_lock(id, Err(denial));
            }
            News::Denied(id, denial) => (id, Err(denial)),
            News::Done(id, done) => (id, Ok(done)),
            News::Queued(id) => {
                return state.claims.get_mut(&id).into_iter().for_each(|claim| claim.queued = true);
            }
            News::Renewed(number) => {
                state.lease.renewed(number);
                return self.changed.notify_waiters();
            }
            News::Revoked(id, why) => {
                let Some(claim) = state.claims.get_mut(&id) else { return };
                claim.loss =
                    Some(if why == Revocation::MaxHold { Loss::MaxHold } else { Loss::Unlocked });
                claim.limit = state.lease.held_until();
                if why == Revocation::MaxHold && !claim.wind_down {
                    claim.limit = Duration::ZERO;
                    self.send(Request::Release(id));
                }
                return self.changed.notify_waiters();
            }
        };
        if let Some(reply) = state.calls.remove(&id) {
            self.open_calls.add_permits(1);
            let _ = reply.send(result);
        }
    }
}

struct Driver {
    shared: Arc<Shared>,
    link: Link,
}

impl Driver {
    async fn run(mut self) {
        let shared = self.shared.clone();
        let mut alarm = Alarm::new(Instant::now());
        let mut holding = false;
        let cause = loop {
            tokio::select! {
                biased;
                () = poll_fn(|cx| alarm.poll(cx)) => {
                    let (now, mut state) = (clock::now(), shared.live_state());
                    if state.ended.is_some() {
                        return;
                    }
                    if now >= state.lease.next_renewal() {
                        shared.send(state.lease.renew(now));
                    }
                    holding = state.claims.values().any(|claim| claim.grant.is_none());
                    let due = state.lease.next_renewal().min(state.lease.expiry()).saturating_sub(now);
                    alarm.reset(Instant::now() + if holding { due.min(RESUME_CHECK) } else { due });
                }
                news = self.link.recv() => match news {
                    Ok(news) => {
                        if !holding && matches!(news, News::Granted(..)) {
                            holding = true;
                            alarm.reset(alarm.deadline().min(Instant::now() + RESUME_CHECK));
                        }
                        shared.hear(news);
                    }
                    Err(cause) => break cause,
                },
            }
        };
        let silent = matches!(cause, LinkError::Silent(_));
        let loss = if silent { Loss::LeaseExpired } else { Loss::Disconnected };
        shared.end(&mut shared.live_state(), loss, cause.to_string());
    }
}

/// If the runtime shuts down, no one renews the lease any more.
impl Drop for Driver {
    fn drop(&mut self) {
        self.shared.end(&mut self.shared.state(), Loss::Disconnected, "the runtime stopped".into());
    }
}

fn denied(denial: Denial) -> Error {
    match denial {
        Denial::Busy => Error::Busy,
        Denial::OldGrant => Error::Lost(Loss::Over),
        Denial::Failed(failure) => Error::Failed(failure),
        Denial::Refused(reason) => Error::Refused(reason),
    }
}
