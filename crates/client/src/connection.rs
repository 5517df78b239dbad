//! One connection to the coordinator, and the task that drives its [`Session`].
//!
//! Callers put requests into the connection's buffer and wake the driver, which writes when it next
//! runs. So a release and the request after it share a packet, and so do many tasks' requests. A
//! caller that is alone on the connection, and is about to wait for an answer, writes by itself.

use crate::{Error, Loss, Options, clock};
use redistinto_core::client::{Event, Session};
use redistinto_net::{Alarm, Endpoint, Link, LinkError, Sender};
use redistinto_protocol::limits::UNANSWERED;
use redistinto_protocol::messages::client::{Call, Denial, Done, News, Request, Wait};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator};
use redistinto_protocol::{Cause, FailureKind, Fence, Key, Label, RequestId, Secret};
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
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
    session: Mutex<TaskSession>,
    /// Why the connection broke. It stays empty if the lease ran out first.
    cause: OnceLock<String>,
    /// A claim was lost, a renewal was answered, or the connection ended.
    changed: Notify,
    open_calls: Semaphore,
}

type Reply<T> = oneshot::Sender<Result<T, Denial>>;
/// A session whose answers go to waiting tasks.
type TaskSession = Session<Reply<Fence>, Reply<Done>>;

impl Connection {
    pub async fn open(endpoint: &Endpoint, label: &Label, eager: bool) -> Result<Self, Error> {
        let hello_sent = clock::now();
        let hello = ToCoordinator::Hello(Role::Client(label.clone()));
        let (link, welcome) = endpoint.dial::<Terms>(&hello).await?;
        let shared = Arc::new(Shared {
            sender: link.sender().clone(),
            secret: welcome.terms.secret,
            eager,
            session: Mutex::new(Session::new(welcome.lease, hello_sent)),
            cause: OnceLock::new(),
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
        self.0.session().lease().length()
    }

    pub fn is_open(&self) -> bool {
        !self.0.session_now().has_ended()
    }

    /// Queues a request for a token. Whatever comes of it, it ends with [`release`](Self::release).
    pub fn lock(
        &self,
        key: Key,
        wait: Wait,
        options: &Options,
    ) -> Result<(RequestId, impl Future<Output = Result<Fence, Error>>), Error> {
        let (grant, granted) = oneshot::channel();
        // Sent under the lock, since the ids must reach the coordinator in order.
        let mut session = self.0.session();
        let claim = session.lock(key, wait, options.max_hold, options.wind_down, grant);
        let (id, request) = claim.ok_or_else(|| self.unreachable())?;
        self.0.ask(request, has_one_caller(&session));
        Ok((id, async move {
            match granted.await {
                // The lease may have run out between the grant and this task's next turn.
                Ok(Ok(fence)) if self.is_open() => Ok(fence),
                Ok(Err(denial)) => Err(denied(denial)),
                _ => Err(self.unreachable()),
            }
        }))
    }

    /// Gives back a token or a place in a queue.
    pub fn release(&self, id: RequestId) {
        let release = self.0.session().release(id);
        if let Some(release) = release {
            self.0.send(release);
        }
    }

    /// A write that releases names its claim.
    pub async fn call(&self, call: Call, releases: Option<RequestId>) -> Result<Done, Error> {
        let writes = matches!(call, Call::Write { .. });
        let permit = self.0.open_calls.acquire().await.map_err(|_| self.unreachable())?;
        let (reply, replied) = oneshot::channel();
        let (request, alone) = {
            let mut session = self.0.session();
            (session.call(call, releases, reply), has_one_caller(&session))
        };
        let request = request.ok_or_else(|| self.unreachable())?;
        // The driver returns it with the answer, even if this caller has stopped waiting.
        permit.forget();
        self.0.ask(request, alone);
        match replied.await {
            Ok(result) => result.map_err(denied),
            Err(_) if writes => Err(FailureKind::OutcomeUnknown
                .because(Cause::CoordinatorLost(self.unreachable().to_string()))
                .into()),
            Err(_) => Err(self.unreachable()),
        }
    }

    /// Returns when the coordinator has dealt with everything sent so far.
    pub async fn catch_up(&self) -> Result<(), Error> {
        let number = self.0.session_now().renew();
        self.0.send(Request::Renew(number));
        let caught_up = |session: &TaskSession| match session.lease().has_confirmed(number) {
            true => Some(true),
            false => session.has_ended().then_some(false),
        };
        if self.until(caught_up).await { Ok(()) } else { Err(self.unreachable()) }
    }

    pub fn is_queued(&self, id: RequestId) -> bool {
        self.0.session().is_queued(id)
    }

    pub fn loss(&self, id: RequestId) -> Option<Loss> {
        self.0.session_now().loss(id)
    }

    pub fn time_left(&self, id: RequestId) -> Duration {
        self.0.session().held_until(id).saturating_sub(clock::now())
    }

    pub async fn lost(&self, id: RequestId) -> Loss {
        self.until(|session| session.loss(id)).await
    }

    /// Returns when the coordinator has seen the connection close.
    pub async fn close(&self) {
        self.0.sender.close();
        self.until(|session| session.has_ended().then_some(())).await;
    }

    async fn until<T>(&self, check: impl Fn(&TaskSession) -> Option<T>) -> T {
        loop {
            let changed = self.0.changed.notified();
            if let Some(found) = check(&self.0.session_now()) {
                return found;
            }
            changed.await;
        }
    }

    fn unreachable(&self) -> Error {
        let cause = self.0.cause.get().map_or("it did not answer within the lease", String::as_str);
        Error::Unreachable(format!("lost the coordinator: {cause}"))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.sender.flush();
        self.0.sender.close();
    }
}

impl Shared {
    fn session(&self) -> MutexGuard<'_, TaskSession> {
        self.session.lock().expect("no one panics while holding the session")
    }

    /// The session, after a look at the clock: a process that has just been thawed must not go by
    /// what the driver last saw.
    fn session_now(&self) -> MutexGuard<'_, TaskSession> {
        let mut session = self.session();
        if session.advance(clock::now()) {
            self.wake_all();
        }
        session
    }

    /// Ends the session for a reason other than its lease, unless it has ended already.
    fn end(&self, session: &mut TaskSession, loss: Loss, cause: String) {
        if !session.has_ended() {
            // Set first, because ending the session wakes callers that read it.
            self.cause.get_or_init(|| cause);
            session.end(loss);
            self.wake_all();
        }
    }

    fn wake_all(&self) {
        self.open_calls.close();
        self.changed.notify_waiters();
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
        match self.session().hear(news) {
            // Sending fails only if the caller has stopped waiting.
            Some(Event::Locked(_, reply, result)) => drop(reply.send(result)),
            Some(Event::Answered(reply, result)) => {
                self.open_calls.add_permits(1);
                drop(reply.send(result));
            }
            Some(Event::Revoked(_, release)) => {
                release.into_iter().for_each(|release| self.send(release));
                self.changed.notify_waiters();
            }
            Some(Event::Renewed) => self.changed.notify_waiters(),
            None => {}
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
                    let mut session = shared.session_now();
                    if session.has_ended() {
                        return;
                    }
                    if let Some(renewal) = session.due_renewal() {
                        shared.send(renewal);
                    }
                    holding = session.is_holding();
                    let due = session.deadline().saturating_sub(clock::now());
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
        shared.end(&mut shared.session_now(), loss, cause.to_string());
    }
}

/// If the runtime shuts down, no one renews the lease any more.
impl Drop for Driver {
    fn drop(&mut self) {
        self.shared.end(
            &mut self.shared.session(),
            Loss::Disconnected,
            "the runtime stopped".into(),
        );
    }
}

fn has_one_caller(session: &TaskSession) -> bool {
    session.claims() <= 1 && session.open_calls() <= 1
}

fn denied(denial: Denial) -> Error {
    match denial {
        Denial::Busy => Error::Busy,
        Denial::OldGrant => Error::Lost(Loss::Over),
        Denial::Failed(failure) => Error::Failed(failure),
        Denial::Refused(reason) => Error::Refused(reason.to_string()),
    }
}
