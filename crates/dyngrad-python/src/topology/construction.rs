//! Topologies from lists of ids.

use dyngrad::topology::TopologyError;
use numpy::prelude::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySlice, PyType};

use super::class::Topology;
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::ids::Ids;
use crate::resources::{check_graph_fits, released_if_long};

#[pymethods]
impl Topology {
    #[new]
    #[pyo3(signature = (sources, targets, node_count=None))]
    fn new(py: Python<'_>, sources: Ids, targets: Ids, node_count: Option<Count>) -> PyResult<Self> {
        Self::built(py, sources.len(), || {
            let needed = || sources.needed_count().max(targets.needed_count());
            dyngrad::Topology::new(node_count.map_or_else(needed, |count| count.0), &sources, &targets)
        })
    }

    /// A graph from pairs of a source and a target, or from an array of shape `[edges, 2]`.
    ///
    /// For an array of shape `[2, edges]`, write `Topology(*array)`.
    #[staticmethod]
    #[pyo3(signature = (edges: "Iterable[Sequence[SupportsIndex]] | SupportsArray | SupportsDLPack", node_count=None))]
    fn from_edges(edges: &Bound<'_, PyAny>, node_count: Option<Count>) -> PyResult<Self> {
        let is_array = edges.hasattr("__array__")? || edges.hasattr("__dlpack__")?;
        let (sources, targets) = if is_array { columns_of(edges)? } else { unzipped(edges)? };
        Self::new(edges.py(), sources, targets, node_count)
    }

    /// A graph in which node `i` has an edge to each of `targets[offsets[i]:offsets[i + 1]]`.
    ///
    /// An edge's id is its position in `targets`.
    #[staticmethod]
    fn from_csr(py: Python<'_>, offsets: Ids, targets: Ids) -> PyResult<Self> {
        Self::built(py, offsets.len() + targets.len(), || dyngrad::Topology::from_csr(&offsets, &targets))
    }

    /// A graph whose edges run from one set of nodes to another, each numbered from 0.
    ///
    /// Each count defaults to one more than the largest id on its side.
    #[staticmethod]
    #[pyo3(signature = (sources, targets, source_count=None, target_count=None))]
    fn bipartite(
        py: Python<'_>,
        sources: Ids,
        targets: Ids,
        source_count: Option<Count>,
        target_count: Option<Count>,
    ) -> PyResult<Self> {
        Self::built(py, sources.len(), || {
            let source_count = source_count.map_or_else(|| sources.needed_count(), |count| count.0);
            let target_count = target_count.map_or_else(|| targets.needed_count(), |count| count.0);
            dyngrad::Topology::bipartite(source_count, target_count, &sources, &targets)
        })
    }

    // The class is open for `Derived` and `Neighbors` alone. Copies and pickles of any other subclass would lose its state.
    #[classmethod]
    fn __init_subclass__(_class: &Bound<'_, PyType>) -> PyResult<()> {
        Err(PyTypeError::new_err("Topology cannot be subclassed; keep one in an attribute instead"))
    }
}

impl Topology {
    pub(super) fn built(
        py: Python<'_>,
        size: usize,
        build: impl FnOnce() -> Result<dyngrad::Topology, TopologyError> + Send,
    ) -> PyResult<Self> {
        check_graph_fits(0, size)?;
        Self::fitting(released_if_long(py, size, build).or_raise()?)
    }
}

fn columns_of(edges: &Bound<'_, PyAny>) -> PyResult<(Ids, Ids)> {
    let array = crate::arrays::to_numpy(edges, "pairs of ids")?;
    let column = |place: usize| array.get_item((PySlice::full(edges.py()), place))?.extract::<Ids>();
    match array.shape() {
        [0] => Ok(Default::default()),
        [_, 2] => Ok((column(0)?, column(1)?)),
        shape => Err(PyValueError::new_err(format!(
            "from_edges: the shape is {shape:?}; expected [edges, 2]. For [2, edges], write Topology(*array)"
        ))),
    }
}

fn unzipped(edges: &Bound<'_, PyAny>) -> PyResult<(Ids, Ids)> {
    let (sources, targets) = (PyList::empty(edges.py()), PyList::empty(edges.py()));
    for (position, pair) in edges.try_iter()?.enumerate() {
        let pair = pair?;
        let Ok(len) = pair.len() else {
            let found = pair.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "from_edges: edge {position} is of type {found}; expected a source and a target"
            )));
        };
        if len != 2 {
            return Err(PyValueError::new_err(format!(
                "from_edges: edge {position} has {len} entries; expected a source and a target"
            )));
        }
        sources.append(pair.get_item(0)?)?;
        targets.append(pair.get_item(1)?)?;
    }
    Ok((sources.extract()?, targets.extract()?))
}
