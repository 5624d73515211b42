//! Blocks: the edges into some nodes, as a bipartite graph of their own.

use crate::error::Result;
use crate::id::{all_checked, room_for, within_limit};
use crate::numbering::Numbering;
use crate::parent_edges::ParentEdges;
use crate::parts::TARGETS;
use crate::{Derived, Id, Topology, TopologyKind};

impl Topology {
    /// The block of all edges into `targets`: what one layer of message passing needs to compute them.
    ///
    /// A *block* is a bipartite graph whose targets are also its first
    /// [`target_count`](Self::target_count) sources, in the same order. The other sources follow as the
    /// edges meet them. The edges go target by target, each one's in the parent's order. A node that is
    /// given twice is two targets, so row `i` of a layer's result always belongs to `targets[i]`. A batch
    /// stays a batch.
    ///
    /// The result for a bipartite graph is bipartite too: its sources are just those that the edges meet.
    pub fn block(&self, targets: &[impl Id]) -> Result<Derived> {
        if self.kind() == TopologyKind::Bipartite {
            return self.bipartite_block("block", targets, usize::MAX, 0);
        }
        let mut numbering = self.numbered_targets("block", targets)?;
        let rows = self.incoming().rows_of(numbering.nodes());
        let (offsets, mut places) = room_for_rows("block", rows.iter().map(|row| row.len()))?;
        rows.into_iter().for_each(|row| places.extend(row));
        self.block_at("block", &mut numbering, offsets, places)
    }

    pub(crate) fn numbered_targets(&self, operation: &str, targets: &[impl Id]) -> Result<Numbering> {
        let count = self.one_sided(operation)?;
        within_limit(operation, "node", targets.len())?;
        Ok(Numbering::starting_with(count, all_checked(operation, "node", targets, count)?))
    }

    /// The block whose targets are the nodes numbered so far. `offsets` cuts `places`, which are in the
    /// incoming adjacency, into a row for each. Its new sources are numbered too.
    pub(crate) fn block_at(
        &self,
        operation: &str,
        numbering: &mut Numbering,
        offsets: Vec<u32>,
        places: Vec<u32>,
    ) -> Result<Derived> {
        let mut sources = Vec::new();
        self.incoming().find_neighbors(&places, &mut sources);
        numbering.renumber(&mut sources);
        let source_count = within_limit(operation, "node", numbering.nodes().len())?;
        let topology =
            Self::from_incoming_rows(source_count, offsets, sources).with_kind(TopologyKind::Block);
        let topology = self.passing_members(topology, TARGETS, numbering.nodes().iter().copied());
        Ok(Derived {
            topology,
            parent_nodes: numbering.nodes().to_vec(),
            parent_edges: ParentEdges::at(self.incoming(), places),
        })
    }
}

/// The offsets of rows of these lengths, and an empty list with room for all their entries.
pub(crate) fn room_for_rows(
    operation: &str,
    lengths: impl Iterator<Item = usize>,
) -> Result<(Vec<u32>, Vec<u32>)> {
    let (mut offsets, mut total) = (vec![0], 0usize);
    offsets.extend(lengths.map(|length| {
        total = total.saturating_add(length);
        total as u32
    }));
    Ok((offsets, room_for(operation, "edge", total)?))
}
