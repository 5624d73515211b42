//! The typed graph.

use std::fmt;
use std::sync::Arc;

use super::{NodeTypeKey, Relation, RelationKey, Schema};
use crate::error::{Result, fail};
use crate::id::{checked_ends, within_limit};
use crate::parts::{SOURCES, TARGETS};
use crate::{Id, Topology, TopologyKind};

/// A directed graph with named types of node, and named relations between those. It never changes, and clones share
/// its edges.
///
/// The nodes of each type are numbered from 0, and so are the edges of each relation. Each relation is a [`Topology`]:
/// an ordinary one within a type, and a bipartite one between two.
///
/// In a typed *block*, each type has sources and targets, and its targets are the first of its sources.
#[derive(Clone, PartialEq, Eq)]
pub struct TypedTopology {
    pub(super) schema: Arc<Schema>,
    /// For each type, a graph without edges, which knows its counts and its members in a batch.
    pub(super) nodes: Vec<Topology>,
    pub(super) edges: Vec<Topology>,
}

impl TypedTopology {
    /// A graph with these node types, each with its number of nodes. It has no relations yet.
    pub fn new(node_counts: impl IntoIterator<Item = (impl AsRef<str>, usize)>) -> Result<Self> {
        const OPERATION: &str = "TypedTopology::new";
        let nodes = node_counts.into_iter().map(|(name, count)| {
            within_limit(&format!("{OPERATION}: {:?}", name.as_ref()), "node", count)?;
            Ok((name, Topology::from_valid([count; 2], Vec::new(), Vec::new())))
        });
        Self::of_nodes(OPERATION, nodes.collect::<Result<Vec<_>>>()?)
    }

    pub(super) fn of_nodes(operation: &str, named: Vec<(impl AsRef<str>, Topology)>) -> Result<Self> {
        if named.is_empty() {
            fail!(Usage, "{operation}: there are no node types");
        }
        let mut schema = Schema::default();
        named.iter().try_for_each(|(name, _)| schema.add_type(operation, name.as_ref()))?;
        let nodes = named.into_iter().map(|(_, nodes)| nodes).collect();
        Ok(Self { schema: schema.into(), nodes, edges: Vec::new() })
    }

    /// Adds the relation `(source type, name, target type)`, whose edge `i` runs from `sources[i]` to `targets[i]`.
    pub fn with_relation(
        mut self,
        names: (&str, &str, &str),
        sources: &[impl Id],
        targets: &[impl Id],
    ) -> Result<Self> {
        let ends = Arc::make_mut(&mut self.schema).add_relation("TypedTopology", names)?.ends();
        let context = format!("TypedTopology: {names:?}");
        let [from, to] = ends.map(|end| &self.nodes[end]);
        let counts = [from.source_count(), to.target_count()];
        let (sources, targets) = checked_ends(&context, counts, [names.0, names.2], sources, targets)?;
        if self.graph_count() != 1 {
            let starts = from.parts().owners(SOURCES, sources.iter().copied());
            let stops = to.parts().owners(TARGETS, targets.iter().copied());
            if let Some(edge) = starts.iter().zip(&stops).position(|(start, stop)| start != stop) {
                fail!(Usage, "{context}: edge {edge} joins two members of the batch");
            }
        }
        self.edges.push(between(&self.nodes, ends, Topology::from_valid(counts, sources, targets)));
        Ok(self)
    }

    /// A plain graph as a typed one. Nothing is copied.
    ///
    /// An ordinary graph or a block has the type `node` and the relation `edge`. A bipartite graph has the types
    /// `source` and `target`, with `edge` between them.
    pub fn from_plain(topology: &Topology) -> Self {
        let types: &[(&str, Topology)] = match topology.kind() {
            TopologyKind::Bipartite => {
                &[("source", topology.side(SOURCES)), ("target", topology.side(TARGETS))]
            }
            _ => &[("node", topology.with_edges(Vec::new(), Vec::new()))],
        };
        let names = (types[0].0, "edge", types[types.len() - 1].0);
        let mut typed = Self::of_nodes("from_plain", types.to_vec()).expect("the names differ");
        Arc::make_mut(&mut typed.schema).add_relation("from_plain", names).expect("the types exist");
        typed.edges.push(topology.clone());
        typed
    }

    /// The node types and relations, which graphs made from this one share.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// The names of the node types.
    pub fn node_types(&self) -> &[String] {
        self.schema.node_types()
    }

    /// Each relation, with its edges.
    pub fn relations(&self) -> impl ExactSizeIterator<Item = (&Relation, &Topology)> {
        self.schema.relations().iter().zip(&self.edges)
    }

    /// The number of a node type, which is its place in any list that has an entry for each.
    pub fn type_number(&self, node_type: impl NodeTypeKey) -> Result<usize> {
        self.schema.find_type("type_number", node_type)
    }

    /// The number of a relation, which is its place in any list that has an entry for each.
    pub fn relation_number(&self, relation: impl RelationKey) -> Result<usize> {
        self.schema.find_relation("relation_number", relation)
    }

    /// The nodes of one type, as a graph without edges. It has their counts, and in a batch their members for a readout.
    pub fn nodes(&self, node_type: impl NodeTypeKey) -> Result<&Topology> {
        Ok(&self.nodes[self.schema.find_type("nodes", node_type)?])
    }

    /// The edges of one relation.
    pub fn edges(&self, relation: impl RelationKey) -> Result<&Topology> {
        Ok(&self.edges[self.schema.find_relation("edges", relation)?])
    }

    /// The number of nodes of each type. In a block these are the sources.
    pub fn node_counts(&self) -> Vec<usize> {
        self.nodes.iter().map(Topology::source_count).collect()
    }

    /// The number of nodes of each type that an edge may end at. Only in a block are these fewer than all.
    pub fn target_counts(&self) -> Vec<usize> {
        self.nodes.iter().map(Topology::target_count).collect()
    }

    /// The number of edges of each relation.
    pub fn edge_counts(&self) -> Vec<usize> {
        self.edges.iter().map(Topology::edge_count).collect()
    }

    /// Whether the graph is ordinary or a block.
    pub fn kind(&self) -> TopologyKind {
        self.nodes[0].kind()
    }

    /// The number of members in a batch, or 1 for any other graph.
    pub fn graph_count(&self) -> usize {
        self.nodes[0].graph_count()
    }

    pub(crate) fn check_ordinary(&self, operation: &str) -> Result<()> {
        if self.kind() != TopologyKind::Ordinary {
            fail!(Usage, "{operation}: the graph is a block; expected a whole graph");
        }
        Ok(())
    }
}

pub(super) fn kind_between(nodes: &[Topology], [from, to]: [usize; 2]) -> TopologyKind {
    if from == to { nodes[from].kind() } else { TopologyKind::Bipartite }
}

/// `plain` as a relation between two of these types of `nodes`, with their kind and their members.
pub(super) fn between(nodes: &[Topology], [from, to]: [usize; 2], plain: Topology) -> Topology {
    let plain = plain.with_kind(kind_between(nodes, [from, to]));
    match nodes[from].graph_count() {
        1 => plain,
        count => plain.with_owners(
            count,
            nodes[from].parts().all_owners(SOURCES),
            nodes[to].parts().all_owners(TARGETS),
        ),
    }
}

/// The reverse of [`TypedTopology::nodes`], for front ends that store a graph and read it back.
pub fn typed_from_nodes(named: Vec<(String, Topology)>) -> Result<TypedTopology> {
    let typed = TypedTopology::of_nodes("TypedTopology", named)?;
    let fits = |nodes: &Topology| {
        (nodes.edge_count(), nodes.kind(), nodes.graph_count()) == (0, typed.kind(), typed.graph_count())
    };
    if typed.kind() == TopologyKind::Bipartite || !typed.nodes.iter().all(fits) {
        fail!(Size, "TypedTopology: the nodes of the types do not fit together");
    }
    Ok(typed)
}

impl fmt::Debug for TypedTopology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TypedTopology ")?;
        f.debug_map()
            .entries(self.node_types().iter().zip(self.node_counts()))
            .entries(self.schema.relations().iter().zip(self.edge_counts()))
            .finish()
    }
}
