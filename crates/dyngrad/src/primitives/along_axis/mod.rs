//! Functions of all the elements along one axis: ranking, running sums, inverses.
//!
//! Along the last axis they work on a row. Along any other they work on a column of a segment of rows, whose length
//! stays out of the signature.

mod derivative;

use dyngrad_kernels::{AxisFunction, Transposed};
use smallvec::{SmallVec, smallvec};

use super::patterns::{is_better_merged, merged};
use crate::base::error::{Result, fail};
use crate::base::memory::make_room;
use crate::base::shape::{Shape, resolve_axis, rows_around};
use crate::plan::{
    Backward, LoweredTape, Needs, Planner, Primitive, Region, Regions, RowSet, Span, Step, Target,
};
use crate::tape::operations::AlongAxis;
use crate::tape::{Dtype, Group, NodeId, Tape};

#[derive(Clone, Copy)]
enum Part {
    Arg(usize),
    Result,
    Gradient,
}

impl Part {
    fn owner(self, tape: &LoweredTape, node: NodeId) -> NodeId {
        if let Self::Arg(arg) = self { tape.args(node)[arg] } else { node }
    }
}

/// For each argument that has a gradient, the function that gives it and what that reads.
fn gradient_rules(function: AxisFunction) -> SmallVec<[(AxisFunction, [Part; 2]); 2]> {
    use AxisFunction::*;
    use Part::{Arg, Gradient};
    match function {
        Gather => smallvec![(Scatter, [Gradient, Arg(1)])],
        Scatter => smallvec![(Gather, [Gradient, Arg(1)])],
        Cumsum => smallvec![(ReverseCumsum, [Gradient, Gradient])],
        ReverseCumsum => smallvec![(Cumsum, [Gradient, Gradient])],
        Convolve => smallvec![(Correlate, [Arg(1), Gradient]), (Correlate, [Arg(0), Gradient])],
        Correlate => smallvec![(Correlate, [Gradient, Arg(1)]), (Convolve, [Arg(0), Gradient])],
        Inverse => smallvec![(InverseGradient, [Part::Result, Gradient])],
        LogDeterminant => smallvec![(LogDeterminantGradient, [Arg(0), Gradient])],
        Normalize(norm) => smallvec![(NormalizeGradient(norm), [Arg(0), Gradient])],
        Length => smallvec![(LengthGradient, [Arg(0), Gradient])],
        Product(Transposed::Neither) => {
            smallvec![
                (Product(Transposed::Second), [Gradient, Arg(1)]),
                (Product(Transposed::First), [Arg(0), Gradient])
            ]
        }
        Product(Transposed::First) => {
            smallvec![
                (Product(Transposed::Second), [Arg(1), Gradient]),
                (Product(Transposed::Neither), [Arg(0), Gradient])
            ]
        }
        Product(Transposed::Second) => {
            smallvec![
                (Product(Transposed::Neither), [Gradient, Arg(1)]),
                (Product(Transposed::First), [Gradient, Arg(0)])
            ]
        }
        Largest | Smallest | Peak | SparsemaxSupport | AtBound | DeterminantSign => smallvec![],
        LargestInteger | SmallestInteger | IntegerSum | IntegerCumsum => smallvec![],
        InverseGradient | LogDeterminantGradient | NormalizeGradient(_) | LengthGradient => {
            unreachable!("{function:?} is used only by backward passes")
        }
    }
}

impl AlongAxis {
    /// The rows of one part of every node, segment after segment, and their width.
    fn regions(&self, tape: &LoweredTape, batch: &[NodeId], part: Part) -> (Regions, u32) {
        let owner = |node: NodeId| part.owner(tape, node);
        let mut regions = Regions::new();
        for &node in batch.iter().filter(|&&node| tape[node].len() > 0) {
            let (axis, node) = (tape.attributes(node)[0] as usize, owner(node));
            if self.is_last_axis || rows_around(tape.shape(node), axis).1 == 1 {
                regions.push(Region::whole(tape, node));
                continue;
            }
            let ((blocks, inner), len) = (rows_around(tape.shape(node), axis), tape.shape(node)[axis] as u32);
            let first_row =
                |segment: u32| if len == 0 { 0 } else { segment / inner * len * inner + segment % inner };
            regions.extend(
                (0..blocks * inner)
                    .map(|at| Region { step: inner, ..Region::rows(node, first_row(at), len) }),
            );
        }
        (regions, tape[owner(batch[0])].width)
    }

    /// The `parts` are those of the inputs and then of the output.
    fn step(
        &self,
        planner: &mut Planner<'_>,
        function: AxisFunction,
        [first, second]: [RowSet; 2],
        (batch, parts): (&[NodeId], [Part; 3]),
        to: Target,
    ) -> Step {
        let (tape, indices) = (planner.tape, &mut planner.plan.indices);
        let first_end = indices.len();
        for part in parts.into_iter().filter(|_| !self.is_last_axis) {
            let mut end = 0;
            for &node in batch.iter().filter(|&&node| tape[node].len() > 0) {
                let (axis, shape) = (tape.attributes(node)[0] as usize, tape.shape(part.owner(tape, node)));
                let ((blocks, inner), len) = (rows_around(shape, axis), shape[axis] as u32);
                make_room(indices, (blocks * inner) as usize);
                indices.extend((1..blocks * inner + 1).map(move |count| end + count * len));
                end += blocks * inner * len;
            }
        }
        let (second, ends) = ((function.arity() > 1).then_some(second), Span::since(first_end, indices));
        Step::AlongAxis { function, first, second, ends, to }
    }
}

impl Primitive for AlongAxis {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        match self.function {
            AxisFunction::Largest | AxisFunction::LargestInteger => "largest",
            AxisFunction::Smallest | AxisFunction::SmallestInteger => "smallest",
            AxisFunction::IntegerSum => "sum",
            AxisFunction::Peak => "peak",
            AxisFunction::Gather | AxisFunction::Scatter => "take_along_axis",
            AxisFunction::Cumsum | AxisFunction::ReverseCumsum | AxisFunction::IntegerCumsum => "cumsum",
            AxisFunction::Convolve => "circular_convolution",
            AxisFunction::Correlate => "circular_correlation",
            AxisFunction::SparsemaxSupport => "sparsemax_support",
            AxisFunction::AtBound => "at_bound",
            AxisFunction::Inverse | AxisFunction::InverseGradient => "inverse",
            AxisFunction::LogDeterminant | AxisFunction::LogDeterminantGradient => "log_abs_det",
            AxisFunction::Normalize(_) | AxisFunction::NormalizeGradient(_) => "normalize",
            AxisFunction::Length | AxisFunction::LengthGradient => "l2_norm",
            AxisFunction::Product(_) => "matmul",
            AxisFunction::DeterminantSign => "determinant_sign",
        }
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let last = planner.tape.args(batch[0]).len() - 1;
        let kinds = [Part::Arg(0), Part::Arg(last), Part::Result];
        let parts = kinds.map(|part| self.regions(planner.tape, batch, part));
        let [a, b, rows] = parts.each_ref().map(|(regions, width)| planner.read(regions, *width));
        let step = self.step(planner, self.function, [a, b], (batch, kinds), Target::set(rows));
        planner.push(step);
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        for (arg, (function, reads)) in gradient_rules(self.function).into_iter().enumerate() {
            let kinds = [reads[0], reads[1], Part::Arg(arg)];
            let parts = kinds.map(|part| self.regions(backward.tape, batch, part));
            let Some(to) = backward.target(&parts[2].0, parts[2].1) else { continue };
            let inputs = [0, 1].map(|at| match (reads[at], &parts[at]) {
                (Part::Gradient, (regions, width)) => backward.incoming_regions(regions, *width),
                (_, (regions, width)) => backward.planner.read(regions, *width),
            });
            let step = self.step(&mut backward.planner, function, inputs, (batch, kinds), to);
            backward.push(step);
        }
    }

    fn needs(&self) -> Needs {
        let reads = || gradient_rules(self.function).into_iter().flat_map(|(_, reads)| reads);
        let (args, result) = (
            reads().any(|part| matches!(part, Part::Arg(_))),
            reads().any(|part| matches!(part, Part::Result)),
        );
        Needs { args, result, ..Needs::NOTHING }
    }
}

/// Applies `function` along `axis` of one or two `args`, whose other axes must be the same. `len` gives the result's
/// length along it from the first argument's.
pub(crate) fn along_axis(
    tape: &mut Tape,
    function: AxisFunction,
    args: &[NodeId],
    axis: isize,
    len: impl FnOnce(usize) -> Result<usize>,
) -> Result<NodeId> {
    let (first, second) = (args[0], args[args.len() - 1]);
    let (mut shape, theirs) = (Shape::from_slice(tape.shape(first)), tape.shape(second));
    let axis = resolve_axis(axis, shape.len(), &shape)?;
    if theirs.len() != shape.len() || (0..shape.len()).any(|at| at != axis && shape[at] != theirs[at]) {
        fail!(Shape, "shapes {shape:?} and {theirs:?} differ in more than axis {axis}");
    }
    shape[axis] = len(shape[axis])?;
    if args.iter().any(|&arg| is_better_merged(tape, arg, axis)) {
        let args = args.iter().map(|&arg| merged(tape, arg, axis)).collect::<Result<SmallVec<[_; 2]>>>()?;
        let width = tape[args[0]].width as usize;
        let result = record(tape, function, &args, axis, &[&shape[..=axis], &[width]].concat())?;
        return tape.reshape(result, &shape);
    }
    record(tape, function, args, axis, &shape)
}

fn record(
    tape: &mut Tape,
    function: AxisFunction,
    args: &[NodeId],
    axis: usize,
    shape: &[usize],
) -> Result<NodeId> {
    let (first, second) = (args[0], args[args.len() - 1]);
    let dtype = match function {
        AxisFunction::Largest | AxisFunction::Smallest => Dtype::Int32,
        _ => tape[first].dtype(),
    };
    let (size, is_last_axis) = (tape.size(shape)?.of_type(dtype), axis + 1 == shape.len());
    let widths = [tape[first].width, tape[second].width, shape[shape.len() - 1] as u32];
    tape.record(AlongAxis { function, is_last_axis, widths }, Group::Any, size, args, &[axis as u32])
}
