//! Draws a node that another has no link with. It takes two tries at most, however many links that one has.

use crate::Topology;
use crate::parts::TARGETS;
use crate::sampling::draws::Draws;

pub(super) struct Absent {
    /// The nodes of the type that stays, and of the one that is drawn.
    nodes: [Topology; 2],
    is_one_type: bool,
    /// The known links, each as the node that stays and then the other, in one ascending number.
    known: Vec<u64>,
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
        known.shrink_to_fit();
        Self { nodes: nodes.map(Topology::clone), is_one_type, known }
    }

    /// Uniform among the nodes that `kept` has no link with, other than itself and within its member of a batch.
    pub(super) fn draw(&self, kept: u32, draws: &mut Draws) -> Option<u32> {
        let candidates = self.nodes[1].parts().member(member(&self.nodes[0], kept)).targets;
        let key = u64::from(kept) << 32;
        // A first guess usually succeeds, for one search in place of three.
        let guess = candidates.get((candidates.len() > 0).then(|| draws.below(candidates.len() as u32))?);
        if !(self.is_one_type && guess == kept)
            && self.known.binary_search(&(key | u64::from(guess))).is_err()
        {
            return Some(guess);
        }
        let rest = &self.known[self.known.partition_point(|&link| link < key)..];
        let row = &rest[..rest.len().min(candidates.len())];
        let row = &row[..row.partition_point(|&link| link >> 32 == u64::from(kept))];
        let skips_itself = self.is_one_type && row.binary_search(&(key | u64::from(kept))).is_err();
        let free = candidates.len() - row.len() - usize::from(skips_itself);
        let absent = |rank: u32| {
            let (mut low, mut high) = (0, row.len() as u32);
            while low < high {
                let middle = low.midpoint(high);
                let absent_before = candidates.position_of(row[middle as usize] as u32) - middle;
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
