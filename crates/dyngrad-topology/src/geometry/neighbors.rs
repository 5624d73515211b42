//! The result of a search for neighbours, and how it is put together.

use super::Shift;
use super::points::{Cloud, Points};
use crate::Topology;
use crate::error::{Result, fail};
use crate::parts::Parts;

/// Beyond this, a cutoff is far more likely in the wrong unit than meant.
const MOST_EDGES: usize = 1 << 28;

/// A graph with an edge into each point from each of its neighbours, and the periodic image that each edge comes from.
///
/// An edge's vector points from its target to its source: `x[source] + shift · cell - x[target]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Neighbors {
    topology: Topology,
    dimensions: usize,
    shifts: Option<Vec<i32>>,
}

/// For front ends that store one and read it back.
pub fn neighbors_from_parts(
    topology: Topology,
    dimensions: usize,
    shifts: Option<Vec<i32>>,
) -> Result<Neighbors> {
    let len = topology.edge_count().checked_mul(dimensions);
    if dimensions == 0 || shifts.as_ref().is_some_and(|shifts| Some(shifts.len()) != len) {
        fail!(Size, "the shifts do not fit {topology:?} in {dimensions} dimensions");
    }
    Ok(Neighbors { topology, dimensions, shifts })
}

impl Neighbors {
    /// The graph. It is a batch if the points were.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The graph, without its shifts.
    pub fn into_topology(self) -> Topology {
        self.topology
    }

    /// The number of coordinates of a point.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// A row for each edge, with how many of each of the cell's vectors move its source to the image that is the
    /// neighbour. `None` if no axis is periodic.
    pub fn shifts(&self) -> Option<&[i32]> {
        self.shifts.as_deref()
    }

    /// Has `search` add the rows of each graph in turn.
    pub(super) fn collect(
        operation: &'static str,
        points: &Points<'_>,
        mut search: impl FnMut(&Cloud<'_>, &mut Rows) -> Result<()>,
    ) -> Result<Self> {
        let (clouds, dimensions) = (points.clouds(operation)?, points.dimensions());
        let shifts = clouds.iter().any(|cloud| cloud.lattice.is_some()).then(Vec::new);
        let mut rows =
            Rows { operation, dimensions, first: 0, offsets: vec![0], sources: Vec::new(), shifts };
        let mut bounds = vec![[0; 3]];
        for cloud in &clouds {
            rows.first = cloud.first as u32;
            if cloud.len() > 0 {
                search(cloud, &mut rows)?;
            }
            let end = rows.first + cloud.len() as u32;
            bounds.push([end, end, rows.sources.len() as u32]);
        }
        let whole = Topology::from_incoming_rows(rows.offsets.len() - 1, rows.offsets, rows.sources);
        let topology = if clouds.len() == 1 { whole } else { whole.with_parts(Parts::new(bounds)) };
        Ok(Self { topology, dimensions, shifts: rows.shifts })
    }
}

/// The edges into each node so far.
pub(super) struct Rows {
    operation: &'static str,
    dimensions: usize,
    /// The id of the current graph's first node.
    first: u32,
    offsets: Vec<u32>,
    sources: Vec<u32>,
    shifts: Option<Vec<i32>>,
}

impl Rows {
    pub(super) fn has_room(&self, edges: usize) -> bool {
        edges <= MOST_EDGES - self.sources.len()
    }

    pub(super) fn check_room(&self, edges: usize) -> Result<()> {
        if !self.has_room(edges) {
            fail!(Size, "{}: the graph would have more edges than the limit of {MOST_EDGES}", self.operation);
        }
        Ok(())
    }

    /// Makes room for the current graph, whose nodes have these numbers of edges.
    pub(super) fn allot(&mut self, degrees: impl Iterator<Item = usize> + Clone) -> Result<()> {
        let edges = degrees.clone().fold(0, usize::saturating_add);
        self.check_room(edges)?;
        reserve(self.operation, &mut self.sources, edges)?;
        if let Some(shifts) = &mut self.shifts {
            reserve(self.operation, shifts, edges * self.dimensions)?;
            shifts.resize(shifts.len() + edges * self.dimensions, 0);
        }
        let mut end = self.sources.len();
        self.offsets.extend(degrees.map(|degree| {
            end += degree;
            end as u32
        }));
        self.sources.resize(end, 0);
        Ok(())
    }

    /// Sets a node's edges. It and their sources count from 0 in the current graph.
    pub(super) fn fill(&mut self, node: u32, row: impl Iterator<Item = (u32, Shift)>) {
        for (edge, (source, shift)) in (self.offsets[(self.first + node) as usize] as usize..).zip(row) {
            self.sources[edge] = self.first + source;
            if let Some(shifts) = &mut self.shifts {
                let own = &mut shifts[edge * self.dimensions..][..self.dimensions];
                own.iter_mut().zip(shift).for_each(|(own, cells)| *own = cells);
            }
        }
    }
}

pub(super) fn reserve<T>(operation: &str, list: &mut Vec<T>, more: usize) -> Result<()> {
    if list.try_reserve(more).is_err() {
        fail!(Memory, "{operation}: the edges do not fit in memory");
    }
    Ok(())
}
