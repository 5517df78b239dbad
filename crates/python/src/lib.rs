//! `redistinto._native`: the Rust client, as the Python package in `python/redistinto` needs it.
//!
//! Each request is a `Call`, which a thread waits for or an asyncio task polls. So `Client`
//! and `AsyncClient` share all of this. No thread that is started here ever takes the GIL.

#![cfg(feature = "extension")]

mod attempt;
mod call;
mod connection;
mod errors;
mod fork;
mod grant;
mod guard;
mod seconds;
mod session;
mod wakeups;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("DEFAULT_COORDINATOR", redistinto_protocol::DEFAULT_COORDINATOR)?;
    module.add_function(wrap_pyfunction!(grant::inherited_grants, module)?)?;
    module.add_class::<attempt::Attempt>()?;
    module.add_class::<call::Call>()?;
    module.add_class::<connection::Connection>()?;
    module.add_class::<grant::Grant>()?;
    module.add_class::<guard::Guard>()?;
    module.add_class::<wakeups::Wakeups>()
}
