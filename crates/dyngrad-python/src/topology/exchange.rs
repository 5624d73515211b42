//! Methods that lead to other libraries and to notebooks. Their work is in `_topology_exchange.py`.

use pyo3::prelude::*;

use super::class::Topology;

type Object<'py> = Bound<'py, PyAny>;

#[pymethods]
impl Topology {
    /// A graph with an edge from row to column for each stored entry of a SciPy sparse array or matrix.
    ///
    /// Edges are in the order of `matrix.tocoo()`, whose `data` are then their weights. Stored zeros and repeated
    /// entries are edges too, but not the zeros of the formats BSR and DIA, which pad their blocks and diagonals:
    /// there the weights are `data[data != 0]`. The graph is bipartite if `bipartite` is true or the matrix is not
    /// square.
    #[staticmethod]
    #[pyo3(signature = (matrix, *, bipartite=false) -> "Topology")]
    fn from_scipy<'py>(matrix: &Object<'py>, bipartite: bool) -> PyResult<Object<'py>> {
        exchange(matrix.py())?.call_method1("from_scipy", (matrix, bipartite))
    }

    /// A `scipy.sparse.coo_array` with an entry for each edge, in order: row `source`, column `target`.
    ///
    /// The entries are `weights`, or `float32` ones. Those of parallel edges add up in other formats.
    #[pyo3(signature = (weights: "ArrayLike | None" = None))]
    fn to_scipy<'py>(this: &Bound<'py, Self>, weights: Option<&Object<'py>>) -> PyResult<Object<'py>> {
        exchange(this.py())?.call_method1("to_scipy", (this, weights))
    }

    /// The nodes and edges of a NetworkX graph, without their attributes.
    ///
    /// Node `i` is `nodes[i]`, by default `list(graph.nodes)[i]`, and edge `i` is `list(graph.edges)[i]`. If the
    /// graph is undirected, the reverses of those edges follow in the same order, except those of self-loops.
    #[staticmethod]
    #[pyo3(signature = (graph, *, nodes: "Iterable[Hashable] | None" = None) -> "Topology")]
    fn from_networkx<'py>(graph: &Object<'py>, nodes: Option<&Object<'py>>) -> PyResult<Object<'py>> {
        exchange(graph.py())?.call_method1("from_networkx", (graph, nodes))
    }

    /// A `networkx.MultiDiGraph` with the same node ids, in which each edge's key is its id.
    ///
    /// In a block or bipartite graph, target `i` becomes node `source_count + i`, and the node attribute
    /// `bipartite` is 0 for sources and 1 for targets.
    fn to_networkx<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        exchange(this.py())?.call_method1("to_networkx", (this,))
    }

    /// A picture for notebooks, which only gives the counts above 200 nodes or 600 edges.
    #[pyo3(signature = () -> "str")]
    fn _repr_svg_<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        exchange(this.py())?.call_method1("to_svg", (this,))
    }
}

fn exchange(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("dyngrad._topology_exchange")
}
