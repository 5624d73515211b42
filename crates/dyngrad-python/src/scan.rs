//! The call behind `scan`.

use dyngrad::host::graphs::Handle;
use dyngrad::{Direction, Error, ErrorKind, Exprs, Result, host};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::graph;
use crate::operands::{Destination, Operand, Operands};

pub(crate) fn direction(reverse: bool) -> Direction {
    if reverse { Direction::Backward } else { Direction::Forward }
}

/// Each part of the state after each call of `step`.
#[pyfunction]
#[pyo3(signature = (step: "Callable[..., object]", sequences, state, reverse, is_cell))]
pub(crate) fn scan<'py>(
    step: &Bound<'py, PyAny>,
    sequences: Operands<'py>,
    state: Operands<'py>,
    reverse: bool,
    is_cell: bool,
) -> PyResult<Vec<Expr>> {
    let py = step.py();
    let destination = Destination::of(py, sequences.0.iter().chain(&state.0))?;
    let handles = |operands: &[Operand<'py>]| {
        destination.with("scan", |cx| operands.iter().map(|operand| Handle::of(cx.expr(operand)?)).collect())
    };
    let (graph, host) = (&destination.0, destination.0.get());
    let call = |args: &[dyngrad::Expr<'_>]| -> PyResult<Vec<Handle>> {
        let args = args.iter().map(|&arg| Ok(Expr::node(graph, Handle::of(arg).or_raise()?)));
        let results =
            graph::within(graph, || step.call1(PyTuple::new(py, args.collect::<PyResult<Vec<_>>>()?)?))?;
        if results.is_none() {
            return Err(PyTypeError::new_err("scan: the step gave None; expected the new state"));
        }
        match results.is_instance_of::<PyTuple>() || results.is_instance_of::<PyList>() {
            true => handles(&results.extract::<Operands>()?.0),
            false => handles(&[results.extract()?]),
        }
    };
    host.compose(py, "scan", || {
        let (given, held, mut raised) = ([handles(&sequences.0)?, handles(&state.0)?], host.lock(py)?, None);
        let within =
            |handles: &Vec<Handle>| handles.iter().map(|handle| handle.within(&held)).collect::<Exprs>();
        let [sequences, state] = given.each_ref().map(within);
        let results = host::graphs::compose(&held, "scan", || {
            let results =
                host::cells::scan(&held, [&sequences, &state], direction(reverse), is_cell, &mut |args| {
                    call(args).map(|results| within(&results)).map_err(|error| {
                        raised = Some(error);
                        Error::new(ErrorKind::Usage, "the step raised an exception".into())
                    })
                })?;
            results
                .into_iter()
                .map(|result| Ok(Expr::node(graph, Handle::of(result)?)))
                .collect::<Result<_>>()
        });
        raised.map_or_else(|| results.or_raise(), Err)
    })
}
