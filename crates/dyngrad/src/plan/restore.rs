//! Computes values that are wanted and are not there.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Address, Batches, Planner};
use crate::tape::NodeId;

impl Planner<'_> {
    /// Computes whichever of `nodes` have been released, and what that needs. These then stay, so no batch runs more than
    /// twice.
    pub(crate) fn restore(&mut self, nodes: impl IntoIterator<Item = NodeId>) {
        let (tape, values, mut missing) = (self.tape, &*self.values, BTreeSet::new());
        if !values.any_released {
            return;
        }
        let mut unvisited: Vec<_> = nodes.into_iter().filter(|&node| values.is_missing(tape, node)).collect();
        while let Some(node) = unvisited.pop() {
            if let Some(batch) = values.batch_under(tape, node)
                && values.batches[batch].memory.is_none()
                && missing.insert(batch)
            {
                unvisited.extend(values.batches[batch].nodes.clone().flat_map(|node| tape.args(node)));
            }
        }
        for batch in missing {
            self.values.batches[batch].kept = true;
            self.values.restored.push(batch);
            self.compute(batch, |_| true);
        }
    }

    /// Gives values to `nodes`, which repeat earlier ones, as far as their gradients read them. One whose `twin` still
    /// has its value shares that, and the others are computed.
    pub(crate) fn share(
        &mut self,
        nodes: Range<NodeId>,
        batches: &Batches,
        twin: impl Fn(NodeId) -> Option<NodeId>,
    ) {
        let (tape, values) = (self.tape, &mut *self.values);
        values.place(nodes.clone().map(|_| Address::NOWHERE));
        let mut is_lacking = vec![false; nodes.len()];
        let at = |node: NodeId| (tape[node].view.base - nodes.start) as usize;
        for node in nodes.clone().rev().filter(|&node| !tape[node].is_view()) {
            let needs = tape.signature(node).map(|signature| tape.primitives.needs(signature));
            is_lacking[at(node)] |= needs.is_some_and(|needs| needs.result);
            twin(node).into_iter().for_each(|twin| values.indices.share(node, twin));
            if let Some(twin) = twin(node).filter(|&twin| !values.is_missing(tape, twin)) {
                values.addresses[node as usize] = values.addresses[twin as usize];
                values
                    .batch_under(tape, twin)
                    .into_iter()
                    .for_each(|batch| values.batches[batch].kept = true);
                is_lacking[at(node)] = false;
            }
            if is_lacking[at(node)] || needs.is_some_and(|needs| needs.args) {
                tape.args(node).iter().for_each(|&arg| is_lacking[at(arg)] = true);
            }
        }
        let first = values.batches.len();
        values.add_batches(tape, batches);
        for batch in first..self.values.batches.len() {
            self.values.batches[batch].kept = true;
            self.compute(batch, |node| is_lacking[at(node)]);
        }
    }
}
