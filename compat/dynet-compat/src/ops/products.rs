//! Matrix products, contractions, and functions of square matrices.

use dyngrad::host::dynet::log_det;
use dyngrad::host::graphs::view;
use dyngrad::{Expr, Result};

use super::{Axes, add, alike, broadcast, cmult, sum_over};
use crate::{Dim, Value, fail};

/// `weights · x + bias`, as a vector if that has one column and `x` counts as one.
#[inline]
fn product<'g>(
    weights: Value<'g>,
    x: Value<'g>,
    bias: Option<Value<'g>>,
    as_vector: bool,
) -> Result<Value<'g>> {
    let (left, right) = (weights.dim, x.dim);
    if !left.fits_rank(2) || !right.fits_rank(2) || left.get(1) != right.get(0) {
        fail!(Shape, "{left} and {right} do not multiply; expected {{m,k}}, and {{k}} or {{k,n}}");
    }
    let (rows, columns) = (left.get(0), right.get(1));
    let dim = if as_vector { Dim::vector(rows) } else { Dim::matrix(rows, columns) };
    let dim = dim.batched(left.joint_batch(&right)?);
    let [rows, depth, columns] = [rows, left.get(1), columns].map(|extent| extent as usize);
    let input = || x.reshaped(dim.batched(right.batch()).with(0, depth).expect("the axis exists")).expr;
    let expr = match (left.batch() as usize, bias) {
        // A single row is a vector natively, which needs no packing.
        (1, _) if rows == 1 => input().matmul(view(weights.expr, &[depth])),
        (1, Some(bias)) if bias.dim == dim || bias.dim == Dim::vector(rows as u32) => {
            return Ok(Value { expr: input().affine(view(weights.expr, &[depth, rows]), bias.expr), dim });
        }
        (1, _) => input().matmul(view(weights.expr, &[depth, rows])),
        (batch, _) => view(x.expr, &[right.batch() as usize, columns, depth])
            .matmul(view(weights.expr, &[batch, depth, rows])),
    };
    bias.into_iter().try_fold(Value::new(expr, dim), add_term)
}

fn add_term<'g>(sum: Value<'g>, term: Value<'g>) -> Result<Value<'g>> {
    if !term.dim.fits_rank(2) || term.dim.get(0) != sum.dim.get(0) {
        fail!(Shape, "a term of {} cannot be added to one of {}", term.dim, sum.dim);
    }
    add(sum, term.reshaped(term.dim.truncated()))
}

/// The matrix product.
pub fn multiply<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    product(x, y, None, y.dim.rank() <= 1)
}

/// `b + W₁ x₁ + W₂ x₂ + …`, from the list `b, W₁, x₁, …`. A vector is added to every column.
#[inline]
pub fn affine_transform<'g>(operands: &[Value<'g>]) -> Result<Value<'g>> {
    let Some((&bias, (pairs, []))) = operands.split_first().map(|(bias, rest)| (bias, rest.as_chunks()))
    else {
        fail!(
            Usage,
            "there are {} operands; expected a bias, and then pairs of a matrix and its input",
            operands.len()
        );
    };
    let term = |&[weights, x]: &[Value<'g>; 2], bias| product(weights, x, bias, x.dim.get(1) == 1);
    let Some((first, others)) = pairs.split_first() else { return Ok(bias) };
    // Products that stay apart need not wait for one another.
    others.iter().try_fold(term(first, Some(bias))?, |sum, pair| add_term(sum, term(pair, None)?))
}

/// The sum of the products of all pairs of elements.
pub fn dot_product<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    let [x, y] = alike(x, y)?;
    sum_over(cmult(x, y)?, Axes::ELEMENTS)
}

/// Applies a native circular convolution or correlation to vectors.
pub fn circular<'g>(
    u: Value<'g>,
    v: Value<'g>,
    function: fn(Expr<'g>, Expr<'g>) -> Expr<'g>,
) -> Result<Value<'g>> {
    let [u, v] = alike(u.of_rank(1, "the first operand")?, v)?;
    broadcast(u, v, function)
}

/// `Σₖ x[i,j,k] y[k]`, plus a bias of the result's extents.
pub fn contract3d_1d<'g>(x: Value<'g>, y: Value<'g>, bias: Option<Value<'g>>) -> Result<Value<'g>> {
    let (x, y) = (x.of_rank(3, "the tensor")?, y.of_rank(1, "the vector")?);
    if x.dim.get(2) != y.dim.get(0) {
        fail!(Shape, "the last axis of {} does not match the vector of {}", x.dim, y.dim);
    }
    let [rows, columns, depth] = [0, 1, 2].map(|axis| x.dim.get(axis));
    let flat = multiply(x.reshaped(Dim::matrix(rows * columns, depth).batched(x.dim.batch())), y)?;
    with_bias(flat.reshaped(Dim::matrix(rows, columns).batched(flat.dim.batch())), bias)
}

/// `Σⱼₖ x[i,j,k] y[k] z[j]`, plus a bias of the result's extents.
pub fn contract3d_1d_1d<'g>(
    x: Value<'g>,
    y: Value<'g>,
    z: Value<'g>,
    bias: Option<Value<'g>>,
) -> Result<Value<'g>> {
    let (matrix, z) = (contract3d_1d(x, y, None)?, z.of_rank(1, "the second vector")?);
    if matrix.dim.get(1) != z.dim.get(0) {
        fail!(Shape, "the middle axis of {} does not match the second vector of {}", x.dim, z.dim);
    }
    let row = z.reshaped(z.dim.transposed()?);
    with_bias(sum_over(cmult(matrix, row)?, Axes::one(1))?, bias)
}

fn with_bias<'g>(x: Value<'g>, bias: Option<Value<'g>>) -> Result<Value<'g>> {
    bias.map_or(Ok(x), |bias| alike(x, bias).and_then(|[x, bias]| add(x, bias)))
}

fn square(x: Value<'_>) -> Result<Value<'_>> {
    if !x.dim.is_like(&Dim::matrix(x.dim.get(0), x.dim.get(0))) {
        fail!(Shape, "the operand is {}; expected a square matrix", x.dim);
    }
    x.of_rank(2, "the operand")
}

/// The inverse of a square matrix.
pub fn inverse(x: Value<'_>) -> Result<Value<'_>> {
    Ok(Value::new(square(x)?.expr.inverse(), x.dim))
}

/// `ln det x`, which is NaN if the determinant is negative.
pub fn logdet(x: Value<'_>) -> Result<Value<'_>> {
    Ok(Value::new(log_det(square(x)?.expr), Dim::SCALAR.batched(x.dim.batch())))
}
