//! Which parameters a loss depends on, where a fused node holds several results and the loss reads only some.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::LoweredTape;
use crate::tape::{Kind, NodeId};

const ALL: Range<u32> = 0..u32::MAX;

/// By slot. `nodes` are those that the last of them is made from, in order.
pub(super) fn reached_parameters(tape: &LoweredTape, nodes: &[NodeId]) -> Vec<bool> {
    let mut reached = vec![false; tape.parameters.len()];
    let mut needed = FxHashMap::<NodeId, SmallVec<[Range<u32>; 2]>>::default();
    needed.extend(nodes.last().map(|&loss| (loss, [ALL].into_iter().collect())));
    for &node in nodes.iter().rev() {
        let Some(columns) = needed.remove(&node) else { continue };
        let args = tape.differentiable_args(node);
        let mut need = |arg: usize, columns: Range<u32>| {
            let known = needed.entry(args[arg]).or_default();
            if !known.contains(&columns) {
                known.push(columns);
            }
        };
        let is_needed =
            |own: Range<u32>| columns.iter().any(|other| own.start < other.end && other.start < own.end);
        match tape[node].kind {
            Kind::Parameter(slot) | Kind::Table(slot) => reached[slot as usize] = true,
            Kind::Part(first) => need(0, first..first + tape[node].width),
            Kind::Computed(_)
                if !args.is_empty() && tape.primitive_of(&[node]).reads_by_part(&is_needed, &mut need) => {}
            _ => (0..args.len()).for_each(|arg| need(arg, ALL)),
        }
    }
    reached
}
