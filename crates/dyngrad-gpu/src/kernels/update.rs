//! What changes parameters: optimiser steps, the norms that clip them, and running averages.

use dyngrad_kernels::{Rule, Update};

use super::along_axis::Fold;
use super::{GROUP, Kernel};
use crate::gpu::{Gpu, Result};
use crate::memory::Array;
use crate::rows::GpuRows;

/// The most groups that share one sum of squares.
const MOST_GROUPS: u32 = 256;
/// Numbers above `2^LARGE_BITS` are divided by the square of that before they are squared, and summed apart.
const LARGE_BITS: i32 = 40;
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

/// Sums of squares that are read back together.
pub struct Squares {
    partial: Array,
    /// For each sum: where its groups end.
    ends: Vec<u32>,
}

impl Squares {
    /// Starts the next sum.
    pub fn add(&mut self, rows: GpuRows<'_>) {
        let (first, groups) =
            (self.ends.last().copied().unwrap_or(0), rows.len().div_ceil(16 * GROUP).min(MOST_GROUPS));
        self.ends.push(first + groups);
        let (to, threads) = (self.partial.rows(first + groups, 2).slice(first, groups), groups * GROUP);
        self.partial.gpu().call().launch(
            Kernel::Squares,
            threads.into(),
            &[rows.len(), rows.width, groups],
            &[rows, to],
        );
    }

    /// Waits for the sums, which cannot overflow.
    pub fn read(self) -> Result<Vec<f64>> {
        let count = self.ends.last().copied().unwrap_or(0);
        let mut pairs = vec![[0.0; 2]; count as usize];
        self.partial.gpu().read(self.partial.rows(count, 2), pairs.as_flattened_mut())?;
        let add = |total: f64, &[small, large]: &[f32; 2]| {
            total + f64::from(small) + f64::from(large) * 2f64.powi(4 * LARGE_BITS)
        };
        let sums = super::sums::segments(&self.ends);
        Ok(sums.map(|(start, end)| pairs[start as usize..end as usize].iter().fold(0.0, add)).collect())
    }
}

impl Gpu {
    /// Room for `count` sums of squares.
    pub fn squares(&self, count: usize) -> Result<Squares> {
        Ok(Squares { partial: self.allocate(count * 2 * MOST_GROUPS as usize)?, ends: Vec::new() })
    }

    /// Writes `old` after one step to `new`, which may be the same rows, and zeroes `gradient`.
    pub fn update(&self, update: Update, [old, new, gradient]: [GpuRows<'_>; 3], moments: &[GpuRows<'_>]) {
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
        let constants = [
            rate,
            gradient_scale,
            l2,
            weight_scale,
            step_scale,
            epsilon,
            first,
            1.0 - first,
            second,
            1.0 - second,
        ];
        let numbers = [&[old.len(), old.width], &constants.map(f32::to_bits)[..]].concat();
        self.call().launch(
            Kernel::Update(kind),
            old.len().into(),
            &numbers,
            &[&[old, new, gradient], moments].concat(),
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

    use super::{GROUP, Kind, LARGE_BITS};
    use crate::kernels::memory::{Memory, thread};
    use crate::kernels::teams::device::Team;

    /// Moves running average number `moment` towards `latest`, and returns it.
    #[cube]
    fn blend(memory: &Memory, moment: u32, row: u32, column: u32, latest: f32) -> f32 {
        let rows = memory.operand(3 + moment);
        let average = memory.constant(8 + 2 * moment) * memory.get(rows, row, column)
            + memory.constant(9 + 2 * moment) * latest;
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
                    memory.constant(8) * memory.get(memory.operand(3), row, column) - rate * gradient;
                memory.put(memory.operand(3), row, column, velocity);
                -velocity
            }
            Kind::Adagrad => {
                let squares = memory.get(memory.operand(3), row, column) + square;
                memory.put(memory.operand(3), row, column, squares);
                rate * gradient / (squares + epsilon).sqrt()
            }
            Kind::RmsProp => rate * gradient / (blend(memory, 0, row, column, square) + epsilon).sqrt(),
            Kind::Adadelta => {
                let of_steps = memory.get(memory.operand(4), row, column) + epsilon;
                let step = gradient * (of_steps / (blend(memory, 0, row, column, square) + epsilon)).sqrt();
                blend(memory, 1, row, column, step * step);
                rate * step
            }
            Kind::Adam => {
                rate * blend(memory, 0, row, column, gradient)
                    / (blend(memory, 1, row, column, square).sqrt() + epsilon)
            }
            Kind::Amsgrad => {
                let largest =
                    memory.get(memory.operand(5), row, column).max(blend(memory, 1, row, column, square));
                memory.put(memory.operand(5), row, column, largest);
                rate * blend(memory, 0, row, column, gradient) / (largest.sqrt() + epsilon)
            }
        }
    }

    #[cube]
    pub(in crate::kernels) fn update(memory: &Memory, #[comptime] kind: Kind) {
        let (element, width, gradients) = (thread(), memory.number(1), memory.operand(2));
        if element < memory.number(0) {
            let (row, column) = (element / width, element % width);
            let old = memory.get(memory.operand(0), row, column);
            let gradient = memory.get(gradients, row, column) * memory.constant(3) + memory.constant(4) * old;
            memory.put(gradients, row, column, 0.0);
            let new =
                memory.constant(5) * old - memory.constant(6) * step(memory, kind, row, column, gradient);
            memory.put(memory.operand(1), row, column, new);
        }
    }

    #[cube]
    pub(in crate::kernels) fn squares(memory: &Memory) {
        let (width, groups, from) = (memory.number(1), memory.number(2), memory.operand(0));
        let team = Team::new(groups, GROUP);
        let mut small = 0.0f32;
        let mut large = 0.0f32;
        for element in range_stepped(thread(), memory.number(0), groups * GROUP) {
            let size = memory.get(from, element / width, element % width).abs();
            // A compiler could regroup a product that shrank it, but not this.
            let shrunk = f32::reinterpret(u32::reinterpret(size) - comptime!((2 * LARGE_BITS as u32) << 23));
            let is_large =
                size > comptime!(2f32.powi(LARGE_BITS)) && crate::kernels::functions::is_finite(size);
            small += select(is_large, 0.0, size * size);
            large += select(is_large, shrunk * shrunk, 0.0);
        }
        let (all_small, all_large) = (team.sum(small), team.sum(large));
        if team.leads() {
            memory.put(memory.operand(1), team.job, 0, all_small);
            memory.put(memory.operand(1), team.job, 1, all_large);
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
