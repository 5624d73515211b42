//! Exceptions from Python code that the library calls, which it sees only as text.

use std::cell::RefCell;

use dyngrad::Error;
use pyo3::prelude::*;

thread_local! {
    /// What a user's method or a signal's handler raised. The library runs it on the calling thread, and fails with its text alone.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// The exception for an error of a call that may have run a user's operation.
#[cold]
pub(crate) fn exception(error: &Error) -> PyErr {
    RAISED.take().unwrap_or_else(|| crate::errors::exception(error))
}

/// Runs the handlers of any signals that have come, and says whether one has raised.
pub(crate) fn is_interrupted() -> bool {
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(keep).is_some()
}

/// Keeps an exception for the call that will fail because of it.
pub(crate) fn keep(raised: PyErr) {
    RAISED.replace(Some(raised));
}
