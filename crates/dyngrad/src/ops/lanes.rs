//! The primitive for functions of a whole *lane*: all the elements along one axis.
//!
//! Along the last axis a lane is a row. Along any other it is a column of a segment of rows, whose length
//! stays out of the signature.

use dyngrad_kernels::{LaneFunction, Write};

use super::{Family, Needs, Primitive};
use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, resolve_axis, rows_around};
use crate::graph::{Expr, Kind, NodeId, Tape};
use crate::plan::{Backward, Planner, Region, Regions, Rows, Span, Step, Target};

/// A node has one or two arguments, and its detail is the axis.
struct Lanes {
    function: LaneFunction,
    along_rows: bool,
}

#[derive(Clone, Copy)]
enum Part {
    Arg(usize),
    Result,
    Gradient,
}

/// For each argument that has a gradient, the function that gives it and what that reads.
fn gradient_rules(function: LaneFunction) -> &'static [(LaneFunction, [Part; 2])] {
    use LaneFunction::*;
    use Part::{Arg, Gradient};
    match function {
        Gather => &[(Scatter, [Gradient, Arg(1)])],
        Cumsum => &[(ReverseCumsum, [Gradient, Gradient])],
        Convolve => &[(Correlate, [Arg(1), Gradient]), (Correlate, [Arg(0), Gradient])],
        Correlate => &[(Correlate, [Gradient, Arg(1)]), (Convolve, [Arg(0), Gradient])],
        Inverse => &[(InverseGradient, [Part::Result, Gradient])],
        LogDeterminant => &[(LogDeterminantGradient, [Arg(0), Gradient])],
        Largest | Smallest | Peak | SparsemaxSupport | AtBound | DeterminantSign => &[],
        Scatter | ReverseCumsum | InverseGradient | LogDeterminantGradient => {
            unreachable!("{function:?} is used only by gradients")
        }
    }
}

impl Lanes {
    /// The rows of one part of every node, lane after lane, and their width.
    fn regions(&self, tape: &Tape, batch: &[NodeId], part: Part) -> (Regions, u32) {
        let owner = |node: NodeId| if let Part::Arg(arg) = part { tape.args(node)[arg] } else { node };
        let mut regions = Regions::new();
        for &node in batch.iter().filter(|&&node| tape[node].len() > 0) {
            let (axis, node) = (tape.details(node)[0] as usize, owner(node));
            if self.along_rows {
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

    /// `regions` are those of the inputs and then of the output.
    fn step(
        &self,
        planner: &mut Planner<'_>,
        function: LaneFunction,
        inputs: [Rows; 2],
        regions: [&Regions; 3],
        to: Target,
    ) -> Step {
        let ends = regions.into_iter().filter(|_| !self.along_rows).flat_map(|regions| {
            regions.iter().scan(0, |end, region| {
                *end += region.count;
                Some(*end)
            })
        });
        let (inputs, ends) =
            (Span::of(&mut planner.plan.inputs, inputs.map(Some)), Span::of(&mut planner.plan.indices, ends));
        Step::Lanes { function, inputs, ends, to }
    }
}

impl Primitive for Lanes {
    fn name(&self, _: &[u32]) -> &'static str {
        match self.function {
            LaneFunction::Largest => "largest",
            LaneFunction::Smallest => "smallest",
            LaneFunction::Peak => "peak",
            LaneFunction::Gather | LaneFunction::Scatter => "take_along_axis",
            LaneFunction::Cumsum | LaneFunction::ReverseCumsum => "cumsum",
            LaneFunction::Convolve => "circular_convolution",
            LaneFunction::Correlate => "circular_correlation",
            LaneFunction::SparsemaxSupport => "sparsemax_support",
            LaneFunction::AtBound => "at_bound",
            LaneFunction::Inverse | LaneFunction::InverseGradient => "inverse",
            LaneFunction::LogDeterminant | LaneFunction::LogDeterminantGradient => "log_abs_det",
            LaneFunction::DeterminantSign => "determinant_sign",
        }
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let last = planner.tape.args(batch[0]).len() - 1;
        let parts =
            [Part::Arg(0), Part::Arg(last), Part::Result].map(|part| self.regions(planner.tape, batch, part));
        let [a, b, rows] = parts.each_ref().map(|(regions, width)| planner.read(regions, *width));
        let regions = parts.each_ref().map(|part| &part.0);
        let step = self.step(planner, self.function, [a, b], regions, Target { rows, write: Write::Set });
        planner.push(step);
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        for (arg, &(function, reads)) in gradient_rules(self.function).iter().enumerate() {
            let parts =
                [reads[0], reads[1], Part::Arg(arg)].map(|part| self.regions(backward.tape, batch, part));
            let Some(to) = backward.target(&parts[2].0, parts[2].1) else { continue };
            let inputs = [0, 1].map(|at| match (reads[at], &parts[at]) {
                (Part::Gradient, (regions, width)) => backward.incoming_regions(regions, *width),
                (_, (regions, width)) => backward.planner.read(regions, *width),
            });
            let step =
                self.step(&mut backward.planner, function, inputs, parts.each_ref().map(|part| &part.0), to);
            backward.push(step);
        }
    }

    fn needs(&self) -> Needs {
        let reads = || gradient_rules(self.function).iter().flat_map(|(_, reads)| reads);
        let (args, result) = (
            reads().any(|part| matches!(part, Part::Arg(_))),
            reads().any(|part| matches!(part, Part::Result)),
        );
        Needs { args, result, ..Needs::NOTHING }
    }

    fn passes_gradient(&self) -> bool {
        !gradient_rules(self.function).is_empty()
    }
}

impl Expr<'_> {
    /// Applies `function` to each lane along `axis` of `self` and of any `other`, whose other axes must
    /// be the same. `len` gives the length of a result's lane from that of an argument's.
    pub(super) fn map_lanes(
        self,
        function: LaneFunction,
        other: Option<Self>,
        axis: isize,
        len: impl FnOnce(usize) -> Result<usize>,
    ) -> Self {
        self.graph().record("lanes", |recorder| {
            let first = recorder.resolve(self)?;
            let second = other.map_or(Ok(first), |other| recorder.resolve(other))?;
            let tape = recorder.tape();
            let (mut shape, theirs) = (Shape::from_slice(tape.shape(first)), tape.shape(second));
            let axis = resolve_axis(axis, shape.len(), &shape)?;
            if theirs.len() != shape.len() || (0..shape.len()).any(|at| at != axis && shape[at] != theirs[at])
            {
                fail!(Shape, "shapes {shape:?} and {theirs:?} differ in more than axis {axis}");
            }
            shape[axis] = len(shape[axis])?;
            let (size, along_rows) = (tape.size(&shape)?, axis + 1 == shape.len());
            let widths = [tape[first].width, tape[second].width, shape[shape.len() - 1] as u32];
            let key = [
                Family::Lanes as u32,
                function as u32,
                u32::from(along_rows),
                widths[0],
                widths[1],
                widths[2],
            ];
            let signature = tape.signatures.intern(&key, || Lanes { function, along_rows });
            tape.push(
                Kind::Computed(signature),
                size,
                &[first, second][..1 + usize::from(other.is_some())],
                &[axis as u32],
            )
        })
    }
}
