//! Reductions and rankings, with NumPy's `axis` and `keepdims`.

use dyngrad::{ErrorKind, Result, host};
use pyo3::prelude::*;

use super::settings::{Axes, False, FromLiteral, Setting};
use crate::expr::Expr;
use crate::operands::{Context, Destination, Operand, refuse};

type CoreExpr<'g> = dyngrad::Expr<'g>;

/// The axes in descending order, so that dropping one does not renumber the next.
fn resolved(x: CoreExpr<'_>, axes: Option<&Axes>) -> Result<Vec<isize>> {
    let shape = host::graphs::shape(x)?;
    let Some(Axes(given)) = axes else { return Ok((0..shape.len() as isize).rev().collect()) };
    let resolve = |&axis: &isize| Ok(host::checks::resolve_axis(axis, &shape)? as isize);
    let mut axes = given.iter().map(resolve).collect::<Result<Vec<_>>>()?;
    axes.sort_unstable_by(|a, b| b.cmp(a));
    if axes.windows(2).any(|pair| pair[0] == pair[1]) {
        return refuse(ErrorKind::Shape, format!("the axes {given:?} repeat"));
    }
    Ok(axes)
}

/// For a reduction that can be done one axis after another.
fn reduce<'g>(
    x: CoreExpr<'g>,
    axes: Option<&Axes>,
    keepdims: bool,
    whole: impl FnOnce(CoreExpr<'g>) -> CoreExpr<'g>,
    along: impl Fn(CoreExpr<'g>, isize) -> CoreExpr<'g>,
) -> Result<CoreExpr<'g>> {
    if axes.is_none() && !keepdims {
        return Ok(whole(x));
    }
    let dropped = resolved(x, axes)?;
    let reduced = if axes.is_none() { whole(x) } else { dropped.iter().fold(x, |x, &axis| along(x, axis)) };
    Ok(dropped.iter().rev().filter(|_| keepdims).fold(reduced, |x, &axis| x.expand_dims(axis)))
}

fn variance<'g>(x: CoreExpr<'g>, axes: Option<&Axes>, keepdims: bool) -> Result<CoreExpr<'g>> {
    if axes.is_none_or(|axes| axes.0.len() == 1) {
        return reduce(x, axes, keepdims, CoreExpr::var, CoreExpr::var_axis);
    }
    let means = |x, keepdims| reduce(x, axes, keepdims, CoreExpr::mean, CoreExpr::mean_axis);
    means((x - means(x, true)?).square(), keepdims)
}

fn ranked<'g>(
    x: CoreExpr<'g>,
    axis: Option<isize>,
    keepdims: bool,
    along: fn(CoreExpr<'g>, isize) -> CoreExpr<'g>,
) -> Result<CoreExpr<'g>> {
    match axis {
        Some(axis) if keepdims => Ok(along(x, axis).expand_dims(axis)),
        Some(axis) => Ok(along(x, axis)),
        None => reduce(x, None, keepdims, |x| along(x.flatten(), 0), along),
    }
}

operations! {
    |cx|
    /// The largest element, of all or along some axes. NaN wins, and the first of equals gets the gradient.
    max(x; axis: Option<Axes> = None; keepdims: bool = False) -> Expr
        => record(reduce(x, axis.as_ref(), keepdims, CoreExpr::max, CoreExpr::max_axis)?);
    /// The smallest element, of all or along some axes.
    min(x; axis: Option<Axes> = None; keepdims: bool = False) -> Expr
        => record(reduce(x, axis.as_ref(), keepdims, CoreExpr::min, CoreExpr::min_axis)?);
    /// The product of all elements, or along some axes. The gradient is right with zeros too.
    prod(x; axis: Option<Axes> = None; keepdims: bool = False) -> Expr
        => record(reduce(x, axis.as_ref(), keepdims, CoreExpr::prod, CoreExpr::prod_axis)?);
    /// The population's variance, of all elements or along some axes.
    var(x; axis: Option<Axes> = None; keepdims: bool = False) -> Expr
        => record(variance(x, axis.as_ref(), keepdims)?);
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

/// A list is added up as it is, without being stacked. All its elements are summed whatever their shapes.
fn total<'g>(
    cx: Context<'g>,
    x: &Operand<'_>,
    axes: Option<&Axes>,
    keepdims: bool,
    is_mean: bool,
) -> Result<CoreExpr<'g>> {
    let graph = cx.graph;
    match (x, axes) {
        (Operand::Stack(terms), Some(Axes(axes))) if axes[..] == [0] && !keepdims => {
            Ok(if is_mean { graph.mean(cx.exprs(terms)?) } else { graph.sum(cx.exprs(terms)?) })
        }
        (Operand::Stack(terms), None) if !keepdims => {
            let (mut terms, mut count) = (cx.exprs(terms)?, 0);
            for term in &mut terms {
                let shape = host::graphs::shape(*term)?;
                count += shape.iter().product::<usize>();
                *term = if shape.is_empty() { *term } else { term.sum() };
            }
            Ok(if is_mean { graph.sum(terms) / count as f32 } else { graph.sum(terms) })
        }
        _ if is_mean => reduce(cx.expr(x)?, axes, keepdims, CoreExpr::mean, CoreExpr::mean_axis),
        _ => reduce(cx.expr(x)?, axes, keepdims, CoreExpr::sum, CoreExpr::sum_axis),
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
    Destination::of(py, [&x])?.record("sum", &|cx| total(cx, &x, axis.as_ref(), keepdims, false))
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
    Destination::of(py, [&x])?.record("mean", &|cx| total(cx, &x, axis.as_ref(), keepdims, true))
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
    Destination::of(py, [&x])?.record("std", &|cx| {
        variance(cx.expr(&x)?, axis.as_ref(), keepdims).map(dyngrad::host::graphs::deviation)
    })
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
