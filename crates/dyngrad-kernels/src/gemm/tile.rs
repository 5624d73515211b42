//! The register tile: up to six rows times a few vectors of columns.

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};

use crate::buffer::LINE_FLOATS;
use crate::cpu::even_pieces;
use crate::rows::Rows;
use crate::simd::{Vectors, enter};

pub(super) const TILE_ROWS: usize = 6;
/// How far ahead, in floats, a tile asks for its weights. The processor does not look past the end of a page.
const WEIGHTS_AHEAD: usize = 1024;

/// Cuts rows into full tiles and at most two even ones, since a tile of one or two rows runs slowly.
#[inline(always)]
pub(super) fn row_tiles(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let rest = rows.start + rows.len().div_ceil(TILE_ROWS).saturating_sub(2) * TILE_ROWS;
    let full = (rows.start..rest).step_by(TILE_ROWS).map(|first| first..first + TILE_ROWS);
    full.chain(even_pieces(rest..rows.end, TILE_ROWS))
}

/// A stretch of the inner axis.
pub(super) struct Segment {
    /// Where each row of the tile starts.
    pub left: [*const f32; TILE_ROWS],
    /// Where the stretch starts in the panel of column 0.
    pub right: *const f32,
    pub panel_stride: usize,
    pub depth: usize,
}

/// A tile's rows across a range of columns that starts on a panel.
pub(super) struct Strip<'a> {
    segments: &'a [Segment],
    start: Option<[*mut f32; TILE_ROWS]>,
    output: [*mut f32; TILE_ROWS],
    rows: usize,
    columns: Range<usize>,
}

impl<'a> Strip<'a> {
    #[inline(always)]
    pub(super) fn new(
        segments: &'a [Segment],
        start: Option<Rows<'_>>,
        output: Rows<'_>,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> Self {
        let starts = |of: Rows<'_>| {
            let mut starts = [std::ptr::null_mut(); TILE_ROWS];
            starts.iter_mut().zip(rows.clone()).for_each(|(start, row)| *start = of.start(row));
            starts
        };
        Self { segments, start: start.map(starts), output: starts(output), rows: rows.len(), columns }
    }

    /// Computes the strip. Consecutive elements of a left row lie `STEP` floats apart.
    ///
    /// # Safety
    /// The segments must describe readable memory, with whole panels under every column, and the
    /// caller must have the strip's output to itself.
    #[inline(always)]
    pub(super) unsafe fn multiply<I: Vectors, const STEP: usize>(&self, isa: I) {
        macro_rules! rows {
            ($($count:literal)*) => {
                match self.rows {
                    // SAFETY: the caller's contract.
                    $($count => enter!(isa, unsafe { self.sweep::<I, $count, STEP>(isa) }),)*
                    _ => unreachable!("a tile has one to six rows"),
                }
            };
        }
        rows!(1 2 3 4 5 6);
    }

    #[inline(always)]
    unsafe fn sweep<I: Vectors, const ROWS: usize, const STEP: usize>(&self, isa: I) {
        let Range { start: mut column, end } = self.columns;
        macro_rules! tiles {
            ($vectors:literal) => {
                while (end - column).div_ceil(I::LANES) >= $vectors {
                    let width = (end - column).min($vectors * I::LANES);
                    // SAFETY: the caller's contract; the tile ends in the strip's last vector at most.
                    unsafe { self.tile::<I, ROWS, $vectors, STEP>(isa, column, width) };
                    column += width;
                }
            };
        }
        // Few rows take several panels at once, to keep eight multiply-adds in flight.
        if ROWS == 1 || (ROWS == 2 && I::PANEL_VECTORS == 4) {
            tiles!(8);
        }
        if ROWS <= 2 || I::PANEL_VECTORS == 4 {
            tiles!(4);
        }
        if I::PANEL_VECTORS == 4 {
            tiles!(3);
        }
        tiles!(2);
        tiles!(1);
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    unsafe fn tile<I: Vectors, const ROWS: usize, const VECTORS: usize, const STEP: usize>(
        &self,
        isa: I,
        column: usize,
        width: usize,
    ) {
        let ops = isa.f32();
        let ragged = width < VECTORS * I::LANES;
        let mut sums = [[ops.splat(0.0); VECTORS]; ROWS];
        // SAFETY: the caller's contract. Only the last vector can pass the end of a row, and it is
        // masked there; panels are padded to their full width.
        unsafe {
            if let Some(start) = &self.start {
                for row in 0..ROWS {
                    for vector in 0..VECTORS {
                        let from = start[row].add(column + vector * I::LANES);
                        sums[row][vector] = match ragged && vector + 1 == VECTORS {
                            true => ops.load_ptr_mask(from, ops.first_n_mask(width % I::LANES)),
                            false => ops.load_ptr(from),
                        };
                    }
                }
            }
            for row in 0..ROWS {
                // Asked for now, the output has arrived by the time that this tile and the next need it.
                for line in 0..(VECTORS * I::LANES).div_ceil(LINE_FLOATS) {
                    ops.prefetch(
                        self.output[row]
                            .wrapping_add(column + VECTORS * I::LANES + (line + 1) * LINE_FLOATS - 1),
                    );
                }
            }
            for segment in self.segments {
                let panel = segment.right.add(column / I::PANEL * segment.panel_stride);
                macro_rules! step {
                    ($inner:expr) => {
                        let mut right = [ops.splat(0.0); VECTORS];
                        for vector in 0..VECTORS {
                            let across = vector / I::PANEL_VECTORS * segment.panel_stride
                                + vector % I::PANEL_VECTORS * I::LANES;
                            right[vector] = ops.load_ptr(panel.add(across + $inner * I::PANEL));
                        }
                        // A wider panel would need several requests, and shorter tiles are limited by loads already.
                        if I::PANEL <= LINE_FLOATS && ROWS > 2 {
                            ops.prefetch(panel.wrapping_add($inner * I::PANEL + WEIGHTS_AHEAD));
                        }
                        for row in 0..ROWS {
                            let left = ops.splat(*segment.left[row].add($inner * STEP));
                            for vector in 0..VECTORS {
                                sums[row][vector] = ops.mul_add(left, right[vector], sums[row][vector]);
                            }
                        }
                    };
                }
                for pair in 0..segment.depth / 2 {
                    step!(2 * pair);
                    step!(2 * pair + 1);
                }
                if segment.depth % 2 == 1 {
                    step!(segment.depth - 1);
                }
            }
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    let to = self.output[row].add(column + vector * I::LANES);
                    match ragged && vector + 1 == VECTORS {
                        true => ops.store_ptr_mask(sums[row][vector], to, ops.first_n_mask(width % I::LANES)),
                        false => ops.store_ptr(sums[row][vector], to),
                    }
                }
            }
        }
    }
}
