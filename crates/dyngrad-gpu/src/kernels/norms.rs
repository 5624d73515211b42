//! Normalised rows, their lengths, and the gradients of both. A team takes a row.

use dyngrad_kernels::AxisFunction;

use super::Kernel;
use crate::gpu::{Gpu, Result};
use crate::rows::GpuRows;

/// What a team makes of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Measure {
    Normalize,
    NormalizeGradient,
    Length,
    LengthGradient,
}

impl Gpu {
    /// The operands are both inputs and the output. Returns false, and does nothing, if `function` is not one of these.
    pub(super) fn measure_rows(&self, function: AxisFunction, operands: [GpuRows<'_>; 3]) -> Result<bool> {
        let (measure, norm) = match function {
            AxisFunction::Normalize(norm) => (Measure::Normalize, Some(norm)),
            AxisFunction::NormalizeGradient(norm) => (Measure::NormalizeGradient, Some(norm)),
            AxisFunction::Length => (Measure::Length, None),
            AxisFunction::LengthGradient => (Measure::LengthGradient, None),
            _ => return Ok(false),
        };
        let GpuRows { count, width, .. } = operands[0];
        let (team, each) = (self.team_for(width)?, (width as f32).recip());
        let centring = if norm.is_some_and(|norm| norm.is_centred) { each } else { 0.0 };
        let weight = if norm.is_some_and(|norm| norm.is_mean) { each } else { 1.0 };
        let numbers =
            [count, width, centring.to_bits(), weight.to_bits(), norm.map_or(0, |norm| norm.epsilon)];
        self.call().launch(
            Kernel::Measure(measure, team),
            u64::from(count) * u64::from(team),
            &numbers,
            &operands,
        );
        Ok(true)
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::Measure;
    use crate::kernels::functions::is_zero;
    use crate::kernels::memory::Memory;
    use crate::kernels::teams::device::Team;

    /// The mean of the team's row of an operand if the rows are centred, and else zero.
    #[cube]
    fn centre_of(memory: &Memory, team: &Team, operand: u32, #[comptime] size: u32) -> f32 {
        let centring = memory.number(2);
        let mut total = 0.0f32;
        for column in range_stepped(team.member, select(centring == 0, 0, memory.number(1)), size) {
            total += memory.get(memory.operand(operand), team.job, column);
        }
        team.sum(total) * f32::reinterpret(centring)
    }

    #[cube]
    pub(in crate::kernels) fn measure(memory: &Memory, #[comptime] measure: Measure, #[comptime] size: u32) {
        let team = Team::new(memory.number(0), size);
        let (row, width, weight) = (team.job, memory.number(1), f32::reinterpret(memory.number(3)));
        let (from, gradient, to) = (memory.operand(0), memory.operand(1), memory.operand(2));
        let centre = centre_of(memory, &team, 0, size);
        let mut squares = 0.0f32;
        let mut along = 0.0f32;
        let mut slopes = 0.0f32;
        for column in range_stepped(team.member, width, size) {
            let value = memory.get(from, row, column) - centre;
            squares += value * value;
            if comptime!(measure == Measure::NormalizeGradient) {
                let slope = memory.get(gradient, row, column);
                along += value * slope;
                slopes += select(is_zero(slope), 0.0, 1.0);
            }
        }
        let length = (team.sum(squares) * weight + f32::reinterpret(memory.number(4))).sqrt();
        let written = select(team.is_spare, 0, width);
        if comptime!(measure == Measure::Length) {
            if team.leads() {
                memory.put(to, row, 0, length);
            }
        } else if comptime!(measure == Measure::NormalizeGradient) {
            let shared = centre_of(memory, &team, 1, size);
            let stretch = team.sum(along) * weight / length / length;
            let is_silent = team.sum(slopes) == 0.0;
            for column in range_stepped(team.member, written, size) {
                let value = memory.get(from, row, column) - centre;
                let share = (memory.get(gradient, row, column) - shared - value * stretch) / length;
                memory.put(to, row, column, select(is_silent, 0.0, share));
            }
        } else {
            for column in range_stepped(team.member, written, size) {
                let mut result = (memory.get(from, row, column) - centre) / length;
                if comptime!(measure == Measure::LengthGradient) {
                    let slope = memory.get(gradient, row, 0);
                    result = select(is_zero(slope) || is_zero(length), 0.0, result * slope);
                }
                memory.put(to, row, column, result);
            }
        }
    }
}
