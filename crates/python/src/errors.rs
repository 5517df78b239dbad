//! The Rust client's errors, as the exceptions of `redistinto._errors`.

use pyo3::{PyErr, import_exception};
use redistinto_client::{Error, FailureKind, Loss};

import_exception!(redistinto._errors, Busy);
import_exception!(redistinto._errors, Failed);
import_exception!(redistinto._errors, Invalid);
import_exception!(redistinto._errors, Lost);
import_exception!(redistinto._errors, OutcomeUnknown);
import_exception!(redistinto._errors, Refused);
import_exception!(redistinto._errors, Unreachable);

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Busy => Busy::new_err(message),
        Error::Lost(loss) => Lost::new_err((message, reason(loss))),
        Error::Unreachable(_) => Unreachable::new_err(message),
        Error::Failed(failure) if failure.kind == FailureKind::OutcomeUnknown => {
            OutcomeUnknown::new_err((message, failure.kind.name()))
        }
        Error::Failed(failure) => Failed::new_err((message, failure.kind.name())),
        Error::Invalid(_) => Invalid::new_err(message),
        _ => Refused::new_err(message),
    }
}

/// For using a guard or a call in a forked child.
pub fn forked() -> PyErr {
    Lost::new_err(("the lock belongs to the process that this one was forked from", "forked"))
}

fn reason(loss: Loss) -> &'static str {
    match loss {
        Loss::Disconnected => "closed",
        Loss::LeaseExpired => "lease_expired",
        Loss::MaxHold => "max_hold",
        Loss::Unlocked => "unlocked",
        _ => "over",
    }
}
