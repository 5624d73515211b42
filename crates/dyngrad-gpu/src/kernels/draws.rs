//! Random draws, from the CPU's counter-based generator.

use dyngrad_kernels::{Distribution, Draw};

use super::Kernel;
use crate::gpu::Gpu;
use crate::rows::GpuRows;

/// A draw's words are its first element, its key, its distribution, and a mask's rate and value.
const DRAW_WORDS: u32 = 6;
const MASK: u32 = 0;
const UNIFORM: u32 = 1;
const NORMAL: u32 = 2;

impl Gpu {
    /// Fills the single row `to` with the draws, one after another.
    pub fn draw(&self, draws: &[Draw], to: GpuRows<'_>) {
        let (mut call, mut end) = (self.call(), 0);
        let list = call.list(draws.iter().flat_map(|&Draw { key, len, distribution }| {
            let (kind, rate) = match distribution {
                Distribution::DropoutMask { rate } => (MASK, rate),
                Distribution::Uniform => (UNIFORM, 0.0),
                Distribution::Normal => (NORMAL, 0.0),
            };
            end += len;
            let [low, high] = key.words();
            let words: [u32; DRAW_WORDS as usize] =
                [end - len, low, high, kind, rate.to_bits(), (1.0 / (1.0 - rate)).to_bits()];
            words
        }));
        assert_eq!((to.count, to.width), (1, end));
        call.launch(Kernel::Draw, end.into(), &[end, list, draws.len() as u32], &[to]);
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use std::f32::consts::TAU;

    use cubecl::prelude::*;

    use super::{DRAW_WORDS, MASK, NORMAL};
    use crate::kernels::functions::{ln, sine};
    use crate::kernels::memory::{Memory, thread};

    #[cube]
    fn scramble(bits: u32) -> u32 {
        let once = (bits ^ (bits >> 16)) * 0x85eb_ca6bu32;
        let twice = (once ^ (once >> 13)) * 0xc2b2_ae35u32;
        twice ^ (twice >> 16)
    }

    #[cube]
    pub(in crate::kernels) fn uniform(memory: &Memory, draw: u32, element: u32) -> f32 {
        let bits = scramble(scramble(element + memory.word(draw + 1)) ^ memory.word(draw + 2));
        (bits >> 8) as f32 * comptime!(0.5f32.powi(24))
    }

    #[cube]
    pub(in crate::kernels) fn draw(memory: &Memory) {
        let (column, list) = (thread(), memory.number(1));
        if column < memory.number(0) {
            // The last draw that starts at or before this column.
            let mut low = 0u32;
            let mut high = memory.number(2);
            while high - low > 1 {
                let middle = (low + high) / 2;
                if memory.word(list + middle * DRAW_WORDS) <= column {
                    low = middle;
                } else {
                    high = middle;
                }
            }
            let draw = list + low * DRAW_WORDS;
            let (element, kind) = (column - memory.word(draw), memory.word(draw + 3));
            let mut value = uniform(memory, draw, element);
            if kind == MASK {
                value = select(
                    value < f32::reinterpret(memory.word(draw + 4)),
                    0.0,
                    f32::reinterpret(memory.word(draw + 5)),
                );
            } else if kind == NORMAL {
                let radius = (-2.0 * ln(1.0 - uniform(memory, draw, 2 * element))).sqrt();
                value = radius * sine(TAU * uniform(memory, draw, 2 * element + 1), 1);
            }
            memory.put(memory.operand(0), 0, column, value);
        }
    }
}
