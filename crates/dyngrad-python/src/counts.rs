//! Whole numbers as Python gives them.

use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;

use crate::hints::hint;

/// A number of things: any integer that is not negative.
#[derive(Clone, Copy)]
pub(crate) struct Count(pub(crate) usize);

impl FromPyObject<'_, '_> for Count {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("SupportsIndex");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let count = integer(&object)?.map(Self);
        count.ok_or_else(|| PyValueError::new_err(format!("the count {} is negative or too large", *object)))
    }
}

/// The value of an integer, if it fits in `T`.
pub(crate) fn integer<T: for<'a, 'py> FromPyObject<'a, 'py, Error = PyErr>>(
    object: &Bound<'_, PyAny>,
) -> PyResult<Option<T>> {
    match object.extract() {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_instance_of::<PyOverflowError>(object.py()) => Ok(None),
        Err(error) => Err(error),
    }
}
