//! Graphs made from other graphs.

use pyo3::prelude::*;

use super::class::Topology;
use super::derived::Derived;
use crate::errors::OrRaise;
use crate::ids::Ids;

type DerivedResult<'py> = PyResult<Bound<'py, Derived>>;

#[pymethods]
impl Topology {
    /// The graph with every edge turned round. Ids stay as they are, and nothing is copied.
    fn reversed(&self) -> Self {
        Self(self.0.reversed())
    }

    /// Adds a self-loop to each node that has none.
    ///
    /// The new edges follow the old ones in order of node; in a batch, those of their own member.
    fn with_self_loops<'py>(&self, py: Python<'py>) -> DerivedResult<'py> {
        Derived::object(py, self.ask(py, |own| own.with_self_loops())?)
    }

    /// Adds the reverse of each edge that has none, so that any two nodes have as many edges each way.
    ///
    /// The new edges follow the old ones in the same order; in a batch, those of their own member.
    fn bidirected<'py>(&self, py: Python<'py>) -> DerivedResult<'py> {
        Derived::object(py, self.ask(py, |own| own.bidirected())?)
    }

    /// Removes `edges`. The others keep their order, and a batch stays a batch.
    fn without_edges<'py>(&self, py: Python<'py>, edges: Ids) -> DerivedResult<'py> {
        Derived::object(py, self.ask(py, |own| own.without_edges(&edges))?)
    }

    /// Removes the self-loops. The other edges keep their order, and a batch stays a batch.
    fn without_self_loops<'py>(&self, py: Python<'py>) -> DerivedResult<'py> {
        Derived::object(py, self.ask(py, |own| own.without_self_loops())?)
    }

    /// Keeps only the first edge from each node to each other. A batch stays a batch.
    fn without_parallel_edges<'py>(&self, py: Python<'py>) -> DerivedResult<'py> {
        Derived::object(py, self.ask(py, |own| Ok(own.without_parallel_edges()))?)
    }

    /// The graph of `nodes` and all edges among them. Node `i` is `nodes[i]`, and edges keep their order.
    ///
    /// Like any subgraph or block of a batch, it is a batch of as many graphs, some of which may be empty.
    fn node_subgraph<'py>(&self, py: Python<'py>, nodes: Ids) -> DerivedResult<'py> {
        Derived::object(py, self.ask(py, |own| own.node_subgraph(&nodes))?)
    }

    /// The graph of `edges` and their ends. Edge `i` is `edges[i]`; nodes are numbered as the edges meet them.
    fn edge_subgraph<'py>(&self, py: Python<'py>, edges: Ids) -> DerivedResult<'py> {
        Derived::object(py, self.ask(py, |own| own.edge_subgraph(&edges))?)
    }

    /// The graph of `edges` and all nodes, which keep their ids. Edge `i` is `edges[i]`.
    fn spanning_subgraph<'py>(&self, py: Python<'py>, edges: Ids) -> DerivedResult<'py> {
        Derived::object(py, self.ask(py, |own| own.spanning_subgraph(&edges))?)
    }

    /// The graph whose node `i` is edge `i`, with an edge from `i` to `j` wherever `j` starts at the end of `i`.
    ///
    /// Without `backtracking`, `j` may not return to the source of `i`. A batch stays a batch.
    #[pyo3(signature = (*, backtracking=true))]
    fn line_graph(&self, py: Python<'_>, backtracking: bool) -> PyResult<Self> {
        Self::fitting(self.ask_for_each(py, self.0.edge_count(), |own| {
            if backtracking { own.line_graph() } else { own.non_backtracking_line_graph() }
        })?)
    }

    /// The block of all edges into `targets`: what one layer of message passing needs to compute them.
    ///
    /// Target `i` is `targets[i]`, and so is source `i`. The other sources follow as the edges meet them. The
    /// result for a bipartite graph is bipartite too: its sources are just those that the edges meet.
    fn block<'py>(&self, py: Python<'py>, targets: Ids) -> DerivedResult<'py> {
        Derived::object(py, self.ask_for_each(py, targets.len(), |own| own.block(&targets))?)
    }

    /// Declares that the targets of a bipartite graph are the first of its sources. Nothing is copied.
    fn as_block(&self) -> PyResult<Self> {
        self.0.as_block().map(Self).or_raise()
    }
}
