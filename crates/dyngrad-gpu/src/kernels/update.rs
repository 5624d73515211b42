//! What changes parameters: optimiser steps and running averages.

use dyngrad_kernels::{Rule, Update};

use super::Kernel;
use super::along_axis::Fold;
use crate::gpu::{Gpu, Result};
use crate::rows::GpuRows;

const TRACKED_AT_ONCE: u32 = 1 << 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Sgd,
    Momentum,
    Adagrad,
    RmsProp,
    Adadelta,
    Adam,
    Amsgrad,
}

impl Gpu {
    /// Writes `old` after one step to `new`, which may be the same rows, and zeroes `gradient`.
    ///
    /// A `verdict` is a [factor](crate::Verdict::factor) for the gradient, and one for `old` if that is to take no step.
    pub fn update(
        &self,
        update: Update,
        [old, new, gradient]: [GpuRows<'_>; 3],
        moments: &[GpuRows<'_>],
        verdict: Option<(GpuRows<'_>, f32)>,
    ) {
        let Update { rule, rate, gradient_scale, l2, weight_scale, step_scale } = update;
        assert_eq!(moments.len(), rule.moments());
        let (kind, [first, second, epsilon]) = match rule {
            Rule::Sgd => (Kind::Sgd, [0.0; 3]),
            Rule::Momentum { decay } => (Kind::Momentum, [decay, 0.0, 0.0]),
            Rule::Adagrad { epsilon } => (Kind::Adagrad, [0.0, 0.0, epsilon]),
            Rule::RmsProp { decay, epsilon } => (Kind::RmsProp, [decay, 0.0, epsilon]),
            Rule::Adadelta { decay, epsilon } => (Kind::Adadelta, [decay, decay, epsilon]),
            Rule::Adam { beta1, beta2, epsilon } => (Kind::Adam, [beta1, beta2, epsilon]),
            Rule::Amsgrad { beta1, beta2, epsilon } => (Kind::Amsgrad, [beta1, beta2, epsilon]),
        };
        let (factor, kept) = verdict.unwrap_or((GpuRows::NONE, 1.0));
        let constants = [rate, gradient_scale, l2, weight_scale, step_scale, epsilon, first, second, kept];
        let numbers = [&[old.len(), old.width], &constants.map(f32::to_bits)[..]].concat();
        self.call().launch(
            Kernel::Update(kind),
            old.len().into(),
            &numbers,
            &[&[old, new, gradient, factor], moments].concat(),
        );
    }

    /// Moves the row `average` a `share` of the way to each finite row in turn.
    pub fn track(&self, rows: GpuRows<'_>, share: f32, average: GpuRows<'_>) -> Result {
        let (_held, are_finite) = self.scratch(rows.count, 1)?;
        self.fold_rows(Fold::IsFinite, rows, are_finite)?;
        for first in (0..rows.count).step_by(TRACKED_AT_ONCE as usize) {
            let numbers = [rows.width, first, rows.count.min(first + TRACKED_AT_ONCE), share.to_bits()];
            self.call().launch(Kernel::Track, rows.width.into(), &numbers, &[rows, are_finite, average]);
        }
        Ok(())
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::Kind;
    use crate::kernels::memory::{Memory, thread};

    /// The first of the operands that hold running values.
    const MOMENTS: u32 = 4;

    /// Moves running average number `moment` towards `latest`, and returns it.
    #[cube]
    fn blend(memory: &Memory, moment: u32, row: u32, column: u32, latest: f32) -> f32 {
        let (rows, decay) = (memory.operand(MOMENTS + moment), memory.constant(8 + moment));
        let average = decay * memory.get(rows, row, column) + (1.0 - decay) * latest;
        memory.put(rows, row, column, average);
        average
    }

    /// The step for a `gradient`, before weight decay.
    #[cube]
    fn step(memory: &Memory, #[comptime] kind: Kind, row: u32, column: u32, gradient: f32) -> f32 {
        let (rate, epsilon, square) = (memory.constant(2), memory.constant(7), gradient * gradient);
        match kind {
            Kind::Sgd => rate * gradient,
            Kind::Momentum => {
                let velocity =
                    memory.constant(8) * memory.get(memory.operand(MOMENTS), row, column) - rate * gradient;
                memory.put(memory.operand(MOMENTS), row, column, velocity);
                -velocity
            }
            Kind::Adagrad => {
                let squares = memory.get(memory.operand(MOMENTS), row, column) + square;
                memory.put(memory.operand(MOMENTS), row, column, squares);
                rate * gradient / (squares + epsilon).sqrt()
            }
            Kind::RmsProp => rate * gradient / (blend(memory, 0, row, column, square) + epsilon).sqrt(),
            Kind::Adadelta => {
                let of_steps = memory.get(memory.operand(MOMENTS + 1), row, column) + epsilon;
                let step = gradient * (of_steps / (blend(memory, 0, row, column, square) + epsilon)).sqrt();
                blend(memory, 1, row, column, step * step);
                rate * step
            }
            Kind::Adam => {
                rate * blend(memory, 0, row, column, gradient)
                    / (blend(memory, 1, row, column, square).sqrt() + epsilon)
            }
            Kind::Amsgrad => {
                let largest = memory
                    .get(memory.operand(MOMENTS + 2), row, column)
                    .max(blend(memory, 1, row, column, square));
                memory.put(memory.operand(MOMENTS + 2), row, column, largest);
                rate * blend(memory, 0, row, column, gradient) / (largest.sqrt() + epsilon)
            }
        }
    }

    #[cube]
    pub(in crate::kernels) fn update(memory: &Memory, #[comptime] kind: Kind) {
        let (element, width, gradients) = (thread(), memory.number(1), memory.operand(2));
        if element < memory.number(0) {
            let (row, column) = (element / width, element % width);
            let (old, verdict) = (memory.get(memory.operand(0), row, column), memory.operand(3));
            let mut factor = memory.constant(3);
            if memory.is_given(verdict) {
                factor = memory.get(verdict, 0, 0);
            }
            let mut new = memory.constant(10) * old;
            if factor >= 0.0 {
                let gradient = memory.get(gradients, row, column) * factor + memory.constant(4) * old;
                new =
                    memory.constant(5) * old - memory.constant(6) * step(memory, kind, row, column, gradient);
            }
            memory.put(gradients, row, column, 0.0);
            memory.put(memory.operand(1), row, column, new);
        }
    }

    #[cube]
    pub(in crate::kernels) fn track(memory: &Memory) {
        let (column, to) = (thread(), memory.operand(2));
        if column < memory.number(0) {
            let mut average = memory.get(to, 0, column);
            for row in memory.number(1)..memory.number(2) {
                if memory.get(memory.operand(1), row, 0) != 0.0 {
                    average += memory.constant(3) * (memory.get(memory.operand(0), row, column) - average);
                }
            }
            memory.put(to, 0, column, average);
        }
    }
}
