//! The library's errors as Python's usual exceptions.

use dyngrad::topology::TopologyError;
use dyngrad::{Error, ErrorKind, host};
use pyo3::exceptions::{PyFloatingPointError, PyIndexError, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// The exception for `error`. Python's traceback shows the caller's line, so the Rust line is left out.
pub(crate) fn exception(error: &Error) -> PyErr {
    let message = error.message().to_owned();
    match error.kind() {
        ErrorKind::Index => PyIndexError::new_err(message),
        ErrorKind::Stale | ErrorKind::Ranks | ErrorKind::Device => PyRuntimeError::new_err(message),
        ErrorKind::NotFinite => PyFloatingPointError::new_err(message),
        ErrorKind::File => match host::checks::io_kind(error) {
            // PyO3 picks the subclass, such as `FileNotFoundError`.
            Some(kind) => std::io::Error::new(kind, message).into(),
            None => PyValueError::new_err(message),
        },
        ErrorKind::Memory => PyMemoryError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error))
    }
}

impl<T> OrRaise<T> for Result<T, TopologyError> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error.into()))
    }
}
