//! Arithmetic on pairs and lists, element by element, and dropout.

use dyngrad::{Expr, Result};

use super::{alike, joint};
use crate::{Dim, Value, fail};

/// Applies a native function after DyNet's broadcasting, which aligns axes from the first.
#[inline]
pub fn broadcast<'g>(
    x: Value<'g>,
    y: Value<'g>,
    function: impl FnOnce(Expr<'g>, Expr<'g>) -> Expr<'g>,
) -> Result<Value<'g>> {
    if x.dim == y.dim {
        return Ok(x.map(|x| function(x, y.expr)));
    }
    let rank = x.dim.rank().max(y.dim.rank());
    let mut dim = x.dim.resized(rank)?.batched(x.dim.joint_batch(&y.dim)?);
    for axis in 0..rank {
        match (x.dim.get(axis), y.dim.get(axis)) {
            (1, extent) => dim = dim.with(axis, extent as usize)?,
            (own, other) if other == 1 || other == own => {}
            _ => fail!(Shape, "{} and {} do not broadcast", x.dim, y.dim),
        }
    }
    // Reversed, the axes already line up, unless a batch stands in front of too few.
    let aligned = |operand: Value<'g>| match operand.dim.batch() {
        1 => Ok(operand.expr),
        _ => operand.dim.resized(rank).map(|dim| operand.reshaped(dim).expr),
    };
    Ok(Value { expr: function(aligned(x)?, aligned(y)?), dim })
}

/// `x + y`, with broadcasting.
#[inline]
pub fn add<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    broadcast(x, y, |x, y| x + y)
}

/// `x - y`, with broadcasting.
pub fn subtract<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    broadcast(x, y, |x, y| x - y)
}

/// `x · y`, with broadcasting.
#[inline]
pub fn cmult<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    broadcast(x, y, |x, y| x * y)
}

/// `x / y`. On the batch and on the axes that both have, only `y` may broadcast.
pub fn cdiv<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    let mut pairs = x.dim.extents().iter().zip(y.dim.extents());
    if pairs.any(|(&own, &divisor)| own == 1 && divisor != 1) || x.dim.batch() < y.dim.batch() {
        fail!(Shape, "{} cannot be divided by {}: only the divisor broadcasts", x.dim, y.dim);
    }
    broadcast(x, y, |x, y| x / y)
}

/// Adds a vector to each column of a matrix.
pub fn colwise_add<'g>(x: Value<'g>, bias: Value<'g>) -> Result<Value<'g>> {
    if !x.dim.fits_rank(2) || !bias.dim.is_like(&Dim::vector(x.dim.get(0))) {
        fail!(Shape, "the operands are {} and {}; expected a matrix, and a vector as high", x.dim, bias.dim);
    }
    add(x, bias.of_rank(1, "the bias")?)
}

/// `xʸ`, for an exponent of one element.
pub fn pow<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    broadcast(x.reshaped(x.dim.truncated()), y.of_rank(0, "the exponent")?, Expr::pow)
}

/// The smaller of each pair of elements.
pub fn bmin<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    extreme(x, y, Expr::minimum, Expr::less)
}

/// The larger of each pair of elements.
pub fn bmax<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    extreme(x, y, Expr::maximum, Expr::greater)
}

type Binary<'g> = fn(Expr<'g>, Expr<'g>) -> Expr<'g>;

/// The native functions share the gradient on a tie, and DyNet gives it to `y`.
fn extreme<'g>(x: Value<'g>, y: Value<'g>, function: Binary<'g>, beats: Binary<'g>) -> Result<Value<'g>> {
    if x.dim.batch() != y.dim.batch() {
        fail!(Shape, "{} and {} have different batches", x.dim, y.dim);
    }
    let [x, y] = alike(x, y)?;
    broadcast(x, y, |x, y| function(x, y).with_gradient_of(beats(x, y).if_else(x, y)))
}

/// `x` where it is positive, and `alpha · (eˣ - 1)` elsewhere. As in DyNet, the slope at zero is `alpha`.
pub fn elu(x: Expr<'_>, alpha: f32) -> Expr<'_> {
    let is_positive = x.greater(0.0);
    is_positive.if_else(x, is_positive.if_else(0.0, x).exp_m1() * alpha)
}

/// `1.0507 · elu(x, 1.6733)`
pub fn selu(x: Expr<'_>) -> Expr<'_> {
    elu(x, 1.673_263_2) * 1.050_701
}

/// The nearest whole number, or the one away from zero on a tie.
pub fn round(x: Expr<'_>) -> Expr<'_> {
    let even = x.round();
    (x - even).abs().equal(0.5).if_else(x + (x.greater(0.0) - 0.5), even).stop_gradient()
}

/// Gives every operand the shape `dim`, and applies a native function to the list.
fn combine<'g>(
    operands: &[Value<'g>],
    dim: Dim,
    function: impl FnOnce(&'g dyngrad::Graph, &mut dyn Iterator<Item = Expr<'g>>) -> Expr<'g>,
) -> Value<'g> {
    let mut terms = operands.iter().map(|term| term.repeated(dim.batch()).reshaped(dim).expr);
    Value::new(function(operands[0].expr.graph(), &mut terms), dim)
}

/// The sum of a list.
#[inline]
pub fn sum<'g>(terms: &[Value<'g>]) -> Result<Value<'g>> {
    if let [first, others @ ..] = terms
        && others.iter().all(|other| other.dim == first.dim)
    {
        return Ok(first.map(|first| first.graph().sum(terms.iter().map(|term| term.expr))));
    }
    Ok(combine(terms, joint(terms, Dim::is_like)?, |graph, terms| graph.sum(terms)))
}

/// The mean of a list.
pub fn average<'g>(terms: &[Value<'g>]) -> Result<Value<'g>> {
    Ok(combine(terms, joint(terms, Dim::is_like)?, |graph, terms| graph.mean(terms)))
}

/// Applies a native reduction along a new first axis, which runs through the list.
fn across<'g>(terms: &[Value<'g>], dim: Dim, reduce: fn(Expr<'g>, isize) -> Expr<'g>) -> Value<'g> {
    let rows = Dim::vector(dim.member().len() as u32).batched(dim.batch());
    combine(terms, rows, |graph, terms| reduce(graph.stack(terms, 0), 0)).reshaped(dim)
}

/// The maximum of a list.
pub fn max<'g>(terms: &[Value<'g>]) -> Result<Value<'g>> {
    Ok(across(terms, joint(terms, Dim::is_like)?, Expr::max_axis))
}

/// `ln Σ exp` over a list.
pub fn logsumexp<'g>(terms: &[Value<'g>]) -> Result<Value<'g>> {
    Ok(across(terms, joint(terms, Dim::is_like)?.truncated(), Expr::logsumexp_axis))
}

/// Dropout with one draw for each element of `draws`, which broadcasts to `x`.
fn dropout_by(x: Value<'_>, draws: Dim, rate: f32) -> Result<Value<'_>> {
    cmult(x, Value { expr: x.expr.graph().dropout_mask(&draws.shape(), rate), dim: draws })
}

/// Dropout with one draw for all entries of an axis.
pub fn dropout_dim(x: Value<'_>, axis: u32, rate: f32) -> Result<Value<'_>> {
    let (x, axis) = x.with_axis(axis)?;
    dropout_by(x, x.dim.with(axis, 1)?, rate)
}

/// Dropout with one draw for each member.
pub fn dropout_batch(x: Value<'_>, rate: f32) -> Result<Value<'_>> {
    dropout_by(x, Dim::default().batched(x.dim.batch()), rate)
}

/// Dropout with one draw for everything.
pub fn block_dropout(x: Value<'_>, rate: f32) -> Result<Value<'_>> {
    dropout_by(x, Dim::default(), rate)
}
