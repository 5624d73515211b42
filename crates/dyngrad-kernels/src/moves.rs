//! Kernels that copy, fill, add up and rearrange rows.

use crate::cpu::Cpu;
use crate::denormals::FlushDenormals;
use crate::rows::{Rows, RowsMut, Write, write_row};
use crate::simd::with_isa;

/// Columns summed at a time.
const SUM_BLOCK: usize = 256;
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
        self.share(to.shareable(traffic(&from).max(traffic(&to.rows))), |part| {
            with_isa!(self.isa, |isa| for row in part.of(from.count()) {
                // SAFETY: threads take different rows, and only if they are distinct.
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
                    for row in crate::lanes::segment(ends, segment) {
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
        with_isa!(self.isa, |isa| sum_of(values, |value| f64::from(value) * f64::from(value)))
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
        total += lanes.iter().sum::<f64>();
    }
    total
}
