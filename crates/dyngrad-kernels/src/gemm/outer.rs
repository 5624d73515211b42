//! A weight's gradient: the sum of the outer products of its inputs and their gradients.

use std::cell::RefCell;
use std::ops::Range;

use super::pack::{ROWS_AHEAD, pack_columns};
use super::thin;
use super::tile::{Segment, Strip, Sums, TILE_ROWS, WANTED_FLOATS};
use crate::cpu::{Cpu, Part, even_pieces};
use crate::rows::{Rows, RowsMut, Write};
use crate::simd::{Vectors, enter, with_isa};

/// Pairs of rows packed at a time.
const DEPTH: usize = 192;
/// Columns of the left and right factors packed at a time. The right block stays in the second-level cache.
const LEFT_COLUMNS: usize = 128 * TILE_ROWS;
const RIGHT_COLUMNS: usize = 256;
const ALIGNMENT: usize = 16;
/// Many pairs for a small result are summed in blocks of at least this many, whose sums must fit in so many floats.
const PAIRS_IN_BLOCK: usize = 1024;
const MOST_PARTIAL_FLOATS: usize = 1 << 19;
const FEWEST_BLOCKS: usize = 16;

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
        let (count, len) = (left.count(), left.width() * right.width());
        let (cycles, blocks) =
            (count.max(4) * len / 16, (count / PAIRS_IN_BLOCK).min(MOST_PARTIAL_FLOATS / len.max(1)));
        if blocks < FEWEST_BLOCKS {
            return self.share_once(cycles, |part| self.add_part(left, right, output.rows, part));
        }
        // Parts of a small result would each read most of the factors. The blocks are fixed, so threads do not change the rounding.
        let mut sums = vec![0.0; blocks * len];
        let sums = RowsMut::new(&mut sums, blocks * left.width(), right.width());
        let sum = |block: usize| sums.rows.slice(block * left.width()..(block + 1) * left.width());
        self.share(cycles, |part| {
            for index in part.of(blocks) {
                let pairs = Part { index, count: blocks }.of(count);
                self.add_part(left.slice(pairs.clone()), right.slice(pairs), sum(index), Part::WHOLE);
            }
        });
        (0..blocks).for_each(|block| self.copy(sum(block), RowsMut { ..output }, Write::Add));
    }

    fn add_part(&self, left: Rows<'_>, right: Rows<'_>, output: Rows<'_>, part: Part) {
        SCRATCH.with_borrow_mut(|scratch| {
            let aligned = scratch.as_ptr().align_offset(ALIGNMENT * size_of::<f32>()).min(ALIGNMENT);
            let scratch = &mut scratch[aligned..];
            with_isa!(self.isa, |isa| add_part(isa, left, right, output, part, scratch));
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
    if (1..=I::LANES).contains(&right.width()) {
        // SAFETY: no other thread has these rows.
        return enter!(isa, unsafe {
            thin::add_outer_products(isa, left, right, output, part.of(left.width()))
        });
    }
    let (packed_right, packed_left) = scratch.split_at_mut(DEPTH * RIGHT_COLUMNS);
    let [tiles, panels] = part.of_grid([left.width(), right.width()], [TILE_ROWS, I::PANEL]);
    let floats =
        |pieces: Range<usize>, size: usize, width: usize| pieces.start * size..width.min(pieces.end * size);
    let chunks = even_pieces(0..left.count(), DEPTH).flat_map(|pairs| {
        let panels = &panels;
        even_pieces(tiles.clone(), LEFT_COLUMNS / TILE_ROWS).flat_map(move |tiles| {
            let (pairs, rows) = (pairs.clone(), floats(tiles, TILE_ROWS, left.width()));
            even_pieces(panels.clone(), RIGHT_COLUMNS / I::PANEL).map(move |own| Chunk {
                pairs: pairs.clone(),
                rows: rows.clone(),
                has_new_left: own.start == panels.start,
                columns: floats(own, I::PANEL, right.width()),
            })
        })
    });
    let (mut chunks, mut wanted) = (chunks.peekable(), Vec::new());
    while let Some(Chunk { pairs, rows, columns, has_new_left }) = chunks.next() {
        if has_new_left {
            pack_tiles(left.columns(rows.clone()), pairs.clone(), packed_left);
        }
        pack_columns(isa, right.columns(columns.clone()), pairs.clone(), packed_right);
        wanted.clear();
        chunks.peek().into_iter().for_each(|next| next.list_pieces(left, right, &mut wanted));
        let (output, strips) = (output.columns(columns), rows.len().div_ceil(TILE_ROWS));
        let mut shares = wanted.chunks(wanted.len().div_ceil(strips).max(1));
        let sums_from =
            |first: usize| Sums::new(Some(output), output, first..rows.end.min(first + TILE_ROWS));
        let mut later = sums_from(rows.start);
        for (tile, first) in packed_left.chunks(pairs.len() * TILE_ROWS).zip(rows.clone().step_by(TILE_ROWS))
        {
            let segments = [Segment {
                left: std::array::from_fn(|row| tile[row..].as_ptr()),
                right: packed_right.as_ptr(),
                panel_stride: pairs.len() * I::PANEL,
                depth: pairs.len(),
                later_left: [std::ptr::null(); TILE_ROWS],
                later_right: (std::ptr::null(), 0),
            }];
            let sums = &std::mem::replace(&mut later, sums_from((first + TILE_ROWS).min(rows.end - 1)));
            let wanted = shares.next().unwrap_or_default();
            let strip =
                Strip { segments: &segments, sums, columns: 0..output.width(), later: (&later, 0), wanted };
            // SAFETY: both factors were just packed to these sizes, and no other thread has
            // these rows and columns.
            unsafe { strip.multiply::<I, TILE_ROWS>(isa) };
        }
    }
}

/// What is packed and multiplied at a time: some pairs of rows, for some rows and columns of the output.
struct Chunk {
    pairs: Range<usize>,
    rows: Range<usize>,
    columns: Range<usize>,
    /// Whether the chunk before had other pairs or rows.
    has_new_left: bool,
}

impl Chunk {
    /// Lists what packing the chunk will read.
    fn list_pieces(&self, left: Rows<'_>, right: Rows<'_>, pieces: &mut Vec<*const f32>) {
        for (factor, columns) in
            [(left, &self.rows), (right, &self.columns)].into_iter().skip(usize::from(!self.has_new_left))
        {
            for start in self.pairs.clone().map(|pair| factor.start(pair).cast_const()) {
                pieces
                    .extend(columns.clone().step_by(WANTED_FLOATS).map(|column| start.wrapping_add(column)));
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
