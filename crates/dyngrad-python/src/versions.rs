//! Pickles that say which version of their state they hold.

use pyo3::PyTypeInfo;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// What `__reduce__` returns for a pickle that calls `Class._restore(version, state)`.
pub(crate) fn reduced<'py, Class: PyTypeInfo>(
    py: Python<'py>,
    version: u32,
    state: impl IntoPyObject<'py>,
) -> PyResult<Bound<'py, PyTuple>> {
    (py.get_type::<Class>().getattr("_restore")?, (version, state)).into_pyobject(py)
}

pub(crate) fn check_version(class: &str, found: u32, latest: u32) -> PyResult<()> {
    if found > latest {
        return Err(PyValueError::new_err(format!(
            "this pickled {class} has format {found}, but this release reads up to {latest}; upgrade dyngrad"
        )));
    }
    Ok(())
}

pub(crate) fn damaged(class: &str) -> PyErr {
    PyValueError::new_err(format!("this pickled {class} is damaged"))
}
