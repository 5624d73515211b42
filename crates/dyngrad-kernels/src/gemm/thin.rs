//! Products whose result is at most one vector wide. A strip would spend longer on looking ahead than on so few sums.

use std::array::from_fn;
use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};

use crate::buffer::LINE_FLOATS;
use crate::cpu::even_pieces;
use crate::rows::Rows;
use crate::simd::{Vectors, prefetch};

/// Rows of the result that are summed in step.
const CHAINS: usize = 8;
/// Pairs of rows that stay in the cache while all the rows of a weight's gradient go past them.
const CACHED_PAIRS: usize = 64;

/// Sets some rows of `output` to those of `start` plus, for each step, `left(step, chain)` times `right(step)`.
///
/// # Safety
/// The rows of `output` must be writable, and the caller must have them to itself.
#[inline(always)]
unsafe fn sum_chains<I: Vectors>(
    isa: I,
    (start, output, rows): (Option<Rows<'_>>, Rows<'_>, Range<usize>),
    steps: Range<usize>,
    left: impl Fn(usize, usize) -> f32,
    mut right: impl FnMut(usize) -> I::F32,
) {
    assert!(output.width() <= I::LANES && start.is_none_or(|start| start.width() == output.width()));
    let ops = isa.f32();
    let (mask, mut sums) = (ops.first_n_mask(output.width()), [ops.zero(); CHAINS]);
    if let Some(start) = start {
        for (chain, sum) in sums.iter_mut().enumerate() {
            // SAFETY: the mask ends with the row.
            *sum = unsafe { ops.load_ptr_mask(start.start(row_of(&rows, chain)), mask) };
        }
    }
    for step in steps {
        let right = right(step);
        for (chain, sum) in sums.iter_mut().enumerate() {
            *sum = ops.mul_add(ops.splat(left(step, chain)), right, *sum);
        }
    }
    for (chain, sum) in sums.into_iter().enumerate() {
        // SAFETY: the same, and the caller's contract.
        unsafe { ops.store_ptr_mask(sum, output.start(row_of(&rows, chain)), mask) };
    }
}

/// Spare chains repeat the last row.
#[inline(always)]
fn row_of(rows: &Range<usize>, chain: usize) -> usize {
    (rows.start + chain).min(rows.end - 1)
}

/// `output = start + input · weights`, for some of the `rows`.
///
/// # Safety
/// Those rows of `output` must be writable, and the caller must have them to itself.
#[inline(always)]
pub(super) unsafe fn multiply<I: Vectors>(
    isa: I,
    input: Rows<'_>,
    weights: &[f32],
    start: Option<Rows<'_>>,
    output: Rows<'_>,
    rows: Range<usize>,
) {
    assert!(weights.len() >= input.width() * output.width() + I::LANES);
    for first in rows.clone().step_by(CHAINS) {
        let (rows, mut lefts) = (first..rows.end.min(first + CHAINS), [std::ptr::null_mut(); CHAINS]);
        for (chain, left) in lefts.iter_mut().enumerate() {
            *left = input.start(row_of(&rows, chain));
        }
        let later: [_; CHAINS] =
            from_fn(|chain| input.start((first + 2 * CHAINS + chain).min(input.count() - 1)));
        // SAFETY: the steps are the input's columns and the rows of the weights, and the rest is the caller's contract.
        unsafe {
            sum_chains(
                isa,
                (start, output, rows),
                0..input.width(),
                #[inline(always)]
                |step, chain| *lefts[chain].add(step),
                #[inline(always)]
                |step| {
                    // The next rows' lines are asked for in turn, one at every other step.
                    prefetch(later[step / 2 % CHAINS].wrapping_add(step / LINE_FLOATS * LINE_FLOATS));
                    isa.f32().load_ptr(weights.as_ptr().add(step * output.width()))
                },
            );
        }
    }
}

/// `output += leftᵀ · right`, for some of its `rows`.
///
/// # Safety
/// Those rows of `output` must be writable, and the caller must have them to itself.
#[inline(always)]
pub(super) unsafe fn add_outer_products<I: Vectors>(
    isa: I,
    left: Rows<'_>,
    right: Rows<'_>,
    output: Rows<'_>,
    rows: Range<usize>,
) {
    assert!(rows.end <= left.width() && right.width() == output.width() && left.count() == right.count());
    let mask = isa.f32().first_n_mask(right.width());
    for pairs in even_pieces(0..left.count(), CACHED_PAIRS) {
        for first in rows.clone().step_by(CHAINS) {
            let own = first..rows.end.min(first + CHAINS);
            // SAFETY: the rows of the output are columns of `left`, the mask ends with a row of `right`, and the rest
            // is the caller's contract.
            unsafe {
                sum_chains(
                    isa,
                    (Some(output), output, own.clone()),
                    pairs.clone(),
                    #[inline(always)]
                    |pair, chain| *left.start(pair).add(row_of(&own, chain)),
                    #[inline(always)]
                    |pair| {
                        prefetch(left.start((pair + CACHED_PAIRS).min(left.count() - 1)).wrapping_add(first));
                        isa.f32().load_ptr_mask(right.start(pair), mask)
                    },
                );
            }
        }
    }
}
