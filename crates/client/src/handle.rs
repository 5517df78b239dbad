//! The callers' end of one session.

use crate::driver::Driver;
use crate::options::before;
use crate::shared::{Reply, Shared, State, TaskSession};
use crate::{Error, Loss, clock};
use redistinto_core::client::{Grant, Session};
use redistinto_net::{DialError, Endpoint};
use redistinto_protocol::messages::client::{Call, Denial, Done, Hello};
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{Cause, FailureKind, Refused, RequestId};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// How long a new session waits for a coordinator that is not there. That covers a restart.
const RESTART_WAIT: Duration = Duration::from_secs(1);
/// The same when there are standbys. That covers a failover.
const FAILOVER_WAIT: Duration = Duration::from_secs(6);

/// Dropping it ends the session.
pub struct SessionHandle(Arc<Shared>);

/// A request for a token from the moment it is sent, so that dropping it at any point leaves nothing behind.
pub struct Claim {
    pub session: Arc<SessionHandle>,
    pub id: RequestId,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.session.release(self.id);
    }
}

impl SessionHandle {
    pub async fn open(
        endpoint: &Endpoint,
        hello: &Hello,
        eager: bool,
        poll_us: u16,
    ) -> Result<Self, Error> {
        let has_standbys = endpoint.has_several_addresses();
        let give_up = Instant::now() + if has_standbys { FAILOVER_WAIT } else { RESTART_WAIT };
        let first = ToCoordinator::Hello(Role::Client(hello.clone()));
        let retry = |error: &DialError| {
            matches!(error, DialError::Unreachable { .. }) && Instant::now() < give_up
        };
        let (link, welcome) = endpoint.dial_while(|| &first, retry).await?;
        let session = Session::new(&welcome, has_standbys, clock::now());
        let shared = Arc::new(Shared::new(session, link.sender().clone(), eager));
        tokio::spawn(
            Driver::new(shared.clone(), endpoint.clone(), hello.clone(), link).run(poll_us),
        );
        Ok(Self(shared))
    }

    pub fn lease(&self) -> Duration {
        self.0.state().session.lease().length()
    }

    pub fn is_open(&self) -> bool {
        !self.0.state_now().session.has_ended()
    }

    /// Waits for the answer to the request for a token that `start` makes, until `deadline`.
    pub async fn claim(
        self: Arc<Self>,
        deadline: Option<Instant>,
        start: impl FnOnce(&mut TaskSession, Reply<Grant>) -> Option<RequestId>,
    ) -> Result<(Claim, Grant), Error> {
        let (reply, granted) = oneshot::channel();
        let id = self.ask(|state| start(&mut state.session, reply))?;
        let claim = Claim { session: self, id };
        match before(deadline, granted).await {
            // The lease may have run out between the grant and this task's next turn.
            Some(Ok(Ok(grant))) if claim.session.is_open() => Ok((claim, grant)),
            Some(Ok(Err(denial))) => Err(denied(denial)),
            Some(_) => Err(claim.session.0.unreachable()),
            None if claim.session.0.state().session.is_queued(id) => Err(Error::Busy),
            None => Err(Error::no_answer()),
        }
    }

    /// See [`Session::keep`].
    pub fn keep(&self, id: RequestId) -> Result<(), Error> {
        let kept = self.0.state().session.keep(id);
        if kept { Ok(()) } else { Err(self.0.unreachable()) }
    }

    /// Gives back a token or a place in a queue.
    fn release(&self, id: RequestId) {
        let mut state = self.0.state();
        state.session.release(id);
        state.send(false);
        if state.session.has_ended() {
            self.0.wake_driver.notify_one();
        }
    }

    /// A write that releases names its claim.
    pub async fn call(&self, call: Call, releases: Option<RequestId>) -> Result<Done, Error> {
        let writes = call.is_write();
        let permit = self.0.open_calls.acquire().await.map_err(|_| self.0.unreachable())?;
        let (reply, replied) = oneshot::channel();
        self.ask(|state| state.session.call(call, releases, reply))?;
        // The driver returns it with the answer, even if this caller has stopped waiting.
        permit.forget();
        match replied.await {
            Ok(result) => result.map_err(denied),
            Err(_) if writes => Err(FailureKind::OutcomeUnknown
                .because(Cause::CoordinatorLost(self.0.unreachable().to_string()))
                .into()),
            Err(_) => Err(self.0.unreachable()),
        }
    }

    /// Starts a request whose answer the caller is about to wait for.
    fn ask(&self, start: impl FnOnce(&mut State) -> Option<RequestId>) -> Result<RequestId, Error> {
        let mut state = self.0.state_now();
        let id = start(&mut state);
        let alone = state.session.has_one_caller();
        state.send(alone);
        drop(state);
        id.ok_or_else(|| self.0.unreachable())
    }

    /// Releases, and returns when the coordinator has. A renewal in the same packet brings the answer.
    pub async fn release_and_wait(&self, id: RequestId) -> Result<(), Error> {
        let number = {
            let mut state = self.0.state_now();
            state.session.release(id);
            let (number, alone) = (state.session.renew(), state.session.has_one_caller());
            state.send(alone);
            number
        };
        let caught_up = |state: &State| match state.session.lease().has_confirmed(number) {
            true => Some(true),
            false => state.session.has_ended().then_some(false),
        };
        if self.until(caught_up).await { Ok(()) } else { Err(self.0.unreachable()) }
    }

    pub fn loss(&self, id: RequestId) -> Option<Loss> {
        self.0.state_now().session.loss(id)
    }

    pub fn time_left(&self, id: RequestId) -> Duration {
        self.0.state().session.held_until(id).saturating_sub(clock::now())
    }

    pub async fn lost(&self, id: RequestId) -> Loss {
        self.until(|state| state.session.loss(id)).await
    }

    /// Returns when the coordinator knows that the session has ended, or after a lease.
    pub async fn close(&self) {
        self.0.close();
        self.until(|state| state.finished.then_some(())).await;
    }

    async fn until<T>(&self, check: impl Fn(&State) -> Option<T>) -> T {
        loop {
            let changed = self.0.changed.notified();
            if let Some(found) = check(&self.0.state_now()) {
                return found;
            }
            changed.await;
        }
    }
}

impl Drop for SessionHandle {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn denied(denial: Denial) -> Error {
    match denial {
        Denial::Busy => Error::Busy,
        Denial::OldGrant => Error::Lost(Loss::Over),
        Denial::Failed(failure) => Error::Failed(failure),
        Denial::Refused(reason @ Refused::TtlOutOfRange) => Error::Invalid(reason.to_string()),
        Denial::Refused(reason @ Refused::Restoring) => Error::Unreachable(reason.to_string()),
        Denial::Refused(reason) => Error::Refused(reason.to_string()),
    }
}
