//! Tiles that turn quantised weights into floats as they load them.

use rten_simd::Simd;
use rten_simd::ops::{BitOps, IntOps, NumOps, ToFloat};

use super::OFFSET;
use super::product::{Kernel, MOST_ROWS, Tile, each_row};
use crate::buffer::LINE_FLOATS;
use crate::simd::{Vectors, enter};

/// For weights of which a word has `PER_WORD`.
#[derive(Clone, Copy)]
pub(super) struct Widened<I, const PER_WORD: usize>(pub I);

impl<I: Vectors, const PER_WORD: usize> Widened<I, PER_WORD> {
    /// The weight `at` of each word.
    #[inline(always)]
    fn widen(self, words: I::I32, at: usize, scales: I::F32) -> I::F32 {
        let ops = self.0.i32();
        if PER_WORD == 2 {
            let upper =
                if at == 0 { ops.shift_left::<16>(words) } else { ops.and(words, ops.splat(!0xffff)) };
            return upper.reinterpret_cast();
        }
        let words = ops.xor(words, ops.splat(i32::from_ne_bytes([OFFSET; 4])));
        let highest = match at {
            0 => ops.shift_left::<24>(words),
            1 => ops.shift_left::<16>(words),
            2 => ops.shift_left::<8>(words),
            _ => words,
        };
        self.0.f32().mul(ops.to_float(ops.shift_right::<24>(highest)), scales)
    }

    #[inline(always)]
    unsafe fn tile<const ROWS: usize, const VECTORS: usize>(self, tile: &Tile<'_>) {
        let (isa, ops, weights) = (self.0, self.0.f32(), tile.weights::<I, VECTORS>());
        let skipped = tile.factor.inputs.start % PER_WORD;
        let end = skipped + tile.factor.inputs.len();
        let (mut sums, mut left) = ([[ops.zero(); VECTORS]; ROWS], [std::ptr::null_mut(); ROWS]);
        each_row!(ROWS, |row| {
            left[row] = tile.pass.input.start(tile.rows.start + row).wrapping_sub(skipped);
            // SAFETY: the caller's contract.
            sums[row] = unsafe { tile.start(isa, row) };
            tile.ask_for_sums::<I, VECTORS>(row)
        });
        let scales = if PER_WORD == 4 { tile.scales(isa) } else { [ops.zero(); VECTORS] };
        macro_rules! step {
            ($line:expr, $at:expr) => {
                let mut right = [ops.zero(); VECTORS];
                for vector in 0..VECTORS {
                    // SAFETY: panels are whole, and the line is one of the factor's.
                    let words = unsafe { isa.i32().load_ptr(weights[vector].add($line * LINE_FLOATS)) };
                    right[vector] = self.widen(words, $at, scales[vector]);
                }
                for row in 0..ROWS {
                    // SAFETY: the input has a column for each of the factor's inputs.
                    let left = ops.splat(unsafe { *left[row].wrapping_add($line * PER_WORD + $at) });
                    for vector in 0..VECTORS {
                        sums[row][vector] = ops.mul_add(left, right[vector], sums[row][vector]);
                    }
                }
            };
        }
        let whole = skipped.div_ceil(PER_WORD)..end / PER_WORD;
        let head = skipped..end.min(whole.start * PER_WORD);
        for inner in head.clone() {
            step!(0, inner);
        }
        for line in whole.clone() {
            tile.look_ahead(line);
            step!(line, 0);
            step!(line, 1);
            if PER_WORD == 4 {
                step!(line, 2);
                step!(line, 3);
            }
        }
        for inner in head.end.max(whole.end * PER_WORD)..end {
            step!(whole.end, inner % PER_WORD);
        }
        // SAFETY: the caller's contract.
        each_row!(ROWS, |row| unsafe { tile.store(isa, row, sums[row]) });
    }
}

impl<I: Vectors, const PER_WORD: usize> Kernel for Widened<I, PER_WORD> {
    type Isa = I;
    /// Widening needs a few registers more than a product of floats does.
    const TILE: [usize; 2] =
        [if I::PANEL_VECTORS == 4 && PER_WORD == 2 { MOST_ROWS } else { 4 }, I::PANEL_VECTORS];

    #[inline(always)]
    unsafe fn multiply<const ROWS: usize, const VECTORS: usize>(self, tile: &Tile<'_>) {
        // SAFETY: the caller's contract.
        enter!(self.0, unsafe { self.tile::<ROWS, VECTORS>(tile) });
    }
}
