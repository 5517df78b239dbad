//! A grant as a plain value, which can go to another process.

use crate::errors::exception;
use pyo3::{prelude::*, types::PyType};
use redistinto_client::Delegation;

/// The right to read and write one key while a lock on it lasts. It is a secret.
///
/// One from `acquire` also renews and releases that lock, from any client. `Grant(text)` reads
/// what `encode` wrote, and a grant can be pickled.
#[pyclass(frozen, eq, from_py_object, module = "redistinto")]
#[derive(Clone, PartialEq)]
pub struct Grant(pub Delegation);

#[pymethods]
impl Grant {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        text.trim().parse().map(Self).map_err(exception)
    }

    /// The key that is locked.
    #[getter]
    fn key(&self) -> &str {
        self.0.key()
    }

    /// The fencing number, greater than that of every earlier grant.
    #[getter]
    fn fence(&self) -> u64 {
        self.0.fence()
    }

    /// One word, as in `REDISTINTO_GRANTS`.
    fn encode(&self) -> String {
        self.0.encode()
    }

    fn __hash__(&self) -> u64 {
        self.fence()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.encode(),))
    }

    fn __repr__(&self) -> String {
        format!("<Grant key={:?} fence={}>", self.key(), self.fence())
    }
}

/// The grants that this process runs under, outermost first.
#[pyfunction]
pub fn inherited_grants() -> PyResult<Vec<Grant>> {
    Ok(Delegation::inherited().map_err(exception)?.into_iter().map(Grant).collect())
}
