//! Running averages, which a graph keeps up as it computes.

use crate::graph::Expr;
use crate::primitives::track::track;
use crate::store::Parameter;

impl Expr<'_> {
    /// Moves `average`, which is as long, a `share` of the way to this vector. For that the graph is computed when
    /// the user's call returns.
    pub(crate) fn track(self, average: &Parameter, share: f32) -> Self {
        self.graph().record("track", |recorder| {
            let node = recorder.resolve(self)?;
            recorder.forbid_tracing();
            track(recorder.tape(), node, average, share)
        })
    }
}
