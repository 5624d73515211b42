//! A graph of neighbours in space, and its edges' vectors.

use dyngrad::topology;
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::prelude::*;

use super::class::Topology;
use crate::expr::Expr;
use crate::hints::IdArray;
use crate::operands::{Destination, Operand};
use crate::resources::check_arrays_fit;

/// A topology from `radius_graph` or `knn_graph`, which knows the periodic image that each edge comes from.
///
/// The shifts play no part in equality, and a transform or `Topology.batch` gives a graph without them.
#[pyclass(frozen, extends = Topology, module = "dyngrad.topology")]
pub(crate) struct Neighbors(pub(crate) topology::Neighbors);

#[pymethods]
impl Neighbors {
    /// `[edges, dimensions]`: how many of each of the cell's vectors move an edge's source to the image that is the
    /// neighbour. They are 0 along axes that are not periodic.
    #[getter]
    fn shifts<'py>(&self, py: Python<'py>) -> PyResult<IdArray<'py>> {
        let shape = [self.0.topology().edge_count(), self.0.dimensions()];
        check_arrays_fit(1, shape[0].saturating_mul(shape[1]))?;
        let widened = |shifts: &[i32]| shifts.iter().copied().map(i64::from).collect();
        let shifts = self.0.shifts().map_or_else(|| vec![0; shape[0] * shape[1]], widened);
        Ok(PyArray1::from_vec(py, shifts).reshape(shape)?.into())
    }

    /// Each edge's vector, from its target to its source: `positions[sources] + shifts @ cell - positions[targets]`.
    ///
    /// Periodic neighbours need the `cell`: a matrix, or a stack with one for each graph of a batch.
    #[pyo3(signature = (positions, cell=None))]
    fn edge_vectors<'py>(
        &self,
        py: Python<'py>,
        positions: Operand<'py>,
        cell: Option<Operand<'py>>,
    ) -> PyResult<Expr> {
        Destination::of(py, [&positions].into_iter().chain(&cell))?.record("edge_vectors", &|cx| {
            Ok(cx.expr(&positions)?.edge_vectors(&self.0, cx.optional(cell.as_ref())?))
        })
    }
}

impl Neighbors {
    pub(super) fn object(py: Python<'_>, neighbors: topology::Neighbors) -> PyResult<Bound<'_, Self>> {
        let base = Topology::fitting(neighbors.topology().clone())?;
        Bound::new(py, PyClassInitializer::from(base).add_subclass(Self(neighbors)))
    }
}
