//! Running averages, which a graph keeps up as it computes.

use dyngrad_kernels::Write;

use super::{Family, Needs, Primitive, address_words};
use crate::graph::{Expr, Kind, NodeId};
use crate::params::Parameter;
use crate::plan::{Backward, Planner, Region, Step};

/// A node's arguments are a vector and the average, as a table so that it holds no version. Its value is the vector's.
struct Track {
    width: u32,
    share: f32,
}

impl Primitive for Track {
    fn name(&self, _: &[u32]) -> &'static str {
        "track"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let tape = planner.tape;
        let Kind::Table(parameter) = tape[tape.args(batch[0])[1]].kind else {
            unreachable!("the average is a table")
        };
        let (from, to) = (
            planner.read(&Region::arguments(tape, batch, 0), self.width),
            planner.results(batch, self.width),
        );
        planner.push(Step::Copy { from, to, write: Write::Set, overlapping: false });
        planner.plan.effects.push(Step::Track { from: to, parameter, share: self.share });
    }

    fn backward(&self, _: &mut Backward<'_>, _: &[NodeId]) {}

    fn needs(&self) -> Needs {
        Needs { repeatable: false, ..Needs::NOTHING }
    }

    fn passes_gradient(&self) -> bool {
        false
    }
}

impl Expr<'_> {
    /// Moves `average`, which is as long, a `share` of the way to this vector. For that the graph is computed when
    /// the user's call returns.
    pub(crate) fn track(self, average: &Parameter, share: f32) -> Self {
        self.graph().record("track", |recorder| {
            let node = recorder.resolve(self)?;
            recorder.forbid_tracing();
            let tape = recorder.tape();
            tape.has_effects = true;
            let (table, width, [low, high]) =
                (tape.parameter(average, true)?, tape[node].width, address_words(average.id()));
            let key = [Family::Track as u32, width, share.to_bits(), low, high];
            let signature = tape.signatures.intern(&key, || Track { width, share });
            // The node's own number keeps it from being another's twin, so that each call counts.
            tape.push(Kind::Computed(signature), tape.size_of(node), &[node, table], &[tape.len()])
        })
    }
}
