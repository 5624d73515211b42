//! Softmax along rows, its relatives, and their gradients. A team takes a row.

use dyngrad_kernels::Softmax;

use super::Kernel;
use crate::gpu::{Gpu, Result};
use crate::rows::GpuRows;

impl Gpu {
    /// As `Cpu::softmax`. The output may be the scores themselves.
    pub fn softmax(&self, kind: Softmax, scores: GpuRows<'_>, labels: &[u32], to: GpuRows<'_>) -> Result {
        self.along_rows(|team| Kernel::Softmax(kind, team), labels, [scores, to, GpuRows::NONE])
    }

    /// As `Cpu::softmax_gradient`.
    pub fn softmax_gradient(
        &self,
        kind: Softmax,
        scores: GpuRows<'_>,
        labels: &[u32],
        gradient: GpuRows<'_>,
        to: GpuRows<'_>,
    ) -> Result {
        self.along_rows(|team| Kernel::SoftmaxGradient(kind, team), labels, [scores, to, gradient])
    }

    fn along_rows(
        &self,
        kernel: impl Fn(u32) -> Kernel,
        labels: &[u32],
        operands: [GpuRows<'_>; 3],
    ) -> Result {
        let [GpuRows { count, width, .. }, ..] = operands;
        let (team, mut call) = (self.team_for(width)?, self.call());
        let numbers = [count, width, call.list(labels.iter().copied())];
        call.launch(kernel(team), u64::from(count) * u64::from(team), &numbers, &operands);
        Ok(())
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::Softmax;
    use crate::kernels::functions::{exp, is_finite, is_nan, is_zero, ln, minus_infinity};
    use crate::kernels::memory::Memory;
    use crate::kernels::teams::device::Team;

    /// A shift that prevents overflow, and `Σ exp(scores - shift)`.
    #[cube]
    fn normaliser(memory: &Memory, team: &Team, #[comptime] size: u32) -> (f32, f32) {
        let (width, scores) = (memory.number(1), memory.operand(0));
        let mut highest = minus_infinity();
        let mut total = 0.0f32;
        for column in range_stepped(team.member, width, size) {
            let score = memory.get(scores, team.job, column);
            highest = select(!is_nan(score) && score > highest, score, highest);
        }
        let peak = team.highest(highest);
        let shift = select(is_finite(peak), peak, 0.0);
        for column in range_stepped(team.member, width, size) {
            total += exp(memory.get(scores, team.job, column) - shift);
        }
        (shift, team.sum(total))
    }

    #[cube]
    pub(in crate::kernels) fn softmax(memory: &Memory, #[comptime] kind: Softmax, #[comptime] size: u32) {
        let team = Team::new(memory.number(0), size);
        let (row, scores, to) = (team.job, memory.operand(0), memory.operand(1));
        let (shift, total) = normaliser(memory, &team, size);
        let log_total = ln(total);
        if comptime!(kind.result_width(2) == 2) {
            for column in range_stepped(team.member, select(team.is_spare, 0, memory.number(1)), size) {
                let shifted = memory.get(scores, row, column) - shift;
                if comptime!(kind == Softmax::Probabilities) {
                    memory.put(to, row, column, exp(shifted) / total);
                } else {
                    memory.put(to, row, column, shifted - log_total);
                }
            }
        } else if team.leads() {
            let mut excess = shift;
            if comptime!(kind == Softmax::CrossEntropy) {
                excess -= memory.get(scores, row, memory.word(memory.number(2) + row));
            }
            memory.put(to, row, 0, excess + log_total);
        }
    }

    #[cube]
    pub(in crate::kernels) fn gradient(memory: &Memory, #[comptime] kind: Softmax, #[comptime] size: u32) {
        let team = Team::new(memory.number(0), size);
        let (row, width, scores, slopes) = (team.job, memory.number(1), memory.operand(0), memory.operand(2));
        let (shift, total) = normaliser(memory, &team, size);
        // What all columns of the row share, and whether any slope is not zero.
        let mut common = 0.0f32;
        let mut is_heard = 0u32;
        if comptime!(kind.result_width(2) == 2) {
            for column in range_stepped(team.member, width, size) {
                let mut term = memory.get(slopes, row, column);
                is_heard |= select(is_zero(term), 0u32, 1u32);
                if comptime!(kind == Softmax::Probabilities) {
                    term *= exp(memory.get(scores, row, column) - shift) / total;
                }
                common += term;
            }
            common = team.sum(common);
            is_heard = team.highest_word(is_heard);
        } else {
            common = memory.get(slopes, row, 0);
            is_heard = select(is_zero(common), 0u32, 1u32);
        }
        for column in range_stepped(team.member, select(team.is_spare, 0, width), size) {
            let chance = exp(memory.get(scores, row, column) - shift) / total;
            let slope = match kind {
                Softmax::Probabilities => chance * (memory.get(slopes, row, column) - common),
                Softmax::LogProbabilities => memory.get(slopes, row, column) - chance * common,
                Softmax::LogSumExp => chance * common,
                Softmax::CrossEntropy => {
                    chance * common - select(column == memory.word(memory.number(2) + row), common, 0.0)
                }
            };
            // A row that is all -inf, or that the loss ignores, passes nothing back.
            memory.put(memory.operand(1), row, column, select(is_zero(total) || is_heard == 0, 0.0, slope));
        }
    }
}
