//! `Topology`, and what its methods share.

use dyngrad::topology::TopologyError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::resources::{check_graph_fits, released_if_long};

/// A directed graph that never changes. Edge `i` runs from `sources[i]` to `targets[i]`.
///
/// Nodes and edges are numbered from 0, and `node_count` defaults to one more than the largest id.
/// Self-loops and parallel edges are allowed. Ids may be lists, or arrays from NumPy or any library with
/// DLPack. They come back as `int64` arrays, which are new copies each time.
///
/// Two topologies are equal if they have the same kind, nodes and members, and the same edges in the same order.
#[pyclass(frozen, subclass, module = "dyngrad")]
pub(crate) struct Topology(pub(crate) dyngrad::Topology);

impl Topology {
    /// Refuses a graph that is too large to index, as running out of memory there would end the process.
    pub(crate) fn fitting(topology: dyngrad::Topology) -> PyResult<Self> {
        check_graph_fits(topology.node_count(), topology.edge_count())?;
        Ok(Self(topology))
    }

    pub(super) fn size(&self) -> usize {
        self.0.node_count() + self.0.edge_count()
    }

    /// Does work whose time follows the size of the graph.
    pub(crate) fn ask<'a, T: Send>(
        &'a self,
        py: Python<'_>,
        work: impl FnOnce(&'a dyngrad::Topology) -> Result<T, TopologyError> + Send,
    ) -> PyResult<T> {
        self.ask_for_each(py, 1, work)
    }

    /// Does work that may cover the graph `times` times.
    pub(super) fn ask_for_each<'a, T: Send>(
        &'a self,
        py: Python<'_>,
        times: usize,
        work: impl FnOnce(&'a dyngrad::Topology) -> Result<T, TopologyError> + Send,
    ) -> PyResult<T> {
        check_graph_fits(self.0.node_count(), self.0.edge_count())?;
        released_if_long(py, self.size().saturating_mul(times.max(1)), || work(&self.0)).or_raise()
    }
}

/// One of the named tuples that results come in, which are written in Python.
pub(crate) fn tuple_class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import(intern!(py, "dyngrad.topology"))?.getattr(name)
}
