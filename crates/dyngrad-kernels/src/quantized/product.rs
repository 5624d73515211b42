//! Cuts a product with quantised weights into tiles. As with floats, a row's result does not depend on the other rows.

use std::array::from_fn;
use std::cell::RefCell;
use std::ops::Range;
use std::ptr::null_mut;

use rten_simd::ops::BitOps;

use super::integer::{self, Codes};
use super::widened::Widened;
use super::{Encoding, QuantizedFactor};
use crate::buffer::LINE_FLOATS;
use crate::cpu::{Cpu, Part, even_pieces};
use crate::gemm::Start;
use crate::rows::{Rows, RowsMut};
use crate::simd::{Vectors, prefetch, prefetch_near, with_isa};

pub(super) const MOST_ROWS: usize = 6;
/// The inputs in one pass over the weights. Those of a row share a scale, and their sums fit 32 bits.
const PASS_DEPTH: usize = 2048;
/// The rows that stay in the second-level cache while all the weights go past them.
const CACHED_ROWS: usize = 96;
/// The outputs whose weights stay there while those rows go past them.
const CACHED_OUTPUTS: usize = 128;
/// From this many rows each, threads share out rows. Below it they share out weights.
const ROWS_PER_THREAD: usize = 24;

thread_local! {
    static CODES: RefCell<Codes> = RefCell::default();
}

/// A way to multiply a few rows by a few vectors of outputs.
pub(super) trait Kernel: Copy {
    type Isa: Vectors;
    /// The rows and vectors of the largest tile that fits the registers.
    const TILE: [usize; 2];

    /// # Safety
    /// The tile must have `ROWS` rows, and end in its last vector. The caller must have its results to itself.
    unsafe fn multiply<const ROWS: usize, const VECTORS: usize>(self, tile: &Tile<'_>);
}

/// Some rows, times the weights for some of the outputs.
pub(super) struct Tile<'a> {
    pub factor: &'a QuantizedFactor<'a>,
    pub pass: &'a Pass<'a>,
    /// Within the pass.
    pub rows: Range<usize>,
    /// Within the factor.
    pub columns: Range<usize>,
    /// Where the rows start in what the products are added to, or null, and in the output.
    starts: [*mut f32; MOST_ROWS],
    outputs: [*mut f32; MOST_ROWS],
    /// Weights that later tiles need. A tile asks for two lines of them at each of its own.
    later: *const f32,
}

/// The rows that go past the weights together.
pub(super) struct Pass<'a> {
    pub input: Rows<'a>,
    pub codes: &'a Codes,
    start: Option<Rows<'a>>,
    output: Rows<'a>,
}

impl Tile<'_> {
    /// For each vector, its words in the first line that the factor has a part of.
    #[inline(always)]
    pub(super) fn weights<I: Vectors, const VECTORS: usize>(&self) -> [*const i32; VECTORS] {
        let QuantizedFactor { matrix, inputs, outputs } = self.factor;
        let first = matrix.place([inputs.start, outputs.start]).0;
        from_fn(|vector| {
            let column = self.columns.start + vector * I::LANES;
            let word = first + column / LINE_FLOATS * matrix.panel_len + column % LINE_FLOATS;
            matrix.words.as_ptr().wrapping_add(word).cast()
        })
    }

    #[inline(always)]
    pub(super) fn scales<I: Vectors, const VECTORS: usize>(&self, isa: I) -> [I::F32; VECTORS] {
        isa.f32().load_many(&self.factor.matrix.scales[self.factor.outputs.start + self.columns.start..])
    }

    #[inline(always)]
    pub(super) fn look_ahead(&self, line: usize) {
        prefetch(self.later.wrapping_add(2 * line * LINE_FLOATS));
        prefetch(self.later.wrapping_add((2 * line + 1) * LINE_FLOATS));
    }

    /// The lanes of the last vector, unless it is whole.
    #[inline(always)]
    fn ragged_end<I: Vectors>(&self, isa: I) -> Option<I::M32> {
        let lanes = self.columns.len() % I::LANES;
        if lanes == 0 { None } else { Some(isa.f32().first_n_mask(lanes)) }
    }

    /// What a row's products are added to.
    ///
    /// # Safety
    /// The tile must have that row, and end in its last vector.
    #[inline(always)]
    pub(super) unsafe fn start<I: Vectors, const VECTORS: usize>(
        &self,
        isa: I,
        row: usize,
    ) -> [I::F32; VECTORS] {
        let (ops, from) = (isa.f32(), self.starts[row]);
        let mut sums = [ops.zero(); VECTORS];
        if !from.is_null() {
            for (vector, sum) in sums.iter_mut().enumerate() {
                // SAFETY: the caller's contract, and the mask ends with the tile.
                *sum = unsafe {
                    let from = from.add(self.columns.start + vector * I::LANES);
                    match self.ragged_end(isa) {
                        Some(mask) if vector + 1 == VECTORS => ops.load_ptr_mask(from, mask),
                        _ => ops.load_ptr(from),
                    }
                };
            }
        }
        sums
    }

    /// # Safety
    /// The same, and the caller must have the tile's results to itself.
    #[inline(always)]
    pub(super) unsafe fn store<I: Vectors, const VECTORS: usize>(
        &self,
        isa: I,
        row: usize,
        sums: [I::F32; VECTORS],
    ) {
        let (to, ragged_end) = (self.outputs[row].wrapping_add(self.columns.start), self.ragged_end(isa));
        for (vector, sum) in sums.into_iter().enumerate() {
            // SAFETY: the caller's contract, and the mask ends with the tile.
            unsafe {
                match ragged_end {
                    Some(mask) if vector + 1 == VECTORS => {
                        isa.f32().store_ptr_mask(sum, to.add(vector * I::LANES), mask)
                    }
                    _ => isa.f32().store_ptr(sum, to.add(vector * I::LANES)),
                }
            }
        }
    }

    /// Asks for where a row's results will go.
    #[inline(always)]
    pub(super) fn ask_for_sums<I: Vectors, const VECTORS: usize>(&self, row: usize) {
        for column in (0..VECTORS * I::LANES).step_by(LINE_FLOATS) {
            prefetch_near(self.outputs[row].wrapping_add(self.columns.start + column));
        }
    }
}

/// Evaluates `$body` for each row below `$rows`. In a loop that the compiler did not unroll, the sums would leave the registers.
macro_rules! each_row {
    ($rows:expr, |$row:ident| $body:expr) => {
        each_row!($rows, $row, $body, 0 1 2 3 4 5)
    };
    ($rows:expr, $row:ident, $body:expr, $($at:literal)*) => {$(
        if $rows > $at {
            let $row = $at % $rows;
            $body;
        }
    )*};
}
pub(super) use each_row;

impl Pass<'_> {
    /// # Safety
    /// The caller must have these `columns` of the output to itself.
    pub(super) unsafe fn sweep<K: Kernel>(
        &self,
        kernel: K,
        factor: &QuantizedFactor<'_>,
        columns: Range<usize>,
    ) {
        let (matrix, lanes) = (factor.matrix, K::Isa::LANES);
        let lines = factor.inputs.len().div_ceil(matrix.layout.encoding.per_word());
        for first in columns.clone().step_by(CACHED_OUTPUTS) {
            let end = columns.end.min(first + CACHED_OUTPUTS);
            let next = matrix.place([0, (factor.outputs.start + end).next_multiple_of(LINE_FLOATS)]).0;
            let mut asked = 0;
            for rows in even_pieces(0..self.input.count(), K::TILE[0]) {
                let starts_in =
                    |all: &Rows<'_>| from_fn(|row| all.start((rows.start + row).min(rows.end - 1)));
                let (starts, outputs) =
                    (self.start.as_ref().map_or([null_mut(); MOST_ROWS], starts_in), starts_in(&self.output));
                // A single row takes more vectors, to keep the multipliers busy.
                let (widest, mut column) = (K::TILE[1] << usize::from(rows.len() == 1), first);
                while column < end {
                    let vectors = 1 << (end - column).div_ceil(lanes).min(widest).ilog2();
                    let columns = column..end.min(column + vectors * lanes);
                    let later = matrix.words.as_ptr().wrapping_add(next + asked);
                    // Once all of the next block has been asked for, the same lines are asked for again.
                    let end_of_next =
                        CACHED_OUTPUTS / LINE_FLOATS * matrix.panel_len - 2 * lines * LINE_FLOATS;
                    asked = end_of_next.min(asked + 2 * lines * LINE_FLOATS);
                    column = columns.end;
                    let tile =
                        Tile { factor, pass: self, rows: rows.clone(), columns, starts, outputs, later };
                    // SAFETY: the caller's contract, and these are the tile's sizes.
                    unsafe { multiply(kernel, &tile, vectors) };
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn multiply<K: Kernel>(kernel: K, tile: &Tile<'_>, vectors: usize) {
    macro_rules! sizes {
        ($($rows:literal x $vectors:literal)*) => {
            match (tile.rows.len(), vectors) {
                $(($rows, $vectors) => if const { $rows <= K::TILE[0] && $vectors <= K::TILE[1] << ($rows == 1) as u32 } {
                    // SAFETY: the caller's contract.
                    unsafe { kernel.multiply::<$rows, $vectors>(tile) }
                },)*
                _ => unreachable!("a tile fits the registers"),
            }
        };
    }
    sizes!(1 x 1 1 x 2 1 x 4 1 x 8 2 x 1 2 x 2 2 x 4 3 x 1 3 x 2 3 x 4 4 x 1 4 x 2 4 x 4 5 x 1 5 x 2 5 x 4 6 x 1 6 x 2 6 x 4);
}

impl Cpu {
    /// `output = start + input · factor`.
    ///
    /// For a matrix of 8 bits that is not a table, each row of the input is rounded to 8 bits too. Otherwise the result
    /// has the bits of a product with the expanded weights.
    pub fn quantized_product(
        &self,
        input: Rows<'_>,
        factor: &QuantizedFactor<'_>,
        start: Start<'_>,
        output: RowsMut<'_>,
    ) {
        let (count, depth, width) = (input.count(), factor.inputs.len(), factor.outputs.len());
        assert!(output.distinct && (input.width(), output.count(), output.width()) == (depth, count, width));
        let start = match start {
            Start::Zero => None,
            Start::Output => Some(output.rows),
            Start::Rows(rows) => Some(rows),
        };
        assert!(start.is_none_or(|start| (start.count(), start.width()) == (count, width)));
        let output = output.rows;
        self.share_once(count.max(2) * depth * width / 48, |part| {
            let (rows, panels) = match count >= ROWS_PER_THREAD * part.count {
                true => (part.of(count), Part::WHOLE.of(width.div_ceil(LINE_FLOATS))),
                false => (0..count, part.of(width.div_ceil(LINE_FLOATS))),
            };
            let columns = panels.start * LINE_FLOATS..width.min(panels.end * LINE_FLOATS);
            for rows in even_pieces(rows, CACHED_ROWS) {
                let (mut start, output) =
                    (start.map(|start| start.slice(rows.clone())), output.slice(rows.clone()));
                for span in even_pieces(0..depth, PASS_DEPTH) {
                    let inputs = factor.inputs.start + span.start..factor.inputs.start + span.end;
                    let factor = QuantizedFactor { inputs, ..factor.clone() };
                    let input = input.slice(rows.clone()).columns(span);
                    // SAFETY: no other thread has these rows and columns.
                    unsafe { self.quantized_pass(input, &factor, start, output, columns.clone()) };
                    start = Some(output);
                }
            }
        });
    }

    unsafe fn quantized_pass(
        &self,
        input: Rows<'_>,
        factor: &QuantizedFactor<'_>,
        start: Option<Rows<'_>>,
        output: Rows<'_>,
        columns: Range<usize>,
    ) {
        CODES.with_borrow_mut(|codes| {
            let layout = factor.matrix.layout;
            let is_integer = layout.encoding == Encoding::Int8 && !layout.by_rows;
            if is_integer {
                with_isa!(self.isa, |isa| codes.round(input, factor.inputs.start));
            }
            let pass = Pass { input, codes, start, output };
            // SAFETY: the caller's contract.
            unsafe {
                match layout.encoding {
                    _ if is_integer => integer::sweep(self.isa, &pass, factor, columns),
                    Encoding::Int8 => {
                        with_isa!(self.isa, |isa| pass.sweep(Widened::<_, 4>(isa), factor, columns))
                    }
                    Encoding::Bfloat16 => {
                        with_isa!(self.isa, |isa| pass.sweep(Widened::<_, 2>(isa), factor, columns))
                    }
                }
            }
        });
    }
}
