//! Inputs and lookups, which take more kinds of argument in Python than in Rust.

use dyngrad::ErrorKind;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::Dtype;
use crate::expr::{Expr, Referent};
use crate::indices::Indices;
use crate::operands::{Destination, Operand, refuse};

/// An expression with a copy of `values`: anything that NumPy or DLPack can read, or a list of expressions.
///
/// Operations also take those directly. An expression of your own is for using them several times, or for `grad`.
/// Data becomes `float32`, unless `dtype` is `"int32"`.
#[pyfunction]
#[pyo3(signature = (values: "Operand", /, dtype=None), text_signature = "(values, /, dtype=None)")]
pub(crate) fn array(values: &Bound<'_, PyAny>, dtype: Option<Dtype>) -> PyResult<Expr> {
    let (py, dtype) = (values.py(), dtype.map(|dtype| dtype.0));
    let operand = match values.extract()? {
        // The float that it has become may not be exact.
        Operand::Number(_) if dtype == Some(dyngrad::Dtype::Int32) => Operand::Array(values.extract()?),
        operand => operand,
    };
    Destination::of(py, [&operand])?.record("array", &|cx| match (&operand, dtype) {
        (Operand::Array(array), Some(dyngrad::Dtype::Int32)) => match array.truncated() {
            Some(integers) => Ok(cx.graph.integers(&integers, array.shape())),
            None => refuse(ErrorKind::Usage, "a value is NaN, or lies outside the range of int32".into()),
        },
        (_, Some(dtype)) => Ok(cx.exactly(&operand)?.astype(dtype)),
        (_, None) => cx.expr(&operand),
    })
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
