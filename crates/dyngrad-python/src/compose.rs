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
    match graph_among(py, args.iter().chain(keywords.values())) {
        Some(graph) => graph.get().compose(py, interned(name), call),
        None => call(),
    }
}

/// As `call_composed`, on the graph of the `features`. The layers that `function` calls share their steps.
#[pyfunction]
#[pyo3(signature = (name, function, features: "list[Any]"))]
pub(crate) fn call_side_by_side<'py>(
    name: &str,
    function: &Bound<'py, PyAny>,
    features: Vec<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = function.py();
    let Some(graph) = graph_among(py, features) else { return function.call0() };
    let graph = graph.get();
    graph.compose(py, interned(name), || graph.lock(py)?.side_by_side(|| function.call0()))
}

fn graph_among<'py>(
    py: Python<'py>,
    args: impl IntoIterator<Item = Bound<'py, PyAny>>,
) -> Option<Bound<'py, graph::Graph>> {
    let graph_of = |arg: Bound<'py, PyAny>| {
        Operand::Expr(arg.cast_into::<Expr>().ok()?).graph().map(|graph| graph.bind(py).clone())
    };
    args.into_iter().find_map(graph_of).or_else(|| graph::current(py).ok())
}
