//! A weight's gradient: the sum of the outer products of its inputs and their gradients.

use std::cell::RefCell;
use std::ops::Range;

use super::pack::{ROWS_AHEAD, pack_columns};
use super::tile::{Segment, Strip, TILE_ROWS};
use crate::cpu::{Cpu, Part, even_pieces};
use crate::rows::{Rows, RowsMut};
use crate::simd::{Vectors, with_isa};

/// Pairs of rows packed at a time.
const DEPTH: usize = 192;
/// Columns of the left and right factors packed at a time. The right block stays in the second-level cache.
const LEFT_COLUMNS: usize = 128 * TILE_ROWS;
const RIGHT_COLUMNS: usize = 256;
const ALIGNMENT: usize = 16;

thread_local! {
    static SCRATCH: RefCell<Vec<f32>> =
        RefCell::new(vec![0.0; DEPTH * (LEFT_COLUMNS + RIGHT_COLUMNS) + ALIGNMENT]);
}

impl Cpu {
    /// `output += leftᵀ · right`.
    pub fn add_outer_products(&self, left: Rows<'_>, right: Rows<'_>, output: RowsMut<'_>) {
        assert!(output.distinct);
        assert_eq!(left.count(), right.count());
        assert_eq!((output.rows.count(), output.rows.width()), (left.width(), right.width()));
        self.share(left.count().max(4) * left.width() * right.width() / 16, |part| {
            SCRATCH.with_borrow_mut(|scratch| {
                let aligned = scratch.as_ptr().align_offset(ALIGNMENT * size_of::<f32>()).min(ALIGNMENT);
                let scratch = &mut scratch[aligned..];
                with_isa!(self.isa, |isa| add_part(isa, left, right, output.rows, part, scratch));
            });
        });
    }
}

#[inline(always)]
fn add_part<I: Vectors>(
    isa: I,
    left: Rows<'_>,
    right: Rows<'_>,
    output: Rows<'_>,
    part: Part,
    scratch: &mut [f32],
) {
    let (packed_right, packed_left) = scratch.split_at_mut(DEPTH * RIGHT_COLUMNS);
    let (tiles, panels) = (left.width().div_ceil(TILE_ROWS), right.width().div_ceil(I::PANEL));
    // Every thread packs all of the factor that is not shared out, so that should be the narrow one.
    let (tiles, panels) = match right.width() >= left.width() && panels >= part.count {
        true => (0..tiles, part.of(panels)),
        false => (part.of(tiles), 0..panels),
    };
    for pairs in even_pieces(0..left.count(), DEPTH) {
        for tiles in even_pieces(tiles.clone(), LEFT_COLUMNS / TILE_ROWS) {
            let rows = tiles.start * TILE_ROWS..left.width().min(tiles.end * TILE_ROWS);
            pack_tiles(left.columns(rows.clone()), pairs.clone(), packed_left);
            for panels in even_pieces(panels.clone(), RIGHT_COLUMNS / I::PANEL) {
                let columns = panels.start * I::PANEL..right.width().min(panels.end * I::PANEL);
                pack_columns(isa, right.columns(columns.clone()), pairs.clone(), packed_right);
                let output = output.columns(columns);
                for (tile, first) in
                    packed_left.chunks(pairs.len() * TILE_ROWS).zip(rows.clone().step_by(TILE_ROWS))
                {
                    let segments = [Segment {
                        left: std::array::from_fn(|row| tile[row..].as_ptr()),
                        right: packed_right.as_ptr(),
                        panel_stride: pairs.len() * I::PANEL,
                        depth: pairs.len(),
                    }];
                    let rows = first..rows.end.min(first + TILE_ROWS);
                    let strip = Strip::new(&segments, Some(output), output, rows, 0..output.width());
                    // SAFETY: both factors were just packed to these sizes, and no other thread has
                    // these rows and columns.
                    unsafe { strip.multiply::<I, TILE_ROWS>(isa) };
                }
            }
        }
    }
}

/// Rearranges `rows` of `matrix` into tiles of six columns each.
#[inline(always)]
fn pack_tiles(matrix: Rows<'_>, rows: Range<usize>, tiles: &mut [f32]) {
    let depth = rows.len();
    for (inner, row) in rows.enumerate() {
        matrix.prefetch(row + ROWS_AHEAD, &(0..matrix.width()));
        let (pieces, rest) = matrix.row(row).as_chunks::<TILE_ROWS>();
        let lines = &mut tiles.as_chunks_mut::<TILE_ROWS>().0[inner..];
        lines.iter_mut().step_by(depth).zip(pieces).for_each(|(line, piece)| *line = *piece);
        if !rest.is_empty() {
            // A copy of unknown length would be a call.
            lines[pieces.len() * depth] = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0));
        }
    }
}
