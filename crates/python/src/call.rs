//! A request that has not been answered yet.

use crate::errors::{exception, forked};
use crate::fork::ProcessLocal;
use crate::wakeups::Wakeups;
use pyo3::exceptions::PyRuntimeError;
use pyo3::{IntoPyObjectExt, prelude::*};
use redistinto_client::{Error, Runtime};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::time::timeout;

/// How often the main thread runs Python's signal handlers while it waits.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// Makes the Python object, once the GIL is held again.
type Answer = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;
type Request = Pin<Box<dyn Future<Output = Answer> + Send>>;

/// Nothing is sent before the first `wait` or `poll`.
#[pyclass(frozen, generic, module = "redistinto._native")]
pub struct Call(ProcessLocal<Pending>);

struct Pending {
    request: Mutex<Option<Request>>,
    runtime: Arc<Runtime>,
}

impl Pending {
    fn request(&self) -> MutexGuard<'_, Option<Request>> {
        self.request.lock().expect("no one panics while holding it")
    }

    /// The request, which is cancelled unless it is put back.
    fn take(&self) -> PyResult<Request> {
        self.request().take().ok_or_else(|| PyRuntimeError::new_err("the call is over"))
    }
}

impl Call {
    pub fn new<T>(
        runtime: &Arc<Runtime>,
        request: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let request: Request = Box::pin(async {
            let answer = request.await;
            Box::new(|py: Python<'_>| answer.map_err(exception)?.into_py_any(py)) as Answer
        });
        Self(ProcessLocal::new(Pending { request: Some(request).into(), runtime: runtime.clone() }))
    }

    /// For a request whose answer is `None`. PyO3 would make an empty tuple of `()`.
    pub fn without_answer(
        runtime: &Arc<Runtime>,
        request: impl Future<Output = Result<(), Error>> + Send + 'static,
    ) -> Self {
        Self::new(runtime, async { request.await.map(|()| None::<bool>) })
    }

    fn pending(&self) -> PyResult<&Pending> {
        self.0.get().ok_or_else(forked)
    }
}

#[pymethods]
impl Call {
    /// Blocks without the GIL. An exception from a signal handler cancels the request.
    fn wait(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let mut patience = SIGNAL_CHECK;
        loop {
            let pending = self.pending()?;
            let mut request = pending.take()?;
            let waiting = async { timeout(patience, &mut request).await };
            if let Ok(answer) = py.detach(|| pending.runtime.block_on(waiting)) {
                return answer(py);
            }
            // Put back first, so that a signal handler which forks leaves the child nothing to drop.
            *pending.request() = Some(request);
            let is_main = py.check_signals().and_then(|()| is_main_thread(py));
            if !is_main.inspect_err(|_| self.cancel())? {
                patience = Duration::MAX;
            }
        }
    }

    /// The answer in a tuple. If there is none yet, `wakeups` gets `number` when it is time to poll again.
    fn poll(
        &self,
        py: Python<'_>,
        wakeups: &Wakeups,
        number: u64,
    ) -> PyResult<Option<(Py<PyAny>,)>> {
        let pending = self.pending()?;
        let mut request = pending.take()?;
        let polled = {
            let _entered = pending.runtime.enter();
            request.as_mut().poll(&mut Context::from_waker(&wakeups.waker(number)))
        };
        match polled {
            Poll::Ready(answer) => Ok(Some((answer(py)?,))),
            Poll::Pending => {
                *pending.request() = Some(request);
                Ok(None)
            }
        }
    }

    fn cancel(&self) {
        drop(self.pending().and_then(Pending::take));
    }
}

/// Python runs signal handlers in no other thread.
fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    let threading = py.import("threading")?;
    threading
        .call_method0("main_thread")?
        .getattr("ident")?
        .eq(threading.call_method0("get_ident")?)
}
