//! The graph that grows.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::id::{checked, checked_ends, within_limit};
use crate::queries::{Adjacent, Row, Side};
use crate::{Id, Queries, Topology, TopologyError};

/// A directed graph that grows. New nodes and edges take the next ids, and a change that fails leaves it
/// as it was.
///
/// It answers [`Queries`] between changes, without being rebuilt. For anything else,
/// [`freeze`](Self::freeze) it.
#[derive(Clone, Default)]
pub struct TopologyBuilder {
    node_count: usize,
    sources: GrowingEnds,
    targets: GrowingEnds,
    /// Kept until the next change.
    frozen: OnceLock<Topology>,
}

/// One end of every edge.
#[derive(Clone, Default)]
struct GrowingEnds {
    by_edge: Vec<u32>,
    /// Made by the first query and kept up from then on, so a builder that is never asked pays nothing.
    rows: OnceLock<GrowingRows>,
}

/// The neighbours and the edges of each node that has any.
#[derive(Clone, Default)]
struct GrowingRows(FxHashMap<u32, (Vec<u32>, Vec<u32>)>);

impl GrowingRows {
    fn extend(&mut self, first_edge: usize, own: &[u32], other: &[u32]) {
        for (edge, (&node, &neighbor)) in (first_edge as u32..).zip(own.iter().zip(other)) {
            let (neighbors, edges) = self.0.entry(node).or_default();
            neighbors.push(neighbor);
            edges.push(edge);
        }
    }
}

impl GrowingEnds {
    fn extend(&mut self, own: &[u32], other: &[u32]) {
        if let Some(rows) = self.rows.get_mut() {
            rows.extend(self.by_edge.len(), own, other);
        }
        self.by_edge.extend_from_slice(own);
    }

    fn row(&self, node: u32, other: &Self) -> Row<'_> {
        let rows = self.rows.get_or_init(|| {
            let mut rows = GrowingRows::default();
            rows.extend(0, &self.by_edge, &other.by_edge);
            rows
        });
        match rows.0.get(&node) {
            Some((neighbors, edges)) => Row { neighbors, edges },
            None => Row { neighbors: &[], edges: &[] },
        }
    }
}

impl TopologyBuilder {
    /// A graph with no nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `count` nodes, and returns their ids.
    pub fn add_nodes(&mut self, count: usize) -> Result<Range<u32>> {
        let first = self.node_count;
        self.node_count = within_limit("add_nodes", "node", first.saturating_add(count))?;
        self.frozen.take();
        Ok(first as u32..self.node_count as u32)
    }

    /// Adds an edge, and returns its id.
    pub fn add_edge(&mut self, source: impl Id, target: impl Id) -> Result<u32> {
        let source = checked("add_edge", "node", source, self.node_count)?;
        let target = checked("add_edge", "node", target, self.node_count)?;
        Ok(self.extend("add_edge", &[source], &[target])?.start)
    }

    /// Adds an edge from each of `sources` to the same entry of `targets`, and returns their ids.
    pub fn add_edges(&mut self, sources: &[impl Id], targets: &[impl Id]) -> Result<Range<u32>> {
        let (sources, targets) =
            checked_ends("add_edges", [self.node_count; 2], ["node"; 2], sources, targets)?;
        self.extend("add_edges", &sources, &targets)
    }

    fn extend(&mut self, operation: &str, sources: &[u32], targets: &[u32]) -> Result<Range<u32>> {
        let first = self.edge_count();
        let end = within_limit(operation, "edge", first + sources.len())?;
        self.sources.extend(sources, targets);
        self.targets.extend(targets, sources);
        self.frozen.take();
        Ok(first as u32..end as u32)
    }

    /// Removes all nodes and edges.
    pub fn clear(&mut self) {
        *self = Self::new();
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.node_count
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.sources.by_edge.len()
    }

    /// The graph as it is now, with the same ids. The edges are copied once, and calls share that copy
    /// until the next change.
    pub fn freeze(&self) -> Topology {
        let (sources, targets) = (&self.sources.by_edge, &self.targets.by_edge);
        let copy = || Topology::from_valid([self.node_count; 2], sources.clone(), targets.clone());
        self.frozen.get_or_init(copy).clone()
    }
}

/// Goes on from a frozen graph. A batch becomes one graph, and a bipartite graph is an error.
impl TryFrom<&Topology> for TopologyBuilder {
    type Error = TopologyError;

    fn try_from(topology: &Topology) -> Result<Self> {
        const OPERATION: &str = "TopologyBuilder::try_from";
        let mut builder = Self { node_count: topology.one_sided(OPERATION)?, ..Self::new() };
        builder.extend(OPERATION, topology.sources(), topology.targets())?;
        Ok(builder)
    }
}

impl Queries for TopologyBuilder {}

impl Adjacent for TopologyBuilder {
    fn count_on(&self, _: Side) -> usize {
        self.node_count
    }

    fn ends_on(&self, side: Side) -> &[u32] {
        match side {
            Side::Source => &self.sources.by_edge,
            Side::Target => &self.targets.by_edge,
        }
    }

    fn row_on(&self, side: Side, node: u32) -> Row<'_> {
        match side {
            Side::Source => self.sources.row(node, &self.targets),
            Side::Target => self.targets.row(node, &self.sources),
        }
    }
}

impl fmt::Debug for TopologyBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TopologyBuilder({} nodes, {} edges)", self.node_count, self.edge_count())
    }
}
