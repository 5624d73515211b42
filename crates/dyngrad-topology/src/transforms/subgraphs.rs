//! Chosen nodes or edges, as a graph of their own.

use crate::error::{Result, fail};
use crate::id::{all_checked, within_limit};
use crate::numbering::Numbering;
use crate::parts::TARGETS;
use crate::{Derived, Id, Topology};

impl Topology {
    /// The graph of `nodes` and all edges among them. Node `i` is `nodes[i]`, and edges keep their order.
    /// A node that is given twice is an error.
    ///
    /// Like any subgraph of a batch, it is a batch of as many graphs, some of which may be empty.
    pub fn node_subgraph(&self, nodes: &[impl Id]) -> Result<Derived> {
        let count = self.one_sided("node_subgraph")?;
        let mut numbering = Numbering::new(count);
        for node in all_checked("node_subgraph", "node", nodes, count)? {
            if !numbering.insert(node) {
                fail!(Usage, "node_subgraph: node {node} is given twice");
            }
        }
        let (topology, parent_edges) = self.edges_among(&numbering, &numbering);
        Ok(self.subgraph(topology, numbering.into_nodes(), parent_edges))
    }

    /// The edges from some `sources` to some `targets` in their numbers, and the id of each here, which ascends.
    pub(crate) fn edges_among(&self, sources: &Numbering, targets: &Numbering) -> (Self, Vec<u32>) {
        let (outgoing, mut inside) = (self.outgoing(), Vec::new());
        for (source, &node) in (0..).zip(sources.nodes()) {
            inside.extend(outgoing.row(node).filter_map(|place| {
                let target = targets.find(outgoing.neighbors[place])?;
                Some((outgoing.edges[place], (source, target)))
            }));
        }
        inside.sort_unstable_by_key(|&(edge, _)| edge);
        let counts = [sources, targets].map(|side| side.nodes().len());
        let (parent_edges, (sources, targets)) = inside.into_iter().unzip();
        (Self::from_valid(counts, sources, targets), parent_edges)
    }

    /// The graph of `edges` and their ends. Edge `i` is `edges[i]`, and nodes are numbered as the edges
    /// meet them, source before target. A batch stays a batch.
    pub fn edge_subgraph(&self, edges: &[impl Id]) -> Result<Derived> {
        let mut numbering = Numbering::new(self.one_sided("edge_subgraph")?);
        let parent_edges = self.checked_edges("edge_subgraph", edges)?;
        let ends_of = |&edge: &u32| [self.sources()[edge as usize], self.targets()[edge as usize]];
        let mut ends: Vec<[u32; 2]> = parent_edges.iter().map(ends_of).collect();
        numbering.renumber(ends.as_flattened_mut());
        let (sources, targets) = ends.into_iter().map(|[source, target]| (source, target)).unzip();
        let topology = Self::from_valid([numbering.nodes().len(); 2], sources, targets);
        Ok(self.subgraph(topology, numbering.into_nodes(), parent_edges))
    }

    fn subgraph(&self, topology: Self, parent_nodes: Vec<u32>, parent_edges: Vec<u32>) -> Derived {
        let topology = self.passing_members(topology, TARGETS, parent_nodes.iter().copied());
        Derived { topology, parent_nodes, parent_edges: parent_edges.into() }
    }

    /// The graph of `edges` and all nodes, which keep their ids. Edge `i` is `edges[i]`. A batch stays a batch.
    pub fn spanning_subgraph(&self, edges: &[impl Id]) -> Result<Derived> {
        Ok(self.spanning(self.checked_edges("spanning_subgraph", edges)?))
    }

    fn checked_edges(&self, operation: &str, edges: &[impl Id]) -> Result<Vec<u32>> {
        within_limit(operation, "edge", edges.len())?;
        all_checked(operation, "edge", edges, self.edge_count())
    }

    pub(super) fn spanning(&self, edges: Vec<u32>) -> Derived {
        Derived::with_same_nodes(self.with_only(&edges), edges)
    }

    pub(crate) fn with_only(&self, edges: &[u32]) -> Self {
        let [sources, targets] = [self.sources(), self.targets()]
            .map(|ends| edges.iter().map(|&edge| ends[edge as usize]).collect());
        self.with_edges(sources, targets)
    }
}
