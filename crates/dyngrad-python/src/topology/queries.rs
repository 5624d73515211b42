//! Questions about single nodes and edges, which topologies and builders answer alike.

use dyngrad::topology::{self, Queries, TopologyError};
use pyo3::prelude::*;

use super::builder::TopologyBuilder;
use super::class::Topology;
use crate::errors::OrRaise;
use crate::hints::IdArray;
use crate::ids::{Id, id_array};

/// That of the edges whose index a question reads.
enum Direction {
    Incoming,
    Outgoing,
    Both,
}

impl Topology {
    /// Only the first question is long work, as it builds an index.
    fn look_up<'a, T: Send>(
        &'a self,
        py: Python<'_>,
        direction: Direction,
        question: impl FnOnce(&'a dyngrad::Topology) -> Result<T, TopologyError> + Send,
    ) -> PyResult<T> {
        let [incoming, outgoing] = dyngrad::host::topologies::built_adjacencies(&self.0);
        let is_indexed = match direction {
            Direction::Incoming => incoming,
            Direction::Outgoing => outgoing,
            Direction::Both => incoming && outgoing,
        };
        if is_indexed { question(&self.0).or_raise() } else { self.ask(py, question) }
    }
}

impl TopologyBuilder {
    /// Keeps the interpreter lock, so that no other thread finds the builder borrowed.
    fn look_up<'a, T>(
        &'a self,
        _: Python<'_>,
        _: Direction,
        question: impl FnOnce(&'a topology::TopologyBuilder) -> Result<T, TopologyError>,
    ) -> PyResult<T> {
        question(&self.0).or_raise()
    }
}

macro_rules! queries {
    ($class:ident) => {
        #[pymethods]
        impl $class {
            /// The number of edges into `node`.
            fn in_degree(&self, py: Python<'_>, node: Id) -> PyResult<usize> {
                self.look_up(py, Direction::Incoming, |own| own.in_degree(node.0))
            }

            /// The number of edges out of `node`.
            fn out_degree(&self, py: Python<'_>, node: Id) -> PyResult<usize> {
                self.look_up(py, Direction::Outgoing, |own| own.out_degree(node.0))
            }

            /// The edges into `node`, in order of id.
            fn in_edges<'py>(&self, py: Python<'py>, node: Id) -> PyResult<IdArray<'py>> {
                Ok(id_array(py, self.look_up(py, Direction::Incoming, |own| own.in_edges(node.0))?))
            }

            /// The edges out of `node`, in order of id.
            fn out_edges<'py>(&self, py: Python<'py>, node: Id) -> PyResult<IdArray<'py>> {
                Ok(id_array(py, self.look_up(py, Direction::Outgoing, |own| own.out_edges(node.0))?))
            }

            /// The source of each edge into `node`, in order of edge id.
            fn predecessors<'py>(&self, py: Python<'py>, node: Id) -> PyResult<IdArray<'py>> {
                Ok(id_array(py, self.look_up(py, Direction::Incoming, |own| own.predecessors(node.0))?))
            }

            /// The target of each edge out of `node`, in order of edge id.
            fn successors<'py>(&self, py: Python<'py>, node: Id) -> PyResult<IdArray<'py>> {
                Ok(id_array(py, self.look_up(py, Direction::Outgoing, |own| own.successors(node.0))?))
            }

            /// The edges from `source` to `target`, in order of id.
            fn edges_between<'py>(&self, py: Python<'py>, source: Id, target: Id) -> PyResult<IdArray<'py>> {
                Ok(id_array(
                    py,
                    &self.look_up(py, Direction::Both, |own| own.edges_between(source.0, target.0))?,
                ))
            }

            /// Whether an edge runs from `source` to `target`.
            fn has_edge(&self, py: Python<'_>, source: Id, target: Id) -> PyResult<bool> {
                self.look_up(py, Direction::Both, |own| own.has_edge(source.0, target.0))
            }

            /// The source and the target of `edge`.
            fn edge_ends(&self, edge: Id) -> PyResult<(u32, u32)> {
                self.0.edge_ends(edge.0).or_raise()
            }
        }
    };
}

queries!(Topology);
queries!(TopologyBuilder);
