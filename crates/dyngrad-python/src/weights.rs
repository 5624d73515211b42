//! Reaching a parameter's values from outside a graph.

use std::cell::Cell;
use std::sync::Arc;

use dyngrad::{Result, host};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::errors::OrRaise;
use crate::resources::released;

thread_local! {
    static ACCESSES: Cell<u64> = const { Cell::new(0) };
}

/// Counts this thread's uses of parameters outside a graph, and of seeds. No guard of a cell covers those.
pub(crate) fn access_count() -> u64 {
    ACCESSES.get()
}

pub(crate) fn count_access() {
    ACCESSES.set(ACCESSES.get() + 1);
}

/// A plan on another thread may hold a parameter's lock and, for a user's operation, need the interpreter's.
pub(crate) fn access<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    count_access();
    crate::allocator::check()?;
    released(py, work).or_raise()
}

/// Keeps one version of a parameter's values alive for the arrays that show it.
#[pyclass(frozen, module = "dyngrad._native")]
struct Snapshot(Arc<dyn AsRef<[f32]> + Send + Sync>, Vec<usize>);

#[pymethods]
impl Snapshot {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (interface, is_read_only) = (PyDict::new(py), true);
        interface.set_item("version", 3)?;
        interface.set_item("typestr", if cfg!(target_endian = "little") { "<f4" } else { ">f4" })?;
        interface.set_item("shape", PyTuple::new(py, &self.1)?)?;
        interface.set_item("data", ((*self.0).as_ref().as_ptr().expose_provenance(), is_read_only))?;
        Ok(interface)
    }
}

pub(crate) fn view<'py>(py: Python<'py>, parameter: &dyngrad::Parameter) -> PyResult<Bound<'py, PyAny>> {
    let values = match access(py, || Ok(host::modules::shared(parameter)))? {
        Some(shared) => shared,
        None => Arc::new(access(py, || parameter.to_vec())?),
    };
    let snapshot = Snapshot(values, parameter.shape().into());
    py.import("numpy")?.call_method1("asarray", (snapshot,))
}
