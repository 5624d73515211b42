//! A NodeFlow: a graph of layers, and the way back to the graph that it was sampled from.

use anyhow::{Result, ensure};
use dyngrad_topology::internal::Stack;
use dyngrad_topology::{Derived, Topology};

use crate::abi::handles::Object;
use crate::graph::Direction;

pub(crate) struct Flow {
    pub topology: Topology,
    pub parent_nodes: Vec<i64>,
    /// -1 stands for a self-loop that was added.
    pub parent_edges: Vec<i64>,
    pub layer_offsets: Vec<i64>,
    pub block_offsets: Vec<i64>,
}

impl Object for Flow {
    const NOUN: &'static str = "a NodeFlow";
}

impl Flow {
    /// From a sample that followed the parent's rows in `direction`.
    pub(crate) fn sampled(stack: &Stack, direction: Direction) -> Self {
        let widened = |ids: &[u32]| {
            ids.iter().map(|&id| if id == Derived::NO_PARENT { -1 } else { id.into() }).collect()
        };
        Self {
            topology: direction.oriented(Direction::In, stack.graph.topology()),
            parent_nodes: widened(stack.graph.parent_nodes()),
            parent_edges: widened(stack.graph.parent_edges()),
            layer_offsets: widened(&stack.layer_offsets),
            block_offsets: widened(&stack.block_offsets),
        }
    }

    /// From parts that may not agree.
    pub(crate) fn checked(topology: Topology, lists: [Vec<i64>; 4]) -> Result<Self> {
        let [parent_nodes, parent_edges, layer_offsets, block_offsets] = lists;
        let sides = [
            ("node", "layer", topology.node_count(), &parent_nodes, 0, &layer_offsets),
            ("edge", "block", topology.edge_count(), &parent_edges, -1, &block_offsets),
        ];
        for (noun, group, count, parents, least, offsets) in sides {
            ensure!(
                parents.len() == count,
                "the {noun} mapping has {} entries for {count} {noun}s",
                parents.len()
            );
            ensure!(parents.iter().all(|&id| id >= least), "the {noun} mapping has an id below {least}");
            let rises =
                offsets.first() == Some(&0) && offsets.is_sorted() && offsets.last() == Some(&(count as i64));
            ensure!(rises, "the {group} offsets must rise from 0 to the {noun} count, {count}");
        }
        let (layers, blocks) = (layer_offsets.len() - 1, block_offsets.len());
        ensure!(
            layers == blocks,
            "there are {blocks} block offsets for {layers} layers; expected one for each"
        );
        Ok(Self { topology, parent_nodes, parent_edges, layer_offsets, block_offsets })
    }
}
