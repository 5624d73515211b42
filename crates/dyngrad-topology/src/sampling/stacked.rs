//! Samples as one graph of layers, in which each hop has nodes of its own.

use std::iter::repeat_n;

use super::draws::{Draws, Purpose};
use super::subsets::Subsets;
use crate::block::room_for_rows;
use crate::error::{Result, fail};
use crate::id::{all_checked, push_within_limit, room_for, within_limit};
use crate::numbering::Numbering;
use crate::queries::connecting;
use crate::{Derived, Id, Topology};

/// The most hops in a stack.
pub const MOST_HOPS: usize = 1 << 16;

/// Layers of nodes, with edges from each layer to the next. The last layer is what was asked for, and the
/// others are in order of the parent's ids.
pub struct Stack {
    /// Nodes are numbered layer by layer, and edges target by target.
    pub graph: Derived,
    /// Where each layer's nodes start, and then where the last one's end.
    pub layer_offsets: Vec<u32>,
    /// Where the edges into each layer end.
    pub block_offsets: Vec<u32>,
}

/// The edges into one layer, in a row for each of its nodes.
struct Hop {
    offsets: Vec<u32>,
    /// Positions in `layer`.
    sources: Vec<u32>,
    parent_edges: Vec<u32>,
    /// The layer before.
    layer: Vec<u32>,
}

/// Each node keeps `fanout` of its incoming edges, in their order. With `self_loops`, a node that kept no
/// loop gets one at the end: its first in the parent, or else one that has no parent.
pub fn stack_neighbors(
    parent: &Topology,
    targets: &[impl Id],
    (fanout, hop_count): (usize, usize),
    self_loops: bool,
    seed: u64,
) -> Result<Stack> {
    const OPERATION: &str = "stack_neighbors";
    let (count, incoming) = (parent.one_sided(OPERATION)?, parent.incoming());
    let mut last = Numbering::new(count);
    last.renumber(&mut all_checked(OPERATION, "node", targets, count)?);
    stack(OPERATION, last.into_nodes(), hop_count, |hop, nodes| {
        let rows = parent.incoming().rows_of(nodes);
        let lengths = rows.iter().map(|row| row.len().min(fanout) + usize::from(self_loops));
        let (_, mut sources) = room_for_rows(OPERATION, lengths)?;
        let mut parent_edges = room_for(OPERATION, "edge", sources.capacity())?;
        let mut subsets = Subsets::new(Draws::new(seed, Purpose::Neighbors, hop));
        let (mut offsets, mut places) = (vec![0], Vec::new());
        for (&node, row) in nodes.iter().zip(rows) {
            places.clear();
            subsets.choose(row, fanout, &mut places);
            sources.extend(places.iter().map(|&place| incoming.neighbors[place as usize]));
            parent_edges.extend(places.iter().map(|&place| incoming.edges[place as usize]));
            if self_loops && !sources[sources.len() - places.len()..].contains(&node) {
                sources.push(node);
                parent_edges.push(connecting(parent, (node, node)).next().unwrap_or(Derived::NO_PARENT));
            }
            offsets.push(sources.len() as u32);
        }
        let mut met = Numbering::new(count);
        met.renumber(&mut sources.clone());
        let mut layer = ascending(count, met.into_nodes());
        layer.renumber(&mut sources);
        Ok(Hop { offsets, sources, parent_edges, layer: layer.into_nodes() })
    })
}

/// Layer `i` is the result of `draw_counts[i]` uniform draws, with replacement, among the predecessors of
/// the next. It has every edge to that layer, and each target's are in order of source.
pub fn stack_layer_draws(
    parent: &Topology,
    targets: &[impl Id],
    draw_counts: &[usize],
    seed: u64,
) -> Result<Stack> {
    const OPERATION: &str = "stack_layer_draws";
    let (count, incoming) = (parent.one_sided(OPERATION)?, parent.incoming());
    let last = all_checked(OPERATION, "node", targets, count)?;
    stack(OPERATION, last, draw_counts.len(), |hop, nodes| {
        let mut candidates = Numbering::new(count);
        for place in nodes.iter().flat_map(|&node| incoming.row(node)) {
            candidates.insert(incoming.neighbors[place]);
        }
        let (candidates, mut chosen) = (candidates.into_nodes(), Numbering::new(count));
        let mut draws = Draws::new(seed, Purpose::Layers, hop);
        for _ in 0..draw_counts[draw_counts.len() - 1 - hop] {
            if chosen.nodes().len() == candidates.len() {
                break;
            }
            chosen.insert(candidates[draws.below(candidates.len() as u32) as usize]);
        }
        let layer = ascending(count, chosen.into_nodes());
        let (mut offsets, mut kept) = (vec![0], Vec::new());
        for &node in nodes {
            let first = kept.len();
            for place in incoming.row(node) {
                if let Some(source) = layer.find(incoming.neighbors[place]) {
                    push_within_limit(OPERATION, "edge", &mut kept, (source, incoming.edges[place]))?;
                }
            }
            kept[first..].sort_unstable();
            offsets.push(kept.len() as u32);
        }
        let (sources, parent_edges) = kept.into_iter().unzip();
        Ok(Hop { offsets, sources, parent_edges, layer: layer.into_nodes() })
    })
}

fn ascending(node_count: usize, mut nodes: Vec<u32>) -> Numbering {
    nodes.sort_unstable();
    Numbering::starting_with(node_count, nodes)
}

/// Works back from the `last` layer. `draw` gets the number of the hop and the nodes that it leads to.
fn stack(
    operation: &str,
    last: Vec<u32>,
    hop_count: usize,
    mut draw: impl FnMut(usize, &[u32]) -> Result<Hop>,
) -> Result<Stack> {
    if hop_count > MOST_HOPS {
        fail!(Size, "{operation}: {hop_count} hops are more than the limit of {MOST_HOPS}");
    }
    let (mut hops, mut node_count, mut edge_count) = (Vec::<Hop>::new(), last.len(), 0);
    for number in 0..hop_count {
        let hop = draw(number, hops.last().map_or(&last, |later| &later.layer))?;
        node_count += hop.layer.len();
        edge_count = within_limit(operation, "edge", edge_count + hop.sources.len())?;
        hops.push(hop);
    }
    let mut parent_nodes = room_for(operation, "node", node_count)?;
    let mut sources = room_for(operation, "edge", edge_count)?;
    let mut parent_edges = room_for(operation, "edge", edge_count)?;
    let first_layer = hops.last().map_or(&last, |hop| &hop.layer);
    let mut offsets: Vec<u32> = repeat_n(0, first_layer.len() + 1).collect();
    let (mut layer_offsets, mut block_offsets) = (vec![0], vec![0]);
    for hop in hops.into_iter().rev() {
        let (first_node, first_edge) = (parent_nodes.len() as u32, sources.len() as u32);
        offsets.extend(hop.offsets[1..].iter().map(|end| first_edge + end));
        sources.extend(hop.sources.iter().map(|position| first_node + position));
        parent_nodes.extend(hop.layer);
        parent_edges.extend(hop.parent_edges);
        layer_offsets.push(parent_nodes.len() as u32);
        block_offsets.push(sources.len() as u32);
    }
    parent_nodes.extend(last);
    layer_offsets.push(node_count as u32);
    let topology = Topology::from_incoming_rows(node_count, offsets, sources);
    Ok(Stack {
        graph: Derived { topology, parent_nodes, parent_edges: parent_edges.into() },
        layer_offsets,
        block_offsets,
    })
}
