//! Operations with NumPy's arguments, such as several axes or a length of -1, for Python and for exported models.

use crate::base::error::{Result, fail};
use crate::base::shape::resolve_axis;
use crate::{Expr, Graph};

/// The axes to reduce, or `None` for all.
pub type Axes<'a> = Option<&'a [isize]>;

/// The axes in descending order, so that dropping one does not renumber the next.
fn resolved(x: Expr<'_>, axes: Axes<'_>) -> Result<Vec<isize>> {
    let shape = x.symbolic_shape()?;
    let Some(given) = axes else { return Ok((0..shape.len() as isize).rev().collect()) };
    let resolve = |&axis: &isize| Ok(resolve_axis(axis, shape.len(), &shape)? as isize);
    let mut axes = given.iter().map(resolve).collect::<Result<Vec<_>>>()?;
    axes.sort_unstable_by(|a, b| b.cmp(a));
    if axes.windows(2).any(|pair| pair[0] == pair[1]) {
        fail!(Shape, "the axes {given:?} repeat");
    }
    Ok(axes)
}

/// A reduction that can be done one axis after another.
#[inline]
pub fn reduce<'g>(
    x: Expr<'g>,
    axes: Axes<'_>,
    keepdims: bool,
    whole: impl FnOnce(Expr<'g>) -> Expr<'g>,
    along: impl Fn(Expr<'g>, isize) -> Expr<'g>,
) -> Result<Expr<'g>> {
    if axes.is_none() && !keepdims {
        return Ok(whole(x));
    }
    let dropped = resolved(x, axes)?;
    let reduced = if axes.is_none() { whole(x) } else { dropped.iter().fold(x, |x, &axis| along(x, axis)) };
    Ok(dropped.iter().rev().filter(|_| keepdims).fold(reduced, |x, &axis| x.expand_dims(axis)))
}

/// The population's variance.
pub fn variance<'g>(x: Expr<'g>, axes: Axes<'_>, keepdims: bool) -> Result<Expr<'g>> {
    if axes.is_none_or(|axes| axes.len() == 1) {
        return reduce(x, axes, keepdims, Expr::var, Expr::var_axis);
    }
    let means = |x, keepdims| reduce(x, axes, keepdims, Expr::mean, Expr::mean_axis);
    means((x - means(x, true)?).square(), keepdims)
}

/// The population's standard deviation.
pub fn deviation<'g>(x: Expr<'g>, axes: Axes<'_>, keepdims: bool) -> Result<Expr<'g>> {
    variance(x, axes, keepdims).map(Expr::deviation)
}

/// A reduction along one axis, or over the flattened array.
pub fn ranked<'g>(
    x: Expr<'g>,
    axis: Option<isize>,
    keepdims: bool,
    along: fn(Expr<'g>, isize) -> Expr<'g>,
) -> Result<Expr<'g>> {
    match axis {
        Some(axis) if keepdims => Ok(along(x, axis).expand_dims(axis)),
        Some(axis) => Ok(along(x, axis)),
        None => reduce(x, None, keepdims, |x| along(x.flatten(), 0), along),
    }
}

/// The sum or the mean of an array.
#[inline]
pub fn total<'g>(x: Expr<'g>, axes: Axes<'_>, keepdims: bool, is_mean: bool) -> Result<Expr<'g>> {
    match is_mean {
        true => reduce(x, axes, keepdims, Expr::mean, Expr::mean_axis),
        false => reduce(x, axes, keepdims, Expr::sum, Expr::sum_axis),
    }
}

/// [`total`] for a list, which is not stacked unless it must be. Without axes, its terms may have any shapes.
pub fn total_of_list<'g>(
    graph: &'g Graph,
    terms: &mut [Expr<'g>],
    axes: Axes<'_>,
    keepdims: bool,
    is_mean: bool,
) -> Result<Expr<'g>> {
    match (axes, keepdims) {
        (Some([0]), false) => {
            Ok(if is_mean { graph.mean(terms.iter().copied()) } else { graph.sum(terms.iter().copied()) })
        }
        (None, false) => {
            let mut count = 0;
            for term in &mut *terms {
                let shape = term.symbolic_shape()?;
                count += shape.iter().product::<usize>();
                *term = if shape.is_empty() { *term } else { term.sum() };
            }
            let sum = graph.sum(terms.iter().copied());
            Ok(if is_mean { sum / count as f32 } else { sum })
        }
        _ => total(graph.stack(terms.iter().copied(), 0), axes, keepdims, is_mean),
    }
}

/// One of the lengths may be -1.
pub fn reshape<'g>(x: Expr<'g>, given: &[isize]) -> Result<Expr<'g>> {
    let known = given.iter().filter_map(|&length| usize::try_from(length).ok());
    let missing = match (given.len() - known.clone().count(), given.contains(&-1)) {
        (0, _) => 0,
        (1, true) => {
            let (shape, rest) = (x.shape()?, known.fold(1, usize::saturating_mul));
            let size: usize = shape.iter().product();
            if size.checked_rem(rest) != Some(0) {
                fail!(Shape, "{shape:?} has {size} elements, which do not fill {given:?}");
            }
            size / rest
        }
        _ => fail!(Shape, "the shape is {given:?}; only one length may be negative, and only -1"),
    };
    Ok(x.reshape(&given.iter().map(|&length| length.try_into().unwrap_or(missing)).collect::<Vec<_>>()))
}

/// Without axes, it reverses them.
pub fn transpose<'g>(x: Expr<'g>, axes: Axes<'_>) -> Result<Expr<'g>> {
    Ok(x.transpose(&axes.map_or_else(|| resolved(x, None), |axes| Ok(axes.to_vec()))?))
}

/// Without an axis, it removes all of length 1.
pub fn squeeze(x: Expr<'_>, axis: Option<isize>) -> Result<Expr<'_>> {
    Ok(match axis {
        Some(axis) => x.squeeze(axis),
        None => x.reshape(&x.shape()?.into_iter().filter(|&length| length != 1).collect::<Vec<_>>()),
    })
}

/// Splits before each index, which counts from the end if it is negative.
pub fn split_at<'g>(x: Expr<'g>, axis: isize, indices: &[isize]) -> Result<Vec<Expr<'g>>> {
    let length = x.length(axis)?;
    let from_start = |&index: &isize| index.try_into().unwrap_or(length.saturating_add_signed(index));
    Ok(x.split_at(axis, &indices.iter().map(from_start).collect::<Vec<_>>()))
}

/// `count` entries of an axis from `start`, which are `step` apart and all in range.
#[inline]
pub fn slice(x: Expr<'_>, axis: isize, start: isize, step: isize, count: usize) -> Expr<'_> {
    let Some(gaps) = count.checked_sub(1) else { return x.slice(axis, 0..0) };
    let (first, stride) = (start as usize, if gaps == 0 { 1 } else { step.unsigned_abs() });
    let span = match step > 0 {
        true => x.slice(axis, first..=first + gaps * stride),
        false => x.slice(axis, first - gaps * stride..=first).flip(axis),
    };
    if stride == 1 { span } else { span.step_by(axis, stride) }
}

/// An index that counts from the end if it is negative. What takes the result checks the upper end.
#[inline]
pub fn position(index: i64, length: usize) -> Result<usize> {
    let from_start = if index < 0 { index + length as i64 } else { index };
    from_start.try_into().or_else(|_| fail!(Index, "index {index} is out of range for a length of {length}"))
}

/// `a & b`, for truths.
pub fn both<'g>(a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    a.masked(b).not_equal(0.0)
}

/// `a | b`, for truths.
pub fn either<'g>(a: Expr<'g>, b: Expr<'g>) -> Expr<'g> {
    a.if_else(1.0, b).not_equal(0.0)
}

/// The `weights` of edges, with the axes that let them multiply the rows of `x` from the left.
pub fn edge_weights<'g>(mut weights: Expr<'g>, x: Expr<'g>, edge_count: usize) -> Result<Expr<'g>> {
    let shape = weights.symbolic_shape()?;
    if shape.first() != Some(&edge_count) {
        fail!(Shape, "the weights are {shape:?}, but the graph has {edge_count} edges");
    }
    for _ in shape.len()..x.symbolic_shape()?.len() {
        weights = weights.expand_dims(-1);
    }
    Ok(weights)
}
