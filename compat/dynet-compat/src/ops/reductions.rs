//! Sums, moments and norms, and other functions of whole axes.

use dyngrad::host::graphs::view;
use dyngrad::{Expr, Result};

use super::{add, broadcast, cmult, subtract};
use crate::dim::MAX_RANK;
use crate::{Dim, Value, fail};

/// What a reduction covers. The axes are removed from its result.
#[derive(Clone, Copy, Debug)]
pub struct Axes {
    /// A bit for each axis.
    mask: u8,
    batch: bool,
    /// What means divide by, if not the number of elements.
    divisor: Option<u32>,
}

impl Axes {
    /// All elements of each member.
    pub const ELEMENTS: Self = Self { mask: (1 << MAX_RANK) - 1, batch: false, divisor: None };
    /// The members of the batch.
    pub const BATCH: Self = Self { mask: 0, batch: true, divisor: None };

    /// The listed axes of `x`, and perhaps the batch. A divisor of 0 stands for the number of elements.
    pub fn of(x: Value<'_>, axes: &[u32], batch: bool, divisor: u32) -> Result<Self> {
        let mut chosen = Self { mask: 0, batch, divisor: (divisor > 0).then_some(divisor) };
        for &axis in axes {
            if chosen.contains(x.with_axis(axis)?.1) {
                fail!(Index, "axis {axis} is listed twice");
            }
            chosen.mask |= 1 << axis;
        }
        if axes.is_empty() && !batch {
            fail!(Usage, "there is nothing to reduce: no axis is listed, nor the batch");
        }
        Ok(chosen)
    }

    pub(crate) const fn one(axis: usize) -> Self {
        Self { mask: 1 << axis, batch: false, divisor: None }
    }

    fn contains(self, axis: usize) -> bool {
        self.mask >> axis & 1 == 1
    }

    /// The sums, with extent 1 for the axes.
    fn sums(self, mut x: Value<'_>) -> Result<Value<'_>> {
        let (rank, batch) = (x.dim.rank(), x.dim.batch());
        if (0..rank).all(|axis| self.contains(axis)) {
            let sums = if batch == 1 { x.expr.sum() } else { x.flattened().expr.sum_axis(-1) };
            x = Value::new(sums, Dim::SCALAR.batched(batch));
        }
        for axis in (0..rank).rev().filter(|&axis| self.contains(axis)) {
            if x.dim.get(axis) != 1 {
                let (lines, native) = x.around(axis);
                x = Value::new(lines.sum_axis(native), x.dim.with(axis, 1)?);
            }
        }
        if self.batch && batch > 1 {
            x = Value::new(view(x.expr, &[batch as usize, x.dim.member().len()]).sum_axis(0), x.dim.member());
        }
        Ok(x)
    }

    fn means(self, x: Value<'_>) -> Result<Value<'_>> {
        let extents = (0..x.dim.rank()).filter(|&axis| self.contains(axis)).map(|axis| x.dim.get(axis));
        let count = extents.chain(self.batch.then_some(x.dim.batch())).map(f64::from).product::<f64>();
        Ok(self.sums(x)?.map(|sums| sums / self.divisor.map_or(count, f64::from) as f32))
    }

    /// Removes the axes from the reduction of `x`.
    fn finish<'g>(self, x: Value<'g>, reduced: Value<'g>) -> Value<'g> {
        reduced.reshaped(x.dim.without(|axis| self.contains(axis)).batched(reduced.dim.batch()))
    }
}

/// The sums.
pub fn sum_over(x: Value<'_>, axes: Axes) -> Result<Value<'_>> {
    Ok(axes.finish(x, axes.sums(x)?))
}

/// The means of `x` to the power of `order`.
pub fn moment(x: Value<'_>, axes: Axes, order: u32) -> Result<Value<'_>> {
    let powers = match order {
        0 => fail!(Usage, "the order of the moment is 0; expected at least 1"),
        1 => x,
        2 => x.map(Expr::square),
        _ => x.map(|x| x.pow(order as f32)),
    };
    Ok(axes.finish(x, axes.means(powers)?))
}

/// The population's standard deviations.
pub fn deviation(x: Value<'_>, axes: Axes) -> Result<Value<'_>> {
    let squares = subtract(x, axes.means(x)?)?.map(Expr::square);
    Ok(axes.finish(x, axes.means(squares)?.map(Expr::sqrt)))
}

/// The mean of a matrix's columns.
pub fn average_cols(x: Value<'_>) -> Result<Value<'_>> {
    moment(x.of_rank(2, "the operand")?, Axes::one(1), 1)
}

/// The sum of the squares of all elements.
pub fn squared_norm(x: Value<'_>) -> Result<Value<'_>> {
    sum_over(x.map(Expr::square), Axes::ELEMENTS)
}

/// The root of [`squared_norm`].
pub fn l2_norm(x: Value<'_>) -> Result<Value<'_>> {
    Ok(squared_norm(x)?.map(Expr::sqrt))
}

/// `gain · (x - mean) / (deviation + 10⁻⁸) + bias`, over all elements.
pub fn layer_norm<'g>(x: Value<'g>, gain: Value<'g>, bias: Value<'g>) -> Result<Value<'g>> {
    let centred = subtract(x, Axes::ELEMENTS.means(x)?)?;
    let spread = Axes::ELEMENTS.means(centred.map(Expr::square))?.map(|variance| variance.sqrt() + 1e-8);
    add(cmult(gain, broadcast(centred, spread, |x, spread| x / spread)?)?, bias)
}

/// `weights` scaled to the L2 norm `gain`, which is one element.
pub fn weight_norm<'g>(weights: Value<'g>, gain: Value<'g>) -> Result<Value<'g>> {
    cmult(weights, broadcast(gain.of_rank(0, "the gain")?, l2_norm(weights)?, |gain, norm| gain / norm)?)
}

/// Applies a native function of an axis that keeps the shape.
pub fn along<'g>(x: Value<'g>, axis: u32, function: fn(Expr<'g>, isize) -> Expr<'g>) -> Result<Value<'g>> {
    let (lines, native) = x.around(x.with_axis(axis)?.1);
    Ok(Value::new(function(lines, native), x.dim))
}

/// The running sums along an axis. One past the rank has a single entry.
pub fn cumsum(x: Value<'_>, axis: u32) -> Result<Value<'_>> {
    if (x.dim.rank()..MAX_RANK).contains(&(axis as usize)) { Ok(x) } else { along(x, axis, Expr::cumsum) }
}

/// Applies a native reduction of an axis, which is removed.
pub fn reduce<'g>(x: Value<'g>, axis: u32, function: fn(Expr<'g>, isize) -> Expr<'g>) -> Result<Value<'g>> {
    let (x, axis) = x.with_axis(axis)?;
    let (lines, native) = x.around(axis);
    Ok(Value::new(function(lines, native), x.dim.without(|other| other == axis)))
}
