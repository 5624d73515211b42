//! Transposes matrices, a square at a time.

use std::ops::Range;

use crate::cpu::Cpu;
use crate::narrow::{NARROW, with_write};
use crate::rearrange::{Axis, Pattern};
use crate::rows::{Rows, RowsMut, Write, write_row};
use crate::simd::with_isa;

/// A square of this side is read, and then written, in whole cache lines.
const TILE: usize = 32;
/// A square of this side is transposed in registers.
const SIDE: usize = 4;

impl Cpu {
    /// Transposes a stack of matrices, each `to.width()` rows of `from`.
    pub fn transpose(&self, from: Rows<'_>, to: RowsMut<'_>, write: Write) {
        let (height, width) = (to.rows.width(), from.width());
        assert_eq!(from.count() * width, to.rows.count() * height);
        let matrices = to.rows.count().checked_div(width).unwrap_or(0);
        if height.min(width) < NARROW
            && from.count() * width >= TILE * TILE
            && let (Some(from), Some(rows)) = (from.regrouped(1), to.rows.regrouped(1))
        {
            let axes = vec![
                Axis::strided(matrices, [height * width; 2]),
                Axis::strided(width, [1, height]),
                Axis::strided(height, [width, 1]),
            ];
            let pattern = Pattern { first: [0, 0], axes };
            return self.rearrange(&pattern, from, RowsMut { rows, ..to }, write);
        }
        let strips = width.div_ceil(TILE);
        self.share(to.shareable(from.count() * width), |part| {
            let mut tile = [0.0; TILE * TILE];
            for strip in part.of(matrices * strips) {
                let (matrix, first) = (strip / strips, strip % strips * TILE);
                let (columns, end) = (first..width.min(first + TILE), (matrix + 1) * height);
                let lines = matrix * width + columns.start..matrix * width + columns.end;
                with_isa!(self.isa, |isa| for first in (0..height).step_by(TILE) {
                    let places = first..height.min(first + TILE);
                    let rows = matrix * height + places.start..matrix * height + places.end;
                    (rows.end..end.min(rows.end + TILE)).for_each(|row| from.prefetch(row, &columns));
                    transpose_into(from, rows, columns.clone(), &mut tile, TILE);
                    with_write!(
                        write,
                        |write| for (line, row) in tile.chunks_exact(TILE).zip(lines.clone()) {
                            // SAFETY: threads take different rows, and only if they are distinct.
                            write_row(
                                isa,
                                &mut unsafe { to.row(row) }[places.clone()],
                                &line[..places.len()],
                                write,
                            );
                            to.rows.prefetch(row, &(places.end..places.end + TILE));
                        }
                    );
                });
            }
        });
    }
}

/// Makes each of some `columns` of `matrix` the start of a line of `to`. The lines are `stride` floats apart.
#[inline(always)]
pub(crate) fn transpose_into(
    matrix: Rows<'_>,
    rows: Range<usize>,
    columns: Range<usize>,
    to: &mut [f32],
    stride: usize,
) {
    if rows.is_empty() || columns.is_empty() {
        return;
    }
    assert!(columns.end <= matrix.width() && (columns.len() - 1) * stride + rows.len() <= to.len());
    let (square_rows, square_columns) = (rows.len() / SIDE * SIDE, columns.len() / SIDE * SIDE);
    let (to, start) =
        (to.as_mut_ptr(), |place: usize| matrix.start(rows.start + place).wrapping_add(columns.start));
    // SAFETY: `start` checks the rows, and the assertion the columns and the last place in `to`.
    unsafe {
        for place in (0..square_rows).step_by(SIDE) {
            let starts = [start(place), start(place + 1), start(place + 2), start(place + 3)];
            for column in (0..square_columns).step_by(SIDE) {
                transpose_square(
                    starts.map(|start| start.add(column)),
                    to.add(column * stride + place),
                    stride,
                );
            }
        }
        for place in if square_columns == columns.len() { square_rows } else { 0 }..rows.len() {
            let from = start(place);
            for column in if place < square_rows { square_columns } else { 0 }..columns.len() {
                *to.add(column * stride + place) = *from.add(column);
            }
        }
    }
}

/// # Safety
/// [`SIDE`] floats must be readable at each start, and writable in as many lines from `to`.
#[inline(always)]
unsafe fn transpose_square(starts: [*mut f32; SIDE], to: *mut f32, stride: usize) {
    // SAFETY: the caller's contract. Every x86-64 processor has these instructions.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_TRANSPOSE4_PS, _mm_loadu_ps, _mm_storeu_ps};
        let [a, b, c, d] = starts;
        let (mut a, mut b, mut c, mut d) =
            (_mm_loadu_ps(a), _mm_loadu_ps(b), _mm_loadu_ps(c), _mm_loadu_ps(d));
        _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
        for (line, values) in [a, b, c, d].into_iter().enumerate() {
            _mm_storeu_ps(to.add(line * stride), values);
        }
    }
    // SAFETY: the caller's contract.
    #[cfg(not(target_arch = "x86_64"))]
    unsafe {
        let rows = starts.map(|start| *start.cast::<[f32; SIDE]>());
        for line in 0..SIDE {
            *to.add(line * stride).cast::<[f32; SIDE]>() = rows.map(|row| row[line]);
        }
    }
}
