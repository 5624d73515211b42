//! The graph that grows.

use std::ops::Range;

use dyngrad::topology;
use pyo3::prelude::*;
use pyo3::types::{PyRange, PyType};

use super::class::Topology;
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::ids::{Id, Ids};
use crate::resources::check_graph_fits;

/// A directed graph that grows, from nothing or from the nodes and edges of `topology`.
///
/// New nodes and edges take the next ids, and a change that fails leaves it as it was. It answers questions
/// about single nodes and edges between changes, without being rebuilt. For anything else, `freeze` it.
#[pyclass(module = "dyngrad.topology")]
pub(crate) struct TopologyBuilder(pub(super) topology::TopologyBuilder);

impl TopologyBuilder {
    /// Its lists double now and then.
    fn check_room(&self, more: usize) -> PyResult<()> {
        let (old, new) = (self.0.edge_count(), self.0.edge_count() + more);
        check_graph_fits(0, if old.leading_zeros() == new.leading_zeros() { 4 * more } else { 4 * new })
    }
}

#[pymethods]
impl TopologyBuilder {
    #[new]
    #[pyo3(signature = (topology=None))]
    fn new(topology: Option<&Topology>) -> PyResult<Self> {
        topology.map_or_else(|| Ok(Default::default()), |start| (&start.0).try_into()).map(Self).or_raise()
    }

    /// The number of nodes.
    #[getter]
    fn node_count(&self) -> usize {
        self.0.node_count()
    }

    /// The number of edges.
    #[getter]
    fn edge_count(&self) -> usize {
        self.0.edge_count()
    }

    /// Adds `count` nodes, and returns their ids.
    fn add_nodes<'py>(&mut self, py: Python<'py>, count: Count) -> PyResult<Bound<'py, PyRange>> {
        id_range(py, self.0.add_nodes(count.0).or_raise()?)
    }

    /// Adds an edge, and returns its id.
    fn add_edge(&mut self, source: Id, target: Id) -> PyResult<u32> {
        self.check_room(1)?;
        self.0.add_edge(source.0, target.0).or_raise()
    }

    /// Adds an edge from each of `sources` to the same entry of `targets`, and returns their ids.
    fn add_edges<'py>(this: &Bound<'py, Self>, sources: Ids, targets: Ids) -> PyResult<Bound<'py, PyRange>> {
        // Other threads may run while arrays are converted, so the builder is borrowed only now.
        this.try_borrow()?.check_room(sources.len())?;
        let edges = this.try_borrow_mut()?.0.add_edges(&sources, &targets).or_raise()?;
        id_range(this.py(), edges)
    }

    /// Removes all nodes and edges.
    fn clear(&mut self) {
        self.0.clear();
    }

    /// The graph as it is now, with the same ids. The builder can go on growing.
    fn freeze(&self) -> PyResult<Topology> {
        Topology::fitting(self.0.freeze())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Topology,)) {
        (py.get_type::<Self>(), (Topology(self.0.freeze()),))
    }

    fn __repr__(&self) -> String {
        format!("TopologyBuilder(node_count={}, edge_count={})", self.node_count(), self.edge_count())
    }
}

fn id_range(py: Python<'_>, ids: Range<u32>) -> PyResult<Bound<'_, PyRange>> {
    PyRange::new(py, ids.start as isize, ids.end as isize)
}
