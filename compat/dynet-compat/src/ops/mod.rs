//! DyNet's operations, for use within [`Graph::record`](crate::Graph::record). Each checks DyNet's rules, and
//! reports its shapes. A function of single elements needs no entry here: [`Value::map`] applies it.
//!
//! Unless it says otherwise, an operation works on each member of a batch, and an operand with one member
//! serves all members of the others.

mod convolution;
mod elementwise;
mod losses;
mod lstm;
mod products;
mod reductions;
mod selection;
mod sources;

pub use convolution::*;
use dyngrad::Result;
pub use elementwise::*;
pub use losses::*;
pub use lstm::*;
pub use products::*;
pub use reductions::*;
pub use selection::*;
use smallvec::SmallVec;
pub use sources::*;

use crate::{Dim, Value, fail};

type Indices = SmallVec<[usize; 8]>;

/// Indices of an axis of `dim`.
#[inline]
fn indices(listed: &[u32], dim: &Dim, axis: usize) -> Result<Indices> {
    if let Some(index) = listed.iter().find(|&&index| index >= dim.get(axis)) {
        fail!(Index, "index {index} is out of range for axis {axis} of {dim}");
    }
    Ok(listed.iter().map(|&index| index as usize).collect())
}

/// The first operand's shape, with the batch of all. `agree` compares it with each other's.
#[inline]
fn joint(operands: &[Value<'_>], agree: impl Fn(&Dim, &Dim) -> bool) -> Result<Dim> {
    let Some((first, others)) = operands.split_first() else {
        fail!(Usage, "the list of expressions is empty");
    };
    let mut joint = first.dim;
    for (position, other) in (1..).zip(others) {
        if !agree(&first.dim, &other.dim) {
            fail!(
                Shape,
                "operand {position} is {}, which does not fit operand 0 of {}",
                other.dim,
                first.dim
            );
        }
        joint = joint.batched(joint.joint_batch(&other.dim)?);
    }
    Ok(joint)
}

/// Operands whose extents are equal but for trailing 1s, with those of the first.
fn alike<'g>(x: Value<'g>, y: Value<'g>) -> Result<[Value<'g>; 2]> {
    joint(&[x, y], Dim::is_like)?;
    Ok([x, y.reshaped(x.dim.batched(y.dim.batch()))])
}
