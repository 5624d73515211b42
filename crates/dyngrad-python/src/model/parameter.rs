//! `Parameter`: weights, which are an expression in any graph.

use dyngrad::{Init, Parameters, WeightType, host};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyTuple};

use crate::conversions::Values;
use crate::errors::OrRaise;
use crate::expr::{Expr, Referent};
use crate::hints::FloatArray;
use crate::ids::Ids;
use crate::process;
use crate::weights;

/// Weights to be trained, which start as a copy of `values`. They can be used as an expression in any graph.
///
/// A trainer updates only those entries of a `table` that were looked up. A `frozen` parameter gets no gradient, and a
/// `statistic` is a layer's running average, which is always frozen. The `name` appears in errors and drawings.
/// A matrix or table is stored as `weight_type`; see `quantize`.
#[pyclass(frozen, extends = Expr, module = "dyngrad")]
pub(crate) struct Parameter(pub(crate) dyngrad::Parameter);

/// It could mean either of two things, and the wrong one would pass unnoticed.
fn in_place(operator: &str) -> PyErr {
    PyTypeError::new_err(format!(
        "a Parameter has no {operator}=; write p.set(p.numpy() {operator} x) to change it, or h = p {operator} x for an expression"
    ))
}

impl Parameter {
    pub(crate) fn initializer(parameter: dyngrad::Parameter) -> PyClassInitializer<Self> {
        PyClassInitializer::from(Expr(Referent::Parameter(parameter.clone()))).add_subclass(Self(parameter))
    }
}

#[pymethods]
impl Parameter {
    #[new]
    #[pyo3(signature = (values: "Operand", *, table=false, frozen=false, statistic=false, name="parameter", weight_type="float32"))]
    fn new(
        values: &Bound<'_, PyAny>,
        table: bool,
        frozen: bool,
        statistic: bool,
        name: &str,
        weight_type: &str,
    ) -> PyResult<PyClassInitializer<Self>> {
        if values.is_instance_of::<PyTuple>() {
            return Err(PyTypeError::new_err(
                "a Parameter takes values, and a tuple looks like a shape; give dyngrad.init.glorot(shape), or a list",
            ));
        }
        let (values, alone) = (values.extract::<Values>()?.0, Parameters::new(&process::device()?, 0));
        let parameter = match (table, statistic) {
            (false, false) => alone.add(name, values.shape(), Init::Zeros),
            (true, false) => alone.add_table(name, values.shape(), Init::Zeros),
            (false, true) => alone.add_statistic(name, values.shape(), Init::Zeros),
            (true, true) => {
                return Err(PyValueError::new_err("a parameter cannot be both a table and a statistic"));
            }
        }
        .or_raise()?;
        parameter.set(values.values()).or_raise()?;
        parameter.quantize(weight_type.parse::<WeightType>().or_raise()?).or_raise()?;
        parameter.set_frozen(frozen);
        Ok(Self::initializer(parameter))
    }

    /// The name that it has in errors and drawings.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// How the weights are stored: `"float32"`, `"bfloat16"` or `"int8"`.
    #[getter]
    fn weight_type(&self, py: Python<'_>) -> PyResult<String> {
        weights::access(py, || Ok(self.0.weight_type().to_string()))
    }

    /// Whether it was made as a table.
    #[getter]
    fn table(&self) -> bool {
        self.0.is_table()
    }

    /// Whether it was made as a statistic.
    #[getter]
    fn statistic(&self) -> bool {
        host::modules::is_statistic(&self.0)
    }

    /// Whether it gets no gradient from what is recorded now, and trainers leave it alone. It can be set.
    #[getter]
    fn frozen(&self) -> bool {
        weights::count_access();
        self.0.is_frozen()
    }

    #[setter]
    fn set_frozen(&self, frozen: bool) {
        weights::count_access();
        self.0.set_frozen(frozen);
    }

    /// The sum of the gradients since the last step. It can be set, also with `*=` and its like, and `None` clears it.
    #[getter]
    fn grad<'py>(slf: &Bound<'py, Self>) -> PyResult<FloatArray<'py>> {
        Expr::grad(slf.as_super())
    }

    #[setter]
    fn set_grad(&self, py: Python<'_>, gradient: Option<Values<'_>>) -> PyResult<()> {
        let Some(Values(gradient)) = gradient else {
            return weights::access(py, || {
                self.0.clear_gradient();
                Ok(())
            });
        };
        let values = gradient.of_shape("the gradient", self.0.shape())?;
        weights::access(py, || self.0.set_gradient(values))
    }

    /// Replaces the values, or just some `entries` of the first axis. Expressions from before keep the old ones.
    #[pyo3(signature = (values, *, entries=None))]
    fn set(&self, py: Python<'_>, values: Values<'_>, entries: Option<Ids>) -> PyResult<()> {
        let mut shape = self.0.shape().to_vec();
        let entries: Option<Vec<usize>> = entries.map(|ids| ids.iter().map(|&id| id as usize).collect());
        if let (Some(entries), Some(count)) = (&entries, shape.first_mut()) {
            *count = entries.len();
        }
        let values = values.0.of_shape("set: the array", &shape)?;
        weights::access(py, || {
            entries.map_or_else(|| self.0.set(values), |entries| self.0.set_entries(&entries, values))
        })
    }

    fn __iadd__(&self, _other: &Bound<'_, PyAny>) -> PyResult<()> {
        Err(in_place("+"))
    }

    fn __isub__(&self, _other: &Bound<'_, PyAny>) -> PyResult<()> {
        Err(in_place("-"))
    }

    fn __imul__(&self, _other: &Bound<'_, PyAny>) -> PyResult<()> {
        Err(in_place("*"))
    }

    fn __itruediv__(&self, _other: &Bound<'_, PyAny>) -> PyResult<()> {
        Err(in_place("/"))
    }

    fn __imatmul__(&self, _other: &Bound<'_, PyAny>) -> PyResult<()> {
        Err(in_place("@"))
    }

    fn __ipow__(&self, _other: &Bound<'_, PyAny>, _modulus: &Bound<'_, PyAny>) -> PyResult<()> {
        Err(in_place("**"))
    }

    /// A pickle is a call of the public constructor, so it has no format of its own. It leaves out the gradient.
    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let (py, own) = (slf.py(), slf.get());
        let options = [("table", own.table()), ("frozen", own.frozen()), ("statistic", own.statistic())]
            .into_py_dict(py)?;
        options.set_item("name", own.0.name())?;
        let weight_type = own.weight_type(py)?;
        if weight_type != WeightType::Float32.to_string() {
            options.set_item("weight_type", weight_type)?;
        }
        let construct = py.import("copyreg")?.getattr("__newobj_ex__")?;
        (construct, (slf.get_type(), (weights::view(py, &own.0)?,), options)).into_pyobject(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let kind = if self.table() { ", a table" } else { "" };
        let state = if self.frozen() { ", frozen" } else { "" };
        let stored = match weights::access(py, || Ok(self.0.weight_type()))? {
            WeightType::Float32 => String::new(),
            other => format!(", {other}"),
        };
        Ok(format!("<Parameter of shape {}{kind}{stored}{state}>", PyTuple::new(py, self.0.shape())?))
    }
}
