//! Softmax over the edges into each node.

use dyngrad_kernels::{Binary, Domain, Reducer};
use dyngrad_topology::Topology;

use super::messages::as_matrix;
use super::pullback::Pullback;
use super::reducers::Groups;
use crate::base::error::Result;
use crate::base::shape::Shape;
use crate::plan::{Backward, Needs, Planner, Primitive, Region, Step};
use crate::tape::operations::EdgeSoftmax;
use crate::tape::{Group, NodeId, Tape};

impl Primitive for EdgeSoftmax {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "edge_softmax"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let (scores, to) = (planner.read_arguments(batch, 0, self.width), planner.results(batch, self.width));
        let topologies = planner.topologies(batch);
        planner.push(Step::EdgeSoftmax { topologies, scores, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let Some(to) = backward.target(&Region::arguments(backward.tape, batch, 0), self.width) else {
            return;
        };
        let (result, gradient) =
            (backward.planner.results(batch, self.width), backward.incoming(batch, self.width));
        let topologies = backward.planner.topologies(batch);
        backward.push(Step::EdgeSoftmaxGradient { topologies, result, gradient, to });
    }

    fn needs(&self) -> Needs {
        Needs { result: true, ..Needs::NOTHING }
    }
}

pub(super) fn derive(pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
    let direct = pullback.binary(Binary::Chain, gradient, node)?;
    let total = Groups::targets_of(pullback.tape, node).shared(pullback.tape, direct, Reducer::Sum)?;
    let spread = pullback.binary(Binary::Chain, node, total)?;
    let share = pullback.binary(Binary::Sub, direct, spread)?;
    pullback.give(pullback.tape.args(node)[0], share)
}

pub(crate) fn edge_softmax(tape: &mut Tape, scores: NodeId, topology: &Topology) -> Result<NodeId> {
    let (matrix, _) = as_matrix(tape, scores, topology, Domain::Edge)?;
    let (key, reference) = (EdgeSoftmax { width: tape[matrix].width }, tape.push_topology(topology));
    let weights = tape.record(key, Group::Any, tape.size_of(matrix), &[matrix], &[reference])?;
    if matrix == scores { Ok(weights) } else { tape.reshape(weights, &Shape::from_slice(tape.shape(scores))) }
}
