//! Inputs and picks, whose contents can be set again.

use dynet_compat::{Dim, Graph, Result, Value, fail, ops, runtime};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::arguments::{self, Sizes, loose};
use super::arrays::Array;
use super::errors::OrRaise;
use super::expression::{Expression, record, session_of};
use super::registration::add_functions;

pub(super) fn overwrite<T>(
    this: &Bound<'_, T>,
    build: impl FnOnce(&Graph, Dim) -> Result<Value<'_>> + Send,
) -> PyResult<()> {
    let this = this.as_any().cast::<Expression>()?;
    this.get().compute(this.py(), "set", |graph, node| {
        graph.overwrite(node, |graph| build(graph, graph.dim(node)?))
    })
}

fn input(dim: Result<Dim>, values: &[f32], device: &str) -> PyResult<PyClassInitializer<Expression>> {
    record("input", &[], |graph, _| {
        runtime::check_device(device).and_then(|()| ops::input(graph, dim?, values))
    })
    .map(Into::into)
}

#[pyclass(frozen, extends = Expression, name = "_inputExpression", module = "_dynet")]
struct ScalarInput;

#[pymethods]
impl ScalarInput {
    fn set(this: &Bound<'_, Self>, s: f32) -> PyResult<()> {
        overwrite(this, |graph, dim| ops::input(graph, dim, &[s]))
    }
}

#[pyclass(frozen, subclass, extends = Expression, name = "_tensorInputExpression", module = "_dynet")]
pub(super) struct TensorInput;

#[pymethods]
impl TensorInput {
    fn set(this: &Bound<'_, Self>, data: Array) -> PyResult<()> {
        overwrite(this, |graph, dim| ops::input(graph, dim, &data.values))
    }
}

fn tensor_input(dim: Result<Dim>, values: &[f32], device: &str) -> PyResult<PyClassInitializer<TensorInput>> {
    Ok(input(dim, values, device)?.add_subclass(TensorInput))
}

#[pyclass(frozen, extends = TensorInput, name = "_vecInputExpression", module = "_dynet")]
pub(super) struct VectorInput;

pub(super) fn vector_input(
    py: Python<'_>,
    dim: Result<Dim>,
    values: &[f32],
    device: &str,
) -> PyResult<Py<VectorInput>> {
    Py::new(py, tensor_input(dim, values, device)?.add_subclass(VectorInput))
}

/// An input from its elements in column-major order.
#[pyclass(frozen, extends = TensorInput, name = "inputTensorTranspose", module = "_dynet")]
struct ColumnMajorInput;

#[pymethods]
impl ColumnMajorInput {
    #[new]
    #[pyo3(signature = (val, dim = None, batch_size = 1, device = ""))]
    fn new(
        val: Array,
        #[pyo3(from_py_with = loose)] dim: Option<Sizes>,
        #[pyo3(from_py_with = loose)] batch_size: u32,
        device: &str,
    ) -> PyResult<PyClassInitializer<Self>> {
        let dim =
            arguments::batched(&dim.unwrap_or(vec![val.values.len() as u32 / batch_size.max(1)]), batch_size);
        Ok(tensor_input(dim, &val.values, device)?.add_subclass(Self))
    }
}

#[pyclass(frozen, extends = Expression, name = "_sparseInputExpression", module = "_dynet")]
struct SparseInput {
    offsets: Vec<u32>,
    default: f32,
}

#[pymethods]
impl SparseInput {
    fn set(this: &Bound<'_, Self>, data: Array) -> PyResult<()> {
        let Self { offsets, default } = this.get();
        overwrite(this, |graph, dim| ops::sparse_input(graph, dim, offsets, &data.values, *default))
    }
}

pub(super) fn sparse_input(
    py: Python<'_>,
    dim: Result<Dim>,
    offsets: Vec<u32>,
    values: &[f32],
    default: f32,
    device: &str,
) -> PyResult<Py<PyAny>> {
    let made = record("sparse_input", &[], |graph, _| {
        runtime::check_device(device).and_then(|()| ops::sparse_input(graph, dim?, &offsets, values, default))
    })?;
    Ok(Py::new(py, PyClassInitializer::from(made).add_subclass(SparseInput { offsets, default }))?.into_any())
}

#[pyclass(frozen, subclass, extends = Expression, name = "_pickerExpression", module = "_dynet")]
struct Picker {
    source: Expression,
    axis: u32,
}

#[pymethods]
impl Picker {
    fn set_index(this: &Bound<'_, Self>, #[pyo3(from_py_with = loose)] i: Sizes) -> PyResult<()> {
        let Self { source, axis } = this.get();
        let source = session_of(&[this.as_super().get()])?.lock().node(source).or_raise("set_index")?;
        overwrite(this, |graph, _| ops::pick_for_all(graph.operand(source)?, &i, *axis))
    }
}

#[pyclass(frozen, extends = Picker, name = "_pickerBatchExpression", module = "_dynet")]
struct BatchPicker;

fn picker(source: &Expression, indices: &[u32], axis: u32) -> PyResult<PyClassInitializer<Picker>> {
    let made = record("pick", &[source], |_, x| ops::pick_for_all(x[0], indices, axis))?;
    Ok(PyClassInitializer::from(made).add_subclass(Picker { source: source.clone(), axis }))
}

#[pyfunction]
#[pyo3(name = "scalarInput", signature = (s, device = ""))]
fn scalar_input(py: Python<'_>, s: f32, device: &str) -> PyResult<Py<ScalarInput>> {
    Py::new(py, input(Ok(Dim::SCALAR), &[s], device)?.add_subclass(ScalarInput))
}

#[pyfunction]
#[pyo3(name = "inputVector", signature = (v, device = ""))]
fn input_vector(py: Python<'_>, v: Array, device: &str) -> PyResult<Py<VectorInput>> {
    let dim = || match v.extents.iter().filter(|&&extent| extent > 1).count() {
        0 | 1 => Ok(Dim::vector(v.values.len() as u32)),
        _ => fail!(Shape, "the array is {:?}; expected a vector, so use inputTensor", v.extents),
    };
    vector_input(py, dim(), &v.values, device)
}

/// Zeros, to be `set` later.
#[pyfunction]
#[pyo3(name = "vecInput", signature = (dim, device = ""))]
fn vector_of_zeros(
    py: Python<'_>,
    #[pyo3(from_py_with = loose)] dim: u32,
    device: &str,
) -> PyResult<Py<VectorInput>> {
    zeros_to_set(py, Dim::vector(dim), device)
}

/// Zeros, to be `set` later.
#[pyfunction]
#[pyo3(name = "matInput")]
fn matrix_of_zeros(
    py: Python<'_>,
    #[pyo3(from_py_with = loose)] d1: u32,
    #[pyo3(from_py_with = loose)] d2: u32,
) -> PyResult<Py<VectorInput>> {
    zeros_to_set(py, Dim::matrix(d1, d2), "")
}

fn zeros_to_set(py: Python<'_>, dim: Dim, device: &str) -> PyResult<Py<VectorInput>> {
    let zeros = record("input", &[], |graph, _| {
        runtime::check_device(device).map(|()| ops::constant(graph, dim, 0.0))
    })?;
    Py::new(py, PyClassInitializer::from(zeros).add_subclass(TensorInput).add_subclass(VectorInput))
}

/// An input from its elements in column-major order.
#[pyfunction]
#[pyo3(name = "inputMatrix")]
fn input_matrix(
    py: Python<'_>,
    v: Array,
    #[pyo3(from_py_with = loose)] d: Sizes,
) -> PyResult<Py<VectorInput>> {
    vector_input(py, Dim::new(&d), &v.values, "")
}

/// If `is_batched`, the last extent is the size of the batch.
fn dim_of(extents: &[u32], is_batched: bool) -> Result<Dim> {
    let (&batch, own) = extents.split_last().filter(|_| is_batched).unwrap_or((&1, extents));
    arguments::batched(if own.is_empty() { &[1] } else { own }, batch)
}

/// `values` at the places that `idxs` lists, axis by axis. If `batched`, the last axis is the batch.
#[pyfunction]
#[pyo3(name = "sparse_inputTensor", signature = (idxs, values, shape, batched = false, defval = 0.0, device = ""))]
fn sparse_input_tensor(
    py: Python<'_>,
    #[pyo3(from_py_with = loose)] idxs: Vec<Sizes>,
    values: Array,
    #[pyo3(from_py_with = loose)] shape: Sizes,
    #[pyo3(from_py_with = loose)] batched: bool,
    defval: f32,
    device: &str,
) -> PyResult<Py<PyAny>> {
    let offsets = ops::offsets(&idxs, &shape).or_raise("sparse_inputTensor")?;
    sparse_input(py, dim_of(&shape, batched), offsets, &values.values, defval, device)
}

/// An array as an input. If `batched`, its last axis is the batch. A list of arrays is a batch of them.
#[pyfunction]
#[pyo3(name = "inputTensor", signature = (arr, batched = false, device = "", reusable_expr = false))]
pub(super) fn input_tensor(
    arr: &Bound<'_, PyAny>,
    #[pyo3(from_py_with = loose)] batched: bool,
    device: &str,
    #[pyo3(from_py_with = loose)] reusable_expr: bool,
) -> PyResult<Py<TensorInput>> {
    // Any input can be set again.
    _ = reusable_expr;
    let (py, first) = (arr.py(), arr.cast::<PyList>().ok().and_then(|list| list.get_item(0).ok()));
    let is_list_of_arrays = first.is_some_and(|first| first.is_instance_of::<PyUntypedArray>());
    let Array { extents, values } = match is_list_of_arrays {
        true => {
            let options = PyDict::new(py);
            options.set_item("axis", -1)?;
            py.import("numpy")?.call_method("stack", (arr,), Some(&options))?.extract()?
        }
        false => arr.extract()?,
    };
    Py::new(py, tensor_input(dim_of(&extents, batched || is_list_of_arrays), &values, device)?)
}

#[pyfunction]
#[pyo3(signature = (e, index = 0, dim = 0))]
fn pick(
    py: Python<'_>,
    e: &Expression,
    #[pyo3(from_py_with = loose)] index: u32,
    #[pyo3(from_py_with = loose)] dim: u32,
) -> PyResult<Py<Picker>> {
    Py::new(py, picker(e, &[index], dim)?)
}

#[pyfunction]
#[pyo3(signature = (e, indices, dim = 0))]
fn pick_batch(
    py: Python<'_>,
    e: &Expression,
    #[pyo3(from_py_with = loose)] indices: Sizes,
    #[pyo3(from_py_with = loose)] dim: u32,
) -> PyResult<Py<BatchPicker>> {
    Py::new(py, picker(e, &indices, dim)?.add_subclass(BatchPicker))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module: scalar_input input_vector input_matrix input_tensor sparse_input_tensor);
    add_functions!(module: vector_of_zeros matrix_of_zeros pick pick_batch);
    module.add_class::<ScalarInput>()?;
    module.add_class::<TensorInput>()?;
    module.add_class::<VectorInput>()?;
    module.add_class::<ColumnMajorInput>()?;
    module.add_class::<SparseInput>()?;
    module.add_class::<Picker>()?;
    module.add_class::<BatchPicker>()
}
