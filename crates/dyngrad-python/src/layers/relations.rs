//! `nn.Relations`.

use dyngrad::nn;
use pyo3::prelude::*;

use crate::counts::Count;
use crate::errors::OrRaise;
use crate::hints::IdArray;
use crate::ids::{Ids, id_array};
use crate::resources::released;
use crate::topology::Topology;

/// A topology whose edges each have one of `type_count` types, for `RelationalGcn` and `GatedGraph`.
/// Make it once for each.
#[pyclass(frozen, module = "dyngrad.nn")]
pub(crate) struct Relations(pub(super) nn::Relations, Ids);

#[pymethods]
impl Relations {
    #[new]
    fn new(py: Python<'_>, topology: &Topology, types: Ids, type_count: Count) -> PyResult<Self> {
        Ok(Self(released(py, || nn::Relations::new(&topology.0, &types, type_count.0)).or_raise()?, types))
    }

    /// The graph, without its types.
    #[getter]
    fn topology(&self) -> Topology {
        Topology(self.0.topology().clone())
    }

    /// The type of each edge.
    #[getter]
    fn types<'py>(&self, py: Python<'py>) -> IdArray<'py> {
        id_array(py, &self.1)
    }

    /// The number of types.
    #[getter]
    fn type_count(&self) -> usize {
        self.0.type_count()
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Topology, IdArray<'py>, usize) {
        (self.topology(), self.types(py), self.type_count())
    }
}
