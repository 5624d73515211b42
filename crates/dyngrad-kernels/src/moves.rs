//! Kernels that copy, fill, add up and rearrange rows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::buffer::LINE_FLOATS;
use crate::cpu::Cpu;
use crate::denormals::FlushDenormals;
use crate::rows::{Rows, RowsMut, Write, write_row};
use crate::simd::with_isa;

/// Columns summed at a time.
const SUM_BLOCK: usize = 256;
const SHARED_WIDTH: usize = 8 * LINE_FLOATS;
/// A copy asks for this much of a later row. The processor foresees the rest.
const FETCHED_WIDTH: usize = 256;
const ROWS_AHEAD: usize = 4;
/// Squares are summed in blocks of this many, so that threads do not change the rounding.
const SQUARES_BLOCK: usize = 1 << 14;
/// A square of this side is read, and then written, in whole cache lines.
const TRANSPOSED_TILE: usize = 16;

/// The rough cost of passing `rows` through the cache.
fn traffic(rows: &Rows<'_>) -> usize {
    rows.count() * (4 + rows.width() / 3)
}

impl Cpu {
    /// Sets every element to `value`.
    pub fn fill(&self, to: RowsMut<'_>, value: f32) {
        self.share(to.shareable(traffic(&to.rows)), |part| {
            for row in part.of(to.rows.count()) {
                // SAFETY: threads take different rows, and only if they are distinct.
                unsafe { to.row(row) }.fill(value);
            }
        });
    }

    /// Copies or adds each row of `from` to the same row of `to`, in order.
    ///
    /// A row of width 1 is repeated across a wider one, and a wider one is summed into it.
    pub fn copy(&self, from: Rows<'_>, to: RowsMut<'_>, write: Write) {
        assert_eq!(from.count(), to.rows.count());
        assert!(from.width() == to.rows.width() || from.width() == 1 || to.rows.width() == 1);
        // Many rows added to one, as for a bias, can be shared out by columns.
        let by_columns =
            to.rows.stride() == Some(0) && from.width() == to.width() && from.width() >= SHARED_WIDTH;
        let cycles = traffic(&from).max(traffic(&to.rows));
        self.share(if by_columns { cycles } else { to.shareable(cycles) }, |part| {
            let (from, to, rows) = match by_columns {
                true => {
                    let lines = part.of(from.width().div_ceil(LINE_FLOATS));
                    let columns = lines.start * LINE_FLOATS..from.width().min(lines.end * LINE_FLOATS);
                    (from.columns(columns.clone()), to.rows.columns(columns), 0..from.count())
                }
                false => (from, to.rows, part.of(from.count())),
            };
            let (to, fetched) = (RowsMut { rows: to, distinct: false }, 0..from.width().min(FETCHED_WIDTH));
            with_isa!(self.isa, |isa| for row in rows {
                from.prefetch(row + ROWS_AHEAD, &fetched);
                // SAFETY: threads take different columns of one row, or else different rows that are distinct.
                match (from.row(row), unsafe { to.row(row) }, write) {
                    (&[repeated], to, Write::Set) => to.fill(repeated),
                    (&[repeated], to, Write::Add) => to.iter_mut().for_each(|to| *to += repeated),
                    (from, [total], Write::Set) => *total = sum_of(from, f64::from) as f32,
                    (from, [total], Write::Add) => *total += sum_of(from, f64::from) as f32,
                    (from, to, _) => write_row(isa, to, from, write),
                }
            });
        });
    }

    /// Copies the listed rows of `table`.
    pub fn gather(&self, table: Rows<'_>, listed: &[u32], to: RowsMut<'_>) {
        assert_eq!((listed.len(), table.width()), (to.rows.count(), to.rows.width()));
        self.share(to.shareable(traffic(&to.rows)), |part| {
            for row in part.of(listed.len()) {
                // SAFETY: threads take different rows, and only if they are distinct.
                unsafe { to.row(row) }.copy_from_slice(table.row(listed[row] as usize));
            }
        });
    }

    /// Adds each row of `from` to the listed row of `table`, in order.
    pub fn scatter_add(&self, from: Rows<'_>, listed: &[u32], table: &mut [f32]) {
        assert_eq!(listed.len(), from.count());
        let width = from.width();
        let _flush = FlushDenormals::new();
        with_isa!(self.isa, |isa| for (row, &entry) in listed.iter().enumerate() {
            write_row(isa, &mut table[entry as usize * width..][..width], from.row(row), Write::Add);
        });
    }

    /// Sets row `i` of `to` to the sum of the rows of `from` between `ends[i - 1]` and `ends[i]`.
    pub fn sum_segments(&self, from: Rows<'_>, ends: &[u32], to: RowsMut<'_>) {
        assert_eq!((ends.len(), from.width()), (to.rows.count(), to.rows.width()));
        self.share(to.shareable(traffic(&from)), |part| {
            // In f64, because a loss may add up millions of terms.
            let mut totals = [0.0f64; SUM_BLOCK];
            with_isa!(self.isa, |isa| for segment in part.of(ends.len()) {
                // SAFETY: threads take different rows, and only if they are distinct.
                for (block, to) in unsafe { to.row(segment) }.chunks_mut(SUM_BLOCK).enumerate() {
                    let totals = &mut totals[..to.len()];
                    totals.fill(0.0);
                    for row in crate::along_axis::segment(ends, segment) {
                        let from = &from.row(row)[block * SUM_BLOCK..];
                        totals.iter_mut().zip(from).for_each(|(total, &value)| *total += f64::from(value));
                    }
                    to.iter_mut().zip(totals).for_each(|(to, total)| *to = *total as f32);
                }
            });
        });
    }

    /// Transposes a stack of matrices, each `to.width()` rows of `from`.
    pub fn transpose(&self, from: Rows<'_>, to: RowsMut<'_>, write: Write) {
        let (height, width) = (to.rows.width(), from.width());
        assert_eq!(from.count() * width, to.rows.count() * height);
        let (matrices, strips) =
            (to.rows.count().checked_div(width).unwrap_or(0), width.div_ceil(TRANSPOSED_TILE));
        self.share(to.shareable(from.count() * width), |part| {
            let mut tile = [[0.0; TRANSPOSED_TILE]; TRANSPOSED_TILE];
            with_isa!(self.isa, |isa| for strip in part.of(matrices * strips) {
                let (matrix, first) = (strip / strips, strip % strips * TRANSPOSED_TILE);
                let columns = first..width.min(first + TRANSPOSED_TILE);
                for first in (0..height).step_by(TRANSPOSED_TILE) {
                    let rows = first..height.min(first + TRANSPOSED_TILE);
                    for (place, row) in (0..TRANSPOSED_TILE).zip(rows.clone()) {
                        let values = &from.row(matrix * height + row)[columns.clone()];
                        tile.iter_mut().zip(values).for_each(|(line, &value)| line[place] = value);
                    }
                    for (line, column) in tile.iter().zip(columns.clone()) {
                        // SAFETY: threads take different rows, and only if they are distinct.
                        let to = unsafe { to.row(matrix * width + column) };
                        write_row(isa, &mut to[rows.clone()], &line[..rows.len()], write);
                    }
                }
            });
        });
    }

    /// The sum of the squares, which cannot overflow.
    pub fn sum_of_squares(&self, values: &[f32]) -> f64 {
        let sums: Vec<_> = values.chunks(SQUARES_BLOCK).map(|block| (block, AtomicU64::new(0))).collect();
        self.share(values.len() / 4, |part| {
            for (block, sum) in &sums[part.of(sums.len())] {
                let own =
                    with_isa!(self.isa, |isa| sum_of(block, |value| f64::from(value) * f64::from(value)));
                sum.store(own.to_bits(), Relaxed);
            }
        });
        sums.into_iter().fold(0.0, |total, (_, sum)| total + f64::from_bits(sum.into_inner()))
    }
}

#[inline(always)]
pub(crate) fn sum_of(values: &[f32], term: impl Fn(f32) -> f64) -> f64 {
    let (blocks, rest) = values.as_chunks::<16>();
    let mut total = rest.iter().fold(0.0, |total, &value| total + term(value));
    if !blocks.is_empty() {
        let mut lanes = [0.0; 16];
        for block in blocks {
            lanes.iter_mut().zip(block).for_each(|(lane, &value)| *lane += term(value));
        }
        total += pairwise(lanes, |a, b| a + b);
    }
    total
}

/// Combines the lanes in four rounds, where a fold would be a chain of fifteen.
#[inline(always)]
pub(crate) fn pairwise<T: Copy>(mut lanes: [T; 16], combine: impl Fn(T, T) -> T) -> T {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[half + lane]);
        }
    }
    lanes[0]
}
