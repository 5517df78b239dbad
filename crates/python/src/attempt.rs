//! An update that holds the token, while Python computes the new value.

use crate::call::Call;
use crate::errors::{Invalid, forked};
use crate::fork::ProcessLocal;
use crate::session::Session;
use pyo3::prelude::*;
use redistinto_client as client;
use std::sync::{Arc, Mutex};

/// Dropping it releases the token.
#[pyclass(frozen, module = "redistinto._native")]
pub struct Attempt {
    held: ProcessLocal<(Mutex<Option<client::Attempt>>, Arc<Session>)>,
    #[pyo3(get)]
    value: Option<String>,
}

impl Attempt {
    pub fn new(session: Arc<Session>, attempt: client::Attempt) -> Self {
        let value = attempt.value().map(String::from);
        Self { held: ProcessLocal::new((Some(attempt).into(), session)), value }
    }

    fn take(&self) -> Option<client::Attempt> {
        self.held.get()?.0.lock().expect("no one panics while holding it").take()
    }
}

#[pymethods]
impl Attempt {
    /// The answer is the next attempt, if this one was refused.
    fn commit(&self, new: Option<String>) -> PyResult<Call> {
        let session = self.held.get().ok_or_else(forked)?.1.clone();
        let attempt = self.take().ok_or_else(|| Invalid::new_err("the update is over"))?;
        Ok(Call::new(&session.runtime.clone(), async move {
            Ok(attempt.commit(new).await?.map(|next| Self::new(session, next)))
        }))
    }

    fn release(&self) {
        self.take();
    }
}
