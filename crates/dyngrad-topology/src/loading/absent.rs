//! Draws a node that another has no link with. It takes two tries at most, however many links that one has.

use crate::Topology;
use crate::parts::TARGETS;
use crate::sampling::draws::Draws;

pub(super) struct Absent {
    /// The nodes of the type that stays, and of the one that is drawn.
    nodes: [Topology; 2],
    is_one_type: bool,
    /// Where each node that stays has its row of `known`, and then where the last one ends.
    offsets: Vec<usize>,
    /// The nodes that it has links with, in ascending order.
    known: Vec<u32>,
}

impl Absent {
    pub(super) fn new<'a>(
        nodes: [&Topology; 2],
        is_one_type: bool,
        lists: impl Iterator<Item = [&'a [u32]; 2]> + Clone,
    ) -> Self {
        let mut known = Vec::with_capacity(lists.clone().map(|[kept, _]| kept.len()).sum());
        for [kept, others] in lists {
            known.extend(
                kept.iter().zip(others).map(|(&kept, &other)| u64::from(kept) << 32 | u64::from(other)),
            );
        }
        if nodes[0].graph_count() != 1 {
            known.retain(|&link| member(nodes[0], (link >> 32) as u32) == member(nodes[1], link as u32));
        }
        known.sort_unstable();
        known.dedup();
        let mut offsets = vec![0; nodes[0].node_count() + 1];
        known.iter().for_each(|&link| offsets[(link >> 32) as usize + 1] += 1);
        (1..offsets.len()).for_each(|node| offsets[node] += offsets[node - 1]);
        let known = known.iter().map(|&link| link as u32).collect();
        Self { nodes: nodes.map(Topology::clone), is_one_type, offsets, known }
    }

    /// Uniform among the nodes that `kept` has no link with, other than itself and within its member of a batch.
    pub(super) fn draw(&self, kept: u32, draws: &mut Draws) -> Option<u32> {
        let candidates = self.nodes[1].parts().member(member(&self.nodes[0], kept)).targets;
        let row = &self.known[self.offsets[kept as usize]..self.offsets[kept as usize + 1]];
        // A first guess usually succeeds, for one search in place of two.
        let guess = candidates.get((candidates.len() > 0).then(|| draws.below(candidates.len() as u32))?);
        if !(self.is_one_type && guess == kept) && row.binary_search(&guess).is_err() {
            return Some(guess);
        }
        let skips_itself = self.is_one_type && row.binary_search(&kept).is_err();
        let free = candidates.len() - row.len() - usize::from(skips_itself);
        let absent = |rank: u32| {
            let (mut low, mut high) = (0, row.len() as u32);
            while low < high {
                let middle = low.midpoint(high);
                let absent_before = candidates.position_of(row[middle as usize]) - middle;
                (low, high) = if absent_before <= rank { (middle + 1, high) } else { (low, middle) };
            }
            candidates.get(rank + low)
        };
        let rank = (free > 0).then(|| draws.below(free as u32))?;
        Some(absent(rank)).filter(|&node| !skips_itself || node < kept).or_else(|| Some(absent(rank + 1)))
    }
}

fn member(nodes: &Topology, node: u32) -> usize {
    if nodes.graph_count() == 1 { 0 } else { nodes.parts().owners(TARGETS, [node])[0] as usize }
}
