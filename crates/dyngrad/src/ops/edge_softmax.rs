//! Softmax over the edges into each node.

use dyngrad_kernels::{Place, Write};
use dyngrad_topology::Topology;

use super::passing::{as_matrix, refer_to};
use super::view::reshape;
use super::{Family, Needs, Primitive};
use crate::base::shape::Shape;
use crate::graph::{Expr, Kind, NodeId};
use crate::plan::{Backward, Planner, Region, Rows, Span, Step, Target};

struct EdgeSoftmax {
    width: u32,
}

fn step(planner: &mut Planner<'_>, batch: &[NodeId], inputs: &[Rows], to: Target) -> Step {
    let inputs = Span::of(&mut planner.plan.inputs, inputs.iter().copied().map(Some));
    Step::EdgeSoftmax { topologies: planner.topologies(batch), inputs, to }
}

impl Primitive for EdgeSoftmax {
    fn name(&self, _: &[u32]) -> &'static str {
        "edge_softmax"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let scores = planner.read_arguments(batch, 0, self.width);
        let to = Target { rows: planner.results(batch, self.width), write: Write::Set };
        let step = step(planner, batch, &[scores], to);
        planner.push(step);
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let Some(to) = backward.target(&Region::arguments(backward.tape, batch, 0), self.width) else {
            return;
        };
        let inputs = [backward.planner.results(batch, self.width), backward.incoming(batch, self.width)];
        let step = step(&mut backward.planner, batch, &inputs, to);
        backward.push(step);
    }

    fn needs(&self) -> Needs {
        Needs { result: true, ..Needs::NOTHING }
    }
}

impl Expr<'_> {
    /// For scores with a row for each edge: a softmax over the edges into each node, element by element.
    ///
    /// Large scores and `-inf` are safe, and a node whose scores are all `-inf` gives zeros. To normalise
    /// over the edges out of each node, pass the [reversed](Topology::reversed) graph.
    #[track_caller]
    pub fn edge_softmax(self, topology: &Topology) -> Self {
        self.graph().record("edge_softmax", |recorder| {
            let (scores, reference) = (recorder.resolve(self)?, refer_to(recorder, topology));
            let tape = recorder.tape();
            let (matrix, _) = as_matrix(tape, scores, topology, Place::Edge)?;
            let width = tape[matrix].width;
            let signature =
                tape.signatures.intern(&[Family::EdgeSoftmax as u32, width], || EdgeSoftmax { width });
            let weights =
                tape.push(Kind::Computed(signature), tape.size_of(matrix), &[matrix], &[reference])?;
            if matrix == scores {
                Ok(weights)
            } else {
                reshape(tape, weights, &Shape::from_slice(tape.shape(scores)))
            }
        })
    }
}
