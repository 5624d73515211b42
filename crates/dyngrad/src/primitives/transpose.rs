//! Swaps the last two axes.

use super::pullback::Pullback;
use crate::base::error::{Result, fail};
use crate::base::shape::Shape;
use crate::plan::{Backward, Planner, Primitive, Region, Step, Target};
use crate::tape::operations::Transpose;
use crate::tape::{Group, NodeId, Tape};

impl Primitive for Transpose {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "transpose"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let from = planner.read_arguments(batch, 0, self.width);
        let to = Target::set(planner.results(batch, self.height));
        planner.push(Step::Transpose { from, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let Some(to) = backward.target(&Region::arguments(backward.tape, batch, 0), self.width) else {
            return;
        };
        let from = backward.incoming(batch, self.height);
        backward.push(Step::Transpose { from, to });
    }
}

pub(super) fn derive(pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
    let turned = transpose(pullback.tape, gradient)?;
    pullback.give(pullback.tape.args(node)[0], turned)
}

pub(crate) fn transpose(tape: &mut Tape, node: NodeId) -> Result<NodeId> {
    let mut shape = Shape::from_slice(tape.shape(node));
    let [.., rows, columns] = &mut shape[..] else {
        fail!(Shape, "the expression is {shape:?}; expected at least two axes");
    };
    let (height, width) = (*rows as u32, *columns as u32);
    std::mem::swap(rows, columns);
    let size = tape.size_like(node, &shape)?;
    tape.record(Transpose { height, width }, Group::Any, size, &[node], &[])
}
