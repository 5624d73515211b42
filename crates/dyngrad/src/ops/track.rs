//! Running averages, which a graph keeps up as it computes.

use crate::base::error::fail;
use crate::graph::Expr;
use crate::primitives::track::track;
use crate::store::Parameter;

impl Expr<'_> {
    /// Moves `average`, a statistic of the same length, a `share` of the way to this vector, unless an element of that is
    /// not finite. For that the graph is computed when the outermost composed call returns.
    #[track_caller]
    pub fn track(self, average: &Parameter, share: f32) -> Self {
        let record = || {
            self.graph().record("track", |recorder| {
                let node = recorder.resolve(self)?;
                let (shape, name) = (recorder.tape().shape(node), average.name());
                if !average.is_statistic() {
                    fail!(Usage, "parameter {name:?} is no statistic, and so belongs to its trainer");
                }
                if shape.len() != 1 || shape != average.shape() {
                    fail!(
                        Shape,
                        "the value is {shape:?} and {name:?} is {:?}; expected vectors of one length",
                        average.shape()
                    );
                }
                if !(0.0..=1.0).contains(&share) {
                    fail!(Usage, "the share is {share}; expected a number from 0 to 1");
                }
                recorder.forbid_tracing();
                track(recorder.tape(), node, average, share)
            })
        };
        // Only a composed call computes the graph when it ends.
        self.graph().compose("track", || Ok(record()))
    }
}
