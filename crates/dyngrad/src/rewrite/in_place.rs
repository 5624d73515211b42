//! Lets formulas and products read columns where they lie. The slices between then need no node, and neighbours
//! such as an LSTM's gates make one operand.

use super::trace::{Replacement, Trace};
use crate::base::error::Result;
use crate::base::lists::position_in;
use crate::tape::operations::Columns;
use crate::tape::{Kind, NodeId, Operation, Tape};

/// Points `sources`, which refer to `args`, past the slices that `may_skip`. They then refer to `new_args`.
pub(super) fn read_in_place<'a>(
    tape: &Tape,
    sources: impl Iterator<Item = &'a mut Columns>,
    args: &[NodeId],
    new_args: &mut Vec<NodeId>,
    may_skip: impl Fn(NodeId) -> bool,
) {
    for source in sources {
        let (node, column) = columns_under(tape, args[source.arg], &may_skip);
        *source = Columns { arg: position_in(new_args, node), first: source.first + column };
    }
}

/// The node that `node` is some columns of, past the slices that `may_skip`, and the first of those.
#[inline(always)]
pub(super) fn columns_under(
    tape: &Tape,
    mut node: NodeId,
    may_skip: impl Fn(NodeId) -> bool,
) -> (NodeId, u32) {
    let mut column = 0;
    while tape[node].view.base != node
        && let Some((behind, first)) = tape.columns_behind(node).filter(|_| may_skip(node))
    {
        (node, column) = (behind, column + first);
    }
    (node, column)
}

pub(super) fn skip_slices(trace: &Trace) -> Result<Trace> {
    let (tape, depends) = (&trace.tape, trace.dependence());
    // A slice that is a result keeps its readers, so that its gradient can be read. Shared ones may be weights.
    let may_skip = |view: NodeId| {
        tape[view].kind != Kind::Slice || (depends[view as usize].on_call && !trace.results.contains(&view))
    };
    let replacement = |node: NodeId| {
        let (mut operation, old, mut args) = (tape.operation(node)?.clone(), tape.args(node), Vec::new());
        match &mut operation {
            Operation::Fused(fused) => {
                read_in_place(
                    tape,
                    fused.inputs.iter_mut().map(|input| &mut input.source),
                    old,
                    &mut args,
                    may_skip,
                );
            }
            Operation::Products(products) => {
                read_in_place(
                    tape,
                    products.inputs.iter_mut().map(|input| &mut input.0),
                    old,
                    &mut args,
                    may_skip,
                );
                for sum in &mut products.sums {
                    sum.terms
                        .iter_mut()
                        .for_each(|term| term.weights = position_in(&mut args, old[term.weights]));
                    read_in_place(tape, sum.addends.iter_mut(), old, &mut args, may_skip);
                }
            }
            _ => return None,
        }
        Some(Replacement { results: vec![node], operation, args })
    };
    trace.rewritten(&Vec::from_iter((0..tape.len()).filter_map(replacement)))
}
