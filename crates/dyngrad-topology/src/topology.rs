//! The frozen graph.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::error::Result;
use crate::id::checked_ends;
use crate::parts::{Parts, TARGETS};
use crate::{Adjacency, Id, TopologyKind};

/// A directed graph that never changes. Clones are cheap, and threads share them.
///
/// Nodes and edges are numbered from 0, edges in the order they were given. Self-loops and parallel
/// edges are allowed. There are at most 2³¹ − 1 of each.
///
/// In a [bipartite](Self::bipartite) graph, edges run from one set of nodes to another, each numbered from 0.
///
/// Following edges or asking for degrees first indexes the graph, in 4 bytes for each node and 8 for each edge.
/// So number the nodes without large gaps.
#[derive(Clone)]
pub struct Topology(Arc<Frozen>);

struct Frozen {
    kind: TopologyKind,
    sources: Arc<Ends>,
    targets: Arc<Ends>,
    parts: Arc<Parts>,
    reverse_edges: OnceLock<Vec<u32>>,
    /// `None` if the edges are in that order already.
    by_target: OnceLock<Option<Topology>>,
    attachments: Mutex<Attachments>,
}

type Attachments = Vec<Box<dyn Any + Send>>;

/// What others have made from a graph, such as its copy on a device, and want dropped with it.
pub fn attachments(topology: &Topology) -> MutexGuard<'_, Attachments> {
    topology.0.attachments.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One end of every edge.
struct Ends {
    node_count: usize,
    by_edge: Vec<u32>,
    adjacency: OnceLock<Adjacency>,
}

impl Ends {
    fn new(node_count: usize, by_edge: Vec<u32>) -> Arc<Self> {
        Arc::new(Self { node_count, by_edge, adjacency: OnceLock::new() })
    }

    fn adjacency(&self, other: &Self) -> &Adjacency {
        self.adjacency.get_or_init(|| Adjacency::new(self.node_count, &self.by_edge, &other.by_edge))
    }
}

impl Topology {
    /// A graph in which edge `i` runs from `sources[i]` to `targets[i]`.
    pub fn new(node_count: usize, sources: &[impl Id], targets: &[impl Id]) -> Result<Self> {
        Self::checked("Topology::new", [node_count; 2], ["node"; 2], sources, targets)
    }

    /// A graph from pairs of a source and a target.
    pub fn from_edges<I: Id>(node_count: usize, edges: impl IntoIterator<Item = (I, I)>) -> Result<Self> {
        let (sources, targets): (Vec<I>, Vec<I>) = edges.into_iter().unzip();
        Self::checked("Topology::from_edges", [node_count; 2], ["node"; 2], &sources, &targets)
    }

    /// A graph whose edges run from `source_count` nodes to `target_count` others.
    pub fn bipartite(
        source_count: usize,
        target_count: usize,
        sources: &[impl Id],
        targets: &[impl Id],
    ) -> Result<Self> {
        let nouns = ["source", "target"];
        Self::checked("Topology::bipartite", [source_count, target_count], nouns, sources, targets)
            .map(|topology| topology.with_kind(TopologyKind::Bipartite))
    }

    fn checked(
        operation: &str,
        counts: [usize; 2],
        nouns: [&str; 2],
        sources: &[impl Id],
        targets: &[impl Id],
    ) -> Result<Self> {
        let (sources, targets) = checked_ends(operation, counts, nouns, sources, targets)?;
        Ok(Self::from_valid(counts, sources, targets))
    }

    /// For ids that are known to be below the `counts` of sources and targets.
    pub(crate) fn from_valid(counts: [usize; 2], sources: Vec<u32>, targets: Vec<u32>) -> Self {
        let parts = Parts::new(vec![[0; 3], [counts[0], counts[1], sources.len()].map(|end| end as u32)]);
        Self::from_ends(
            Ends::new(counts[0], sources),
            Ends::new(counts[1], targets),
            parts.into(),
            TopologyKind::Ordinary,
        )
    }

    /// For valid `sources` that `offsets` cuts into a row for each target, which need no sorting.
    pub(crate) fn from_incoming_rows(source_count: usize, offsets: Vec<u32>, sources: Vec<u32>) -> Self {
        let mut targets = Vec::with_capacity(sources.len());
        (0..).zip(&offsets[1..]).for_each(|(target, &end)| targets.resize(end as usize, target));
        let (neighbors, edges) = (sources.clone(), Arc::new((0..sources.len() as u32).collect()));
        let topology = Self::from_valid([source_count, offsets.len() - 1], sources, targets);
        topology.0.targets.adjacency.get_or_init(|| Adjacency { offsets, neighbors, edges });
        topology
    }

    fn from_ends(sources: Arc<Ends>, targets: Arc<Ends>, parts: Arc<Parts>, kind: TopologyKind) -> Self {
        Self(Arc::new(Frozen {
            kind,
            sources,
            targets,
            parts,
            reverse_edges: OnceLock::new(),
            by_target: OnceLock::new(),
            attachments: Mutex::default(),
        }))
    }

    pub(crate) fn with_kind(&self, kind: TopologyKind) -> Self {
        Self::from_ends(
            Arc::clone(&self.0.sources),
            Arc::clone(&self.0.targets),
            Arc::clone(&self.0.parts),
            kind,
        )
    }

    /// Other edges, which are known to be valid, between the same nodes. In a batch, none may join two members.
    pub(crate) fn with_edges(&self, sources: Vec<u32>, targets: Vec<u32>) -> Self {
        let plain = Self::from_valid([self.source_count(), self.target_count()], sources, targets)
            .with_kind(self.kind());
        if self.graph_count() == 1 {
            return plain;
        }
        let owners = self.parts().owners(TARGETS, plain.targets().iter().copied());
        plain.with_parts(self.parts().with_edge_owners(owners))
    }

    /// The same edges, as a batch of these `parts`.
    pub(crate) fn with_parts(&self, parts: Parts) -> Self {
        Self::from_ends(Arc::clone(&self.0.sources), Arc::clone(&self.0.targets), parts.into(), self.kind())
    }

    /// The graph with every edge turned round. Ids stay as they are, and nothing is copied.
    pub fn reversed(&self) -> Self {
        let kind = if self.kind() == TopologyKind::Ordinary { self.kind() } else { TopologyKind::Bipartite };
        Self::from_ends(
            Arc::clone(&self.0.targets),
            Arc::clone(&self.0.sources),
            self.parts().reversed().into(),
            kind,
        )
    }

    /// Whether the graph is ordinary, a block or bipartite.
    pub fn kind(&self) -> TopologyKind {
        self.0.kind
    }

    /// The number of nodes. For a bipartite graph, that of its larger side.
    pub fn node_count(&self) -> usize {
        self.source_count().max(self.target_count())
    }

    /// The number of nodes that an edge may start at.
    pub fn source_count(&self) -> usize {
        self.0.sources.node_count
    }

    /// The number of nodes that an edge may end at.
    pub fn target_count(&self) -> usize {
        self.0.targets.node_count
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.sources().len()
    }

    /// Where each edge starts.
    pub fn sources(&self) -> &[u32] {
        &self.0.sources.by_edge
    }

    /// Where each edge ends.
    pub fn targets(&self) -> &[u32] {
        &self.0.targets.by_edge
    }

    /// The edges into each node. It is built when first needed, and then kept.
    pub fn incoming(&self) -> &Adjacency {
        self.0.targets.adjacency(&self.0.sources)
    }

    /// The edges out of each node. It is built when first needed, and then kept.
    pub fn outgoing(&self) -> &Adjacency {
        self.0.sources.adjacency(&self.0.targets)
    }

    /// The number of edges into each node.
    pub fn in_degrees(&self) -> Vec<u32> {
        self.incoming().offsets.windows(2).map(|row| row[1] - row[0]).collect()
    }

    /// The number of edges out of each node.
    pub fn out_degrees(&self) -> Vec<u32> {
        self.outgoing().offsets.windows(2).map(|row| row[1] - row[0]).collect()
    }

    pub(crate) fn parts(&self) -> &Parts {
        &self.0.parts
    }

    pub(crate) fn reverse_edges(&self) -> &OnceLock<Vec<u32>> {
        &self.0.reverse_edges
    }

    /// The same graph with its edges numbered target by target, each one's in their old order. It is kept once made,
    /// and is not a batch. Rows for its edges are read in a stream when they are reduced.
    pub fn renumbered_by_target(&self) -> &Self {
        let renumber = || {
            let (incoming, source_count) = (self.incoming(), self.source_count());
            Self::from_incoming_rows(source_count, incoming.offsets.clone(), incoming.neighbors.clone())
                .with_kind(self.kind())
        };
        self.0.by_target.get_or_init(|| (!self.targets().is_sorted()).then(renumber)).as_ref().unwrap_or(self)
    }
}

/// Equal graphs have the same nodes, the same edges in the same order, and the same members if batched.
impl PartialEq for Topology {
    fn eq(&self, other: &Self) -> bool {
        (self.kind(), self.parts()) == (other.kind(), other.parts())
            && (self.sources(), self.targets()) == (other.sources(), other.targets())
    }
}

impl Eq for Topology {}

impl fmt::Debug for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.source_count(), self.target_count()) {
            (nodes, _) if self.kind() == TopologyKind::Ordinary => write!(f, "Topology({nodes} nodes")?,
            (sources, targets) => write!(f, "Topology({sources} sources, {targets} targets")?,
        }
        write!(f, ", {} edges)", self.edge_count())
    }
}

/// Whether [`Topology::incoming`] and [`Topology::outgoing`] have been built, so that they take no time.
pub fn built_adjacencies(topology: &Topology) -> [bool; 2] {
    [&topology.0.targets, &topology.0.sources].map(|ends| ends.adjacency.get().is_some())
}
