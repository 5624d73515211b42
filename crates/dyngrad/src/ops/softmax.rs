//! Softmax over the last axis, and its relatives.

use dyngrad_kernels::Softmax;

use super::{Family, Indices, Needs, Primitive};
use crate::base::error::{Result, fail};
use crate::base::shape::Shape;
use crate::graph::{Expr, Kind, NodeId, Tape};
use crate::plan::{Backward, Planner, Region, Step};

/// A cross-entropy node's details are its labels.
struct Normalise {
    kind: Softmax,
    width: u32,
}

fn name(kind: Softmax) -> &'static str {
    match kind {
        Softmax::Probabilities => "softmax",
        Softmax::LogProbabilities => "log_softmax",
        Softmax::LogSumExp => "logsumexp",
        Softmax::CrossEntropy => "cross_entropy",
    }
}

impl Normalise {
    fn result_width(&self) -> u32 {
        self.kind.result_width(self.width as usize) as u32
    }
}

impl Primitive for Normalise {
    fn name(&self, _: &[u32]) -> &'static str {
        name(self.kind)
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let scores = planner.read_arguments(batch, 0, self.width);
        let (labels, to) = (planner.details(batch), planner.results(batch, self.result_width()));
        planner.push(Step::Softmax { kind: self.kind, scores, labels, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let regions = Region::arguments(backward.tape, batch, 0);
        let Some(to) = backward.target(&regions, self.width) else { return };
        let (scores, labels) = (backward.planner.read(&regions, self.width), backward.planner.details(batch));
        let gradient = backward.incoming(batch, self.result_width());
        backward.push(Step::SoftmaxGradient { kind: self.kind, scores, labels, gradient, to });
    }

    fn needs(&self) -> Needs {
        Needs::ARGS
    }
}

#[inline]
fn normalise(tape: &mut Tape, kind: Softmax, scores: NodeId, labels: &[u32]) -> Result<NodeId> {
    let Some((_, leading)) = tape.shape(scores).split_last() else {
        fail!(Shape, "the scores are a scalar; expected an axis of classes");
    };
    let size = match kind {
        Softmax::Probabilities | Softmax::LogProbabilities => tape.size_of(scores),
        Softmax::LogSumExp | Softmax::CrossEntropy => tape.size(&Shape::from_slice(leading))?,
    };
    let width = tape[scores].width;
    let signature =
        tape.signatures.intern(&[Family::Softmax as u32, kind as u32, width], || Normalise { kind, width });
    tape.push(Kind::Computed(signature), size, &[scores], labels)
}

impl Expr<'_> {
    #[track_caller]
    fn normalise(self, kind: Softmax) -> Self {
        self.graph().record(name(kind), |recorder| {
            let scores = recorder.resolve(self)?;
            normalise(recorder.tape(), kind, scores, &[])
        })
    }

    /// `exp(x) / Σ exp(x)` over the last axis. Large scores and `-inf` are safe.
    #[track_caller]
    pub fn softmax(self) -> Self {
        self.normalise(Softmax::Probabilities)
    }

    /// `x - ln Σ exp(x)` over the last axis.
    #[track_caller]
    pub fn log_softmax(self) -> Self {
        self.normalise(Softmax::LogProbabilities)
    }

    /// `ln Σ exp(x)` over the last axis, without that axis.
    #[track_caller]
    pub fn logsumexp(self) -> Self {
        self.normalise(Softmax::LogSumExp)
    }

    /// `-log_softmax(x)[label]` for each row of scores, without the last axis.
    ///
    /// Scores of `[classes]` take one label and give a scalar. Scores of `[..., classes]` take a label
    /// for each row, in row-major order.
    #[track_caller]
    pub fn cross_entropy(self, labels: impl Indices) -> Self {
        self.graph().record(name(Softmax::CrossEntropy), |recorder| {
            let (scores, labels) = (recorder.resolve(self)?, labels.to_index_list(recorder)?);
            let tape = recorder.tape();
            let labels = labels.as_labels(tape.shape(scores), tape[scores].width as usize)?;
            normalise(tape, Softmax::CrossEntropy, scores, &labels)
        })
    }
}
