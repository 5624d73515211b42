//! A Python function as one call.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::expr::Expr;
use crate::graph;
use crate::names::interned;
use crate::operands::Operand;

/// Calls `function` as one operation on the graph of its first expression, or else on any current graph.
#[pyfunction]
#[pyo3(signature = (name, function, args: "tuple[Any, ...]", keywords: "dict[str, Any]"))]
pub(crate) fn call_composed<'py>(
    name: &str,
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, call) = (function.py(), || function.call(args, Some(keywords)));
    let graph_of = |arg: Bound<'py, PyAny>| {
        Operand::Expr(arg.cast_into::<Expr>().ok()?).graph().map(|graph| graph.bind(py).clone())
    };
    match args.iter().chain(keywords.values()).find_map(graph_of).or_else(|| graph::current(py).ok()) {
        Some(graph) => graph.get().compose(py, interned(name), call),
        None => call(),
    }
}
