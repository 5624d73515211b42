//! Many graphs side by side as one.

use pyo3::prelude::*;
use pyo3::types::PyList;

use super::class::Topology;
use super::derived::Derived;
use crate::ids::Ids;
use crate::resources::{check_fits, check_graph_fits, released_if_long};

/// A topology without nodes or edges, and its Python object.
const BYTES_PER_PIECE: usize = 1024;

#[pymethods]
impl Topology {
    /// The graphs side by side, as one that remembers its members.
    ///
    /// The ids of each follow those of the one before, so concatenate their features in the same order.
    #[staticmethod]
    #[pyo3(signature = (members: "Iterable[Topology]"))]
    fn batch(members: &Bound<'_, PyAny>) -> PyResult<Self> {
        // Python's list raises `MemoryError` where a growing vector would end the process.
        let members = members.py().get_type::<PyList>().call1((members,))?.cast_into::<PyList>()?;
        let inner = |member: Bound<'_, PyAny>| Ok(member.cast::<Self>()?.get().0.clone());
        Self::of_members(members.py(), &members.iter().map(inner).collect::<PyResult<Vec<_>>>()?)
    }

    /// The members of a batch, each with its ids from 0 again, in their order here.
    ///
    /// Any other graph is its own only member.
    fn unbatch(&self, py: Python<'_>) -> Vec<Self> {
        released_if_long(py, self.size(), || self.0.unbatch()).into_iter().map(Self).collect()
    }

    /// Cuts the graph into pieces, each with the next of `node_counts` nodes. No edge may join two of them.
    fn split<'py>(&self, py: Python<'py>, node_counts: Ids) -> PyResult<Vec<Bound<'py, Derived>>> {
        check_fits(node_counts.len().saturating_mul(BYTES_PER_PIECE), || {
            format!("{} pieces", node_counts.len())
        })?;
        let counts: Vec<_> = node_counts.iter().map(|&count| count as usize).collect();
        let pieces = self.ask(py, |own| own.split(&counts))?;
        pieces.into_iter().map(|piece| Derived::object(py, piece)).collect()
    }

    /// The number of members in a batch, or 1 for any other graph.
    #[getter]
    fn graph_count(&self) -> usize {
        self.0.graph_count()
    }

    /// A bipartite graph with an edge from each node to the member of the batch that holds it.
    ///
    /// So its `targets` are each node's member, and its `in_degrees` each member's node count.
    #[getter]
    fn node_membership(&self, py: Python<'_>) -> Self {
        Self(released_if_long(py, self.size(), || self.0.node_membership().clone()))
    }

    /// As `node_membership`, with a source for each edge.
    #[getter]
    fn edge_membership(&self, py: Python<'_>) -> Self {
        Self(released_if_long(py, self.size(), || self.0.edge_membership().clone()))
    }
}

impl Topology {
    pub(crate) fn of_members(py: Python<'_>, members: &[dyngrad::Topology]) -> PyResult<Self> {
        let node_count = members.iter().map(dyngrad::Topology::node_count).sum();
        let edge_count = members.iter().map(dyngrad::Topology::edge_count).sum();
        check_graph_fits(node_count, edge_count)?;
        Self::built(py, edge_count, || dyngrad::Topology::batch(members))
    }
}
