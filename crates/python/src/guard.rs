//! A held lock.

use crate::call::Call;
use crate::errors::{Invalid, exception, forked};
use crate::fork::ProcessLocal;
use crate::grant::Grant;
use crate::seconds::seconds;
use crate::session::{Held, Session};
use pyo3::prelude::*;
use redistinto_client::{self as client, Error, Loss};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// Dropping it releases the lock.
#[pyclass(frozen, module = "redistinto._native")]
pub struct Guard {
    session: ProcessLocal<Arc<Session>>,
    grant: Grant,
    /// Why it was lost, if that was known by the end of its release.
    last_loss: Arc<OnceLock<Loss>>,
}

impl Guard {
    pub fn new(session: Arc<Session>, guard: client::Guard) -> Self {
        let grant = Grant(guard.grant().clone());
        let held = Held { guard: Arc::new(guard), released: Default::default() };
        session.held().insert(grant.0.fence(), held);
        Self { session: ProcessLocal::new(session), grant, last_loss: Arc::default() }
    }

    fn session(&self) -> PyResult<&Session> {
        Ok(self.session.get().ok_or_else(forked)?)
    }

    /// `None` once it is released, and in a forked child.
    fn peek(&self) -> Option<Arc<client::Guard>> {
        Some(self.session.get()?.held().get(&self.grant.0.fence())?.guard.clone())
    }

    /// Like [`peek`](Self::peek), and it counts as released from now on.
    fn take(&self) -> Option<Arc<client::Guard>> {
        let guard = self.session.get()?.held().remove(&self.grant.0.fence())?.guard;
        if let Some(loss) = guard.loss() {
            self.last_loss.get_or_init(|| loss);
        }
        Some(guard)
    }

    /// For a write or a release, which may be the first to learn of a loss.
    fn noting_loss(
        &self,
        session: &Session,
        request: impl Future<Output = Result<(), Error>> + Send + 'static,
    ) -> Call {
        let last_loss = self.last_loss.clone();
        Call::without_answer(&session.runtime, async move {
            let result = request.await;
            if let Err(Error::Lost(loss)) = result {
                last_loss.get_or_init(|| loss);
            }
            result
        })
    }

    /// The error for any use after the release.
    fn released(&self) -> PyErr {
        match self.last_loss.get() {
            Some(&loss) => exception(Error::Lost(loss)),
            None => Invalid::new_err("the lock has been released"),
        }
    }
}

fn check(guard: &client::Guard) -> Result<(), Error> {
    guard.loss().map_or(Ok(()), |loss| Err(Error::Lost(loss)))
}

#[pymethods]
impl Guard {
    #[getter]
    fn key(&self) -> &str {
        self.grant.0.key()
    }

    #[getter]
    fn fence(&self) -> u64 {
        self.grant.0.fence()
    }

    #[getter]
    fn grant(&self) -> Grant {
        self.peek().map_or_else(|| self.grant.clone(), |guard| Grant(guard.delegate()))
    }

    /// Whether this process has yet to release it.
    #[getter]
    fn held(&self) -> bool {
        self.peek().is_some()
    }

    #[getter]
    fn lost(&self) -> bool {
        self.session.get().is_none()
            || self.peek().is_some_and(|guard| guard.loss().is_some())
            || self.last_loss.get().is_some()
    }

    #[getter]
    fn time_left(&self) -> f64 {
        self.peek().map_or(0.0, |guard| guard.time_left().as_secs_f64())
    }

    fn check(&self) -> PyResult<()> {
        self.session()?;
        check(&*self.peek().ok_or_else(|| self.released())?).map_err(exception)
    }

    fn get(&self) -> PyResult<Call> {
        let (session, guard) = (self.session()?, self.peek().ok_or_else(|| self.released())?);
        Ok(Call::new(&session.runtime, async move { guard.get().await }))
    }

    /// A value of `None` deletes.
    fn write(&self, value: Option<String>, release: bool) -> PyResult<Call> {
        let session = self.session()?;
        let guard =
            if release { self.take() } else { self.peek() }.ok_or_else(|| self.released())?;
        Ok(self.noting_loss(session, async move {
            // The last reference writes and releases in one message.
            match (Arc::try_unwrap(guard), value) {
                (Ok(guard), value) => guard.store_and_release(value).await,
                (Err(guard), Some(value)) => guard.write(value).await,
                (Err(guard), None) => guard.delete().await,
            }
        }))
    }

    /// `None` if there is nothing to release.
    fn release(&self) -> Option<Call> {
        let (session, guard) = (self.session.get()?, self.take()?);
        Some(self.noting_loss(session, async move {
            match Arc::try_unwrap(guard) {
                Ok(guard) => guard.release().await,
                Err(guard) => check(&guard),
            }
        }))
    }

    /// Sends the release without waiting for the coordinator. It raises `Lost` if the lock was.
    fn release_nowait(&self) -> PyResult<()> {
        self.take().map_or(Ok(()), |guard| check(&guard).map_err(exception))
    }

    /// The answer is false if the lock is released or the time is up first.
    fn wait_lost(&self, timeout: Option<f64>) -> PyResult<Call> {
        let timeout = seconds("timeout", timeout)?.unwrap_or(Duration::MAX);
        let session = self.session()?;
        let (held, was_lost) = (session.held(), self.last_loss.get().is_some());
        let held = held.get(&self.grant.0.fence());
        let watched = held.map(|held| (held.guard.lost(), held.released.subscribe()));
        Ok(Call::new(&session.runtime, async move {
            let Some((lost, mut released)) = watched else { return Ok(was_lost) };
            tokio::select! {
                biased;
                _ = released.changed() => Ok(false),
                loss = tokio::time::timeout(timeout, lost) => Ok(loss.is_ok()),
            }
        }))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.take();
    }
}
