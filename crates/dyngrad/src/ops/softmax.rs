//! Softmax over the last axis, and its relatives.

use std::panic::Location;

use dyngrad_kernels::Softmax;

use super::Indices;
use crate::base::shape::Shape;
use crate::graph::Expr;
use crate::primitives::softmax::{name, softmax};

impl Expr<'_> {
    #[track_caller]
    fn normalise(self, kind: Softmax) -> Self {
        self.record(name(kind), |tape, scores| softmax(tape, kind, scores, None))
    }

    /// `exp(x) / Σ exp(x)` over the last axis. Large scores and `-inf` are safe.
    ///
    /// Python: `x.softmax()`.
    #[track_caller]
    pub fn softmax(self) -> Self {
        self.normalise(Softmax::Probabilities)
    }

    /// `x - ln Σ exp(x)` over the last axis.
    ///
    /// Python: `x.log_softmax()`.
    #[track_caller]
    pub fn log_softmax(self) -> Self {
        self.normalise(Softmax::LogProbabilities)
    }

    /// `ln Σ exp(x)` over the last axis, without that axis.
    ///
    /// Python: `x.logsumexp()`.
    #[track_caller]
    pub fn logsumexp(self) -> Self {
        self.normalise(Softmax::LogSumExp)
    }

    /// `-log_softmax(x)[label]` for each row of scores, without the last axis.
    ///
    /// Scores of `[classes]` take one label and give a scalar. Scores of `[..., classes]` take a label
    /// for each row, in row-major order. [`cross_entropy_with`](Self::cross_entropy_with) has more options.
    ///
    /// Python: `x.cross_entropy(labels)`.
    #[track_caller]
    pub fn cross_entropy(self, labels: impl Indices) -> Self {
        let call = (name(Softmax::CrossEntropy), Location::caller());
        self.graph().record(call.0, |recorder| {
            let (scores, labels) = (recorder.resolve(self)?, labels.to_index_list(recorder)?);
            let shape = Shape::from_slice(recorder.tape().shape(scores));
            let labels = labels.as_labels(recorder, call, &shape)?;
            softmax(recorder.tape(), Softmax::CrossEntropy, scores, Some(&labels))
        })
    }
}
