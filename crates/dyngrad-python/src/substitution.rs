//! The native half of `dg.substitute`.

use dyngrad::host;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::expr::{Expr, Referent};
use crate::graph::Graph;
use crate::operands::{Destination, Operand};

/// Puts each of the `values` in place of its parameter, until `end` is called.
#[pyclass(frozen, module = "dyngrad._native.core")]
pub(crate) struct Substitution {
    graph: Py<Graph>,
    earlier: host::graphs::Substitution,
}

#[pymethods]
impl Substitution {
    #[new]
    #[pyo3(signature = (parameters: "list[Parameter]", values: "list[Operand]"))]
    fn new<'py>(
        py: Python<'py>,
        parameters: Vec<Bound<'py, Expr>>,
        values: Vec<Operand<'py>>,
    ) -> PyResult<Self> {
        let parameters = parameters.iter().map(|parameter| match &parameter.get().0 {
            Referent::Parameter(own) => Ok(own),
            Referent::Node(..) => Err(PyTypeError::new_err("substitute: an expression is no parameter")),
        });
        let (parameters, destination) =
            (parameters.collect::<PyResult<Vec<_>>>()?, Destination::of(py, &values)?);
        let earlier = destination.with("substitute", |cx| {
            host::graphs::begin_substitution(cx.graph, parameters.into_iter().zip(cx.exprs(&values)?))
        })?;
        Ok(Self { graph: destination.0.unbind(), earlier })
    }

    /// Goes back to what was in force before.
    fn end(&self, py: Python<'_>) -> PyResult<()> {
        self.graph.get().lock(py).map(|graph| host::graphs::end_substitution(&graph, self.earlier))
    }
}
