//! Reshaping and selecting, with NumPy's negative indices and optional axes.

use dyngrad::Result;
use dyngrad::host::graphs::length;
use dyngrad::host::numpy;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::settings::{Axes, FromLiteral, Setting};
use crate::expr::Expr;
use crate::indices::Indices;
use crate::operands::{Destination, Operand};

type CoreExpr<'g> = dyngrad::Expr<'g>;

pub(crate) fn taken<'g>(x: CoreExpr<'g>, axis: isize, indices: &Indices) -> Result<CoreExpr<'g>> {
    let length = if indices.has_negative() { length(x, axis)? } else { 0 };
    Ok(x.take(axis, indices.along(length)?))
}

operations! {
    |cx|
    /// Removes an axis of length 1, or all of them.
    squeeze(x; axis: Option<isize> = None) -> Expr => record(numpy::squeeze(x, axis)?);
    /// The listed entries of one axis, or of the flattened array.
    take(x; indices: Indices, axis: Option<isize> = None) -> Expr => record(match axis {
        Some(axis) => taken(x, axis, &indices)?,
        None => taken(x.flatten(), 0, &indices)?,
    });
}

/// As in NumPy: for each element of `indices`, the element at that index along `axis` and at the same place otherwise.
#[pyfunction]
#[pyo3(signature = (x, /, indices, axis=-1), text_signature = "(x, /, indices, axis=-1)")]
pub(crate) fn take_along_axis<'py>(
    py: Python<'py>,
    x: Operand<'py>,
    indices: Operand<'py>,
    axis: isize,
) -> PyResult<Expr> {
    Destination::of(py, [&x, &indices])?
        .record("take_along_axis", &|cx| Ok(cx.expr(&x)?.take_along_axis(axis, cx.exactly(&indices)?)))
}

#[pymethods]
impl Expr {
    /// As in NumPy: for each element of `indices`, the element at that index along `axis` and at the same place otherwise.
    #[pyo3(signature = (indices, axis=-1), text_signature = "($self, /, indices, axis=-1)")]
    fn take_along_axis<'py>(slf: &Bound<'py, Self>, indices: Operand<'py>, axis: isize) -> PyResult<Self> {
        take_along_axis(slf.py(), slf.into(), indices, axis)
    }
}

/// The same elements in another shape, of which one length may be -1.
#[pyfunction]
#[pyo3(signature = (x, /, shape))]
pub(crate) fn reshape<'py>(py: Python<'py>, x: Operand<'py>, shape: Axes) -> PyResult<Expr> {
    Destination::of(py, [&x])?.record("reshape", &|cx| numpy::reshape(cx.expr(&x)?, &shape))
}

/// Puts the axes in the order given, or reverses them.
#[pyfunction]
#[pyo3(signature = (x, /, axes=None))]
pub(crate) fn transpose<'py>(py: Python<'py>, x: Operand<'py>, axes: Option<Axes>) -> PyResult<Expr> {
    Destination::of(py, [&x])?.record("transpose", &|cx| numpy::transpose(cx.expr(&x)?, axes.as_deref()))
}

/// Numbers that were passed one by one, or as one sequence.
fn spread(args: &Bound<'_, PyTuple>) -> PyResult<Axes> {
    if args.len() == 1 { args.get_item(0)?.extract() } else { args.extract() }
}

#[pymethods]
impl Expr {
    /// The same elements in another shape, of which one length may be -1.
    #[pyo3(signature = (*shape: "Shape"))]
    fn reshape(slf: &Bound<'_, Self>, shape: &Bound<'_, PyTuple>) -> PyResult<Self> {
        reshape(slf.py(), slf.into(), spread(shape)?)
    }

    /// Puts the axes in the order given, or reverses them.
    #[pyo3(signature = (*axes: "Shape"))]
    fn transpose(slf: &Bound<'_, Self>, axes: &Bound<'_, PyTuple>) -> PyResult<Self> {
        transpose(slf.py(), slf.into(), (!axes.is_empty()).then(|| spread(axes)).transpose()?)
    }

    /// The array with its axes reversed.
    #[getter(T)]
    fn reversed_axes(slf: &Bound<'_, Self>) -> PyResult<Self> {
        transpose(slf.py(), slf.into(), None)
    }

    /// The array with its last two axes swapped.
    #[getter(mT)]
    fn matrix_transpose(slf: &Bound<'_, Self>) -> PyResult<Self> {
        Destination::of(slf.py(), [&slf.into()])?
            .record("mT", &|cx| Ok(cx.held(slf.get())?.matrix_transpose()))
    }
}
