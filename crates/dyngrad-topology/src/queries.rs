//! Questions about single nodes and edges, answered alike by frozen graphs and builders.

use crate::error::Result;
use crate::id::checked;
use crate::{Id, Topology};

pub(crate) use sealed::{Adjacent, Row, Side};

mod sealed {
    /// An end of the edges. A node's row on that side has the edges with that end at the node.
    #[derive(Clone, Copy)]
    pub enum Side {
        Source,
        Target,
    }

    pub struct Row<'a> {
        pub neighbors: &'a [u32],
        pub edges: &'a [u32],
    }

    /// What the queries need of a graph.
    pub trait Adjacent {
        fn count_on(&self, side: Side) -> usize;
        fn ends_on(&self, side: Side) -> &[u32];
        fn row_on(&self, side: Side, node: u32) -> Row<'_>;
    }
}

/// Questions about single nodes and edges, for a [`Topology`] or a
/// [`TopologyBuilder`](crate::TopologyBuilder).
///
/// Lists have one entry for each edge, in order of edge id, so parallel edges repeat a neighbour. The
/// first question indexes the graph, and later ones cost no more than the edges at their nodes.
pub trait Queries: Adjacent {
    /// The number of edges into `node`.
    fn in_degree(&self, node: impl Id) -> Result<usize> {
        Ok(checked_row(self, "in_degree", Side::Target, node)?.edges.len())
    }

    /// The number of edges out of `node`.
    fn out_degree(&self, node: impl Id) -> Result<usize> {
        Ok(checked_row(self, "out_degree", Side::Source, node)?.edges.len())
    }

    /// The edges into `node`.
    fn in_edges(&self, node: impl Id) -> Result<&[u32]> {
        Ok(checked_row(self, "in_edges", Side::Target, node)?.edges)
    }

    /// The edges out of `node`.
    fn out_edges(&self, node: impl Id) -> Result<&[u32]> {
        Ok(checked_row(self, "out_edges", Side::Source, node)?.edges)
    }

    /// The source of each edge into `node`.
    fn predecessors(&self, node: impl Id) -> Result<&[u32]> {
        Ok(checked_row(self, "predecessors", Side::Target, node)?.neighbors)
    }

    /// The target of each edge out of `node`.
    fn successors(&self, node: impl Id) -> Result<&[u32]> {
        Ok(checked_row(self, "successors", Side::Source, node)?.neighbors)
    }

    /// The edges from `source` to `target`. It searches whichever of the two has fewer edges.
    fn edges_between(&self, source: impl Id, target: impl Id) -> Result<Vec<u32>> {
        Ok(connecting(self, checked_pair(self, "edges_between", source, target)?).collect())
    }

    /// Whether an edge runs from `source` to `target`.
    fn has_edge(&self, source: impl Id, target: impl Id) -> Result<bool> {
        Ok(connecting(self, checked_pair(self, "has_edge", source, target)?).next().is_some())
    }

    /// The source and the target of `edge`.
    fn edge_ends(&self, edge: impl Id) -> Result<(u32, u32)> {
        let (sources, targets) = (self.ends_on(Side::Source), self.ends_on(Side::Target));
        let edge = checked("edge_ends", "edge", edge, sources.len())? as usize;
        Ok((sources[edge], targets[edge]))
    }
}

fn checked_node(graph: &(impl Adjacent + ?Sized), operation: &str, side: Side, node: impl Id) -> Result<u32> {
    let noun = match side {
        _ if graph.count_on(Side::Source) == graph.count_on(Side::Target) => "node",
        Side::Source => "source",
        Side::Target => "target",
    };
    checked(operation, noun, node, graph.count_on(side))
}

fn checked_row<'a>(
    graph: &'a (impl Adjacent + ?Sized),
    operation: &str,
    side: Side,
    node: impl Id,
) -> Result<Row<'a>> {
    Ok(graph.row_on(side, checked_node(graph, operation, side, node)?))
}

fn checked_pair(
    graph: &(impl Adjacent + ?Sized),
    operation: &str,
    source: impl Id,
    target: impl Id,
) -> Result<(u32, u32)> {
    let source = checked_node(graph, operation, Side::Source, source)?;
    Ok((source, checked_node(graph, operation, Side::Target, target)?))
}

/// The edges from one valid node to another.
pub(crate) fn connecting(
    graph: &(impl Adjacent + ?Sized),
    (source, target): (u32, u32),
) -> impl Iterator<Item = u32> {
    let (out, into) = (graph.row_on(Side::Source, source), graph.row_on(Side::Target, target));
    let (row, wanted) = if out.edges.len() <= into.edges.len() { (out, target) } else { (into, source) };
    row.neighbors
        .iter()
        .zip(row.edges)
        .filter(move |&(&neighbor, _)| neighbor == wanted)
        .map(|(_, &edge)| edge)
}

impl Queries for Topology {}

impl Adjacent for Topology {
    fn count_on(&self, side: Side) -> usize {
        match side {
            Side::Source => self.source_count(),
            Side::Target => self.target_count(),
        }
    }

    fn ends_on(&self, side: Side) -> &[u32] {
        match side {
            Side::Source => self.sources(),
            Side::Target => self.targets(),
        }
    }

    #[inline]
    fn row_on(&self, side: Side, node: u32) -> Row<'_> {
        let adjacency = match side {
            Side::Source => self.outgoing(),
            Side::Target => self.incoming(),
        };
        Row {
            neighbors: &adjacency.neighbors[adjacency.row(node)],
            edges: &adjacency.edges[adjacency.row(node)],
        }
    }
}
