//! Times, which Python gives in seconds.

use crate::errors::Invalid;
use pyo3::PyResult;
use std::time::Duration;

/// `name` is the argument's, for the error.
pub fn seconds(name: &str, seconds: Option<f64>) -> PyResult<Option<Duration>> {
    let convert = |seconds| {
        Duration::try_from_secs_f64(seconds).map_err(|_| {
            Invalid::new_err(format!(
                "{name} must be a finite number of seconds from 0, not {seconds}"
            ))
        })
    };
    seconds.map(convert).transpose()
}
