//! The methods of `Expression`: its operators, and reading its value.

use dynet_compat::{Graph, Result, Tensor, Value, fail, ops};
use dyngrad::Expr;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PySlice, PyTuple};

use super::arguments::loose;
use super::arrays::to_numpy;
use super::errors::{OrRaise, contained, placeholder};
use super::expression::{Expression, Expressions, Source, record, session_of};
use super::registration::add_functions;
use super::session::Recorded;
use super::threads::released;

impl Expression {
    /// A parameter's is its value now, whatever the graph has read.
    fn tensor(&self, py: Python<'_>, call: &str, recalculate: bool) -> PyResult<Tensor> {
        let (session, node) = match &self.0 {
            Source::Parameter(parameter) => return released(py, || parameter.values()).or_raise(call),
            Source::Placeholder => return placeholder("Expression").or_raise(call),
            _ if recalculate => return self.compute(py, call, Graph::forward),
            Source::Node(session, recorded) => (session, recorded.node),
        };
        // With other threads at work, getting the interpreter's lock back takes far longer than a small read.
        match session.try_lock().filter(|session| session.graph.is_quick_to_read(node)) {
            Some(session) => contained(|| session.graph.value(node)).or_raise(call),
            None => self.compute(py, call, |graph, node| graph.value(node)),
        }
    }

    /// Applies one of two functions, as `other` is an expression or a number.
    #[inline]
    fn binary(
        &self,
        name: &'static str,
        other: &Bound<'_, PyAny>,
        with_expression: impl for<'g> FnOnce(Value<'g>, Value<'g>) -> Result<Value<'g>>,
        with_number: impl for<'g> FnOnce(Expr<'g>, f32) -> Expr<'g>,
    ) -> PyResult<Py<PyAny>> {
        match other.cast::<Self>() {
            Ok(y) => record(name, &[self, y.get()], |_, both| with_expression(both[0], both[1]))?
                .into_py_any(other.py()),
            Err(_) => self.with_number(name, other, with_number),
        }
    }

    fn with_number(
        &self,
        name: &'static str,
        number: &Bound<'_, PyAny>,
        function: impl for<'g> FnOnce(Expr<'g>, f32) -> Expr<'g>,
    ) -> PyResult<Py<PyAny>> {
        match number.extract() {
            Ok(y) => record(name, &[self], |_, x| Ok(x[0].map(|x| function(x, y))))?.into_py_any(number.py()),
            Err(_) => Ok(number.py().NotImplemented()),
        }
    }

    /// A slice for each of the first axes. The one after the last is the batch.
    fn sliced(&self, slices: &[Bound<'_, PySlice>]) -> PyResult<Self> {
        let (dim, mut bounds) = (self.shape()?, [Vec::new(), Vec::new(), Vec::new()]);
        for (axis, slice) in slices.iter().enumerate() {
            let own = slice.indices(if axis == dim.rank() { dim.batch() } else { dim.get(axis) } as isize)?;
            if own.step < 0 || own.slicelength == 0 {
                return Err(PyValueError::new_err(format!(
                    "{slice} is empty or runs backwards on axis {axis} of {dim}"
                )));
            }
            if slices.len() == 1 && own.step == 1 {
                return record("pick_range", &[self], |_, x| {
                    ops::pick_range(x[0], own.start as u32, own.stop as u32, 0)
                });
            }
            let own = [own.step.min(own.stop), own.start, own.stop];
            bounds.iter_mut().zip(own).for_each(|(list, bound)| list.push(bound as i32));
        }
        record("strided_select", &[self], |_, x| {
            ops::strided_select(x[0], &bounds[0], &bounds[1], &bounds[2])
        })
    }
}

#[pymethods]
impl Expression {
    /// A placeholder, which cannot be used.
    #[new]
    #[pyo3(signature = (*args, **keywords))]
    #[expect(unused_variables, reason = "they are for a subclass's `__init__`")]
    fn new(args: &Bound<'_, PyTuple>, keywords: Option<&Bound<'_, PyDict>>) -> Self {
        Self(Source::Placeholder)
    }

    /// Makes NumPy's numbers leave their operators to this class.
    #[classattr]
    fn __array_ufunc__(py: Python<'_>) -> Py<PyAny> {
        py.None()
    }

    fn __repr__(&self) -> String {
        match &self.0 {
            Source::Node(_, Recorded { node, version }) => format!("expression {}/{version}", node.index()),
            Source::Parameter(own) if own.native().is_table() => format!("LookupParameter {}", own.name()),
            Source::Parameter(own) => format!("Parameter {}", own.name()),
            Source::Placeholder => "empty expression".into(),
        }
    }

    fn __neg__(&self) -> PyResult<Self> {
        record("negative", &[self], |_, x| Ok(x[0].map(|x| -x)))
    }

    fn __add__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.binary("add", other, ops::add, |x, y| x + y)
    }

    fn __radd__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.with_number("add", other, |x, y| y + x)
    }

    fn __sub__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.binary("subtract", other, ops::subtract, |x, y| x - y)
    }

    fn __rsub__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.with_number("subtract", other, |x, y| y - x)
    }

    fn __mul__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.binary("multiply", other, ops::multiply, |x, y| x * y)
    }

    fn __rmul__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.with_number("multiply", other, |x, y| y * x)
    }

    fn __truediv__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.binary("divide", other, |x, y| ops::broadcast(x, y, |x, y| x / y), |x, y| x / y)
    }

    fn __rtruediv__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.with_number("divide", other, |x, y| y / x)
    }

    fn __pow__(&self, other: &Bound<'_, PyAny>, modulus: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        if modulus.is_none() {
            self.binary("pow", other, ops::pow, |x, y| x.pow(y))
        } else {
            Ok(other.py().NotImplemented())
        }
    }

    fn __getitem__(&self, index: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(slice) = index.cast::<PySlice>() {
            return self.sliced(std::slice::from_ref(slice));
        }
        if let Ok(slices) = index.cast::<PyTuple>() {
            let slices = slices.iter().map(Bound::cast_into).collect::<Result<Vec<_>, _>>();
            return self
                .sliced(&slices.map_err(|_| PyTypeError::new_err("each index of several must be a slice"))?);
        }
        let index: i64 = index.extract()?;
        record("pick", &[self], |_, x| {
            let rows = i64::from(x[0].dim().get(0));
            if !(-rows..rows).contains(&index) {
                fail!(Index, "index {index} is out of range for axis 0 of {}", x[0].dim());
            }
            ops::pick_one(x[0], index.rem_euclid(rows) as u32, 0)
        })
    }

    /// The extents, and the size of the batch.
    fn dim<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, u32)> {
        self.shape().and_then(|dim| Ok((PyTuple::new(py, dim.extents())?, dim.batch())))
    }

    /// An array if there are several axes, and else a list or a single float.
    #[pyo3(signature = (recalculate = false))]
    fn value<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = loose)] recalculate: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let tensor = self.tensor(py, "value", recalculate)?;
        match tensor.values[..] {
            _ if tensor.dim.rank() > 1 => to_numpy(py, &tensor),
            [value] => value.into_bound_py_any(py),
            _ => tensor.values.into_bound_py_any(py),
        }
    }

    #[pyo3(signature = (recalculate = false))]
    fn scalar_value(&self, py: Python<'_>, #[pyo3(from_py_with = loose)] recalculate: bool) -> PyResult<f32> {
        self.tensor(py, "scalar_value", recalculate)?.to_scalar().or_raise("scalar_value")
    }

    /// All elements, in column-major order.
    #[pyo3(signature = (recalculate = false))]
    fn vec_value(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] recalculate: bool,
    ) -> PyResult<Vec<f32>> {
        Ok(self.tensor(py, "vec_value", recalculate)?.values)
    }

    /// An array, with the batch as its last axis if there is more than one member.
    #[pyo3(signature = (recalculate = false))]
    fn npvalue<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = loose)] recalculate: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, &self.tensor(py, "npvalue", recalculate)?)
    }

    #[pyo3(signature = (recalculate = false))]
    fn tensor_value(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] recalculate: bool,
    ) -> PyResult<super::tensor::Tensor> {
        self.tensor(py, "tensor_value", recalculate).map(super::tensor::Tensor::of_values)
    }

    #[pyo3(signature = (recalculate = false))]
    fn forward(&self, py: Python<'_>, #[pyo3(from_py_with = loose)] recalculate: bool) -> PyResult<()> {
        self.tensor(py, "forward", recalculate).map(drop)
    }

    /// Adds the gradient of this single element to those of the parameters.
    #[pyo3(signature = (full = false))]
    fn backward(&self, py: Python<'_>, #[pyo3(from_py_with = loose)] full: bool) -> PyResult<()> {
        self.compute(py, "backward", |graph, node| graph.backward_with(node, full))
    }

    /// The gradient here from the last backward pass.
    fn gradient<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, &self.compute(py, "gradient", |graph, node| graph.gradient(node))?)
    }
}

/// Computes all these expressions together.
#[pyfunction]
#[pyo3(signature = (exps, recalculate = false))]
fn forward(
    py: Python<'_>,
    exps: Expressions<'_>,
    #[pyo3(from_py_with = loose)] recalculate: bool,
) -> PyResult<()> {
    let exps = exps.list();
    let (shared, exps) = (session_of(&exps)?, &exps[..]);
    let evaluate = || {
        let session = &mut *shared.lock();
        let (nodes, graph) = (session.nodes(exps)?, &mut session.graph);
        nodes.iter().try_for_each(|&node| graph.dim(node).map(drop))?;
        let Some(&last) = nodes.iter().max_by_key(|node| node.index()) else { return Ok(()) };
        if recalculate { graph.forward(last) } else { graph.value(last) }.map(drop)
    };
    released(py, evaluate).or_raise("forward")
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module: forward);
    module.add_class::<Expression>()
}
