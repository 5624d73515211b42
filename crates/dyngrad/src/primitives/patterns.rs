//! Steps that move the rows of one large node by a pattern. Smaller nodes list their rows, and so share a step.

use dyngrad_kernels::{Pattern, Write};

use crate::base::error::Result;
use crate::base::shape::rows_around;
use crate::plan::{Backward, Planner, Region, Step, Target};
use crate::tape::{NodeId, Tape};

/// From this many rows, listing them costs more than a step of their own.
pub(crate) const MANY_ROWS: u32 = 1024;

/// Cuts a batch so that each large node is alone, and its rows stay evenly spaced.
#[inline]
pub(super) fn apart<'a>(tape: &'a Tape, batch: &'a [NodeId]) -> impl Iterator<Item = &'a [NodeId]> {
    batch.chunk_by(|&a, &b| tape[a].rows.max(tape[b].rows) < MANY_ROWS)
}

/// Writes the rows of `node` that `pattern` pairs with those of `arg`.
pub(super) fn forward(planner: &mut Planner<'_>, arg: NodeId, node: NodeId, pattern: Pattern) {
    let width = planner.tape[node].width;
    let from = planner.read(&[Region::whole(planner.tape, arg)], width);
    let to = Target::set(planner.results(&[node], width));
    planner.push(Step::Rearrange { pattern: Box::new(pattern), from, to });
}

/// Adds the rows of the gradient of `node` to those of `arg` that `pattern` pairs them with.
pub(super) fn backward(backward: &mut Backward<'_>, arg: NodeId, node: NodeId, pattern: Pattern) {
    let width = backward.tape[arg].width;
    let Some(mut to) = backward.target(&[Region::whole(backward.tape, arg)], width) else { return };
    if to.write == Write::Set {
        let is_distinct = pattern.has_distinct_targets();
        if !is_distinct || pattern.count() < to.rows.count as usize {
            backward.planner.push(Step::Fill { to: to.rows, value: 0.0 });
        }
        to.write = if is_distinct { Write::Set } else { Write::Add };
    }
    let from = backward.incoming(&[node], width);
    backward.push(Step::Rearrange { pattern: Box::new(pattern), from, to });
}

/// Whether work along `axis` of `node` should see all the later axes as one. Its rows then follow one another, and
/// need no listing; but nodes batch only if those axes agree.
pub(super) fn is_better_merged(tape: &Tape, node: NodeId, axis: usize) -> bool {
    let shape = tape.shape(node);
    tape[node].rows >= MANY_ROWS && axis + 2 < shape.len() && rows_around(shape, axis).1 > 1
}

/// `node`, with all the axes after `axis` as one.
pub(super) fn merged(tape: &mut Tape, node: NodeId, axis: usize) -> Result<NodeId> {
    let (kept, later) = tape.shape(node).split_at(axis + 1);
    let shape = [kept, &[later.iter().product()]].concat();
    tape.reshape(node, &shape)
}
