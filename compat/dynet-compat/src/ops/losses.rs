//! Distributions over a vector's entries, and losses.

use dyngrad::host::graphs::view;
use dyngrad::{Expr, Result};

use super::{Axes, alike, broadcast, indices, sum_over, transpose};
use crate::{Dim, Value, fail, filled};

/// Applies a native function of rows to a vector, and keeps its shape.
pub fn of_vector<'g>(x: Value<'g>, function: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Result<Value<'g>> {
    Ok(x.of_rank(1, "the operand")?.map(function).reshaped(x.dim))
}

/// A vector like `x` with 1 at the listed entries, of which there must be some.
fn marks<'g>(x: Value<'g>, listed: &[u32]) -> Result<Expr<'g>> {
    if listed.is_empty() {
        fail!(Usage, "the list of indices is empty");
    }
    let mut marks = filled(x.dim.get(0) as usize, 0.0)?;
    indices(listed, &x.dim, 0)?.into_iter().for_each(|index| marks[index] = 1.0);
    Ok(x.expr.graph().vector(&marks))
}

/// The log softmax among the listed entries of a vector. The others get `-inf`.
pub fn restricted_log_softmax<'g>(x: Value<'g>, allowed: &[u32]) -> Result<Value<'g>> {
    let allowed = marks(x, allowed)?;
    of_vector(x, |x| x.masked_log_softmax(allowed))
}

/// The softmax of a vector, within upper bounds.
pub fn constrained_softmax<'g>(x: Value<'g>, bounds: Value<'g>) -> Result<Value<'g>> {
    let [scores, bounds] = alike(x.of_rank(1, "the scores")?, bounds)?;
    let result = broadcast(scores, bounds, Expr::constrained_softmax)?;
    Ok(result.reshaped(x.dim.batched(result.dim.batch())))
}

/// The sparsemax loss against a uniform distribution over the listed entries.
pub fn sparsemax_loss<'g>(x: Value<'g>, support: &[u32]) -> Result<Value<'g>> {
    let (x, marks) = (x.of_rank(1, "the scores")?, marks(x, support)?);
    Ok(Value::new(x.expr.sparsemax_loss(marks / marks.sum()), Dim::SCALAR.batched(x.dim.batch())))
}

/// A class for each column of each member.
#[inline]
fn classes(x: &Value<'_>, listed: &[u32]) -> Result<super::Indices> {
    let count = x.dim.around(0)[0];
    if listed.len() != count {
        fail!(Shape, "the scores are {}, which takes {count} indices, but there are {}", x.dim, listed.len());
    }
    indices(listed, &x.dim, 0)
}

/// `-log_softmax(x)[class]`, with a class for each member of a vector.
#[inline]
pub fn pick_neg_log_softmax<'g>(x: Value<'g>, listed: &[u32]) -> Result<Value<'g>> {
    let x = x.of_rank(1, "the scores")?;
    Ok(Value::new(x.expr.cross_entropy(&classes(&x, listed)?[..]), Dim::SCALAR.batched(x.dim.batch())))
}

/// `Σ max(0, margin - x[class] + x[other])`, with a class for each member of a vector.
pub fn hinge<'g>(x: Value<'g>, listed: &[u32], margin: f32) -> Result<Value<'g>> {
    hinge_dim(x.of_rank(1, "the scores")?, listed, 0, margin)
}

/// [`hinge`] along an axis of a matrix, with a class for each entry of the other axis, member after member.
pub fn hinge_dim<'g>(x: Value<'g>, listed: &[u32], axis: u32, margin: f32) -> Result<Value<'g>> {
    let (x, axis) = x.of_rank(2, "the scores")?.with_axis(axis)?;
    let columns = if axis == 0 { x } else { transpose(x, &[1, 0])? };
    let (classes, [count, rows, _]) = (classes(&columns, listed)?, columns.dim.around(0));
    let losses = view(columns.expr, &[count, rows]).hinge_loss(&classes[..], margin);
    Ok(Value::new(losses, x.dim.without(|other| other == axis)))
}

/// [`hinge_dim`] with one list of classes for all members.
pub fn hinge_dim_one<'g>(x: Value<'g>, listed: &[u32], axis: u32, margin: f32) -> Result<Value<'g>> {
    let count = x.dim.get(usize::from(axis == 0)) as usize;
    if listed.len() != count {
        fail!(Shape, "the scores are {}, which takes {count} indices, but there are {}", x.dim, listed.len());
    }
    hinge_dim(x, &listed.repeat(x.dim.batch() as usize), axis, margin)
}

/// The sum of a native loss over all pairs of elements.
pub fn summed<'g>(
    x: Value<'g>,
    y: Value<'g>,
    loss: impl FnOnce(Expr<'g>, Expr<'g>) -> Expr<'g>,
) -> Result<Value<'g>> {
    let [x, y] = alike(x, y)?;
    // DyNet repeats one score for a batch of targets, which a native loss must be asked to do.
    let x = if x.dim.batch() < y.dim.batch() {
        Value::new(x.expr.broadcast_to(&y.expr.shape()?), y.dim)
    } else {
        x
    };
    sum_over(broadcast(x, y, loss)?, Axes::ELEMENTS)
}

/// `max(0, margin - x + y)` for each pair of elements.
pub fn pairwise_rank_loss<'g>(x: Value<'g>, y: Value<'g>, margin: f32) -> Result<Value<'g>> {
    let [x, y] = alike(x, y)?;
    broadcast(x, y, |x, y| x.margin_ranking_loss(y, margin))
}

/// The negative log-likelihood of `count`, for one element that is the log of a Poisson rate.
pub fn poisson_loss(x: Value<'_>, count: u32) -> Result<Value<'_>> {
    if !x.dim.fits_rank(0) {
        fail!(Shape, "the log rate is {}; expected one element", x.dim);
    }
    Ok(x.map(|x| x.poisson_loss(count as f32)))
}
