//! Softmax over the last axis, and its relatives.

use dyngrad_kernels::Binary::{Chain, Keep, NotEqual, Sub};
use dyngrad_kernels::{AxisFunction, Softmax as Kind, Unary};

use super::along_axis::along_axis;
use super::indices::Checked;
use super::pullback::Pullback;
use crate::base::error::{Result, fail};
use crate::plan::{Backward, Needs, Planner, Primitive, Region, Step};
use crate::tape::operations::Softmax;
use crate::tape::{Group, NodeId, Tape};

pub(crate) fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::Probabilities => "softmax",
        Kind::LogProbabilities => "log_softmax",
        Kind::LogSumExp => "logsumexp",
        Kind::CrossEntropy => "cross_entropy",
    }
}

impl Softmax {
    fn result_width(&self) -> u32 {
        self.kind.result_width(self.width as usize) as u32
    }

    pub(super) fn derive(self, pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
        let scores = pullback.tape.args(node)[0];
        let column = pullback.shape_with_width(scores, 1);
        let share = match self.kind {
            Kind::Probabilities | Kind::LogProbabilities => {
                let (direct, probabilities) = match self.kind {
                    Kind::Probabilities => (pullback.binary(Chain, gradient, node)?, node),
                    _ => (gradient, pullback.unary(Unary::Exp, node)?),
                };
                let total = pullback.sums(direct, column.len() - 1)?;
                let spread = pullback.binary(Chain, probabilities, total)?;
                pullback.binary(Sub, direct, spread)?
            }
            Kind::LogSumExp => {
                // A row that is all -inf has no probabilities, and passes nothing back.
                let is_possible = pullback.with_number(NotEqual, node, f32::NEG_INFINITY)?;
                let (is_possible, gradient) =
                    (pullback.reshape(is_possible, &column)?, pullback.reshape(gradient, &column)?);
                let probabilities = softmax(pullback.tape, Kind::Probabilities, scores, None)?;
                let probabilities = pullback.binary(Keep, probabilities, is_possible)?;
                pullback.binary(Chain, probabilities, gradient)?
            }
            Kind::CrossEntropy => {
                let (gradient, tape) = (pullback.reshape(gradient, &column)?, &mut *pullback.tape);
                let labels = Checked::of(tape, node, tape.attributes(node)).to_node(tape, &column)?;
                let direct = along_axis(tape, AxisFunction::Scatter, &[gradient, labels], -1, |_| {
                    Ok(self.width as usize)
                })?;
                let probabilities = softmax(tape, Kind::Probabilities, scores, None)?;
                let spread = pullback.binary(Chain, probabilities, gradient)?;
                pullback.binary(Sub, spread, direct)?
            }
        };
        pullback.give(scores, share)
    }
}

impl Primitive for Softmax {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        name(self.kind)
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let scores = planner.read_arguments(batch, 0, self.width);
        let (labels, to) = (planner.indices(batch), planner.results(batch, self.result_width()));
        planner.push(Step::Softmax { kind: self.kind, scores, labels, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let regions = Region::arguments(backward.tape, batch, 0);
        let Some(to) = backward.target(&regions, self.width) else { return };
        let (scores, labels) = (backward.planner.read(&regions, self.width), backward.planner.indices(batch));
        let gradient = backward.incoming(batch, self.result_width());
        backward.push(Step::SoftmaxGradient { kind: self.kind, scores, labels, gradient, to });
    }

    fn needs(&self) -> Needs {
        Needs::ARGS
    }
}

#[inline]
pub(crate) fn softmax(
    tape: &mut Tape,
    kind: Kind,
    scores: NodeId,
    labels: Option<&Checked>,
) -> Result<NodeId> {
    let Some(last) = tape[scores].rank().checked_sub(1) else {
        fail!(Shape, "the scores are a scalar; expected an axis of classes");
    };
    let size = match kind {
        Kind::Probabilities | Kind::LogProbabilities => tape.size_of(scores),
        Kind::LogSumExp | Kind::CrossEntropy => tape.size_without(scores, last as usize),
    };
    let key = Softmax { kind, width: tape[scores].width };
    match labels {
        Some(labels) => tape.record(key, Group::Any, size, &labels.args(scores), labels.listed()),
        None => tape.record(key, Group::Any, size, &[scores], &[]),
    }
}
