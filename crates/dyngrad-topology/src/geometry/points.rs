//! The input of a search for neighbours, and its checks.

use super::lattice::Lattice;
use super::{Vector, padded};
use crate::error::{Result, fail};
use crate::id::within_limit;

/// Positions in space, for [`radius_graph`](crate::Topology::radius_graph) and
/// [`knn_graph`](crate::Topology::knn_graph), which check them. Point `i` becomes node `i`.
#[derive(Clone, Copy, Debug)]
pub struct Points<'a> {
    positions: &'a [f64],
    dimensions: usize,
    node_counts: Option<&'a [usize]>,
    cells: Option<(&'a [f64], &'a [bool])>,
}

/// The points of one graph in a batch.
pub(super) struct Cloud<'a> {
    pub(super) positions: &'a [f64],
    pub(super) dimensions: usize,
    /// The id of its first point in the whole batch.
    pub(super) first: usize,
    /// `None` if no axis is periodic.
    pub(super) lattice: Option<Lattice>,
}

impl<'a> Points<'a> {
    /// `positions` has a row of `dimensions` coordinates for each point.
    pub fn new(positions: &'a [f64], dimensions: usize) -> Self {
        Self { positions, dimensions, node_counts: None, cells: None }
    }

    /// Makes the points a batch, in which each graph has the next of `node_counts`. No edge joins two graphs.
    #[must_use]
    pub fn with_node_counts(self, node_counts: &'a [usize]) -> Self {
        Self { node_counts: Some(node_counts), ..self }
    }

    /// Repeats the points along those vectors of a unit cell that are `periodic`, in up to three dimensions.
    ///
    /// `cell` is a square matrix with a vector in each row, and `periodic` has a flag for each. Either may instead
    /// hold one of those for each graph of a batch. Vectors that are not periodic may be zero, and the points may lie
    /// outside the cell.
    #[must_use]
    pub fn with_cell(self, cell: &'a [f64], periodic: &'a [bool]) -> Self {
        Self { cells: Some((cell, periodic)), ..self }
    }

    pub(super) fn dimensions(&self) -> usize {
        self.dimensions
    }

    pub(super) fn clouds(&self, operation: &str) -> Result<Vec<Cloud<'a>>> {
        let (count, dimensions) = (self.count(operation)?, self.dimensions);
        let whole = [count];
        let node_counts = self.node_counts.unwrap_or(&whole);
        let total = node_counts.iter().fold(0usize, |total, &count| total.saturating_add(count));
        if total != count {
            fail!(Size, "{operation}: the node counts add up to {total}, but there are {count} points");
        }
        let mut first = 0;
        let cloud = |(graph, &count): (usize, &usize)| {
            let positions = &self.positions[first * dimensions..][..count * dimensions];
            let lattice = self.lattice(operation, graph, node_counts.len())?;
            first += count;
            Ok(Cloud { positions, dimensions, first: first - count, lattice })
        };
        node_counts.iter().enumerate().map(cloud).collect()
    }

    fn count(&self, operation: &str) -> Result<usize> {
        let (len, dimensions) = (self.positions.len(), self.dimensions);
        if dimensions == 0 {
            fail!(Size, "{operation}: the points have 0 dimensions; expected at least 1");
        }
        if !len.is_multiple_of(dimensions) {
            fail!(Size, "{operation}: {len} coordinates are not rows of {dimensions}");
        }
        if let Some(at) = self.positions.iter().position(|value| !value.is_finite()) {
            let (point, value) = (at / dimensions, self.positions[at]);
            fail!(Usage, "{operation}: point {point} has the coordinate {value}; expected finite numbers");
        }
        within_limit(operation, "node", len / dimensions)
    }

    fn lattice(&self, operation: &str, graph: usize, graph_count: usize) -> Result<Option<Lattice>> {
        let (Some((cells, periodic)), size) = (self.cells, self.dimensions) else { return Ok(None) };
        if size > 3 {
            fail!(Usage, "{operation}: the points have {size} dimensions, but a cell can have at most 3");
        }
        let start = |what: &str, len: usize, each: usize| match len {
            _ if len == each => Ok(0),
            _ if len == each * graph_count => Ok(graph * each),
            _ => fail!(Size, "{operation}: there are {len} {what}; expected {each}, or that for each graph"),
        };
        let cell = &cells[start("numbers in the cell", cells.len(), size * size)?..][..size * size];
        let periodic = &periodic[start("periodic flags", periodic.len(), size)?..][..size];
        let name = || if graph_count == 1 { "the cell".into() } else { format!("the cell of graph {graph}") };
        if let Some(value) = cell.iter().find(|value| !value.is_finite()) {
            fail!(Usage, "{operation}: {} holds {value}; expected finite numbers", name());
        }
        if !periodic.contains(&true) {
            return Ok(None);
        }
        let mut vectors: [Vector; 3] = Default::default();
        vectors.iter_mut().zip(cell.chunks(size)).for_each(|(vector, row)| *vector = padded(row));
        match Lattice::new(vectors, periodic) {
            Ok(lattice) => Ok(Some(lattice)),
            Err(axis) => fail!(
                Usage,
                "{operation}: {} is singular: its periodic vector {axis}, {:?}, is zero or a combination of the others",
                name(),
                &vectors[axis][..size]
            ),
        }
    }
}

impl Cloud<'_> {
    pub(super) fn len(&self) -> usize {
        self.positions.len() / self.dimensions
    }

    pub(super) fn point(&self, node: u32) -> &[f64] {
        &self.positions[node as usize * self.dimensions..][..self.dimensions]
    }
}
