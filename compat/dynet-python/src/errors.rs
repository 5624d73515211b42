//! The one place where errors and panics become exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dynet_compat::{Error, ErrorKind, Result, fail};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(_dynet._errors, RangeError);
pyo3::import_exception!(_dynet._errors, StaleError);
pyo3::import_exception!(_dynet._errors, FileError);
pyo3::import_exception!(_dynet._errors, UsageError);

/// Makes a panic an error. PyO3's own exception for it would pass a program's `except Exception`.
#[inline]
pub(super) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause =
            panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        fail!(Usage, "internal error: {}", cause.unwrap_or_default())
    })
}

pub(super) trait OrRaise<T> {
    /// Makes an error an exception that names the `call`.
    fn or_raise(self, call: &str) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    #[inline]
    fn or_raise(self, call: &str) -> PyResult<T> {
        self.map_err(|error| exception(call, &error))
    }
}

#[cold]
fn exception(call: &str, error: &Error) -> PyErr {
    let message = error.message();
    let message =
        if message.split(':').next() == Some(call) { message.into() } else { format!("{call}: {message}") };
    match error.kind() {
        ErrorKind::Index => RangeError::new_err(message),
        ErrorKind::Stale => StaleError::new_err(message),
        ErrorKind::Usage => UsageError::new_err(message),
        ErrorKind::File => FileError::new_err(message),
        ErrorKind::NotFinite | ErrorKind::Device => PyRuntimeError::new_err(message),
        ErrorKind::Memory => PyMemoryError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// The error for any use of an object that `class()` made.
#[cold]
pub(super) fn placeholder<T>(class: &str) -> dynet_compat::Result<T> {
    dynet_compat::fail!(
        Usage,
        "this is an empty placeholder from {class}(); replace it with a real one before using it"
    )
}
