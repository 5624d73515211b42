//! The derivatives of functions of an axis. A function that only backward passes have is composed of others here.

use dyngrad_kernels::Binary::{Add, Chain, Div, Equal, Keep, Mul, Sub};
use dyngrad_kernels::{AxisFunction, Norm, Transposed, Unary};

use super::{Part, along_axis, gradient_rules};
use crate::base::error::Result;
use crate::primitives::pullback::Pullback;
use crate::primitives::transpose::transpose;
use crate::tape::NodeId;
use crate::tape::operations::AlongAxis;

impl AlongAxis {
    pub(in crate::primitives) fn derive(
        self,
        pullback: &mut Pullback<'_>,
        node: NodeId,
        gradient: NodeId,
    ) -> Result<()> {
        use AxisFunction::*;
        let (args, axis) = (pullback.args(node), pullback.tape.attributes(node)[0] as usize);
        for (&arg, (function, reads)) in args.iter().zip(gradient_rules(self.function)) {
            if !pullback.wants(arg) {
                continue;
            }
            let len = pullback.tape.shape(arg)[axis];
            let apply = |pullback: &mut Pullback<'_>, function: AxisFunction, args: [NodeId; 2]| {
                along_axis(pullback.tape, function, &args[..function.arity()], axis as isize, |_| Ok(len))
            };
            let share = match function {
                InverseGradient => {
                    let half = apply(pullback, Product(Transposed::First), [node, gradient])?;
                    let whole = apply(pullback, Product(Transposed::Second), [half, node])?;
                    pullback.unary(Unary::Neg, whole)?
                }
                LogDeterminantGradient => {
                    let (inverse, count) =
                        (apply(pullback, Inverse, [arg; 2])?, pullback.tape[arg].rows as usize);
                    let matrices = pullback.reshape(inverse, &[count, len.isqrt(), len.isqrt()])?;
                    let (turned, gradient) =
                        (transpose(pullback.tape, matrices)?, pullback.reshape(gradient, &[count, 1, 1])?);
                    pullback.binary(Chain, turned, gradient)?
                }
                NormalizeGradient(norm) => normalized(pullback, norm, [arg, node, gradient])?,
                LengthGradient => {
                    // At zero every derivative counts as zero.
                    let is_zero = pullback.with_number(Equal, node, 0.0)?;
                    let (divisor, gradient) =
                        (pullback.binary(Add, node, is_zero)?, pullback.binary(Keep, gradient, node)?);
                    let direction = pullback.binary(Div, arg, divisor)?;
                    pullback.binary(Chain, direction, gradient)?
                }
                _ => {
                    let read = |part| match part {
                        Part::Arg(arg) => args[arg],
                        Part::Result => node,
                        Part::Gradient => gradient,
                    };
                    apply(pullback, function, reads.map(read))?
                }
            };
            pullback.give(arg, share)?;
        }
        Ok(())
    }
}

/// The gradient of `x`, given that of `y`, which is `x` normalised along the last axis.
fn normalized(pullback: &mut Pullback<'_>, norm: Norm, [mut x, y, gradient]: [NodeId; 3]) -> Result<NodeId> {
    let (axis, each) = (pullback.tape[x].rank() as usize - 1, (pullback.tape[x].width as f32).recip());
    let scaled_sums = |pullback: &mut Pullback<'_>, node, factor| {
        let sums = pullback.sums(node, axis)?;
        pullback.with_number(Mul, sums, factor)
    };
    let (weight, mut direct) = (if norm.is_mean { each } else { 1.0 }, gradient);
    for node in [&mut x, &mut direct].into_iter().filter(|_| norm.is_centred) {
        let mean = scaled_sums(pullback, *node, each)?;
        *node = pullback.binary(Sub, *node, mean)?;
    }
    let (squares, products) = (pullback.unary(Unary::Square, x)?, pullback.binary(Chain, gradient, y)?);
    let (size, along) = (scaled_sums(pullback, squares, weight)?, scaled_sums(pullback, products, weight)?);
    let size = pullback.with_number(Add, size, f32::from_bits(norm.epsilon))?;
    let (one, divisor) = (pullback.number(1.0)?, pullback.unary(Unary::Sqrt, size)?);
    let (scale, radial) = (pullback.binary(Div, one, divisor)?, pullback.binary(Chain, y, along)?);
    let across = pullback.binary(Sub, direct, radial)?;
    pullback.binary(Chain, across, scale)
}
