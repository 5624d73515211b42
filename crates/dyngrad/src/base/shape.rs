//! NumPy's rules for shapes, and our limits on them.

use smallvec::SmallVec;

use crate::base::error::{Result, fail};

pub(crate) const MAX_RANK: usize = 8;
/// Keeps every offset into a tensor within 32 bits.
pub(crate) const MAX_ELEMENTS: usize = i32::MAX as usize;

/// The symbol for a trace's number of rows. No array has this extent, and whatever is computed from it is either
/// beyond the limits too or no longer the symbol, so it cannot be mistaken for a number.
pub(crate) const ROWS: usize = MAX_ELEMENTS + 1;

/// From here on, an `f32` may be the rounded form of another whole number.
pub(crate) const EXACT_INDICES: usize = 1 << f32::MANTISSA_DIGITS;

pub(crate) type Shape = SmallVec<[usize; MAX_RANK]>;

/// The number of elements in `shape`, if it is within the limits.
#[inline]
pub(crate) fn checked_len(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        fail!(Shape, "{} axes are more than the limit of {MAX_RANK}", shape.len());
    }
    // An empty axis counts as one, so that no product of the other axes overflows either.
    let (bound, is_empty) = shape.iter().fold((1usize, false), |(len, is_empty), &extent| {
        (len.saturating_mul(extent.max(1)), is_empty || extent == 0)
    });
    if bound > MAX_ELEMENTS {
        fail!(Shape, "{shape:?} is larger than the limit of {MAX_ELEMENTS} elements");
    }
    Ok(if is_empty { 0 } else { bound })
}

/// An extent as a count, in which the symbol [`ROWS`] is one row.
#[inline]
pub(crate) fn counted(extent: usize) -> usize {
    if extent == ROWS { 1 } else { extent }
}

/// The axes before the last, and the length of the last. A scalar is one row of one.
#[inline]
pub(crate) fn split_rows(shape: &[usize]) -> (&[usize], usize) {
    shape.split_last().map_or((shape, 1), |(&width, leading)| (leading, width))
}

/// The shape that both `a` and `b` broadcast to.
pub fn broadcast(a: &[usize], b: &[usize]) -> Option<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Shape::from_slice(long);
    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        match *extent {
            1 => *extent = other,
            _ if other == 1 || other == *extent => {}
            _ => return None,
        }
    }
    Some(shape)
}

/// The flat index in the shape `own` that broadcasting pairs with flat `index` in the shape `joint`.
pub(crate) fn broadcast_index(mut index: usize, joint: &[usize], own: &[usize]) -> usize {
    let (mut found, mut stride) = (0, 1);
    for (&extent, &own_extent) in joint.iter().rev().zip(own.iter().rev()) {
        found += index % extent % own_extent * stride;
        (index, stride) = (index / extent, stride * own_extent);
    }
    found
}

/// Resolves an axis, which counts from the end if negative, among `rank` axes around `shape`.
#[inline]
pub(crate) fn resolve_axis(axis: isize, rank: usize, shape: &[usize]) -> Result<usize> {
    match if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis.unsigned_abs()) } {
        Some(resolved) if resolved < rank => Ok(resolved),
        _ => fail!(Index, "axis {axis} is out of range for {shape:?}"),
    }
}

/// How rows lie around `axis`, which is not the last: the blocks before it, and the rows in each of its entries.
pub(crate) fn rows_around(shape: &[usize], axis: usize) -> (u32, u32) {
    let product = |axes: &[usize]| axes.iter().copied().map(counted).product::<usize>() as u32;
    (product(&shape[..axis]), product(&shape[axis + 1..shape.len() - 1]))
}

pub(crate) fn as_index(value: f32) -> Result<usize> {
    if !(0.0..EXACT_INDICES as f32).contains(&value) || value.fract() != 0.0 {
        fail!(Index, "index {value} is not a whole number from 0 to {}", EXACT_INDICES - 1);
    }
    Ok(value as usize)
}
