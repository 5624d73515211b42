//! Functions of a whole line: a row, or a column of a segment of rows.

use dyngrad_kernels::{AxisFunction, Transposed};

use super::Kernel;
use super::sums::longest;
use crate::gpu::{Gpu, Result};
use crate::rows::GpuRows;

/// For functions in which a thread walks a whole line.
const LONGEST_WALK: u32 = 1 << 13;

/// What a team makes of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    Sum,
    /// 1 if all elements are finite, and else 0.
    IsFinite,
    Peak,
    /// The first index of the largest element.
    Largest,
    Smallest,
}

/// Both inputs, and the output.
#[derive(Clone, Copy)]
struct Lines<'a> {
    operands: [GpuRows<'a>; 3],
    ends: Option<[&'a [u32]; 3]>,
}

impl Lines<'_> {
    fn longest(&self) -> [u32; 3] {
        self.ends.map_or(self.operands.map(|rows| rows.width), |ends| ends.map(longest))
    }

    fn launch(&self, gpu: &Gpu, kernel: Kernel, threads_each: u32) {
        let ([a, b, to], mut call) = (self.operands, gpu.call());
        let count = self.ends.map_or(to.count, |ends| ends[2].len() as u32 * to.width);
        let ends = self.ends.map_or([0; 3], |ends| ends.map(|ends| call.list(ends.iter().copied())));
        let widths = [a.width, b.width, to.width];
        let height = match kernel {
            Kernel::AlongAxis(AxisFunction::Product(_)) => {
                Transposed::extents(widths.map(|len| len as usize))[0]
            }
            _ => 0,
        };
        let numbers = [ends, widths, [count, threads_each, height as u32]].concat();
        call.launch(kernel, u64::from(count) * u64::from(threads_each), &numbers, &self.operands);
    }

    fn fold(&self, gpu: &Gpu, fold: Fold) -> Result {
        gpu.team_for(self.longest()[0]).map(|team| self.launch(gpu, Kernel::Fold(fold, team), team))
    }
}

impl Gpu {
    /// As `Cpu::along_axis`. Returns false, and does nothing, if there is no kernel for such lines.
    pub fn along_axis(
        &self,
        function: AxisFunction,
        [a, b]: [GpuRows<'_>; 2],
        ends: Option<[&[u32]; 3]>,
        to: GpuRows<'_>,
    ) -> Result<bool> {
        use AxisFunction::*;
        let lines = Lines { operands: [a, b, to], ends };
        let [read, _, written] = lines.longest();
        let threads_each = match function {
            _ if written == 0 => return Ok(true),
            Peak => return lines.fold(self, Fold::Peak).map(|()| true),
            Largest if written == 1 => return lines.fold(self, Fold::Largest).map(|()| true),
            Smallest if written == 1 => return lines.fold(self, Fold::Smallest).map(|()| true),
            _ if ends.is_none() && self.measure_rows(function, lines.operands)? => return Ok(true),
            Gather | Product(_) => written,
            _ if read > LONGEST_WALK => return Ok(false),
            Largest | Smallest => read,
            Scatter | Convolve | Correlate => written,
            Cumsum | ReverseCumsum => 1,
            _ => return Ok(false),
        };
        // Every line gets the threads of the longest.
        let count = ends.map_or(u64::from(to.count), |ends| ends[2].len() as u64 * u64::from(to.width));
        let fits = count * u64::from(threads_each) <= i32::MAX as u64;
        if fits {
            lines.launch(self, Kernel::AlongAxis(function), threads_each);
        }
        Ok(fits)
    }

    pub(super) fn fold_rows(&self, fold: Fold, from: GpuRows<'_>, to: GpuRows<'_>) -> Result {
        Lines { operands: [from, from, to], ends: None }.fold(self, fold)
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::{AxisFunction, Fold, Transposed};
    use crate::kernels::functions::{SIGN, is_finite, is_nan, is_zero, minus_infinity, nan};
    use crate::kernels::memory::{Memory, Operand, thread};
    use crate::kernels::teams::device::Team;

    #[derive(CubeType)]
    struct Line {
        rows: Operand,
        row: u32,
        column: u32,
        len: u32,
        /// 1 if it runs down a column, and 0 if along a row.
        down: u32,
    }

    #[cube]
    impl Line {
        fn new(memory: &Memory, operand: u32, line: u32) -> Line {
            let (ends, columns) = (memory.number(operand), memory.number(5));
            let mut row = line;
            let mut column = 0u32;
            let mut len = memory.number(3 + operand);
            if ends != 0 {
                row = memory.segment_start(ends, line / columns);
                column = line % columns;
                len = memory.word(ends + line / columns) - row;
            }
            Line { rows: memory.operand(operand), row, column, len, down: ends.min(1) }
        }

        fn get(&self, memory: &Memory, at: u32) -> f32 {
            memory.get(self.rows, self.row + at * self.down, self.column + at * (1 - self.down))
        }

        fn put(&self, memory: &Memory, at: u32, value: f32) {
            memory.put(self.rows, self.row + at * self.down, self.column + at * (1 - self.down), value);
        }

        /// A word that orders elements as they are ranked, with NaN first. It is never 0.
        fn key(&self, memory: &Memory, at: u32, #[comptime] is_smallest: bool) -> u32 {
            let value = self.get(memory, at);
            let bits =
                select(is_zero(value), 0, u32::reinterpret(value) ^ comptime!(u32::from(is_smallest) * SIGN));
            select(
                is_nan(value),
                comptime!(u32::MAX),
                select(bits >= SIGN, bits ^ comptime!(u32::MAX), bits | SIGN),
            )
        }
    }

    #[cube]
    pub(in crate::kernels) fn fold(memory: &Memory, #[comptime] fold: Fold, #[comptime] size: u32) {
        let team = Team::new(memory.number(6), size);
        let (from, to) = (Line::new(memory, 0, team.job), Line::new(memory, 2, team.job));
        let mut result = 0.0f32;
        if comptime!(fold == Fold::Peak) {
            let mut highest = minus_infinity();
            for at in range_stepped(team.member, from.len, size) {
                let value = from.get(memory, at);
                highest = select(!is_nan(value) && value > highest, value, highest);
            }
            let peak = team.highest(highest);
            result = select(is_finite(peak), peak, 0.0);
        } else if comptime!(matches!(fold, Fold::Sum | Fold::IsFinite)) {
            for at in range_stepped(team.member, from.len, size) {
                let value = from.get(memory, at);
                result +=
                    if comptime!(fold == Fold::Sum) { value } else { select(is_finite(value), 0.0, 1.0) };
            }
            result = team.sum(result);
            if comptime!(fold == Fold::IsFinite) {
                result = select(result == 0.0, 1.0, 0.0);
            }
        } else {
            let mut best = 0u32;
            let mut best_at = 0u32;
            for at in range_stepped(team.member, from.len, size) {
                let key = from.key(memory, at, comptime!(fold == Fold::Smallest));
                best_at = select(key > best, at, best_at);
                best = best.max(key);
            }
            let from_end = select(best == team.highest_word(best), from.len - best_at, 0);
            result = f32::reinterpret(from.len - team.highest_word(from_end));
        }
        if team.leads() && to.len > 0 {
            to.put(memory, 0, result);
        }
    }

    #[cube]
    pub(in crate::kernels) fn along_axis(memory: &Memory, #[comptime] function: AxisFunction) {
        let (line, at) = (thread() / memory.number(7), thread() % memory.number(7));
        if line < memory.number(6) {
            let (a, to) = (Line::new(memory, 0, line), Line::new(memory, 2, line));
            if comptime!(matches!(function, AxisFunction::Largest | AxisFunction::Smallest)) {
                rank(memory, &a, &to, at, comptime!(function == AxisFunction::Smallest));
            } else if comptime!(function.arity() == 1) {
                let mut total = 0.0f32;
                for step in 0..a.len {
                    let place =
                        if comptime!(function == AxisFunction::Cumsum) { step } else { a.len - 1 - step };
                    total += a.get(memory, place);
                    to.put(memory, place, total);
                }
            } else if at < to.len {
                to.put(memory, at, element(memory, function, &a, &Line::new(memory, 1, line), at));
            }
        }
    }

    /// Counts the elements that come before the one `at`, and writes its index in that place.
    #[cube]
    fn rank(memory: &Memory, from: &Line, to: &Line, at: u32, #[comptime] is_smallest: bool) {
        if at < from.len {
            let own = from.key(memory, at, is_smallest);
            let mut place = 0u32;
            for other in 0..from.len {
                let key = from.key(memory, other, is_smallest);
                place += select(key > own || (key == own && other < at), 1u32, 0u32);
            }
            if place < to.len {
                to.put(memory, place, f32::reinterpret(at));
            }
        }
    }

    #[cube]
    fn element(memory: &Memory, #[comptime] function: AxisFunction, a: &Line, b: &Line, at: u32) -> f32 {
        let mut result = 0.0f32;
        if comptime!(function == AxisFunction::Gather) {
            let index = u32::reinterpret(b.get(memory, at));
            result = nan();
            if index < a.len {
                result = a.get(memory, index);
            }
        } else if comptime!(matches!(function, AxisFunction::Product(_))) {
            let height = memory.number(8);
            let (depth, width) = (a.len / height, memory.number(5) / height);
            let (row, column) = (at / width, at % width);
            for inner in 0..depth {
                let left = if comptime!(function == AxisFunction::Product(Transposed::First)) {
                    inner * height + row
                } else {
                    row * depth + inner
                };
                let right = if comptime!(function == AxisFunction::Product(Transposed::Second)) {
                    column * depth + inner
                } else {
                    inner * width + column
                };
                result += a.get(memory, left) * b.get(memory, right);
            }
        } else {
            for other in 0..a.len {
                let value = a.get(memory, other);
                if comptime!(function == AxisFunction::Scatter) {
                    result += select(u32::reinterpret(b.get(memory, other)) == at, value, 0.0);
                } else if comptime!(function == AxisFunction::Convolve) {
                    result += value * b.get(memory, (at + b.len - other) % b.len);
                } else {
                    result += value * b.get(memory, (at + other) % b.len);
                }
            }
        }
        result
    }
}
