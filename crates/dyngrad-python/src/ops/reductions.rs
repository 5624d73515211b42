//! Reductions and rankings, with NumPy's `axis` and `keepdims`.

use dyngrad::Result;
use dyngrad::host::numpy::{self, ranked, reduce, variance};
use pyo3::prelude::*;

use super::settings::{Axes, False, FromLiteral, Setting};
use crate::expr::Expr;
use crate::operands::{Context, Destination, Operand};

type CoreExpr<'g> = dyngrad::Expr<'g>;

operations! {
    |cx|
    /// The largest element, of all or along some axes. NaN wins, and the first of equals gets the gradient.
    max(x; axis: Option<Axes> = None; keepdims: bool = False) -> Expr
        => record(reduce(x, axis.as_deref(), keepdims, CoreExpr::max, CoreExpr::max_axis)?);
    /// The smallest element, of all or along some axes.
    min(x; axis: Option<Axes> = None; keepdims: bool = False) -> Expr
        => record(reduce(x, axis.as_deref(), keepdims, CoreExpr::min, CoreExpr::min_axis)?);
    /// The product of all elements, or along some axes. The gradient is right with zeros too.
    prod(x; axis: Option<Axes> = None; keepdims: bool = False) -> Expr
        => record(reduce(x, axis.as_deref(), keepdims, CoreExpr::prod, CoreExpr::prod_axis)?);
    /// The population's variance, of all elements or along some axes.
    var(x; axis: Option<Axes> = None; keepdims: bool = False) -> Expr
        => record(variance(x, axis.as_deref(), keepdims)?);
    /// `log Σ exp(x)` along an axis.
    logsumexp(x; axis: isize = -1; keepdims: bool = False) -> Expr
        => record(ranked(x, Some(axis), keepdims, CoreExpr::logsumexp_axis)?);
    /// The index of the first largest element, of all or along an axis. It has no gradient.
    argmax(x; axis: Option<isize> = None; keepdims: bool = False) -> Expr
        => record(ranked(x, axis, keepdims, CoreExpr::argmax)?);
    /// The index of the first smallest element, of all or along an axis. It has no gradient.
    argmin(x; axis: Option<isize> = None; keepdims: bool = False) -> Expr
        => record(ranked(x, axis, keepdims, CoreExpr::argmin)?);
    /// The running sums, of all elements or along an axis.
    cumsum(x; axis: Option<isize> = None) -> Expr
        => record(axis.map_or_else(|| x.flatten().cumsum(0), |axis| x.cumsum(axis)));
}

fn total<'g>(
    cx: Context<'g>,
    x: &Operand<'_>,
    axes: numpy::Axes<'_>,
    keepdims: bool,
    is_mean: bool,
) -> Result<CoreExpr<'g>> {
    match x {
        Operand::Stack(terms) => {
            numpy::total_of_list(cx.graph, &mut cx.exprs(terms)?, axes, keepdims, is_mean)
        }
        _ => numpy::total(cx.expr(x)?, axes, keepdims, is_mean),
    }
}

/// The sum of all elements, or along some axes. `x` may be a list or generator of expressions: `axis=0` adds them
/// to each other, and no axis adds up all their elements.
#[pyfunction]
#[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
pub(crate) fn sum<'py>(
    py: Python<'py>,
    x: Operand<'py>,
    axis: Option<Axes>,
    keepdims: bool,
) -> PyResult<Expr> {
    Destination::of(py, [&x])?.record("sum", &|cx| total(cx, &x, axis.as_deref(), keepdims, false))
}

/// The mean of all elements, or along some axes. It takes what `sum` does.
#[pyfunction]
#[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
pub(crate) fn mean<'py>(
    py: Python<'py>,
    x: Operand<'py>,
    axis: Option<Axes>,
    keepdims: bool,
) -> PyResult<Expr> {
    Destination::of(py, [&x])?.record("mean", &|cx| total(cx, &x, axis.as_deref(), keepdims, true))
}

/// The population's standard deviation, of all elements or along some axes.
#[pyfunction(name = "std")]
#[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
pub(crate) fn deviation<'py>(
    py: Python<'py>,
    x: Operand<'py>,
    axis: Option<Axes>,
    keepdims: bool,
) -> PyResult<Expr> {
    Destination::of(py, [&x])?.record("std", &|cx| numpy::deviation(cx.expr(&x)?, axis.as_deref(), keepdims))
}

#[pymethods]
impl Expr {
    /// The sum of all elements, or along some axes.
    #[pyo3(signature = (axis=None, *, keepdims=false))]
    fn sum(slf: &Bound<'_, Self>, axis: Option<Axes>, keepdims: bool) -> PyResult<Self> {
        sum(slf.py(), slf.into(), axis, keepdims)
    }

    /// The mean of all elements, or along some axes.
    #[pyo3(signature = (axis=None, *, keepdims=false))]
    fn mean(slf: &Bound<'_, Self>, axis: Option<Axes>, keepdims: bool) -> PyResult<Self> {
        mean(slf.py(), slf.into(), axis, keepdims)
    }

    /// The population's standard deviation, of all elements or along some axes.
    #[pyo3(name = "std", signature = (axis=None, *, keepdims=false))]
    fn deviation(slf: &Bound<'_, Self>, axis: Option<Axes>, keepdims: bool) -> PyResult<Self> {
        deviation(slf.py(), slf.into(), axis, keepdims)
    }
}
