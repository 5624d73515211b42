//! Square matrices in `f64`, for the inverse and the determinant.

use crate::doubles::Doubles;
use crate::simd::{Vectors, end_block};

/// Columns that are eliminated, or rows that are added, in one pass over a matrix.
const BLOCK: usize = 8;

pub(crate) struct Determinant {
    /// `ln |det|`
    pub log_size: f64,
    pub is_negative: bool,
}

/// A matrix, and room that serves one after another. Rows are padded with zeros to whole blocks.
#[derive(Default)]
pub(crate) struct Matrix {
    side: usize,
    stride: usize,
    elements: Doubles,
    spare: Doubles,
    /// The rows that the current block of columns has its pivots in.
    leads: Doubles,
    /// That block's columns, each as a row.
    panel: Doubles,
    swaps: Vec<usize>,
}

impl Matrix {
    #[inline(always)]
    pub(crate) fn load(&mut self, elements: &[f32]) -> &mut Self {
        if self.side * self.side != elements.len() {
            self.side = elements.len().isqrt();
            // An odd number of cache lines keeps a column from competing for the same few sets.
            self.stride = self.side.next_multiple_of(BLOCK) | if self.side < 64 { 0 } else { BLOCK };
            [self.elements, self.spare] = [(); 2].map(|()| Doubles::zeros(self.stride * self.stride));
            [self.leads, self.panel] = [(); 2].map(|()| Doubles::zeros(BLOCK * self.stride));
        }
        for row in 0..self.side {
            let (to, from) =
                (&mut self.elements[row * self.stride..][..self.stride], &elements[row * self.side..]);
            clear_blocks(&mut to[self.side / BLOCK * BLOCK..]);
            to[..self.side].iter_mut().zip(from).for_each(|(to, &from)| *to = from.into());
        }
        self
    }

    #[inline(always)]
    pub(crate) fn store(&self, scale: f64, is_transposed: bool, to: &mut [f32]) {
        for row in 0..self.side {
            let to = to[row * self.side..][..self.side].iter_mut();
            if is_transposed {
                to.enumerate().for_each(|(column, to)| {
                    *to = (scale * self.elements[column * self.stride + row]) as f32
                });
            } else {
                to.zip(&self.elements[row * self.stride..])
                    .for_each(|(to, from)| *to = (scale * from) as f32);
            }
        }
    }

    /// Multiplies it from the left by `factor` or its transpose, and transposes the product.
    #[inline(always)]
    pub(crate) fn turn_by<I: Vectors>(&mut self, factor: &[f32], is_transposed: bool) -> &mut Self {
        let Self { side, stride, .. } = *self;
        let (across, down) = if is_transposed { (1, side) } else { (side, 1) };
        for first in (0..side).step_by(BLOCK) {
            let factors = &mut self.leads.as_chunks_mut::<BLOCK>().0[..side];
            for (step, line) in factors.iter_mut().enumerate() {
                *line = [0.0; BLOCK];
                for (lane, own) in line[..BLOCK.min(side - first)].iter_mut().enumerate() {
                    *own = factor[(first + lane) * across + step * down].into();
                }
            }
            for top in (0..side).step_by(BLOCK) {
                let square = square_of::<I>(&self.elements[top..], stride, factors);
                for (row, sums) in (top..).zip(&square) {
                    self.spare[row * stride + first..][..BLOCK].copy_from_slice(sums);
                }
            }
        }
        std::mem::swap(&mut self.elements, &mut self.spare);
        self
    }

    /// Gauss-Jordan elimination in place with partial pivoting, which leaves the inverse if it `inverts`. Otherwise it
    /// skips all that the determinant does not need.
    #[inline(always)]
    pub(crate) fn eliminate<I: Vectors>(&mut self, inverts: bool) -> Determinant {
        let Self { side, stride, .. } = *self;
        let (mut log_size, mut product) = (0.0, 1.0f64);
        self.swaps.clear();
        for first in (0..side).step_by(BLOCK) {
            let (count, top) = (BLOCK.min(side - first), if inverts { 0 } else { first });
            for row in top..side {
                for at in 0..count {
                    self.panel[at * stride + row] = self.elements[row * stride + first + at];
                }
            }
            for at in 0..count {
                let pivot = self.pivot::<I>(first + at, count, top);
                if pivot == 0.0 {
                    self.elements[..side * stride].fill(f64::NAN);
                    return Determinant { log_size: (0.0 * product).abs().ln(), is_negative: false };
                }
                product *= if self.swaps[first + at] == first + at { pivot } else { -pivot };
                if !(1e-100..1e100).contains(&product.abs()) {
                    (log_size, product) = (log_size + product.abs().ln(), product.signum());
                }
            }
            self.apply_panel::<I>(first, count, inverts);
        }
        // Swapping the matrix's rows swapped the inverse's columns.
        for row in self.elements.chunks_exact_mut(stride.max(1)).take(if inverts { side } else { 0 }) {
            self.swaps.iter().enumerate().rev().for_each(|(column, &other)| row.swap(column, other));
        }
        let last = if inverts { 0.0 } else { product.abs().ln() };
        Determinant { log_size: log_size + last, is_negative: product < 0.0 }
    }

    /// Eliminates one column within the panel of `count`, in the rows from `top` on. Returns its pivot.
    #[inline(always)]
    fn pivot<I: Vectors>(&mut self, column: usize, count: usize, top: usize) -> f64 {
        let Self { side, stride, .. } = *self;
        let own = column % BLOCK;
        let sizes = || self.panel[own * stride..][column..side].iter().map(|value| value.abs().to_bits());
        let largest = sizes().fold(0, u64::max);
        let best = column + sizes().position(|size| size == largest).unwrap_or(0);
        self.swaps.push(best);
        if best != column {
            for at in 0..count {
                self.panel.swap(at * stride + column, at * stride + best);
            }
            if side > BLOCK {
                let (upper, lower) = self.elements.split_at_mut(best * stride);
                upper[column * stride..][..stride].swap_with_slice(&mut lower[..stride]);
            }
        }
        let (factors, pivot) = (&mut self.leads[top..stride], self.panel[own * stride + column]);
        copy_blocks(factors, &self.panel[own * stride + top..]);
        clear_blocks(&mut self.panel[own * stride..][top..stride]);
        for at in 0..count {
            let line = &mut self.panel[at * stride..][..stride];
            let lead = if at == own { 1.0 } else { line[column] } / pivot;
            add_rows::<I>(&mut line[top..], &[-lead], factors, 0);
            line[column] = lead;
        }
        pivot
    }

    /// Does to the other columns what the pivots did to the panel, which then takes the place of its own.
    #[inline(always)]
    fn apply_panel<I: Vectors>(&mut self, first: usize, count: usize, inverts: bool) {
        let Self { side, stride, .. } = *self;
        let start = if inverts { 0 } else { first + BLOCK };
        if side > BLOCK {
            let leads = &mut self.elements[first * stride..][..count * stride];
            self.leads[..leads.len()].copy_from_slice(leads);
            leads.fill(0.0);
        }
        for row in start..side {
            let (to, mut factors) = (&mut self.elements[row * stride..][..stride], [0.0; BLOCK]);
            for (at, factor) in factors[..count].iter_mut().enumerate() {
                *factor = self.panel[at * stride + row];
            }
            if side > BLOCK {
                add_rows::<I>(&mut to[start..], &factors[..count], &self.leads[start..], stride);
            }
            to[first..first + BLOCK].copy_from_slice(&factors);
        }
    }
}

/// The sum of the outer products of each block on the `left`, which start `stride` apart, and each on the `right`.
#[inline(always)]
fn square_of<I: Vectors>(left: &[f64], stride: usize, right: &[[f64; BLOCK]]) -> [[f64; BLOCK]; BLOCK] {
    let mut square = [[0.0; BLOCK]; BLOCK];
    for (step, right) in right.iter().enumerate() {
        for (sums, &left) in square.iter_mut().zip(&left[step * stride..][..BLOCK]) {
            for lane in 0..BLOCK {
                sums[lane] = if I::FUSES {
                    left.mul_add(right[lane], sums[lane])
                } else {
                    sums[lane] + left * right[lane]
                };
            }
        }
        end_block();
    }
    square
}

#[inline(always)]
fn clear_blocks(values: &mut [f64]) {
    for block in values.as_chunks_mut::<BLOCK>().0 {
        *block = [0.0; BLOCK];
        end_block();
    }
}

#[inline(always)]
fn copy_blocks(to: &mut [f64], from: &[f64]) {
    for (to, from) in to.as_chunks_mut::<BLOCK>().0.iter_mut().zip(from.as_chunks().0) {
        *to = *from;
        end_block();
    }
}

/// Adds to `to` each of the `factors` times one of the `rows`, which start `stride` apart.
#[inline(always)]
fn add_rows<I: Vectors>(to: &mut [f64], factors: &[f64], rows: &[f64], stride: usize) {
    if let Ok(factors) = <[f64; BLOCK]>::try_from(factors) {
        return add_together::<I, _>(to, factors, rows, stride);
    }
    for (row, &factor) in factors.iter().enumerate() {
        add_together::<I, _>(to, [factor], &rows[row * stride..], stride);
    }
}

#[inline(always)]
fn add_together<I: Vectors, const N: usize>(to: &mut [f64], factors: [f64; N], rows: &[f64], stride: usize) {
    assert!((N - 1) * stride + to.len() <= rows.len());
    for (index, to) in to.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let mut sums = *to;
        for (row, factor) in factors.into_iter().enumerate() {
            // SAFETY: the last row is as long as `to`.
            let terms = unsafe { *rows.as_ptr().add(row * stride + index * BLOCK).cast::<[f64; BLOCK]>() };
            for lane in 0..BLOCK {
                // A matrix of one block rounds each product, so that simple singular ones cancel exactly.
                sums[lane] = if I::FUSES && N > 1 {
                    factor.mul_add(terms[lane], sums[lane])
                } else {
                    sums[lane] + factor * terms[lane]
                };
            }
        }
        *to = sums;
        end_block();
    }
}
