//! Random arrays, which depend on no other node.

use dyngrad_kernels::{Distribution, Draw};

use crate::base::error::Result;
use crate::plan::{Backward, Planner, Primitive, RowSet, Span, Step};
use crate::tape::operations::Random;
use crate::tape::{Group, NodeId, Size, Tape, shift_ordinal};

// The codes of the distributions.
pub(crate) const MASK: u32 = 0;
pub(crate) const UNIFORM: u32 = 1;
pub(crate) const NORMAL: u32 = 2;

impl Primitive for Random {
    fn name(&self, tape: &Tape, node: NodeId) -> &'static str {
        ["dropout_mask", "random_uniform", "random_normal"][tape.attributes(node)[2] as usize]
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let tape = planner.tape;
        let draws = batch.iter().map(|&node| {
            let attributes = tape.attributes(node);
            let distribution = match attributes[2] {
                MASK => Distribution::DropoutMask { rate: f32::from_bits(attributes[3]) },
                UNIFORM => Distribution::Uniform,
                _ => Distribution::Normal,
            };
            Draw { key: tape.random.key(tape.origin(node), attributes), len: tape[node].len(), distribution }
        });
        let draws = Span::of(&mut planner.plan.draws, draws);
        let len = batch.iter().map(|&node| tape[node].len()).sum();
        planner.push(Step::Draw { draws, to: RowSet::contiguous(planner.first_result(batch), 1, len) });
    }

    fn backward(&self, _: &mut Backward<'_>, _: &[NodeId]) {}
}

pub(crate) fn draw(tape: &mut Tape, size: Size, code: u32, rate: f32) -> Result<NodeId> {
    let mut attributes = [0, 0, code, rate.to_bits()];
    shift_ordinal(&mut attributes, tape.random.next_ordinal);
    tape.random.next_ordinal += 1;
    tape.record(Random, Group::Any, size, &[], &attributes)
}
