//! Vectors between neighbours in space.

use dyngrad_topology::Neighbors;

use crate::base::error::fail;
use crate::graph::Expr;

impl Expr<'_> {
    /// Takes this array as positions, and gives each edge the vector from its target to its source:
    /// `x[source] + shift · cell - x[target]`.
    ///
    /// Periodic neighbours need the `cell`: a matrix, or a stack with one for each graph of a batch.
    ///
    /// Python: `neighbors.edge_vectors(x, cell)`.
    #[track_caller]
    pub fn edge_vectors(self, neighbors: &Neighbors, cell: Option<Self>) -> Self {
        let (graph, topology, size) = (self.graph(), neighbors.topology(), neighbors.dimensions());
        graph.compose("edge_vectors", || {
            let (shape, expected) = (self.symbolic_shape()?, [topology.node_count(), size]);
            if shape[..] != expected {
                fail!(Shape, "the positions are {shape:?}; expected {expected:?}");
            }
            let (one, each) = ([size, size], [topology.graph_count(), size, size]);
            let cell_shape = cell.map(Self::symbolic_shape).transpose()?;
            if let Some(shape) = cell_shape.as_ref().filter(|shape| shape[..] != one && shape[..] != each) {
                fail!(Shape, "the cell is {shape:?}; expected {one:?} or {each:?}");
            }
            let between = (self.at_sources(topology) - self.at_targets(topology)).to_edges();
            let Some(shifts) = neighbors.shifts() else { return Ok(between) };
            let Some(cell) = cell else {
                fail!(Usage, "the neighbours are periodic, so their vectors need the cell")
            };
            let shifts = graph.record("input", |recorder| {
                let values = shifts.iter().map(|&cells| cells as f32);
                recorder.tape().push_input(&[topology.edge_count(), size], |inputs, _| inputs.extend(values))
            });
            // As messages, graphs with different cells make one step, which products would not.
            let (cells, members) = (cell.broadcast_to(&each), topology.edge_membership());
            let terms = shifts.expand_dims(-1).at_sources(members) * cells.at_targets(members);
            Ok(between + terms.to_edges().sum_axis(1))
        })
    }
}
