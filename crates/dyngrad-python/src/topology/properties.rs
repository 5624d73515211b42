//! What a topology says about itself as a whole.

use std::hash::{DefaultHasher, Hash, Hasher};

use dyngrad::topology::{Adjacency, DegreeBucket, TopologyKind};
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::class::{Topology, tuple_class};
use crate::hints::{AdjacencyTuple, IdArray, KindName};
use crate::ids::{id_array, optional_id_array};
use crate::resources::released_if_long;

#[pymethods]
impl Topology {
    /// How the ends of the edges are related.
    ///
    /// `"ordinary"` if sources and targets are the same nodes, `"block"` if the targets are the first of the
    /// sources, and `"bipartite"` if they are different nodes.
    #[getter(kind)]
    fn kind_name<'py>(&self, py: Python<'py>) -> KindName<'py> {
        PyString::new(py, self.kind()).into()
    }

    /// The number of nodes. For a bipartite graph, that of its larger side.
    #[getter]
    fn node_count(&self) -> usize {
        self.0.node_count()
    }

    /// The number of nodes that an edge may start at.
    #[getter]
    fn source_count(&self) -> usize {
        self.0.source_count()
    }

    /// The number of nodes that an edge may end at.
    #[getter]
    fn target_count(&self) -> usize {
        self.0.target_count()
    }

    /// The number of edges.
    #[getter]
    fn edge_count(&self) -> usize {
        self.0.edge_count()
    }

    /// Where each edge starts.
    #[getter]
    fn sources<'py>(&self, py: Python<'py>) -> IdArray<'py> {
        id_array(py, self.0.sources())
    }

    /// Where each edge ends.
    #[getter]
    fn targets<'py>(&self, py: Python<'py>) -> IdArray<'py> {
        id_array(py, self.0.targets())
    }

    /// The number of edges into each node.
    #[getter]
    fn in_degrees<'py>(&self, py: Python<'py>) -> IdArray<'py> {
        id_array(py, &released_if_long(py, self.size(), || self.0.in_degrees()))
    }

    /// The number of edges out of each node.
    #[getter]
    fn out_degrees<'py>(&self, py: Python<'py>) -> IdArray<'py> {
        id_array(py, &released_if_long(py, self.size(), || self.0.out_degrees()))
    }

    /// A pair `(nodes, edges)` for each in-degree that occurs, from the lowest up, which may be 0.
    ///
    /// Row `i` of `edges` has the edges into `nodes[i]`, in order of id. So `messages[edges]` has the shape
    /// `[nodes, degree, ...]`, and any operation can reduce it.
    fn degree_buckets<'py>(&self, py: Python<'py>) -> PyResult<Vec<(IdArray<'py>, IdArray<'py>)>> {
        let pair = |bucket: &DegreeBucket| {
            let shape = (bucket.nodes().len(), bucket.degree());
            let edges = id_array(py, bucket.edges()).0.call_method1("reshape", shape)?;
            Ok((id_array(py, bucket.nodes()), edges.into()))
        };
        released_if_long(py, self.size(), || self.0.degree_buckets()).iter().map(pair).collect()
    }

    /// The edges into each node, in compressed rows.
    #[getter]
    fn incoming<'py>(&self, py: Python<'py>) -> PyResult<AdjacencyTuple<'py>> {
        adjacency_tuple(py, released_if_long(py, self.size(), || self.0.incoming()))
    }

    /// The edges out of each node, in compressed rows.
    #[getter]
    fn outgoing<'py>(&self, py: Python<'py>) -> PyResult<AdjacencyTuple<'py>> {
        adjacency_tuple(py, released_if_long(py, self.size(), || self.0.outgoing()))
    }

    /// Whether two edges have the same source and the same target. It reads the whole graph.
    #[getter]
    fn is_multigraph(&self, py: Python<'_>) -> bool {
        released_if_long(py, self.size(), || self.0.is_multigraph())
    }

    /// For each edge, the one that runs the other way, or -1.
    ///
    /// Parallel edges pair off in order of id, and a self-loop is its own reverse.
    fn reverse_edges<'py>(&self, py: Python<'py>) -> PyResult<IdArray<'py>> {
        let reverses: Vec<_> =
            self.ask(py, |own| (0..own.edge_count()).map(|edge| own.reverse_edge(edge)).collect())?;
        Ok(optional_id_array(py, reverses))
    }

    /// For each target, the source that is the same node. A bipartite graph that is no block has none.
    fn targets_as_sources<'py>(&self, py: Python<'py>) -> PyResult<IdArray<'py>> {
        Ok(id_array(py, &self.ask(py, |own| own.targets_as_sources())?))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.0.node_count(), self.0.sources(), self.0.targets()).hash(&mut hasher);
        hasher.finish()
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let (own, kind) = (&this.get().0, this.get().kind());
        let nodes = match (own.source_count(), own.target_count()) {
            (nodes, _) if own.kind() == TopologyKind::Ordinary => format!("node_count={nodes}"),
            (sources, targets) => format!("kind='{kind}', source_count={sources}, target_count={targets}"),
        };
        let members = if own.graph_count() == 1 {
            String::new()
        } else {
            format!(", graph_count={}", own.graph_count())
        };
        Ok(format!("{}({nodes}, edge_count={}{members})", this.get_type().name()?, own.edge_count()))
    }
}

impl Topology {
    pub(super) fn kind(&self) -> &'static str {
        match self.0.kind() {
            TopologyKind::Ordinary => "ordinary",
            TopologyKind::Block => "block",
            _ => "bipartite",
        }
    }
}

fn adjacency_tuple<'py>(py: Python<'py>, rows: &Adjacency) -> PyResult<AdjacencyTuple<'py>> {
    let [offsets, neighbors, edges] =
        [rows.offsets(), rows.neighbors(), rows.edges()].map(|ids| id_array(py, ids));
    tuple_class(py, "Adjacency")?.call1((offsets, neighbors, edges)).map(AdjacencyTuple)
}
