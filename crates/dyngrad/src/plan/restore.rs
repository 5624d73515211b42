//! Computes values that are wanted and are not there: those that were released, and those that fusion absorbed.

use std::collections::{BTreeMap, BTreeSet};

use super::Planner;
use crate::tape::NodeId;

impl Planner<'_> {
    /// Computes whichever of `nodes` are missing, and what that needs. These then stay, so no batch runs more than
    /// twice. The nodes before `since` have been computed.
    pub(crate) fn restore(&mut self, nodes: impl IntoIterator<Item = NodeId>, since: NodeId) {
        let tape = self.tape;
        let mut unvisited: Vec<_> =
            nodes.into_iter().filter(|&node| self.values.is_missing(tape, node)).collect();
        if unvisited.is_empty() {
            return;
        }
        self.add_absorbed(&unvisited, since);
        let (values, mut missing) = (&*self.values, BTreeSet::new());
        while let Some(node) = unvisited.pop() {
            if let Some(batch) = values.batch_under(tape, node)
                && values.batches[batch].memory.is_none()
                && missing.insert(batch)
            {
                unvisited.extend(values.nodes(batch).iter().flat_map(|&node| tape.args(node)));
            }
        }
        for batch in missing {
            self.values.batches[batch].kept = true;
            self.values.restored.push(batch);
            self.compute(batch);
        }
    }

    /// Gives batches to the absorbed nodes under `wanted`, and to those that they read. Their roots stay fused.
    fn add_absorbed(&mut self, wanted: &[NodeId], since: NodeId) {
        let (tape, values) = (self.tape, &mut *self.values);
        // By node: the most such nodes on a path to it. Those of one height are independent.
        let mut heights = BTreeMap::new();
        let mut unvisited: Vec<_> = wanted.iter().map(|&node| tape[node].view.base).collect();
        values.wanted_later.extend(
            unvisited.iter().filter(|&&node| tape.is_absorbed(node)).filter_map(|&node| tape.signature(node)),
        );
        while let Some(node) = unvisited.pop() {
            if tape.is_absorbed(node)
                && values.batch_under(tape, node).is_none()
                && heights.insert(node, 0).is_none()
            {
                unvisited.extend(tape.args(node).iter().map(|&arg| tape[arg].view.base));
            }
        }
        let mut batches = BTreeMap::<_, Vec<NodeId>>::new();
        for node in heights.keys().copied().collect::<Vec<_>>() {
            let mut height = 0u32;
            for &arg in tape.args(node) {
                height = heights.get(&tape[arg].view.base).map_or(height, |below| height.max(below + 1));
                // The node's gradient may read what its root's does not.
                if let Some(batch) = values.batch_under(tape, arg).filter(|_| tape.differentiable) {
                    values.batches[batch].kept = true;
                }
            }
            heights.insert(node, height);
            batches.entry((height, tape.signature(node))).or_default().push(node);
        }
        batches.values().for_each(|nodes| values.add_batch(tape, nodes, since, true));
        values.size_batches(tape, heights.into_keys());
    }
}
