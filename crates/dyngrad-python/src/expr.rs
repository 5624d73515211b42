//! `Expr`: its shape, and reading what it stands for.

use dyngrad::host::graphs::Handle;
use dyngrad::{Dtype, host};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDescr, PyArrayDyn};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{IntoPyObjectExt, intern};

use crate::arrays::Shape;
use crate::errors::OrRaise;
use crate::graph::Graph;
use crate::hints::{FloatArray, IdArray, ShapeTuple};
use crate::weights;

/// An array of `float32` or `int32` in a graph, with NumPy's shapes, operators and indexing.
///
/// Making one only records an operation. Its value is computed, with all others so far, when it is first read.
#[pyclass(frozen, subclass, module = "dyngrad")]
pub(crate) struct Expr(pub(crate) Referent);

pub(crate) enum Referent {
    Node(Py<Graph>, Handle),
    /// It enters whichever graph uses it.
    Parameter(dyngrad::Parameter),
}

pub(crate) enum Elements {
    Floats(Vec<f32>),
    Integers(Vec<i32>),
}

impl Elements {
    /// Floats must be whole, and not negative.
    pub(crate) fn into_indices(self) -> PyResult<Vec<i64>> {
        let len = match &self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
        };
        host::checks::check_fits(len, 2 * size_of::<i64>()).or_raise()?;
        let index = |value| host::checks::as_index(value).map(|index| index as i64).or_raise();
        match self {
            Self::Floats(values) => values.into_iter().map(index).collect(),
            Self::Integers(values) => Ok(values.into_iter().map(i64::from).collect()),
        }
    }
}

impl Expr {
    #[inline]
    pub(crate) fn node(graph: &Bound<'_, Graph>, handle: Handle) -> Self {
        Self(Referent::Node(graph.clone().unbind(), handle))
    }

    #[inline(always)]
    pub(crate) fn graph(&self) -> Option<&Py<Graph>> {
        match &self.0 {
            Referent::Node(graph, _) => Some(graph),
            Referent::Parameter(_) => None,
        }
    }

    /// The shape, without telling a cell that its function depends on it.
    #[inline]
    pub(crate) fn symbolic_shape(&self, py: Python<'_>) -> PyResult<Shape> {
        match &self.0 {
            Referent::Node(graph, handle) => {
                host::graphs::shape(handle.within(&*graph.get().lock(py)?)).or_raise()
            }
            Referent::Parameter(parameter) => Ok(parameter.shape().into()),
        }
    }

    pub(crate) fn exact_shape(&self, py: Python<'_>) -> PyResult<Shape> {
        match &self.0 {
            Referent::Node(graph, handle) => {
                handle.within(&*graph.get().lock(py)?).shape().map(Shape::from_vec).or_raise()
            }
            Referent::Parameter(_) => self.symbolic_shape(py),
        }
    }

    pub(crate) fn is_integer(&self, py: Python<'_>) -> PyResult<bool> {
        let Referent::Node(graph, handle) = &self.0 else { return Ok(false) };
        Ok(handle.within(&*graph.get().lock(py)?).dtype().or_raise()? == Dtype::Int32)
    }

    /// The elements, in row-major order. `call` is what errors and the profiler name the read.
    pub(crate) fn values(&self, py: Python<'_>, call: &'static str) -> PyResult<Elements> {
        match &self.0 {
            Referent::Node(graph, handle) => graph.get().read(py, call, Some(*handle), |graph| {
                let expr = handle.within(graph);
                match expr.dtype()? {
                    Dtype::Int32 => expr.to_integers().map(Elements::Integers),
                    _ => expr.to_vec().map(Elements::Floats),
                }
            }),
            Referent::Parameter(own) => weights::access(py, || own.to_vec()).map(Elements::Floats),
        }
    }

    /// A copy of the value.
    pub(crate) fn to_array<'py>(&self, py: Python<'py>, call: &'static str) -> PyResult<Bound<'py, PyAny>> {
        Ok(match self.values(py, call)? {
            Elements::Floats(values) => self.shaped(py, values)?.into_any(),
            Elements::Integers(values) => self.shaped(py, values)?.into_any(),
        })
    }

    /// The value, of which a parameter's is not copied.
    pub(crate) fn to_numpy<'py>(&self, py: Python<'py>, call: &'static str) -> PyResult<Bound<'py, PyAny>> {
        match &self.0 {
            Referent::Node(..) => self.to_array(py, call),
            Referent::Parameter(own) => weights::view(py, own),
        }
    }

    fn only_element<'py>(&self, py: Python<'py>, call: &'static str) -> PyResult<Bound<'py, PyAny>> {
        let shape = self.symbolic_shape(py)?;
        if shape.iter().any(|&length| length != 1) {
            let message = format!("{call}: the expression is {shape:?}; expected a single element");
            return Err(PyValueError::new_err(message));
        }
        match self.values(py, call)? {
            Elements::Floats(values) => values[0].into_bound_py_any(py),
            Elements::Integers(values) => values[0].into_bound_py_any(py),
        }
    }

    pub(crate) fn shaped<'py, T: numpy::Element>(
        &self,
        py: Python<'py>,
        values: Vec<T>,
    ) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
        PyArray1::from_vec(py, values).reshape(&self.symbolic_shape(py)?[..])
    }
}

#[pymethods]
impl Expr {
    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<ShapeTuple<'py>> {
        Ok(PyTuple::new(py, self.exact_shape(py)?)?.into())
    }

    /// The type of the elements: NumPy's `float32`, or `int32` for indices such as those of `argmax`.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        Ok(if self.is_integer(py)? { numpy::dtype::<i32>(py) } else { numpy::dtype::<f32>(py) })
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.symbolic_shape(py)?.len())
    }

    /// The number of elements.
    #[getter]
    fn size(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.exact_shape(py)?.iter().product())
    }

    pub(crate) fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        self.exact_shape(py)?.first().copied().ok_or_else(|| PyTypeError::new_err("a scalar has no length"))
    }

    /// The value as an array. A parameter's is not copied: it is read-only, and no later update changes it.
    #[pyo3(signature = () -> "NDArray[Any]")]
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.to_numpy(py, "numpy")
    }

    /// The value as an array of integers, such as that of `argmax`. A float must be a whole number, and not negative.
    fn to_indices<'py>(&self, py: Python<'py>) -> PyResult<IdArray<'py>> {
        self.shaped(py, self.values(py, "to_indices")?.into_indices()?).map(Into::into)
    }

    /// The value as nested lists.
    fn tolist<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.to_numpy(py, "tolist")?.call_method0(intern!(py, "tolist"))
    }

    /// The value of the only element, as a `float` or an `int`.
    #[pyo3(signature = () -> "Any")]
    fn item<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.only_element(py, "item")
    }

    /// Adds the gradient of this single element to every parameter that it depends on.
    fn backward(&self, py: Python<'_>) -> PyResult<()> {
        match &self.0 {
            Referent::Node(graph, handle) => graph.get().compute(py, |graph| handle.within(graph).backward()),
            Referent::Parameter(_) => {
                Err(PyRuntimeError::new_err("backward: a parameter is no loss; compute one from it"))
            }
        }
    }

    /// The gradient here of the last loss that `backward` was called on. A parameter's is the sum since the last step.
    #[getter]
    pub(crate) fn grad<'py>(slf: &Bound<'py, Self>) -> PyResult<FloatArray<'py>> {
        let py = slf.py();
        let values = match &slf.get().0 {
            Referent::Node(graph, handle) => graph.get().compute(py, |graph| {
                host::graphs::read_as(graph, "grad", || handle.within(graph).gradient())
            })?,
            Referent::Parameter(own) => weights::access(py, || own.gradient())?,
        };
        let owner = matches!(slf.get().0, Referent::Parameter(_)).then_some(slf);
        py.import("dyngrad._gradient")?
            .call_method1("gradient", (slf.get().shaped(py, values)?, owner))
            .map(FloatArray)
    }

    fn __float__(&self, py: Python<'_>) -> PyResult<f64> {
        self.only_element(py, "float")?.extract()
    }

    fn __int__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.only_element(py, "int")?.call_method0("__int__")
    }

    /// So that the result of `argmax` can index a list.
    fn __index__(&self, py: Python<'_>) -> PyResult<i64> {
        match self.symbolic_shape(py)? {
            shape if shape.is_empty() => Ok(self.values(py, "index")?.into_indices()?[0]),
            shape => {
                Err(PyTypeError::new_err(format!("the expression is {shape:?}; only a scalar is an index")))
            }
        }
    }

    #[pyo3(signature = (ndigits=None, /))]
    fn __round__<'py>(
        &self,
        py: Python<'py>,
        ndigits: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.only_element(py, "round")?.call_method1("__round__", PyTuple::new(py, ndigits)?)
    }

    fn __bool__(&self, py: Python<'_>) -> PyResult<bool> {
        self.only_element(py, "bool")?.is_truthy()
    }

    fn __hash__(slf: &Bound<'_, Self>) -> usize {
        slf.as_ptr().addr().rotate_right(4)
    }

    /// It computes nothing, so a debugger does not change what is batched.
    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(match self.symbolic_shape(py) {
            Ok(shape) if self.is_integer(py)? => {
                format!("<Expr of int32, of shape {}>", PyTuple::new(py, shape)?)
            }
            Ok(shape) => format!("<Expr of shape {}>", PyTuple::new(py, shape)?),
            Err(_) => "<Expr that cannot be used now>".into(),
        })
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.to_numpy(py, "str")?.str()?.to_string())
    }

    #[pyo3(signature = (format_spec) -> "str")]
    fn __format__<'py>(&self, py: Python<'py>, format_spec: &str) -> PyResult<Bound<'py, PyAny>> {
        self.to_numpy(py, "format")?.call_method1("__format__", (format_spec,))
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err(
            "an expression belongs to its graph and cannot be pickled or copied; keep its numpy()",
        ))
    }
}
