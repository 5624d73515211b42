//! Inputs and lookups, which take more kinds of argument in Python than in Rust.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::expr::{Expr, Referent};
use crate::indices::Indices;
use crate::operands::{Destination, Operand};

/// An expression with a copy of `values`: anything that NumPy or DLPack can read, or a list of expressions.
///
/// Operations also take those directly. An expression of your own is for using them several times, or for `grad`.
#[pyfunction]
#[pyo3(signature = (values, /))]
pub(crate) fn array<'py>(py: Python<'py>, values: Operand<'py>) -> PyResult<Expr> {
    Destination::of(py, [&values])?.record("array", &|cx| cx.expr(&values))
}

/// Entries of a parameter, such as word vectors. Unlike `table[ids]`, it refuses negative ids.
#[pyfunction]
#[pyo3(signature = (table: "Parameter", /, ids))]
pub(crate) fn lookup(table: &Bound<'_, Expr>, ids: Indices) -> PyResult<Expr> {
    let Referent::Parameter(entries) = &table.get().0 else {
        return Err(PyTypeError::new_err(
            "lookup: the table must be a Parameter; index other expressions with take",
        ));
    };
    Destination::or_current(table.py(), None)?
        .record("lookup", &|cx| Ok(cx.graph.lookup(entries, ids.strictly()?)))
}
