//! A graph made from another, and the way back to it.

use dyngrad::topology;
use pyo3::prelude::*;

use super::class::Topology;
use crate::hints::IdArray;
use crate::ids::{Ids, id_array, optional_id_array};
use crate::resources::released_if_long;

/// A topology that was made from another, its parent, and knows the parent's id of each node and edge.
///
/// Those ids are the rows to take from the parent's features. They play no part in equality.
#[pyclass(frozen, extends = Topology, module = "dyngrad.topology")]
pub(crate) struct Derived(pub(crate) topology::Derived);

#[pymethods]
impl Derived {
    /// The parent's id of each node. In a block these are the sources, which start with the targets unless the parent is
    /// bipartite.
    #[getter]
    fn parent_nodes<'py>(&self, py: Python<'py>) -> IdArray<'py> {
        id_array(py, self.0.parent_nodes())
    }

    /// The parent's id of each edge, or -1 for an edge that was added.
    #[getter]
    fn parent_edges<'py>(&self, py: Python<'py>) -> IdArray<'py> {
        let known = |&edge: &u32| (edge != topology::Derived::NO_PARENT).then_some(edge);
        optional_id_array(py, self.0.parent_edges().iter().map(known))
    }

    /// The id here of each of the parent's `nodes`, or -1. A node that is here twice gives its first id.
    fn find_nodes<'py>(&self, py: Python<'py>, nodes: Ids) -> IdArray<'py> {
        let size = self.0.parent_nodes().len() + nodes.len();
        optional_id_array(py, released_if_long(py, size, || self.0.find_nodes(&nodes)))
    }
}

impl Derived {
    pub(crate) fn object(py: Python<'_>, derived: topology::Derived) -> PyResult<Bound<'_, Self>> {
        let base = Topology::fitting(derived.topology().clone())?;
        Bound::new(py, PyClassInitializer::from(base).add_subclass(Self(derived)))
    }
}
