//! `grad`, whose result has the form of its argument.

use dyngrad::host::graphs::Handle;
use pyo3::exceptions::PyTypeError;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::prelude::*;
use crate::graph::within;

fn variable<'py>(object: Bound<'py, PyAny>) -> PyResult<Bound<'py, Expr>> {
    object.cast_into().or_else(|error| {
        let found = error.into_inner().get_type().name()?;
        Err(PyTypeError::new_err(format!(
            "grad: {found} is not an expression or a parameter, or a flat list, tuple or dict of them; \
             give a model's parameters(), or make a variable with dg.array and compute y from that"
        )))
    })
}

/// The gradient of the single element `y` at `x`, as an expression: a loss can depend on it, and it can be differentiated again.
///
/// `x` is an expression or a parameter. A list, tuple or dict of them gives the same of gradients, which share their work. A
/// gradient is zero where `y` does not depend on `x`. The parameters' `grad` stays as it is.
#[pyfunction]
#[pyo3(signature = (y, x: "Any") -> "Any")]
pub(crate) fn grad<'py>(y: Operand<'py>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = x.py();
    let is_list = x.is_instance_of::<PyList>() || x.is_instance_of::<PyTuple>();
    let objects = match x.cast::<PyDict>() {
        Ok(dict) => dict.values().iter().collect(),
        Err(_) if is_list => x.extract()?,
        Err(_) => vec![x.clone()],
    };
    let variables = objects.into_iter().map(variable).collect::<PyResult<Vec<_>>>()?;
    let operands = Vec::from_iter([y].into_iter().chain(variables.iter().map(Operand::from)));
    let destination = Destination::of(py, &operands)?;
    let handles = destination.with("grad", |cx| {
        cx.exprs(&operands)?.into_iter().map(Handle::of).collect::<dyngrad::Result<Vec<_>>>()
    })?;
    // The `derivative` of a user's operation records on the graph meanwhile.
    let gradients = within(&destination.0, || {
        let graph = destination.0.get().lock(py)?;
        let gradients =
            handles[0].within(&graph).grads(handles[1..].iter().map(|handle| handle.within(&graph)));
        let gradients = gradients.into_iter().map(Handle::of).collect::<dyngrad::Result<Vec<_>>>();
        gradients.map_err(|error| crate::callbacks::exception(&error))
    })?;
    let gradients = PyList::new(py, gradients.into_iter().map(|handle| Expr::node(&destination.0, handle)))?;
    match x.cast::<PyDict>() {
        Ok(dict) => {
            let named = PyDict::new(py);
            dict.keys()
                .iter()
                .zip(gradients)
                .try_for_each(|(name, gradient)| named.set_item(name, gradient))?;
            Ok(named.into_any())
        }
        Err(_) if x.is_instance_of::<PyTuple>() => Ok(gradients.to_tuple().into_any()),
        Err(_) if is_list => Ok(gradients.into_any()),
        Err(_) => gradients.get_item(0),
    }
}
