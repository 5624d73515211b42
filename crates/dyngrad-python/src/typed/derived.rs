//! A typed graph made from another, and the way back to it.

use dyngrad::topology;
use pyo3::prelude::*;

use super::class::TypedTopology;
use super::keys::{by_relation, by_type};
use crate::hints::{IdsByRelation, IdsByType};
use crate::ids::id_array;

/// A typed topology that was made from another, its parent, and knows the parent's id of each node and edge.
///
/// Those ids are the rows to take from the parent's features. They play no part in equality.
#[pyclass(frozen, extends = TypedTopology, module = "dyngrad.topology")]
pub(crate) struct TypedDerived(pub(super) topology::TypedDerived);

#[pymethods]
impl TypedDerived {
    /// For each type, the parent's id of each node. In a block these are the sources, which start with the targets.
    #[getter]
    fn parent_nodes<'py>(&self, py: Python<'py>) -> PyResult<IdsByType<'py>> {
        let arrays = self.0.all_parent_nodes().into_iter().map(|ids| id_array(py, ids));
        by_type(py, self.0.topology().schema(), arrays).map(Into::into)
    }

    /// For each relation, the parent's id of each edge.
    #[getter]
    fn parent_edges<'py>(&self, py: Python<'py>) -> PyResult<IdsByRelation<'py>> {
        let arrays = self.0.all_parent_edges().into_iter().map(|ids| id_array(py, ids));
        by_relation(py, self.0.topology().schema(), arrays).map(Into::into)
    }
}

impl TypedDerived {
    pub(crate) fn object(py: Python<'_>, derived: topology::TypedDerived) -> PyResult<Bound<'_, Self>> {
        let base = TypedTopology(derived.topology().clone());
        Bound::new(py, PyClassInitializer::from(base).add_subclass(Self(derived)))
    }
}
