//! The register tile: up to six rows times a few vectors of columns.

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};

use crate::buffer::LINE_FLOATS;
use crate::cpu::even_pieces;
use crate::rows::Rows;
use crate::simd::{Vectors, enter, prefetch};

pub(super) const TILE_ROWS: usize = 6;
/// How far ahead, in floats, a tile asks for its weights. The processor does not look past the end of a page.
const WEIGHTS_AHEAD: usize = 1024;
/// Shorter tiles are limited by their loads already, so they ask for nothing ahead.
const FEWEST_LOOKING_AHEAD: usize = 3;
pub(super) const WANTED_FLOATS: usize = 8 * LINE_FLOATS;

/// Cuts rows into full tiles and at most two even ones, since a tile of one or two rows runs slowly.
#[inline(always)]
pub(super) fn row_tiles(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + Clone {
    let rest = rows.start + rows.len().div_ceil(TILE_ROWS).saturating_sub(2) * TILE_ROWS;
    let full = (rows.start..rest).step_by(TILE_ROWS).map(|first| first..first + TILE_ROWS);
    full.chain(even_pieces(rest..rows.end, TILE_ROWS))
}

/// A span of the inner axis.
pub(super) struct Segment {
    /// Where each row of the tile starts.
    pub left: [*const f32; TILE_ROWS],
    /// Where the span starts in the panel of column 0.
    pub right: *const f32,
    pub panel_stride: usize,
    pub depth: usize,
    /// Where the rows of the next strip start.
    pub later_left: [*const f32; TILE_ROWS],
    /// Weights that later strips need: where their first panel's part starts, and how many bytes of it are asked
    /// for at each step along the inner axis.
    pub later_right: (*const f32, usize),
}

/// Where the rows of a strip start in what its products are added to, and in its output.
#[derive(Clone, Copy)]
pub(super) struct Sums {
    start: Option<[*mut f32; TILE_ROWS]>,
    output: [*mut f32; TILE_ROWS],
    rows: usize,
}

impl Sums {
    #[inline(always)]
    pub(super) fn new(start: Option<Rows<'_>>, output: Rows<'_>, rows: Range<usize>) -> Self {
        Self {
            start: start.map(|start| starts(start, &rows)),
            output: starts(output, &rows),
            rows: rows.len(),
        }
    }
}

/// A tile with fewer rows repeats its last.
#[inline(always)]
pub(super) fn starts(of: Rows<'_>, rows: &Range<usize>) -> [*mut f32; TILE_ROWS] {
    // Written out, so that they stay in registers: copying an array that was just filled stalls.
    let at = |row: usize| of.start((rows.start + row).min(rows.end - 1));
    [at(0), at(1), at(2), at(3), at(4), at(5)]
}

/// A tile's rows across a range of columns that starts on a panel.
///
/// Its multiply-adds leave the memory idle, so among them it asks for what the next strips will read and write.
pub(super) struct Strip<'a> {
    pub segments: &'a [Segment],
    pub sums: &'a Sums,
    pub columns: Range<usize>,
    /// The sums of the next strip, and its first column.
    pub later: (&'a Sums, usize),
    /// Where other pieces of [`WANTED_FLOATS`] start that will be read soon.
    pub wanted: &'a [*const f32],
}

impl Strip<'_> {
    /// Computes the strip. Consecutive elements of a left row lie `STEP` floats apart.
    ///
    /// # Safety
    /// The segments must describe readable memory, with whole panels under every column, and the
    /// caller must have the strip's output to itself.
    #[inline(always)]
    pub(super) unsafe fn multiply<I: Vectors, const STEP: usize>(&self, isa: I) {
        macro_rules! rows {
            ($($count:literal)*) => {
                match self.sums.rows {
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
        let mut wanted = self.wanted.iter();
        macro_rules! tiles {
            ($vectors:literal) => {
                while (end - column).div_ceil(I::LANES) >= $vectors {
                    let width = (end - column).min($vectors * I::LANES);
                    // SAFETY: the caller's contract; the tile ends in the strip's last vector at most.
                    unsafe { self.tile::<I, ROWS, $vectors, STEP>(isa, column, width, &mut wanted) };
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

    /// Asks for the columns of the next strip that match `width` of this one's, from `column` on.
    #[inline(always)]
    fn ask_for_sums(&self, row: usize, column: usize, width: usize) {
        let (sums, first) = self.later;
        for rows in [sums.start.as_ref().unwrap_or(&sums.output), &sums.output] {
            for line in (0..width).step_by(LINE_FLOATS) {
                prefetch(rows[row].wrapping_add(first + (column - self.columns.start) + line));
            }
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    unsafe fn tile<I: Vectors, const ROWS: usize, const VECTORS: usize, const STEP: usize>(
        &self,
        isa: I,
        column: usize,
        width: usize,
        wanted: &mut std::slice::Iter<'_, *const f32>,
    ) {
        let ops = isa.f32();
        let ragged = width < VECTORS * I::LANES;
        let mut sums = [[ops.splat(0.0); VECTORS]; ROWS];
        // SAFETY: the caller's contract. Only the last vector can pass the end of a row, and it is
        // masked there; panels are padded to their full width.
        unsafe {
            if let Some(start) = &self.sums.start {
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
            let looks_ahead = ROWS >= FEWEST_LOOKING_AHEAD;
            let mut later_rows = 0..TILE_ROWS;
            for segment in self.segments {
                let panel = segment.right.add(column / I::PANEL * segment.panel_stride);
                let (left, (later_right, bytes_ahead)) = (segment.left, segment.later_right);
                let mut later_right =
                    later_right.wrapping_add((column - self.columns.start) / I::PANEL * segment.panel_stride);
                macro_rules! step {
                    ($inner:expr) => {
                        let mut right = [ops.splat(0.0); VECTORS];
                        for vector in 0..VECTORS {
                            let across = vector / I::PANEL_VECTORS * segment.panel_stride
                                + vector % I::PANEL_VECTORS * I::LANES;
                            right[vector] = ops.load_ptr(panel.add(across + $inner * I::PANEL));
                        }
                        // A wider panel would need several requests.
                        if I::PANEL <= LINE_FLOATS && looks_ahead {
                            ops.prefetch(panel.wrapping_add($inner * I::PANEL + WEIGHTS_AHEAD));
                        }
                        for row in 0..ROWS {
                            let left = ops.splat(*left[row].add($inner * STEP));
                            for vector in 0..VECTORS {
                                sums[row][vector] = ops.mul_add(left, right[vector], sums[row][vector]);
                            }
                        }
                    };
                }
                for inner in (0..segment.depth / 4).map(|group| 4 * group) {
                    if looks_ahead && inner % LINE_FLOATS == 0 {
                        if STEP == 1 && column == self.columns.start {
                            segment.later_left.iter().for_each(|row| prefetch(row.wrapping_add(inner)));
                        }
                        if STEP > 1
                            && let Some(piece) = wanted.next()
                        {
                            (0..WANTED_FLOATS)
                                .step_by(LINE_FLOATS)
                                .for_each(|at| prefetch(piece.wrapping_add(at)));
                        }
                        if let Some(row) = later_rows.next() {
                            self.ask_for_sums(row, column, VECTORS * I::LANES);
                        }
                    }
                    step!(inner);
                    step!(inner + 1);
                    if looks_ahead && STEP == 1 && I::PANEL > LINE_FLOATS {
                        prefetch(later_right.wrapping_byte_add(2 * bytes_ahead));
                    }
                    step!(inner + 2);
                    step!(inner + 3);
                    if looks_ahead && STEP == 1 {
                        later_right = later_right.wrapping_byte_add(4 * bytes_ahead);
                        prefetch(later_right);
                    }
                }
                for inner in segment.depth / 4 * 4..segment.depth {
                    step!(inner);
                }
            }
            if looks_ahead {
                later_rows.for_each(|row| self.ask_for_sums(row, column, VECTORS * I::LANES));
            }
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    let to = self.sums.output[row].add(column + vector * I::LANES);
                    match ragged && vector + 1 == VECTORS {
                        true => ops.store_ptr_mask(sums[row][vector], to, ops.first_n_mask(width % I::LANES)),
                        false => ops.store_ptr(sums[row][vector], to),
                    }
                }
            }
        }
    }
}
