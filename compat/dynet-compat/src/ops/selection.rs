//! Operations that only choose, move or join elements.

use dyngrad::Result;
use dyngrad::host::graphs::view;
use smallvec::SmallVec;

use super::{Indices, indices, joint};
use crate::dim::MAX_RANK;
use crate::{Dim, Value, fail};

/// The same elements as `dim`. If that has one member's size, the batch is kept.
pub fn reshape(x: Value<'_>, dim: Dim) -> Result<Value<'_>> {
    match [dim, dim.batched(x.dim.batch())] {
        [whole, _] if whole.len() == x.dim.len() && (dim.batch() > 1 || whole.len() > 0) => {
            Ok(x.reshaped(whole))
        }
        [_, batched] if dim.batch() == 1 && batched.len() == x.dim.len() => Ok(x.reshaped(batched)),
        _ => fail!(Shape, "{} cannot be reshaped to {dim}", x.dim),
    }
}

/// Axis `i` of the result is axis `order[i]` of `x`.
pub fn transpose<'g>(x: Value<'g>, order: &[u32]) -> Result<Value<'g>> {
    let rank = order.len();
    if rank > MAX_RANK || !x.dim.fits_rank(rank) || !(0..rank as u32).all(|axis| order.contains(&axis)) {
        fail!(Index, "the order of {rank} axes does not list each axis of {} once", x.dim);
    }
    let extents: SmallVec<[u32; 8]> = order.iter().map(|&axis| x.dim.get(axis as usize)).collect();
    let batch = (x.dim.batch() > 1).then_some(0);
    let axes: SmallVec<[isize; 8]> =
        batch.into_iter().chain(order.iter().rev().map(|&axis| -1 - axis as isize)).collect();
    let expr = x.reshaped(x.dim.resized(rank)?).expr.transpose(&axes);
    Ok(Value { expr, dim: Dim::new(&extents)?.batched(x.dim.batch()) })
}

/// The listed entries of an axis, which may be one past the rank.
pub fn select<'g>(x: Value<'g>, listed: &[u32], axis: usize) -> Result<Value<'g>> {
    let (entries, dim) = (indices(listed, &x.dim, axis)?, x.dim.with(axis, listed.len())?);
    let (lines, native) = x.around(axis);
    Ok(Value::new(lines.take(native, &entries[..]), dim))
}

/// The entries `start..end` of an axis.
#[inline]
pub fn pick_range(x: Value<'_>, start: u32, end: u32, axis: u32) -> Result<Value<'_>> {
    let (x, axis) = x.with_axis(axis)?;
    if start >= end || end > x.dim.get(axis) {
        fail!(Index, "{start}..{end} is empty or out of range for axis {axis} of {}", x.dim);
    }
    let (range, dim) = (start as usize..end as usize, x.dim.with(axis, (end - start) as usize)?);
    Ok(match x.dim.rank() {
        0 => x.reshaped(dim),
        _ => Value { expr: x.expr.slice(-1 - axis as isize, range), dim },
    })
}

/// One entry of an axis, which is removed.
pub fn pick_one(x: Value<'_>, index: u32, axis: u32) -> Result<Value<'_>> {
    indices(&[index], &x.dim, x.with_axis(axis)?.1)?;
    Ok(pick_range(x, index, index + 1, axis)?.reshaped(x.dim.without(|other| other == axis as usize)))
}

/// [`pick_one`], with an index for each member.
pub fn pick<'g>(x: Value<'g>, listed: &[u32], axis: u32) -> Result<Value<'g>> {
    let (x, axis) = x.with_axis(axis)?;
    let (dim, batch) =
        (x.dim.without(|other| other == axis).with_batch(listed.len())?, x.dim.batch() as usize);
    if batch != 1 && batch != listed.len() {
        fail!(Shape, "the operand is {}, but there are {} indices", x.dim, listed.len());
    }
    dim.size()?;
    let ([after, extent, before], entries) = (x.dim.member().around(axis), indices(listed, &x.dim, axis)?);
    let rows = entries.iter().enumerate().flat_map(|(member, &entry)| {
        (0..after).map(move |block| (member % batch * after + block) * extent + entry)
    });
    let matrix = view(x.expr, &[batch * after * extent, before]);
    Ok(Value::new(matrix.take(0, &rows.collect::<Indices>()[..]), dim))
}

/// [`pick`], where a single index serves every member.
pub fn pick_for_all<'g>(x: Value<'g>, listed: &[u32], axis: u32) -> Result<Value<'g>> {
    match listed {
        [_] if x.dim.batch() > 1 => pick(x, &listed.repeat(x.dim.batch() as usize), axis),
        _ => pick(x, listed, axis),
    }
}

/// The listed members, as a batch.
pub fn pick_batch_elems<'g>(x: Value<'g>, members: &[u32]) -> Result<Value<'g>> {
    let dim = x.dim.with_batch(members.len())?;
    if let Some(member) = members.iter().find(|&&member| member >= x.dim.batch()) {
        fail!(Index, "member {member} is out of range for the batch of {}", x.dim);
    }
    let rows = view(x.expr, &[x.dim.batch() as usize, x.dim.member().len()]);
    let members: Indices = members.iter().map(|&member| member as usize).collect();
    Ok(match members[..] {
        [member] => Value::new(rows.slice(0, member..=member), dim),
        _ => Value::new(rows.take(0, &members[..]), dim),
    })
}

/// Every `strides[i]`th entry of each axis `i` within `from[i]..to[i]`. The batch counts as one more axis,
/// and a list that ends early leaves the remaining ones whole.
pub fn strided_select<'g>(mut x: Value<'g>, strides: &[i32], from: &[i32], to: &[i32]) -> Result<Value<'g>> {
    let (dim, rank) = (x.dim, x.dim.rank());
    if strides.len().max(from.len()).max(to.len()) > rank + 1 {
        fail!(Index, "a list has more entries than the axes and the batch of {dim}");
    }
    for axis in 0..=rank {
        let extent = if axis < rank { dim.get(axis) } else { dim.batch() } as i32;
        let [stride, start, end] = [(strides, 1), (from, 0), (to, extent)]
            .map(|(list, default)| list.get(axis).copied().unwrap_or(default));
        if [stride, start, end] == [1, 0, extent] {
            continue;
        }
        if stride < 1 || start < 0 || start >= end || end > extent {
            fail!(
                Index,
                "{start}..{end} in steps of {stride} is empty or out of range for axis {axis} of {dim}"
            );
        }
        let entries = || (start as u32..end as u32).step_by(stride as usize).collect::<Vec<_>>();
        x = match stride {
            _ if axis == rank => pick_batch_elems(x, &entries())?,
            1 => pick_range(x, start as u32, end as u32, axis as u32)?,
            _ => select(x, &entries(), axis)?,
        };
    }
    Ok(x)
}

/// Joins along an axis, which is made if it is past the rank.
#[inline]
pub fn concatenate<'g>(parts: &[Value<'g>], axis: u32) -> Result<Value<'g>> {
    let axis = axis as usize;
    // Most parts are vectors with one batch, which already line up.
    if let [first, ..] = parts
        && axis == 0
        && parts.iter().all(|part| part.dim.rank() == 1 && part.dim.batch() == first.dim.batch())
        && let Ok(rows) = parts.iter().map(|part| u64::from(part.dim.get(0))).sum::<u64>().try_into()
    {
        let expr = first.expr.graph().concat(parts.iter().map(|part| part.expr), -1);
        return Ok(Value { expr, dim: Dim::vector(rows).batched(first.dim.batch()) });
    }
    let agree = |a: &Dim, b: &Dim| (0..MAX_RANK).all(|other| other == axis || a.get(other) == b.get(other));
    let dim = joint(parts, agree)?.with(axis, parts.iter().map(|part| part.dim.get(axis) as usize).sum())?;
    let lines = parts.iter().map(|part| part.repeated(dim.batch()).around(axis).0);
    let native = if dim.around(axis)[2] == 1 { -1 } else { -2 };
    Ok(Value::new(parts[0].expr.graph().concat(lines, native), dim))
}

/// Joins the members of all parts into one batch.
pub fn concatenate_to_batch<'g>(parts: &[Value<'g>]) -> Result<Value<'g>> {
    let members: Vec<_> = parts.iter().map(|&part| Value { dim: part.dim.member(), ..part }).collect();
    let dim = joint(&members, Dim::is_like)?
        .with_batch(parts.iter().map(|part| part.dim.batch() as usize).sum())?;
    let rows = parts.iter().map(|part| view(part.expr, &[part.dim.batch() as usize, dim.member().len()]));
    Ok(Value::new(parts[0].expr.graph().concat(rows, 0), dim))
}
