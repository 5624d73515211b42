//! Topologies from points in space.

use dyngrad::topology::{self, Points, TopologyError};
use numpy::prelude::*;
use numpy::{Element, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

use super::class::Topology;
use super::neighbors::Neighbors;
use crate::arrays::{contiguous, to_numpy};
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::ids::Ids;
use crate::resources::{check_fits, released_if_long};

/// A search takes as long for each coordinate as other work does for so many nodes.
const WORK_PER_COORDINATE: usize = 16;
/// The copy, and the search's index.
const BYTES_PER_COORDINATE: usize = 128;

#[pymethods]
impl Topology {
    /// Joins, both ways, all points that are less than `cutoff` apart. `positions` is `[points, dimensions]`.
    ///
    /// `cell` has the vectors of a unit cell as rows. The points repeat along those for which `pbc` is true, by default
    /// all, and there is an edge for each image within the cutoff. With `node_counts` the points are a batch, in which
    /// each graph has the next so many, and `cell` and `pbc` may have a first axis for the graphs.
    ///
    /// Edges are in order of target, then source, then shift. It refuses more than 2²⁸ edges, and more periodic images
    /// than 2²² plus 27 for each point.
    #[staticmethod]
    #[pyo3(signature = (
        positions: "Operand", cutoff, *, cell: "Operand | None" = None, pbc: "Operand | None" = None, node_counts=None
    ))]
    fn radius_graph<'py>(
        positions: &Bound<'py, PyAny>,
        cutoff: f64,
        cell: Option<&Bound<'py, PyAny>>,
        pbc: Option<&Bound<'py, PyAny>>,
        node_counts: Option<Ids>,
    ) -> PyResult<Bound<'py, Neighbors>> {
        let search = |points: &Points<'_>| dyngrad::Topology::radius_graph(points, cutoff);
        neighbors("radius_graph", positions, cell, pbc, node_counts, search)
    }

    /// Gives each point an edge from each of the `k` others that are nearest to it, or from all if there are fewer.
    ///
    /// Edges are in order of target, and then nearest first. Of equal distances the lower id wins. The other arguments
    /// are those of `radius_graph`, and every periodic image counts as another point.
    #[staticmethod]
    #[pyo3(signature = (
        positions: "Operand", k, *, cell: "Operand | None" = None, pbc: "Operand | None" = None, node_counts=None
    ))]
    fn knn_graph<'py>(
        positions: &Bound<'py, PyAny>,
        k: Count,
        cell: Option<&Bound<'py, PyAny>>,
        pbc: Option<&Bound<'py, PyAny>>,
        node_counts: Option<Ids>,
    ) -> PyResult<Bound<'py, Neighbors>> {
        let search = |points: &Points<'_>| dyngrad::Topology::knn_graph(points, k.0);
        neighbors("knn_graph", positions, cell, pbc, node_counts, search)
    }
}

fn neighbors<'py>(
    operation: &str,
    positions: &Bound<'py, PyAny>,
    cell: Option<&Bound<'py, PyAny>>,
    pbc: Option<&Bound<'py, PyAny>>,
    node_counts: Option<Ids>,
    search: impl FnOnce(&Points<'_>) -> Result<topology::Neighbors, TopologyError> + Send,
) -> PyResult<Bound<'py, Neighbors>> {
    let refuse = |cause: String| Err(PyValueError::new_err(format!("{operation}: {cause}")));
    let (py, positions) = (positions.py(), real_array(positions)?);
    let &[_, size] = positions.shape() else {
        return refuse(format!("the positions are {:?}; expected [points, dimensions]", positions.shape()));
    };
    let counts: Option<Vec<usize>> = node_counts.map(|ids| ids.iter().map(|&count| count as usize).collect());
    let graphs = counts.as_ref().map_or(1, Vec::len);

    let (cell, pbc) = (cell.map(real_array).transpose()?, pbc.map(real_array).transpose()?);
    if let Some(shape) = cell.as_ref().map(|cell| cell.shape())
        && shape != [size, size]
        && shape != [graphs, size, size]
    {
        return refuse(format!(
            "the cell is {shape:?}; expected [{size}, {size}] or [{graphs}, {size}, {size}]"
        ));
    }
    let periodic = match &pbc {
        None => vec![cell.is_some(); size.min(3)],
        Some(pbc) if pbc.ndim() == 0 => copied::<bool>(pbc)?.repeat(size.min(3)),
        Some(pbc) if pbc.shape() == [size] || pbc.shape() == [graphs, size] => copied(pbc)?,
        Some(pbc) => {
            return refuse(format!(
                "pbc is {:?}; expected one flag, [{size}] or [{graphs}, {size}]",
                pbc.shape()
            ));
        }
    };
    if cell.is_none() && periodic.contains(&true) {
        return refuse("pbc makes an axis periodic, but there is no cell".into());
    }

    let (positions, cell) = (copied::<f64>(&positions)?, cell.as_ref().map(copied::<f64>).transpose()?);
    let points = Points::new(&positions, size);
    let points = counts.as_ref().map_or(points, |counts| points.with_node_counts(counts));
    let points = cell.as_ref().map_or(points, |cell| points.with_cell(cell, &periodic));
    let found = released_if_long(py, positions.len() * WORK_PER_COORDINATE, || search(&points));
    Neighbors::object(py, found.or_raise()?)
}

/// An expression is read. Which points are neighbours has no gradient that this could cut.
fn real_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    if object.is_instance_of::<Expr>() {
        return Ok(object.call_method0(intern!(object.py(), "numpy"))?.cast_into()?);
    }
    let array = to_numpy(object, "an array")?;
    if !b"biuf".contains(&array.dtype().kind()) {
        return Err(PyTypeError::new_err(format!("expected real numbers, but found {}", array.dtype())));
    }
    Ok(array)
}

/// Another thread could change the array while the search runs.
fn copied<T: Element + Copy>(array: &Bound<'_, PyUntypedArray>) -> PyResult<Vec<T>> {
    check_fits(array.len().saturating_mul(BYTES_PER_COORDINATE), || format!("{} coordinates", array.len()))?;
    Ok(contiguous::<T>(array)?.as_slice()?.to_vec())
}
