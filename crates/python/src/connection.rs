//! The requests that need no guard.

use crate::attempt::Attempt;
use crate::call::Call;
use crate::errors::{Invalid, forked};
use crate::fork::ProcessLocal;
use crate::grant::Grant;
use crate::guard::Guard;
use crate::seconds::seconds;
use crate::session::Session;
use pyo3::prelude::*;
use redistinto_client::{Acquire, Config, Error, TokenView};
use redistinto_protocol::limits::PAGE_KEYS;
use std::path::PathBuf;
use std::sync::Arc;

/// One process's session with the coordinator. It connects at its first call.
#[pyclass(frozen, weakref, module = "redistinto._native")]
pub struct Connection(ProcessLocal<Arc<Session>>);

impl Connection {
    fn call<T, F>(&self, request: impl FnOnce(Arc<Session>) -> F) -> PyResult<Call>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let session = self.0.get().ok_or_else(forked)?;
        Ok(Call::new(&session.runtime, request(session.clone())))
    }

    fn call_without_answer<F>(&self, request: impl FnOnce(Arc<Session>) -> F) -> PyResult<Call>
    where
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        let session = self.0.get().ok_or_else(forked)?;
        Ok(Call::without_answer(&session.runtime, request(session.clone())))
    }
}

#[pymethods]
impl Connection {
    #[new]
    fn new(
        address: String,
        label: Option<String>,
        credentials: Option<PathBuf>,
        poll_us: Option<u16>,
        inherited: Vec<Grant>,
    ) -> PyResult<Self> {
        let mut config =
            inherited.iter().fold(Config::new(address), |config, grant| config.under(&grant.0));
        if let Some(label) = label {
            config = config.label(label);
        }
        if let Some(poll_us) = poll_us {
            config = config.poll_us(poll_us);
        }
        if let Some(file) = credentials {
            config = config.credentials(file);
        }
        Ok(Self(ProcessLocal::new(Arc::new(Session::new(config)?))))
    }

    fn lock(
        &self,
        key: String,
        timeout: Option<f64>,
        max_hold: Option<f64>,
        inherited: Option<Grant>,
    ) -> PyResult<Call> {
        let (timeout, max_hold) = (seconds("timeout", timeout)?, seconds("max_hold", max_hold)?);
        if max_hold.is_some_and(|hold| hold.is_zero()) {
            return Err(Invalid::new_err("max_hold must be more than 0"));
        }
        self.call(|session| async move {
            let (client, options) = session.client_within(timeout).await?;
            client.refuse_nesting(inherited.map(|grant| grant.0).as_ref(), options).await?;
            let options = max_hold.map_or(options, |hold| options.max_hold(hold));
            let guard = client.lock_with(&key, options).await?;
            Ok(Guard::new(session, guard))
        })
    }

    fn update(
        &self,
        key: String,
        timeout: Option<f64>,
        inherited: Option<Grant>,
    ) -> PyResult<Call> {
        let timeout = seconds("timeout", timeout)?;
        self.call(|session| async move {
            let (client, options) = session.client_within(timeout).await?;
            client.refuse_nesting(inherited.map(|grant| grant.0).as_ref(), options).await?;
            let attempt = client.begin_update(&key, options).await?;
            Ok(Attempt::new(session, attempt))
        })
    }

    fn get(&self, key: String, grant: Option<Grant>) -> PyResult<Call> {
        self.call(|session| async move {
            match grant {
                Some(Grant(grant)) => session.client().await?.get_under(&grant).await,
                None => session.client().await?.get(&key).await,
            }
        })
    }

    /// A value of `None` deletes.
    fn write(
        &self,
        key: String,
        value: Option<String>,
        timeout: Option<f64>,
        grant: Option<Grant>,
    ) -> PyResult<Call> {
        let timeout = seconds("timeout", timeout)?;
        self.call_without_answer(|session| async move {
            let (client, options) = session.client_within(timeout).await?;
            client.store(&key, value, grant.map(|grant| grant.0).as_ref(), options).await
        })
    }

    /// One page, and whether there are more.
    fn keys(&self, prefix: String, after: Option<String>) -> PyResult<Call> {
        self.call(|session| async move {
            let page = session.client().await?.keys(&prefix, after.as_deref(), PAGE_KEYS).await?;
            Ok((page.keys, page.more))
        })
    }

    fn acquire(
        &self,
        key: String,
        ttl: f64,
        timeout: Option<f64>,
        request_id: Option<String>,
        inherited: Option<Grant>,
    ) -> PyResult<Call> {
        let ttl = seconds("ttl", Some(ttl))?.unwrap_or_default();
        let timeout = seconds("timeout", timeout)?;
        self.call(|session| async move {
            let (client, options) = session.client_within(timeout).await?;
            client.refuse_nesting(inherited.map(|grant| grant.0).as_ref(), options).await?;
            let mut acquire = Acquire::new(ttl).options(options);
            if let Some(id) = request_id {
                acquire = acquire.request_id(&id);
            }
            client.acquire(&key, acquire).await.map(Grant)
        })
    }

    fn renew(&self, grant: Grant, ttl: Option<f64>) -> PyResult<Call> {
        let ttl = seconds("ttl", ttl)?;
        self.call(|session| async move {
            Ok(session.client().await?.renew(&grant.0, ttl).await?.as_secs_f64())
        })
    }

    fn release(&self, grant: Grant) -> PyResult<Call> {
        self.call_without_answer(|session| async move {
            session.client().await?.release(&grant.0).await
        })
    }

    fn locks(&self) -> PyResult<Call> {
        self.call(|session| async move {
            let row = |TokenView { key, holder, held_for, fence, queue, .. }| {
                let queue: Vec<_> =
                    queue.iter().map(|w| (w.who.to_string(), w.waited_for.as_secs_f64())).collect();
                let (key, fence) = (key.as_str().to_owned(), fence.map(|fence| fence.0));
                (key, holder.to_string(), held_for.as_secs_f64(), fence, queue)
            };
            Ok(session.client().await?.locks().await?.into_iter().map(row).collect::<Vec<_>>())
        })
    }

    fn unlock(&self, key: String, fence: Option<u64>) -> PyResult<Call> {
        self.call_without_answer(|session| async move {
            match fence {
                Some(fence) => session.client().await?.unlock_fence(&key, fence).await.map(drop),
                None => session.client().await?.unlock(&key).await.map(drop),
            }
        })
    }

    /// Does nothing in a forked child.
    fn close(&self, release: bool) -> Option<Call> {
        let session = self.0.get()?.clone();
        if release {
            session.held().clear();
        }
        Some(Call::without_answer(&session.runtime.clone(), async move {
            session.close().await;
            Ok(())
        }))
    }
}
