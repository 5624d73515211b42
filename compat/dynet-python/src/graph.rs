//! `ComputationGraph`, and the functions that work on this thread's.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use dynet_compat::{Dump, Expression as Node, Graph, Result, Tensor};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::arguments::{Sizes, batched, loose};
use super::arrays::Array;
use super::errors::OrRaise;
use super::registration::add_functions;
use super::session::{Shared, current};
use super::sources::{VectorInput, sparse_input, vector_input};
use super::threads::released;

/// One thread's graph, from `cg` or `renew_cg`.
#[pyclass(frozen, eq, hash, module = "_dynet")]
struct ComputationGraph(Shared);

impl PartialEq for ComputationGraph {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Hash for ComputationGraph {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl ComputationGraph {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        call: &str,
        action: impl FnOnce(&mut Graph) -> Result<T> + Send,
    ) -> PyResult<T> {
        released(py, || action(&mut self.0.lock().graph)).or_raise(call)
    }

    fn read(
        &self,
        py: Python<'_>,
        index: u32,
        read: fn(&mut Graph, Node) -> Result<Tensor>,
    ) -> PyResult<Tensor> {
        self.with(py, "forward", |graph| read(graph, graph.expression(index)?))
    }
}

fn cached(graph: &mut Graph, node: Node) -> Result<Tensor> {
    graph.value(node)
}

#[pymethods]
#[expect(unused_variables, reason = "programs pass these by name")]
impl ComputationGraph {
    #[new]
    #[pyo3(signature = (guard = 0))]
    fn new(guard: i64) -> PyResult<Self> {
        Err(PyRuntimeError::new_err("a ComputationGraph cannot be made; call cg() or renew_cg()"))
    }

    #[pyo3(signature = (immediate_compute = false, check_validity = false, autobatching = None))]
    fn renew(
        &self,
        #[pyo3(from_py_with = loose)] immediate_compute: bool,
        #[pyo3(from_py_with = loose)] check_validity: bool,
        autobatching: Option<Py<PyAny>>,
    ) -> Self {
        self.0.lock().renew(immediate_compute, check_validity);
        Self(self.0.clone())
    }

    fn version(&self) -> u64 {
        self.0.lock().version
    }

    /// Computes all nodes, and marks this point for `revert`.
    fn checkpoint(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, "checkpoint", Graph::checkpoint)
    }

    /// Removes the nodes that were made since the last checkpoint.
    fn revert(&self) {
        self.0.lock().graph.revert();
    }

    fn forward(&self, py: Python<'_>, #[pyo3(from_py_with = loose)] index: u32) -> PyResult<()> {
        self.read(py, index, Graph::forward).map(drop)
    }

    fn forward_scalar(&self, py: Python<'_>, #[pyo3(from_py_with = loose)] index: u32) -> PyResult<f32> {
        self.read(py, index, Graph::forward)?.to_scalar().or_raise("forward_scalar")
    }

    fn forward_vec(&self, py: Python<'_>, #[pyo3(from_py_with = loose)] index: u32) -> PyResult<Vec<f32>> {
        Ok(self.read(py, index, Graph::forward)?.values)
    }

    fn inc_forward(&self, py: Python<'_>, #[pyo3(from_py_with = loose)] index: u32) -> PyResult<()> {
        self.read(py, index, cached).map(drop)
    }

    fn inc_forward_scalar(&self, py: Python<'_>, #[pyo3(from_py_with = loose)] index: u32) -> PyResult<f32> {
        self.read(py, index, cached)?.to_scalar().or_raise("inc_forward_scalar")
    }

    fn inc_forward_vec(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] index: u32,
    ) -> PyResult<Vec<f32>> {
        Ok(self.read(py, index, cached)?.values)
    }

    #[pyo3(signature = (index, full = false))]
    fn backward(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] index: u32,
        #[pyo3(from_py_with = loose)] full: bool,
    ) -> PyResult<()> {
        self.with(py, "backward", |graph| graph.backward_with(graph.expression(index)?, full))
    }

    #[pyo3(name = "inputMatrixLiteral", signature = (v, d, batch_size = 1, device = ""))]
    fn input_matrix(
        &self,
        py: Python<'_>,
        v: Array,
        #[pyo3(from_py_with = loose)] d: Sizes,
        #[pyo3(from_py_with = loose)] batch_size: u32,
        device: &str,
    ) -> PyResult<Py<VectorInput>> {
        vector_input(py, batched(&d, batch_size), &v.values, device)
    }

    #[pyo3(name = "inputSparseTensor", signature = (idxs, v, dim, batch_size = 1, defval = 0.0, device = ""))]
    #[expect(clippy::too_many_arguments, reason = "the signature is DyNet's")]
    fn input_sparse(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] idxs: Sizes,
        v: Array,
        #[pyo3(from_py_with = loose)] dim: Sizes,
        #[pyo3(from_py_with = loose)] batch_size: u32,
        defval: f32,
        device: &str,
    ) -> PyResult<Py<PyAny>> {
        sparse_input(py, batched(&dim, batch_size), idxs, &v.values, defval, device)
    }

    fn print_graphviz(&self, py: Python<'_>) -> PyResult<()> {
        py.import("sys")?.getattr("stderr")?.call_method1("write", (self._to_dot(),)).map(drop)
    }

    fn _to_dot(&self) -> String {
        self.0.lock().graph.to_dot()
    }

    /// The batched steps of the last computation, one on each line.
    fn _last_plan(&self) -> String {
        self.0.lock().graph.last_plan()
    }

    /// Lists every node in a file, or on standard output if the name is empty.
    fn dump(
        &self,
        filename: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = loose)] show_values: bool,
        #[pyo3(from_py_with = loose)] show_gradients: bool,
        #[pyo3(from_py_with = loose)] nan_check_only: bool,
    ) -> PyResult<()> {
        let py = filename.py();
        let path: PathBuf = py.import("os")?.call_method1("fsdecode", (filename,))?.extract()?;
        let shown = Dump { values: show_values, gradients: show_gradients, validity_only: nan_check_only };
        let text = self.with(py, "dump", |graph| graph.dump(shown))?;
        match path.as_os_str().is_empty() {
            true => py.import("sys")?.getattr("stdout")?.call_method1("write", (text,)).map(drop),
            false => Ok(dyngrad::host::files::write_atomically(&path, text.as_bytes())?),
        }
    }
}

/// This thread's graph.
#[pyfunction]
fn cg() -> PyResult<ComputationGraph> {
    current().map(ComputationGraph)
}

/// Empties this thread's graph. Batching is always on.
#[pyfunction]
#[pyo3(signature = (immediate_compute = false, check_validity = false, autobatching = None))]
fn renew_cg(
    #[pyo3(from_py_with = loose)] immediate_compute: bool,
    #[pyo3(from_py_with = loose)] check_validity: bool,
    autobatching: Option<Py<PyAny>>,
) -> PyResult<ComputationGraph> {
    Ok(cg()?.renew(immediate_compute, check_validity, autobatching))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module: cg renew_cg);
    module.add_class::<ComputationGraph>()
}
