//! Expressions that are made from no others: inputs, constants and random arrays.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::Lengths;
use crate::conversions::Number;
use crate::counts::Count;
use crate::expr::{Expr, Referent};
use crate::indices::Indices;
use crate::operands::{Destination, Operand};

/// An expression with a copy of `values`: anything that NumPy or DLPack can read, or a list of expressions.
///
/// Operations also take those directly. An expression of your own is for using them several times, or for `grad`.
#[pyfunction]
#[pyo3(signature = (values, /))]
pub(super) fn array<'py>(py: Python<'py>, values: Operand<'py>) -> PyResult<Expr> {
    Destination::of(py, [&values])?.record("array", &|cx| cx.expr(&values))
}

/// Entries of a parameter, such as word vectors. Unlike `table[ids]`, it refuses negative ids.
#[pyfunction]
#[pyo3(signature = (table: "Parameter", /, ids))]
pub(super) fn lookup(table: &Bound<'_, Expr>, ids: Indices) -> PyResult<Expr> {
    let Referent::Parameter(entries) = &table.get().0 else {
        return Err(PyTypeError::new_err(
            "lookup: the table must be a Parameter; index other expressions with take",
        ));
    };
    Destination::or_current(table.py(), None)?
        .record("lookup", &|cx| Ok(cx.graph.lookup(entries, ids.strictly()?)))
}

/// For each label, a row of `classes` zeros with a 1 at that label.
#[pyfunction]
pub(super) fn one_hot(py: Python<'_>, labels: Indices, classes: Count) -> PyResult<Expr> {
    Destination::or_current(py, None)?
        .record("one_hot", &|cx| Ok(cx.graph.one_hot(labels.strictly()?, classes.0)))
}

macro_rules! sources {
    ($($(#[doc = $doc:literal])+ $name:ident(shape $(, $setting:ident)?);)+) => {
        $(
            $(#[doc = $doc])+
            #[pyfunction]
            pub(super) fn $name(py: Python<'_>, shape: Lengths $(, $setting: Number)?) -> PyResult<Expr> {
                Destination::or_current(py, None)?.record(stringify!($name), &|cx| Ok(cx.graph.$name(&shape.0 $(, $setting.0)?)))
            }
        )+
    };
}

sources! {
    /// An array of zeros.
    zeros(shape);
    /// An array of ones.
    ones(shape);
    /// An array with `value` everywhere.
    full(shape, value);
    /// Random numbers, uniform in `[0, 1)`. Unlike dropout, they are drawn in any graph.
    random_uniform(shape);
    /// Random numbers from the standard normal distribution.
    random_normal(shape);
    /// 1 with the given chance, and otherwise 0.
    random_bernoulli(shape, chance);
    /// Gumbel noise. Adding it to scores and taking the largest samples from their softmax.
    random_gumbel(shape);
    /// The factors that `dropout` would apply. Use one mask several times to drop the same units at every step.
    dropout_mask(shape, rate);
}
