//! Reduces rows by an index for each. It is message passing, over a graph that the plan makes from the indices.

use dyngrad_kernels::{Domain, Operator, Reducer};
use dyngrad_topology::Topology;
use smallvec::smallvec;

use super::indices::Checked;
use super::messages::{PassMessages, check_product};
use super::pullback::Pullback;
use super::reducers::Groups;
use crate::base::error::Result;
use crate::base::memory::extend;
use crate::base::shape::MAX_ELEMENTS;
use crate::plan::{Backward, Needs, Planner, Primitive, Span};
use crate::tape::operations::{Messages, Segments};
use crate::tape::{Group, NodeId, Tape};

pub(super) struct ReduceSegments(PassMessages);

impl ReduceSegments {
    pub(super) fn new(Segments { reducer, width }: Segments) -> Self {
        let (domains, extents) = ([Domain::Edge; 2], smallvec![width as usize; 3]);
        Self(PassMessages::new(&Messages { operator: Operator::First, reducer, domains, extents }))
    }
}

/// An edge from each row to its segment. As many nodes as fit make one graph, which is far cheaper than one each.
fn topologies(planner: &mut Planner<'_>, batch: &[NodeId]) -> Span {
    let graph = |count: usize, targets: &[u32]| {
        Topology::bipartite(1, count, &vec![0u32; targets.len()], targets).expect("the indices were checked")
    };
    let (tape, mut graphs, mut count, mut targets) = (planner.tape, Vec::new(), 0, Vec::new());
    for &node in batch {
        let (indices, rows) =
            (planner.known_indices().of(tape, node, tape.attributes(node)), tape[node].rows as usize);
        if (count + rows).max(targets.len() + indices.len()) > MAX_ELEMENTS {
            graphs.push(graph(std::mem::take(&mut count), &std::mem::take(&mut targets)));
        }
        extend(&mut targets, indices.iter().map(|index| count as u32 + index));
        count += rows;
    }
    Span::of(&mut planner.plan.topologies, graphs.into_iter().chain([graph(count, &targets)]))
}

impl Primitive for ReduceSegments {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "scatter"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let topologies = topologies(planner, batch);
        self.0.forward_over(planner, batch, topologies);
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let topologies = topologies(&mut backward.planner, batch);
        self.0.backward_over(backward, batch, topologies);
    }

    fn needs(&self) -> Needs {
        self.0.needs()
    }
}

impl Segments {
    pub(super) fn derive(self, pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
        let (tape, matrix) = (&*pullback.tape, pullback.tape.args(node)[0]);
        let [rows, count] = [matrix, node].map(|node| tape[node].rows as usize);
        let groups =
            Groups::Segments { indices: Checked::of(tape, node, tape.attributes(node)), rows, count };
        let share = groups.pull_back(pullback, matrix, self.reducer, gradient)?;
        pullback.give(matrix, share)
    }
}

/// Reduces the rows of a matrix into `count` rows.
pub(crate) fn reduce_segments(
    tape: &mut Tape,
    matrix: NodeId,
    indices: &Checked,
    count: usize,
    reducer: Reducer,
) -> Result<NodeId> {
    let width = tape[matrix].width;
    let size = tape.size(&[count, width as usize])?;
    check_product(reducer, count, &[width as usize])?;
    tape.record(Segments { reducer, width }, Group::Any, size, &indices.args(matrix), indices.listed())
}
