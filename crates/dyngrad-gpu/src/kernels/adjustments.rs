//! The mask, the bias and the dropout of attention, on a block of scores.

use dyngrad_kernels::{Adjustments, Pairs, ScoreLine, Write};

use super::Kernel;
use crate::gpu::{Gpu, Limits};
use crate::rows::GpuRows;

/// A row's words are its number of keys and those that it sees, and then a group for each of these. A group starts
/// with 0 if the row has no such thing.
pub(super) const LINE_WORDS: u32 = 15;
/// 1, the first key's page and word, and the step to the next.
const MASK: u32 = 2;
/// The same, for the bias or its gradient. The gradient starts with [`ADDS`] if it does.
const BIAS: u32 = 6;
/// 1, the seed's page and word, and the two words of the sequence of draws.
const DROPOUT: u32 = 10;
const ADDS: u32 = 2;

const SCORES: u32 = 0;
const WEIGHTS: u32 = 1;
const PASS_BACK: u32 = 2;

#[derive(Clone, Copy)]
pub(super) enum Adjust<'a> {
    /// Adds the bias, and hides keys.
    Scores,
    /// Applies dropout, and zeroes the hidden keys, which are NaN in a row that sees none.
    Weights,
    /// Writes the block, times a factor, as the gradient of the bias.
    PassBack { to: &'a [Option<GpuRows<'a>>], factor: f32 },
}

pub(super) struct ScoreRow<'a> {
    pub adjustments: &'a Adjustments,
    pub line: ScoreLine,
    pub keys: u32,
    /// Those that are not later than the query.
    pub visible: u32,
}

impl ScoreRow<'_> {
    /// The numbers for one query's keys are always evenly spaced.
    fn group(&self, pairs: &Pairs, rows: &GpuRows<'_>, limits: Limits) -> [u32; 4] {
        let Some(last) = self.keys.checked_sub(1) else { return [0; 4] };
        let [first, second, end] = [0, last.min(1), last].map(|key| {
            let [row, column] = pairs.place(self.line, key as usize);
            rows.start(row as u32) + column as u64
        });
        assert_eq!(first + u64::from(last) * (second - first), end);
        let [page, word] = limits.split(first);
        [if rows.write == Write::Add { ADDS } else { 1 }, page, word, (second - first) as u32]
    }

    fn words(
        &self,
        what: Adjust<'_>,
        arrays: &[GpuRows<'_>],
        limits: Limits,
    ) -> impl Iterator<Item = u32> + use<> {
        let Adjustments { mask, bias, bias_gradient, seed } = *self.adjustments;
        let read = |pairs: Option<Pairs>| pairs.map(|pairs| self.group(&pairs, &arrays[pairs.array], limits));
        let bias = match what {
            Adjust::PassBack { to, .. } => {
                bias_gradient.and_then(|it| Some(self.group(&it, &to[it.array]?, limits)))
            }
            _ => read(bias),
        };
        let dropout = seed.map(|(array, segment)| {
            let [low, high] = self.line.draws(segment).words();
            let [page, word] = limits.split(arrays[array].start(0));
            [1, page, word, low, high]
        });
        let groups = [read(mask), bias].into_iter().flat_map(Option::unwrap_or_default);
        [self.keys, self.visible].into_iter().chain(groups).chain(dropout.unwrap_or_default())
    }
}

impl Gpu {
    /// `rows` describe those of the `block`.
    pub(super) fn adjust<'a>(
        &self,
        what: Adjust<'_>,
        rows: impl Iterator<Item = ScoreRow<'a>>,
        arrays: &[GpuRows<'_>],
        rate: f32,
        block: GpuRows<'_>,
    ) {
        let (mode, factor) = match what {
            Adjust::Scores => (SCORES, 1.0),
            Adjust::Weights => (WEIGHTS, 1.0 / (1.0 - rate)),
            Adjust::PassBack { factor, .. } => (PASS_BACK, factor),
        };
        let mut call = self.call();
        let list = call.list(rows.flat_map(|row| row.words(what, arrays, self.limits())));
        let numbers =
            [block.len(), block.width, list, mode, factor.to_bits(), rate.to_bits(), ScoreLine::SEED_SPREAD];
        call.launch(Kernel::Adjust, block.len().into(), &numbers, &[block]);
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::{ADDS, BIAS, DROPOUT, LINE_WORDS, MASK, PASS_BACK, SCORES};
    use crate::kernels::draws::device::uniform;
    use crate::kernels::functions::{is_zero, minus_infinity};
    use crate::kernels::memory::{Address, Memory, thread};

    #[cube]
    fn address(memory: &Memory, group: u32, key: u32) -> Address {
        Address { page: memory.word(group + 1), word: memory.word(group + 2) + key * memory.word(group + 3) }
    }

    #[cube]
    fn pass_back(memory: &Memory, line: u32, key: u32, slope: f32) {
        if key < memory.word(line) && memory.word(line + BIAS) != 0 {
            let to = address(memory, line + BIAS, key);
            let mut total = slope;
            if memory.word(line + BIAS) == ADDS {
                total += f32::reinterpret(memory.load(to));
            }
            memory.store(to, u32::reinterpret(total));
        }
    }

    #[cube]
    fn adjusted(memory: &Memory, line: u32, key: u32, value: f32) -> f32 {
        let is_score = memory.number(3) == SCORES;
        let mut is_seen = key < memory.word(line + 1);
        let mut result = value;
        if is_seen && memory.word(line + MASK) != 0 {
            is_seen = !is_zero(f32::reinterpret(memory.load(address(memory, line + MASK, key))));
        }
        if is_seen && memory.word(line + BIAS) != 0 {
            let bias = memory.load(address(memory, line + BIAS, key));
            is_seen = bias != u32::reinterpret(minus_infinity());
            result = select(is_score, value + f32::reinterpret(bias), value);
        }
        if !is_score && memory.word(line + DROPOUT) != 0 {
            let first = memory.load(address(memory, line + DROPOUT, 0)) * memory.number(6);
            let is_dropped = uniform(memory, line + DROPOUT + 2, first + key) < memory.constant(5);
            result *= select(is_dropped, 0.0, memory.constant(4));
        }
        select(is_seen, result, select(is_score, minus_infinity(), 0.0))
    }

    #[cube]
    pub(in crate::kernels) fn adjust(memory: &Memory) {
        let (element, width, block) = (thread(), memory.number(1), memory.operand(0));
        if element < memory.number(0) {
            let (row, key) = (element / width, element % width);
            let (line, value) = (memory.number(2) + row * LINE_WORDS, memory.get(block, row, key));
            if memory.number(3) == PASS_BACK {
                pass_back(memory, line, key, value * memory.constant(4));
            } else {
                memory.put(block, row, key, adjusted(memory, line, key, value));
            }
        }
    }
}
